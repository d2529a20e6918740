"""Copying the log: to a backup, or to another database for good."""

import os
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from eventstore import Store
from landing.errors import RefusedError
from landing.lane.context import Lane
from landing.lane.manifest import write_manifest

CreateStore = Callable[[str], Store]


def file_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def anchored(url: str) -> str:
    """A relative file would be a different store from each folder."""
    file = url.removeprefix("sqlite:///")
    return url if file == url else f"sqlite:///{os.path.abspath(os.path.expanduser(file))}"


def back_up(lane: Lane, file: Path, create_store: CreateStore) -> int:
    """Write the log as it stands to an SQLite file, whatever the store. Return its length."""
    lane.require_operator("back up the log")
    if file.exists():
        raise RefusedError("file-exists", f"{file} already exists.", "Name a new file.")
    with tempfile.TemporaryDirectory(dir=file.parent) as aside:
        copy = Path(aside).absolute() / "events.db"
        with closing(create_store(file_url(copy))) as backup:
            count = lane.store.copy_to(backup)
        copy.chmod(0o600)
        copy.rename(file)
    return count


def move_store(lane: Lane, url: str, create_store: CreateStore) -> int:
    lane.require_operator("move the log")
    moved = lane.manifest.but(store=anchored(url))
    if moved.store == lane.manifest.store:
        raise RefusedError("same-store", "The log is already there.", "Name another database.")
    if not lane.store.lead():
        next_step = "Stop the lane, the supervisor and the page, then try again."
        raise RefusedError("already-running", "The lane is running.", next_step)
    with closing(create_store(moved.store)) as target:
        return lane.store.move_to(target, switch=lambda: write_manifest(moved))
