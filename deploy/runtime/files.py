"""Deleting folders in which other people's commands have run."""

import os
import shutil
import stat
from pathlib import Path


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


def _open_up(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _open_up(Path(entry.path))
