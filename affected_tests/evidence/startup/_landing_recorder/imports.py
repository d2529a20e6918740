"""Notes every import of a project module, also when it is already loaded."""

from __future__ import annotations

import builtins
import importlib
import sys
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from os import F_OK, access
from sys import _getframe

from . import MAIN, attributes, journal, probes
from .journal import PROBE, note
from .places import LIBRARY, PROJECT, absolute, actor, in_tree, owner_of, unseen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType, FrameType, ModuleType
    from typing import Any

loaded: dict[str, str] = {}
"""The `load:` fact of each project module, by its dotted name."""
lasting: set[str] = set()
"""Facts that count for every later test: what a library imported, it may have kept."""
after_load: list[Callable[[ModuleType, str], None]] = []
patches: dict[str, Callable[[Any], None]] = {}
"""What to do to a module of the standard library or of pytest, once it is loaded."""


def watch() -> None:
    builtins.__import__ = unseen(_watched_import(builtins.__import__))
    bootstrap: Any = importlib._bootstrap
    bootstrap._gcd_import = unseen(_watched_import_module(bootstrap._gcd_import))
    SourceFileLoader.get_code = unseen(_probing(SourceFileLoader.get_code))  # type: ignore[method-assign]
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
            attributes.watch(module, path)
            try:
                plain(self, module)
            except BaseException:
                note(f"unloadable:{path}")
                raise
            if not attributes.is_watched(module):
                note(f"scan:{path}")
        for listener in after_load:
            listener(module, fact)
        return None

    loader.exec_module = unseen(exec_module)


def watch_find_spec(util: Any) -> None:
    plain = util.find_spec

    def find_spec(name: str, package: str | None = None) -> Any:
        spec = plain(name, package)
        _note_sought(_with_packages(spec.name if spec else util.resolve_name(name, package)))
        return spec

    util.find_spec = unseen(find_spec)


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


def _namespace(module: object) -> dict[str, Any]:
    try:
        return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}


def _path_of(module: object) -> str | None:
    filename = _namespace(module).get("__file__")
    return in_tree(absolute(filename)) if isinstance(filename, str) else None


def _probing(plain: Callable[..., Any]) -> Callable[..., Any]:
    def get_code(self: SourceFileLoader, fullname: str) -> Any:
        __tracebackhide__ = True
        path = in_tree(absolute(self.path))
        if not path or type(self) is not SourceFileLoader:  # a subclass compiles in its own way
            return plain(self, fullname)
        if fullname == MAIN or journal.innermost() != f"load:{path}":
            note(f"load:{path}")  # `runpy` asks for code without importing
            PROBE.saw(f"ran:{path}:{MAIN}")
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
    names = _with_packages(name)
    namespace = _namespace(sys.modules.get(name)) if members else {}
    if "__path__" in namespace:
        taken = namespace.get("__all__", ()) if "*" in members else members
        names += [f"{name}.{member}" for member in taken]
    _note_sought(names)
    facts = [loaded[each] for each in names if each in loaded]
    path, last = loaded.get(namespace.get("__name__", ""), "")[len("load:") :], name.split(".")[-1]
    # The selection follows an import only if it goes by the name of the file.
    if path and not f"/{path}".endswith((f"/{last}.py", f"/{last}/__init__.py")):
        facts += [f"scan:{path}" if it == "*" else f"got:{path}:{it}" for it in members]
    for fact in facts:
        note(fact)
    if facts and not is_ours and journal.innermost() is None and actor(importer) == LIBRARY:
        lasting.update(facts)


def _note_sought(names: Iterable[str]) -> None:
    """A new file in one of these places could be found instead."""
    saw = PROBE.saw
    for name in names:
        package, _, last = name.rpartition(".")
        if not package:
            saw(f"name:{name}")
        folders = _namespace(sys.modules.get(package)).get("__path__", ()) if package else sys.path
        for folder in _in_tree(tuple(folders), only_packages=not package):
            saw(f"seek:{folder}/{last}" if folder else f"seek:{last}")


@lru_cache(maxsize=1024)
def _in_tree(folders: tuple[Any, ...], only_packages: bool) -> list[str]:
    """`name:` stands for every folder but a package's, which is seldom on the path."""
    paths = [absolute(folder) for folder in folders if isinstance(folder, str)]
    kept = (path for path in paths if not only_packages or access(f"{path}/__init__.py", F_OK))
    return [inside for inside in map(in_tree, kept) if inside is not None]


def _with_packages(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
