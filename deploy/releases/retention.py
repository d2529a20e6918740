"""The releases on disk: which one is `current`, and which may go."""

import os
from pathlib import Path

from deploy.model.folders import Site
from deploy.model.state import Slot
from deploy.runtime.files import remove

_LOGS_KEPT = 20


def point_current_at(site: Site, release: str | None) -> None:
    """Switch the link by one rename, so that it never is missing."""
    if release is None:
        site.current.unlink(missing_ok=True)
        return
    target = (site.releases / release).relative_to(site.home)
    if not site.current.is_symlink() or site.current.readlink() != target:
        draft = site.current.with_suffix(f".{os.getpid()}")
        draft.unlink(missing_ok=True)
        draft.symlink_to(target)
        draft.replace(site.current)


def prune(site: Site, slot: Slot, keep: int) -> None:
    """Keep the newest `keep` releases, and always the live one and the one to return to."""
    needed = {live.deploy.id for live in (slot.live, slot.previous) if live}
    settled = slot.open.id - 1 if slot.open else slot.last_id
    for folder, room in (
        (site.releases, keep),
        (site.environments, keep),
        (site.logs, max(keep, _LOGS_KEPT)),
        (site.snapshots, 0),
    ):
        spare = [path for id, path in _numbered(folder) if id not in needed and id <= settled]
        for path in spare[max(0, room - len(needed)) :]:
            remove(path)


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    """What deploys have made in a folder, newest first."""
    names = ((path.name.partition("-")[0], path) for path in folder.glob("*"))
    return sorted(((int(id), path) for id, path in names if id.isdecimal()), reverse=True)
