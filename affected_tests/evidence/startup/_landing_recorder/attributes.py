"""Notes which of a module's names are asked for from outside it, computed names included."""

from __future__ import annotations

from opcode import opmap
from sys import _getframe
from types import ModuleType

from . import MAIN, probes
from .journal import note
from .places import MACHINERY, RUNNER, owner_of, unseen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# Since Python 3.12, `import *` is an intrinsic. No other intrinsic asks a module for a name.
_IMPORTS = {opmap.get(name) for name in ("IMPORT_FROM", "IMPORT_STAR", "CALL_INTRINSIC_1")}
_OF_EVERY_MODULE = {
    *("__name__", "__path__", "__spec__", "__file__", "__loader__", "__package__", "__class__"),
    *("__cached__", "__builtins__", "__warningregistry__"),
}
# These take a module's `__dict__` for a name that the source spells out, or to patch the clock.
_NO_SCANNERS = {
    *("typing", "typing_extensions", "annotationlib", "dataclasses", "enum", "unittest.mock"),
    *("mock", "pydantic", "attr", "freezegun"),
}


def watch(module: ModuleType, path: str) -> None:
    if type(module) is not ModuleType:
        return
    got, scan = f"got:{path}:", f"scan:{path}"

    def ask(name: str) -> None:
        if name not in _OF_EVERY_MODULE and _counts(name, _getframe(1).f_back):
            note(scan if name == "__dict__" else got + name)

    def __getattribute__(self: ModuleType, name: str) -> Any:  # noqa: N807
        __tracebackhide__ = True
        ask(name)
        return ModuleType.__getattribute__(self, name)

    def __setattr__(self: ModuleType, name: str, value: object) -> None:  # noqa: N807
        ask(name)
        ModuleType.__setattr__(self, name, value)

    def __delattr__(self: ModuleType, name: str) -> None:  # noqa: N807
        ask(name)
        ModuleType.__delattr__(self, name)

    hooks = {hook.__name__: unseen(hook) for hook in (__getattribute__, __setattr__, __delattr__)}
    module.__class__ = type("module", (_Watched,), {"__module__": "builtins", **hooks})


def is_watched(module: object) -> bool:
    return issubclass(type(module), _Watched)


class _Watched(ModuleType):
    pass


def _counts(name: str, asker: FrameType | None) -> bool:
    if asker is None:
        return True
    code = asker.f_code
    owner = owner_of(code.co_filename)
    if owner in (MACHINERY, RUNNER):
        return name != "__dict__" and code.co_filename.endswith("/monkeypatch.py")
    if probes.is_probed(code) and code.co_code[asker.f_lasti] in _IMPORTS:
        # The selection follows a module's own `from ... import` to the code that uses the name.
        return asker.f_globals.get("__name__") == MAIN
    if name == "__dict__":
        library = str(asker.f_globals.get("__name__"))
        is_known = library in _NO_SCANNERS or library.partition(".")[0] in _NO_SCANNERS
        # pytest has `inspect` find the source of each test that fails.
        return not is_known and code.co_name not in ("get_annotations", "findsource")
    return True
