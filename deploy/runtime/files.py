"""Listing and deleting folders in which other people's commands have run."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path


def walk(folder: Path) -> Iterator[Path]:
    """Every file and link below a folder. No link is followed."""
    folders = [folder]
    for each in folders:
        for entry in sorted(os.scandir(each), key=lambda entry: entry.name):
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry.path))
            else:
                yield Path(entry.path)


def remove(path: Path) -> None:
    """Delete a file, link or folder, read-only or not, if it is there. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (PermissionError, RecursionError):
        closed = ("-type", "d", "!", "-perm", "-700")
        run_tool("find", path.absolute(), *closed, "-execdir", "chmod", "u+rwx", "{}", ";")
        run_tool("rm", "-rf", "--", path)


def run_tool(*command: str | Path) -> None:
    """Run one of the system's file tools, which reach any depth. A failure is an OSError."""
    # `find -execdir` refuses a PATH with a relative folder on it.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    done = subprocess.run(command, input=b"", capture_output=True, env={"PATH": path})
    if done.returncode != 0:
        raise OSError(done.stderr.decode(errors="replace").partition("\n")[0])
