"""One of each. The kernel frees these locks however their holder ends."""

from typing import BinaryIO, Literal

from deploy.model.errors import FaultError
from deploy.model.folders import Folders
from eventstore import locks

Name = Literal["supervisor", "build", "hot", "workspace"]


def acquire(folders: Folders, name: Name, patience: float) -> BinaryIO | None:
    """Return a file that holds the lock until it is closed, or None if another keeps it."""
    path = folders.work(f"{name}.lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    return locks.take(path, patience)


def held(folders: Folders, name: Name, patience: float = 15) -> BinaryIO:
    if (lock := acquire(folders, name, patience)) is None:
        raise FaultError("host-error", f"Another process keeps the {name} lock.")
    return lock


def supervisor_is_up(folders: Folders) -> bool:
    return locks.is_taken(folders.work("supervisor.lock"))
