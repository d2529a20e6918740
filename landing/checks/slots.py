"""How many jobs run at once, in all of a lane's processes together, and which goes next.

A slot is a file lock, so the kernel frees it however its holder ends.
"""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from eventstore import locks

_LOOK_EVERY = 0.05


class StoppedError(Exception):
    """The work was called off, so there is no result."""


@dataclass(frozen=True, eq=False)
class _Claim:
    check: str
    rank: int
    alone: bool


class Slots:
    """Unless someone has stated their number, only a `parallel` check runs beside a copy of
    itself: two copies might want the same port or database, and the loser would be blamed."""

    def __init__(self, folder: Path) -> None:
        self.stated: int | None = None
        self._folder = folder
        self._changed = threading.Condition()
        self._running: list[_Claim] = []
        self._waiting: list[_Claim] = []

    @property
    def count(self) -> int:
        return self.stated or max(2, os.cpu_count() or 1)

    @property
    def for_one_check(self) -> int:
        return self.stated or 1

    def spare(self, parallel: bool, is_brief: Callable[[str], bool]) -> int:
        """How many copies of a check could start now, or once the brief checks have ended."""
        with self._changed:
            others = [claim.check for claim in (*self._running, *self._waiting)]
        free = self.count - sum(not is_brief(check) for check in others)
        return free if parallel else min(self.for_one_check, free)

    @contextmanager
    def take(
        self, check: str, rank: int, stop: threading.Event, idle: bool, parallel: bool = False
    ) -> Iterator[None]:
        """Wait for a slot. A job for `idle` times is stopped as soon as any other wants one."""
        self._folder.mkdir(parents=True, exist_ok=True)
        wanted, claim = self._folder / "wanted", _Claim(check, rank, not (self.stated or parallel))
        with ExitStack() as held:
            held.enter_context(_giving_way(wanted, stop) if idle else locks.shared(wanted))
            held.enter_context(self._turn(claim, stop))
            if claim.alone:
                held.enter_context(self._lock([hashlib.sha256(check.encode()).hexdigest()], stop))
            held.enter_context(self._lock([str(number) for number in range(self.count)], stop))
            yield

    def _lock(self, names: Sequence[str], stop: threading.Event) -> BinaryIO:
        # Whoever waits holds the place in line, so a busy holder's next job cannot get in first.
        with self._first_free([f"{names[0]}-next"], stop):
            return self._first_free(names, stop)

    def _first_free(self, names: Sequence[str], stop: threading.Event) -> BinaryIO:
        while not (lock := next(filter(None, (locks.take(self._folder / n) for n in names)), None)):
            if stop.wait(_LOOK_EVERY):
                raise StoppedError
        return lock

    @contextmanager
    def _turn(self, claim: _Claim, stop: threading.Event) -> Iterator[None]:
        """Among this process's own jobs, the lowest rank is served first."""
        with self._changed:
            self._waiting.append(claim)
            while not stop.is_set() and self._next() is not claim:
                self._changed.wait(0.2)
            self._waiting.remove(claim)
            self._changed.notify_all()
            if stop.is_set():
                raise StoppedError
            self._running.append(claim)
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(claim)
                self._changed.notify_all()

    def _next(self) -> _Claim | None:
        if len(self._running) >= self.count:
            return None
        taken = {claim.check for claim in self._running}
        free = (claim for claim in self._waiting if not (claim.alone and claim.check in taken))
        return min(free, key=lambda claim: claim.rank, default=None)


@contextmanager
def _giving_way(wanted: Path, stop: threading.Event) -> Iterator[None]:
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_LOOK_EVERY):
            if locks.is_shared(wanted):
                stop.set()

    if locks.is_shared(wanted):
        raise StoppedError
    threading.Thread(target=watch, name="give-way", daemon=True).start()
    try:
        yield
    finally:
        over.set()
