"""File locks. Each lasts until its file is closed, and the kernel frees it if its holder dies."""

import fcntl
import time
from pathlib import Path
from typing import BinaryIO


def take(path: Path, patience: float = 0) -> BinaryIO | None:
    """The lock for ourselves alone, or None if another keeps it for `patience` seconds."""
    deadline, file = time.monotonic() + patience, path.open("ab")
    while not _try(file, fcntl.LOCK_EX):
        if time.monotonic() >= deadline:
            file.close()
            return None
        time.sleep(0.002)
    return file


def shared(path: Path) -> BinaryIO:
    """The lock together with any others who share it."""
    file = path.open("ab")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def is_taken(path: Path) -> bool:
    """Asking holds the lock for an instant, so whoever takes it needs a moment's patience."""
    return _is_refused(path, fcntl.LOCK_SH)


def is_shared(path: Path) -> bool:
    return _is_refused(path, fcntl.LOCK_EX)


def _is_refused(path: Path, kind: int) -> bool:
    try:
        with path.open("rb") as file:
            return not _try(file, kind)
    except FileNotFoundError:
        return False


def _try(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
