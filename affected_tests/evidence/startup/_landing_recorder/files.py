"""Notes the files that are read, listed or looked at."""

from __future__ import annotations

import os
from os import O_ACCMODE, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY
from sys import _getframe

from . import journal, programs
from .journal import note
from .places import LIBRARY, MACHINERY, RUNNER, absolute, actor, in_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

written: dict[str, str | None] = {}
"""What the current test wrote, and in which import or fixture. Others may find it done."""

_NOT_WORK = ("/dev/", "/proc/", journal.FOLDER + "/")


def opened(path: Any, _mode: object = None, flags: int = O_RDONLY) -> None:
    if isinstance(path, int):
        return
    path = absolute(path)
    programs.before_opening(in_tree(path))
    if flags & O_ACCMODE != O_WRONLY and not flags & O_TRUNC:
        _read(path)
    if flags & O_ACCMODE != O_RDONLY:
        _wrote(path)


def connected(database: Any) -> None:
    opened(database, flags=O_RDWR)


def listed(path: Any) -> None:
    if not isinstance(path, int):
        path = absolute("." if path is None else path)
        programs.before_opening(in_tree(path))
        _looked("list", path)


def moved(source: Any, target: Any, *_: object) -> None:
    """After a move or a link, the content is read under another name."""
    opened(source)
    _wrote(absolute(target))


def watch_lookups() -> None:
    """Python raises no audit event for these."""
    for name in ("stat", "lstat", "access"):
        plain = getattr(os, name)
        setattr(os, name, _Lookup(plain))
        for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if plain in abilities:
                abilities.add(getattr(os, name))
        if plain in os.supports_effective_ids:
            os.supports_effective_ids.add(getattr(os, name))


def watch_quoted_source(linecache: Any) -> None:
    """`inspect.getsource` opens a file only the first time."""
    plain = linecache.getlines

    def getlines(filename: Any, module_globals: Any = None) -> Any:
        if isinstance(filename, str) and filename.startswith("/"):
            opened(filename)
        return plain(filename, module_globals)

    linecache.getlines = getlines


class _Lookup:
    """Not a function, because old `pathlib` keeps `os.stat` in a class, where one would bind."""

    def __init__(self, plain: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__, self.__module__ = plain, plain.__name__, "os"

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        try:  # noqa: SIM105
            _looked("stat", path)
        except (TypeError, ValueError, OSError):
            pass  # the real call says what is wrong with the path
        return self.__wrapped__(path, *arguments, **options)

    def __reduce__(self) -> str:
        return self.__name__


def _read(path: str) -> None:
    if f"wrote:{path}" in journal.work:
        note(f"wrote:{path}")
    inside = in_tree(path)
    if inside is None:
        return
    reader = actor(_getframe())
    if reader == RUNNER and not inside.endswith(".py"):
        note(f"config:{inside}")
    elif reader not in (RUNNER, MACHINERY):
        note(f"borrow:{inside}" if reader == LIBRARY else f"open:{inside}")


def _wrote(path: str) -> None:
    if not path.startswith(_NOT_WORK) and "/__pycache__/" not in path:
        written[path] = journal.innermost()


def _looked(kind: str, path: Any) -> None:
    if isinstance(path, int):
        return
    path = absolute(path)
    inside = in_tree(path)
    is_work = f"wrote:{path}" in journal.work
    if (is_work or inside is not None) and actor(_getframe()) not in (RUNNER, MACHINERY):
        note(f"wrote:{path}" if inside is None else f"{kind}:{inside}")
