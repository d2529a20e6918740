"""Learns from the kernel what is opened in the tree, by C code and by other programs too.

It cannot tell who opened it. See inotify(7).
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from os import O_CLOEXEC, O_NONBLOCK, fsdecode, fsencode, read, walk
from os.path import islink
from struct import Struct

from . import UNWATCHED
from .journal import TREE
from .places import in_tree

ANYTHING = "*"
"""Stands for what was opened when that is not known."""
# Even `git --version` reads these. To learn what a commit holds, git needs more.
_AT_GITS_START = {".git/HEAD", ".git/config"}
_EVENT = Struct("iIII")
_IN_OPEN, _IN_Q_OVERFLOW, _IN_ISDIR = 0x20, 0x4000, 0x40000000
_folders: dict[int, str] = {}
"""By their watches, each with a final slash but the root. Empty if nothing is watched."""
_descriptor = -1


def watch() -> None:
    global _descriptor
    with suppress(ImportError, OSError, AttributeError):
        from ctypes import CDLL

        libc, folders = CDLL(None), {}
        _descriptor = libc.inotify_init1(O_NONBLOCK | O_CLOEXEC)
        for folder in _walk():
            number = libc.inotify_add_watch(_descriptor, fsencode(f"{TREE}/{folder}"), _IN_OPEN)
            if number < 0:
                return  # the user's watches are used up
            folders[number] = folder
        if list(_events()):  # the walk itself shows that this file system reports
            _folders.update(folders)


def opened() -> set[str]:
    """Since the last call. A folder that was listed ends with a slash."""
    found = set()
    try:
        for number, mask, name in _events() if _folders else [(0, _IN_Q_OVERFLOW, "")]:
            if mask & _IN_Q_OVERFLOW:
                found.add(ANYTHING)
            elif not (name and mask & _IN_ISDIR):  # a watched folder reports for itself
                found.add(_folders[number] + name or "/")
    except OSError:  # a test has closed the descriptor
        _folders.clear()
        return {ANYTHING}
    return found - _AT_GITS_START


def _walk() -> Iterator[str]:
    """Each folder comes before it is listed."""
    yield ""
    for parent, folders, _ in walk(TREE):
        real = (name for name in folders if name != UNWATCHED and not islink(f"{parent}/{name}"))
        paths = {name: path for name in real if (path := in_tree(f"{parent}/{name}"))}
        folders[:] = paths
        yield from (f"{path}/" for path in paths.values())


def _events() -> Iterator[tuple[int, int, str]]:
    with suppress(BlockingIOError):
        while data := read(_descriptor, 1 << 16):
            start = 0
            while start < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, start)
                start += _EVENT.size + length
                yield number, mask, fsdecode(data[start - length : start].rstrip(b"\0"))
