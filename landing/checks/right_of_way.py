"""The queue's checks go before an audit, in whichever process that runs.

Two copies of a check might want the same port or database, and a landing would get the blame.
"""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_LOOK_EVERY = 0.1


class RightOfWay:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def claim(self) -> None:
        """Return once no audit runs. One that does is called off."""
        with suppress(OSError), self._open("wanted") as wanted, self._open("audit") as audit:
            fcntl.flock(wanted, fcntl.LOCK_SH)
            fcntl.flock(audit, fcntl.LOCK_SH)

    @contextmanager
    def borrow(self, stop: threading.Event) -> Iterator[None]:
        """Set `stop` as soon as the way is wanted, or at once if another audit has it."""
        over = threading.Event()
        with self._open("audit") as audit:
            if not _try_lock(audit):
                stop.set()
            watcher = threading.Thread(target=self._watch, args=(stop, over))
            watcher.start()
            try:
                yield
            finally:
                over.set()
                watcher.join()

    def _watch(self, stop: threading.Event, over: threading.Event) -> None:
        while not over.wait(_LOOK_EVERY):
            with suppress(OSError), self._open("wanted") as wanted:
                if not _try_lock(wanted):
                    stop.set()

    def _open(self, name: str) -> BinaryIO:
        self._folder.mkdir(parents=True, exist_ok=True)
        return (self._folder / f"{name}.lock").open("ab")


def _try_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
