"""The pool of scratch trees, shared by threads and processes through file locks."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eventstore import locks
from landing.checks.local.scratch import Scratch
from landing.git.isolated import TreeError

KEEP = 2
"""Trees that are kept however long they go unused."""
IDLE = 3600
"""Seconds after which any other unused tree is deleted."""


class Pool:
    def __init__(self, folder: Path, repository: Path) -> None:
        self._folder = folder
        self._repository = repository
        self._changed = threading.Condition()
        self._tidying = 0

    @contextmanager
    def borrow(self, worth: Callable[[Path], float] = lambda folder: 0) -> Iterator[Scratch]:
        """Lend the free tree of most `worth`. It is tidied in the background, so that a verdict
        need not wait for that."""
        scratch = self._take(worth)
        try:
            yield scratch
        finally:
            with self._changed:
                self._tidying += 1
            threading.Thread(target=self._give_back, args=(scratch,), name="tidy").start()

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._tidying)

    def _take(self, worth: Callable[[Path], float]) -> Scratch:
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._changed:
            while True:
                best = sorted(self._existing(), key=lambda n: -worth(self._folder / str(n)))
                if scratch := next(filter(None, map(self._try, best)), None):
                    return scratch
                if not self._tidying:
                    return next(filter(None, map(self._try, itertools.count())))
                self._changed.wait()  # A tidied tree comes ten times sooner than a new one.

    def _existing(self) -> list[int]:
        return sorted(int(path.name) for path in self._folder.iterdir() if path.name.isdecimal())

    def _try(self, number: int) -> Scratch | None:
        lock = locks.take(self._folder / f"{number}.lock")
        return Scratch(self._folder / str(number), lock, self._repository) if lock else None

    def _give_back(self, scratch: Scratch) -> None:
        try:
            # A tree that cannot be tidied lacks its mark, so its next user makes it again.
            with scratch.lock, suppress(TreeError, OSError):
                scratch.before_tidying()
                scratch.tidy()
            with suppress(OSError):
                self._prune()
        finally:
            with self._changed:
                self._tidying -= 1
                self._changed.notify_all()

    def _prune(self) -> None:
        for number in self._existing()[KEEP:]:
            idle = time.time() - (self._folder / str(number)).stat().st_mtime
            if idle > IDLE and (scratch := self._try(number)):
                with scratch.lock:
                    scratch.discard()
