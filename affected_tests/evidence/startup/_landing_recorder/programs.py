"""Programs other than Python. One that opens nothing in the tree cannot depend on what is there."""

from __future__ import annotations

from _thread import RLock
from os import kill

from . import inotify, journal

_lock = RLock()
_running: list[Program] = []
started: dict[int, Program] = {}


class Program:
    def __init__(self, name: str) -> None:
        """Make it just before it starts."""
        self.name, self.pid, self.may_have_read = name, 0, False
        with _lock:
            look()
            _running.append(self)

    def has_started(self, pid: int) -> int:
        self.pid, started[pid] = pid, self
        journal.note(f"child:{pid}")
        return pid

    @property
    def fact(self) -> str:
        return f"{'blind' if self.may_have_read else 'outside'}:it runs {self.name}"


def look() -> None:
    """Note what was opened since the last look, and put it down to each program that ran then."""
    with _lock:
        still = [each for each in _running if not each.pid or is_alive(each.pid)]
        opened = inotify.opened()
        for each in _running if opened else ():
            each.may_have_read = True
        _running[:] = () if opened else still
    for path in opened:
        if not path.endswith((".py", "/")):
            journal.PROBE.saw(f"touch:{path}")


def before_python_opens() -> None:
    """Or a program that has ended would be blamed for it."""
    if _running and not journal.in_child():
        look()


def is_alive(pid: int) -> bool:
    try:
        kill(pid, 0)  # signal 0 only asks
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
