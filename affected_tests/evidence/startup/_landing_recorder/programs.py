"""Puts what the kernel saw opened down to the programs that were running.

One that opens only assets rests on those. One that opens code or the repository, or lists a
folder, may do anything with the project: its test is blind.
"""

from __future__ import annotations

from _thread import RLock
from os import kill

from . import inotify, journal

started: dict[int, Program] = {}
"""By process id. No Python is among them, since that keeps a journal."""
_running: list[Program] = []
_opened_here: set[str] = set()
_lock = RLock()


class Program:
    def __init__(self, name: str | None = None) -> None:
        """Make it just before it starts. A Python needs no name."""
        self.name, self.pid = name, 0
        self.opened: set[str] = set()
        if not journal.in_child():
            with _lock:
                look()
                _running.append(self)

    def has_started(self, pid: int) -> int:
        self.pid = pid
        if self.name:
            started[pid] = self
        journal.note(f"child:{pid}")
        return pid

    def facts(self) -> set[str]:
        if all(map(_is_asset, self.opened)):
            return {f"program:it runs {self.name}", *(f"open:{path}" for path in self.opened)}
        return {f"blind:it runs {self.name}"}


def look() -> None:
    with _lock:
        still = [each for each in _running if not each.pid or is_alive(each.pid)]
        opened = inotify.opened()
        for each in _running:
            each.opened |= opened
        others = (path for path in opened if path.rstrip("/") not in _opened_here)
        if not _running and not all(map(_is_asset, others)):
            # Any program so far may have left a process behind, or started one in a container.
            for each in started.values():
                each.opened.add(inotify.ANYTHING)
        _running[:] = still
        _opened_here.clear()
    for path in opened:
        if path == inotify.ANYTHING or _is_asset(path):
            journal.PROBE.saw(f"touch:{path}")


def before_opening(path: str | None) -> None:
    """Call it with what this process opens in the tree, so that no program is blamed."""
    if path is not None and not journal.in_child():
        if _running:
            look()
        _opened_here.add(path)


def is_alive(pid: int) -> bool:
    try:
        kill(pid, 0)  # signal 0 only asks
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _is_asset(path: str) -> bool:
    is_code_or_folder = path == inotify.ANYTHING or path.endswith((".py", "/"))
    return not is_code_or_folder and ".git" not in path.split("/")
