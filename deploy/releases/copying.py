"""Copies of a process's state that are whole, with SQLite databases consistent."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from deploy.runtime.files import remove

_SIDECARS = ("-wal", "-shm", "-journal")
_LOCK_PATIENCE = 30.0


def publish_copy(source: Path, target: Path) -> None:
    """Copy so that `target` appears whole or not at all."""
    draft = target.with_name(f".{target.name[:50]}.partial")  # The name may be as long as any.
    remove_with_sidecars(draft)
    try:
        copy(source, draft)
    except OSError:
        remove_with_sidecars(draft)
        raise
    for stale in _sidecars(target):
        stale.unlink()
    for sidecar in _sidecars(draft):
        sidecar.replace(f"{target}{sidecar.name.removeprefix(draft.name)}")
    draft.replace(target)


def copy(source: Path, target: Path) -> None:
    """Copy a file, link or folder. Sockets and pipes belong to a process, and are left out."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_dir():
        _copy_folder(source, target)
    elif source.is_file():
        _copy_file(source, target)


def remove_with_sidecars(path: Path) -> None:
    """A log that outlived its database would be replayed into the next one of that name."""
    for each in (*_sidecars(path), path):
        remove(each)


def is_sidecar(path: Path) -> bool:
    """Whether a file is a database's log, which is copied as part of that database."""
    database, dash, kind = str(path).rpartition("-")
    return dash + kind in _SIDECARS and _is_sqlite(Path(database))


def _copy_folder(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if not is_sidecar(entry):
            copy(entry, target / entry.name)
    shutil.copystat(source, target)


def _copy_file(source: Path, target: Path) -> None:
    if not _is_sqlite(source):
        shutil.copyfile(source, target)
    elif not _back_up(source, target):
        remove_with_sidecars(target)
        for each in (source, *_sidecars(source)):
            shutil.copyfile(each, f"{target}{each.name.removeprefix(source.name)}")
    with target.open("rb") as file:
        os.fsync(file.fileno())
    if os.geteuid() == 0:
        os.chown(target, source.stat().st_uid, source.stat().st_gid)
    shutil.copystat(source, target)


def _back_up(source: Path, target: Path) -> bool:
    """False if SQLite cannot read the database as it is: damaged, or left in mid-transaction."""
    deadline = time.monotonic() + _LOCK_PATIENCE

    def give_up_when_locked(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) and time.monotonic() > deadline:
            raise OSError(f"another process keeps {source} locked")

    try:
        with (
            closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(target)) as backup,
        ):
            original.backup(backup, progress=give_up_when_locked)
    except sqlite3.DatabaseError:
        return False
    return True


def _is_sqlite(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _sidecars(database: Path) -> list[Path]:
    return [path for suffix in _SIDECARS if os.path.isfile(path := Path(f"{database}{suffix}"))]
