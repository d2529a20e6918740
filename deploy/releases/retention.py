"""The releases on disk: which one is `current`, and which may go."""

import os
from pathlib import Path

from deploy.model.folders import Folders
from deploy.model.state import DeployState
from deploy.releases import written
from deploy.runtime.files import remove

_LOGS_KEPT = 20


def point_current_at(folders: Folders, release: str | None) -> None:
    """Switch the link by one rename, so that it never is missing."""
    if release is None:
        folders.current.unlink(missing_ok=True)
        return
    target = (folders.releases / release).relative_to(folders.home)
    if not folders.current.is_symlink() or folders.current.readlink() != target:
        draft = folders.current.with_suffix(f".{os.getpid()}")
        draft.unlink(missing_ok=True)
        draft.symlink_to(target)
        draft.replace(folders.current)


def prune(folders: Folders, state: DeployState, keep: int) -> None:
    """Keep the newest `keep` releases, and always the live one and the one to return to."""
    needed = {live.deploy.id for live in (state.live, state.previous) if live}
    on_trail = {str(point.deploy) for point in state.trail}
    settled = state.open.id - 1 if state.open else state.last_id
    for folder, room in (
        (folders.releases, keep),
        (folders.environments, keep),
        (folders.logs, max(keep, _LOGS_KEPT)),
        (folders.snapshots, 0),
    ):
        spare = [path for id, path in _numbered(folder) if id not in needed and id <= settled]
        # What an undo may return to is worth more than what has failed.
        spare.sort(key=lambda path: path.name.partition("-")[0] not in on_trail)
        for path in spare[max(0, room - len(needed)) :]:
            if folder == folders.releases:
                written.keep_before_pruning(folders, path.name)
            remove(path)


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    """What deploys have made in a folder, newest first."""
    names = ((path.name.partition("-")[0], path) for path in folder.glob("*"))
    return sorted(((int(id), path) for id, path in names if id.isdecimal()), reverse=True)
