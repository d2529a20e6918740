"""Notes every import of a project module, also when it is already loaded."""

from __future__ import annotations

import builtins
import importlib
import sys
from importlib.machinery import SourceFileLoader
from sys import _getframe

from . import journal, probes
from .journal import note
from .places import LIBRARY, PROJECT, absolute, actor, in_tree, owner_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType, ModuleType
    from typing import Any

loaded: dict[str, str] = {}
"""The `load:` fact of each project module, by its dotted name."""
lasting: set[str] = set()
"""Facts that count for every later test file: what a library imported, it may have kept."""
after_load: list[Callable[[ModuleType, str], None]] = []
patches: dict[str, Callable[[Any], None]] = {}
"""What to do to a module of the standard library or of pytest, once it is loaded."""


def watch() -> None:
    builtins.__import__ = _unseen(_watched_import(builtins.__import__))
    bootstrap: Any = importlib._bootstrap
    bootstrap._gcd_import = _unseen(_watched_import_module(bootstrap._gcd_import))
    SourceFileLoader.get_code = _unseen(_probing(SourceFileLoader.get_code))  # type: ignore[method-assign]
    watch_loader(SourceFileLoader)
    for name, module in list(sys.modules.items()):
        _patch(name, module)
        path = _path_of(module)
        if path:  # loaded by a .pth file, before there were probes
            loaded[name] = f"load:{path}"
            note(f"whole:{path}")


def watch_loader(loader: Any) -> None:
    plain = loader.exec_module

    def exec_module(self: Any, module: ModuleType) -> None:
        __tracebackhide__ = True
        name, path = module.__name__, _path_of(module)
        if not path:
            plain(self, module)
            return _patch(name, module)
        fact = loaded[name] = f"load:{path}"
        with journal.crediting(fact):
            plain(self, module)
        for listener in after_load:
            listener(module, fact)
        return None

    loader.exec_module = _unseen(exec_module)


def watch_find_spec(util: Any) -> None:
    plain = util.find_spec

    def find_spec(name: str, package: str | None = None) -> Any:
        spec = plain(name, package)
        _note_names(name.split("."))
        return spec

    util.find_spec = _unseen(find_spec)


def executed(code: CodeType) -> None:
    """Test modules, scripts and the like run without probes, so all of their code counts."""
    filename = getattr(code, "co_filename", "<")
    if not filename.startswith("<") and not probes.is_probed(code):
        path = in_tree(absolute(filename))
        if path:
            probes.code_of[f"whole:{path}"] = code
            note(f"whole:{path}")


def _patch(name: str, module: ModuleType) -> None:
    if name in patches:
        patches.pop(name)(module)


def _path_of(module: object) -> str | None:
    try:
        filename = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return in_tree(absolute(filename)) if isinstance(filename, str) else None


def _probing(plain: Callable[..., Any]) -> Callable[..., Any]:
    def get_code(self: SourceFileLoader, fullname: str) -> Any:
        __tracebackhide__ = True
        path = in_tree(absolute(self.path))
        if not path or type(self) is not SourceFileLoader:  # a subclass compiles in its own way
            return plain(self, fullname)
        note(f"load:{path}")  # `runpy` asks for code without importing
        code = probes.compile_probed(self.get_data(self.path), self.path, path)
        return code or plain(self, fullname)

    return get_code


def _watched_import(plain: Callable[..., Any]) -> Callable[..., Any]:
    def __import__(  # noqa: N807
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        __tracebackhide__ = True
        try:
            return plain(name, globals, locals, fromlist, level)
        except BaseException as error:
            # Code tells a missing module from a broken one by the length of the traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            package = globals.get("__package__") if level and isinstance(globals, dict) else None
            _imported(name, package, level, fromlist)

    return __import__


def _watched_import_module(plain: Callable[..., Any]) -> Callable[..., Any]:
    def _gcd_import(name: str, package: str | None = None, level: int = 0) -> Any:
        __tracebackhide__ = True
        try:
            return plain(name, package, level)
        finally:
            _imported(name, package, level, ())

    return _gcd_import


def _imported(name: str, package: str | None, level: int, members: Any) -> None:
    try:
        if level and package:
            name = f"{package.rsplit('.', level - 1)[0]}.{name}".rstrip(".")
        _note_import(name, members, _getframe(1).f_back)
    except Exception as error:
        journal.note_trouble(error)


def _note_import(name: str, members: Any, importer: FrameType | None) -> None:
    is_ours = importer is not None and (
        owner_of(importer.f_code.co_filename) == PROJECT
        or importer.f_globals.get("__name__") in ("__main__", "runpy")
    )
    if not is_ours and name not in loaded and name in sys.modules:
        return
    parts = name.split(".")
    names = [".".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
    namespace = getattr(sys.modules.get(name), "__dict__", {}) if members else {}
    if "__path__" in namespace:
        members = namespace.get("__all__", ()) if "*" in members else members
        parts += members
        names += [f"{name}.{member}" for member in members]
    _note_names(parts)
    facts = [loaded[each] for each in names if each in loaded]
    for fact in facts:
        note(fact)
    if facts and not is_ours and journal.innermost() is None and actor(importer) == LIBRARY:
        lasting.update(facts)


def _note_names(names: Iterable[str]) -> None:
    """A new file of such a name could be found instead."""
    for name in names:
        journal.PROBE.saw(f"name:{name}")


def _unseen(function: Any) -> Any:
    """Pass for a part of the import system, whose frames warnings and tracebacks leave out."""
    filename = "<frozen importlib._bootstrap>"
    function.__code__ = function.__code__.replace(co_filename=filename)
    return function
