"""Copying the log: to a backup, before an upgrade, or to another database for good."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL

from deploy.model.folders import Folders
from deploy.releases import locks
from eventstore import Store, StoreError
from landing.errors import RefusedError
from landing.lane.context import Lane
from landing.lane.manifest import Manifest, write_manifest


def file_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def anchored(url: str) -> str:
    """A relative file would be a different store from each folder."""
    file = url.removeprefix("sqlite:///")
    return url if file == url else f"sqlite:///{os.path.abspath(os.path.expanduser(file))}"


def back_up(lane: Lane, file: Path) -> int:
    """Write the log as it stands to an SQLite file, whatever the store. Return its length."""
    lane.require_operator("back up the log")
    if file.exists():
        raise RefusedError("file-exists", f"{file} already exists.", "Name a new file.")
    return lane.store.back_up(file)


def move_store(lane: Lane, url: str, create_store: Callable[[str], Store]) -> int:
    lane.require_operator("move the log")
    moved = lane.manifest.but(store=anchored(url))
    with closing(create_store(moved.store)) as target:
        was_led = target.has_leader()
        with without_loops(lane.manifest, not lane.store.lead(), still_running):
            if target.has_leader() and not was_led:  # The lead that we took, by any spelling.
                next_step = "Name another database."
                raise RefusedError("same-store", "The log is already there.", next_step)
            return lane.store.move_to(target, switch=lambda: write_manifest(moved))


@contextmanager
def upgrading(manifest: Manifest, is_led: bool, back_up: Callable[[Path], None]) -> Iterator[None]:
    """A loop upgrades the store before it takes its lock, so one that holds it now is older."""
    file = manifest.home / f"before-upgrade-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.db"
    with without_loops(manifest, is_led, _too_old):
        back_up(file)
        try:
            yield
        except BaseException:
            file.unlink()  # The upgrade was rolled back.
            raise


@contextmanager
def without_loops(
    manifest: Manifest, is_led: bool, refusal: Callable[[str], Exception]
) -> Iterator[None]:
    """Refuse if the lane or the supervisor runs, and let no supervisor start meanwhile."""
    folders = Folders(manifest.home, manifest.folder, os.environ)
    if is_led:
        raise refusal("lane and the supervisor" if locks.supervisor_is_up(folders) else "lane")
    if (lock := locks.acquire(folders, "supervisor", patience=0.5)) is None:
        raise refusal("supervisor")
    with lock:
        yield


def still_running(loops: str) -> RefusedError:
    return RefusedError(
        "already-running",
        f"The log cannot change its place under the {loops}.",
        f"Stop the {loops}, then try again. Nothing was changed.",
    )


def _too_old(loops: str) -> StoreError:
    return StoreError(
        "store-too-old",
        f"Writing needs an upgrade of the store, but an older version still runs the {loops}.",
        f"Stop the {loops} (or `landing up`), and start again with this version. "
        "Nothing was changed.",
    )
