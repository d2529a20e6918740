"""One of each. The kernel frees these locks however their holder ends."""

import fcntl
import time
from typing import BinaryIO, Literal

from deploy.model.folders import Folders
from deploy.runtime.files import try_lock


def acquire(
    folders: Folders, name: Literal["supervisor", "build"], patience: float
) -> BinaryIO | None:
    """Return a file that holds the lock until it is closed, or None if another keeps it."""
    path = folders.work(f"{name}.lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + patience
    while (lock := try_lock(path)) is None and time.monotonic() < deadline:
        time.sleep(0.02)
    return lock


def supervisor_is_up(folders: Folders) -> bool:
    try:
        with folders.work("supervisor.lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
