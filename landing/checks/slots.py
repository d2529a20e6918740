"""How many jobs run at once, and which goes next."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class StoppedError(Exception):
    """The work was called off, so there is no result."""


@dataclass(frozen=True, eq=False)
class _Claim:
    check: str
    rank: int


class Slots:
    """Unless someone has stated their number, no check ever runs beside a copy of itself:
    two copies might want the same port or database, and the loser would be blamed."""

    def __init__(self) -> None:
        self.stated: int | None = None
        self._changed = threading.Condition()
        self._running: list[_Claim] = []
        self._waiting: list[_Claim] = []

    @property
    def count(self) -> int:
        return self.stated or max(2, os.cpu_count() or 1)

    @property
    def for_one_check(self) -> int:
        return self.stated or 1

    def spare(self) -> int:
        """How many copies of a check could start now."""
        with self._changed:
            return min(self.for_one_check, self.count - len(self._running) - len(self._waiting))

    @contextmanager
    def take(self, check: str, rank: int, stop: threading.Event) -> Iterator[None]:
        """Wait for a slot. The lowest rank is served first."""
        claim = _Claim(check, rank)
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
        taken = set() if self.stated else {claim.check for claim in self._running}
        free = (claim for claim in self._waiting if claim.check not in taken)
        return min(free, key=lambda claim: claim.rank, default=None)
