"""Deleting and locking, for folders in which other people's commands have run."""

import fcntl
import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO


def remove(path: Path) -> None:
    """Delete a file, link or folder, read-only or not, if it is there. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _open_up(path)
        shutil.rmtree(path)


def try_lock(path: Path) -> BinaryIO | None:
    """Return an open file that holds the lock until it is closed, or None if another holds it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def _open_up(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _open_up(Path(entry.path))
