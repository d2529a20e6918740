"""Installs the hooks, before the interpreter runs anything of the project."""

from __future__ import annotations

import sys
from os import environ

from . import INSIDE, PLUGIN, children, files, imports, journal, rewriting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HANDLERS: dict[str, Callable[..., None]] = {
    "open": files.opened,
    "sqlite3.connect": files.connected,
    "ctypes.dlopen": lambda name: files.opened(name or "/"),
    "os.listdir": files.listed,
    "os.scandir": files.listed,
    "os.rename": files.moved,
    "os.link": files.moved,
    "os.symlink": files.moved,
    "exec": imports.executed,
    "os.system": children.ran_unseen,
    "os.exec": children.ran_unseen,
}


def start() -> None:
    if INSIDE in environ:
        journal.become_child()
    imports.patches["_pytest.assertion.rewrite"] = rewriting.watch
    imports.patches["importlib.util"] = imports.watch_find_spec
    imports.patches["linecache"] = files.watch_quoted_source
    imports.watch()
    children.watch()
    files.watch_lookups()
    sys.addaudithook(_audit)
    if INSIDE not in environ:  # last, so that there is no record unless every hook is in
        imports.patches["_pytest.config"] = _ask_for_plugin


def _audit(event: str, arguments: tuple[Any, ...], handlers: Any = _HANDLERS) -> None:
    if event in handlers:
        try:
            handlers[event](*arguments)
        except (TypeError, ValueError, FileNotFoundError):
            pass  # a bad path or a deleted working folder: the real call fails too
        except Exception as error:
            journal.note_trouble(error)


def _ask_for_plugin(_config: object) -> None:
    """Only now, so that a wrapper around pytest hands nothing on that cannot be imported."""
    environ["PYTEST_PLUGINS"] = ",".join(filter(None, [PLUGIN, environ.get("PYTEST_PLUGINS")]))
