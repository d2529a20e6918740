"""State that outlives releases: `shared` paths, and their snapshots. Each step can be repeated."""

import os
import stat
from pathlib import Path

from deploy.model.errors import FaultError, host_faults
from deploy.releases import seeds
from deploy.releases.copying import copy, is_sidecar, publish_copy, remove_with_sidecars
from deploy.releases.release import Release
from deploy.runtime.files import remove, walk


def link(release: Release, old: Release | None) -> None:
    """Link each shared path into the release. On first use, adopt what was there before."""
    folders = release.folders
    with host_faults("linking the shared paths"):
        for path in release.settings.shared:
            kept, inside = folders.shared / path, release.path / path
            if inside.parent.resolve() != release.path.resolve() / Path(path).parent:
                raise FaultError("build-failed", f"The shared path {path} lies behind a link.")
            if inside.is_symlink() and inside.readlink() == kept:
                continue
            kept.parent.mkdir(parents=True, exist_ok=True)
            _adopt(folders.checkout / path, kept)
            if old:  # The path may not have been shared there, and hold what the process wrote.
                _seed_all(old.path / path, kept)
            _seed_all(inside, kept)
            seeds.record(folders, release.name, old.name if old else None, path)
            if path.endswith("/") and not os.path.lexists(kept):
                kept.mkdir()
            remove(inside)
            inside.parent.mkdir(parents=True, exist_ok=True)
            inside.symlink_to(kept)


def reclaim(release: Release, path: str) -> None:
    """Saving a shared file by a rename replaces its link. What was saved is the state."""
    kept, inside = release.folders.shared / path, release.path / path
    if not kept.exists() or kept.stat().st_mtime <= inside.lstat().st_mtime:
        publish_copy(inside, kept.resolve())
        remove_with_sidecars(inside)
        inside.symlink_to(kept)


def seed(source: Path, kept: Path) -> None:
    """Give shared state a file that it lacks."""
    blocked = any(os.path.lexists(parent) and not parent.is_dir() for parent in kept.parents)
    if not blocked and not os.path.lexists(kept):
        publish_copy(source, kept)
        if not kept.is_symlink():
            kept.chmod(kept.stat().st_mode | stat.S_IWUSR)


def take_snapshot(release: Release) -> None:
    with host_faults("taking the snapshot"):
        _copy_state(release, _snapshot(release))


def restore_snapshot(release: Release) -> Path:
    """Bring back the state from before `release` started, and say where its own state is now."""
    snapshot, aside = _snapshot(release), release.folders.aside / f"state-{release.name}"
    with host_faults("restoring the snapshot"):
        if not snapshot.is_dir():
            raise FileNotFoundError(f"{snapshot} is gone")
        if not aside.exists():
            _copy_state(release, aside)
        for path in release.settings.snapshot:
            _replace((release.folders.shared / path).resolve(), snapshot / path)
    return aside


def _snapshot(release: Release) -> Path:
    return release.folders.snapshots / release.name


def _adopt(found: Path, kept: Path) -> None:
    if os.path.lexists(kept) or not found.exists():
        return
    if found.is_symlink():
        kept.symlink_to(found.resolve())
    else:
        publish_copy(found, kept)


def _seed_all(source: Path, kept: Path) -> None:
    if source.is_symlink() or not source.exists():
        return
    for file in walk(source) if source.is_dir() else [source]:
        if not is_sidecar(file) and (file.is_file() or file.is_symlink()):
            seed(file, kept / file.relative_to(source))


def _copy_state(release: Release, into: Path) -> None:
    draft = into.with_name(f".{into.name}.partial")
    remove(draft)
    draft.mkdir(0o700, parents=True)
    try:
        for path in release.settings.snapshot:
            copy((release.folders.shared / path).resolve(), draft / path)
    except OSError:
        remove(draft)
        raise
    remove(into)
    draft.replace(into)


def _replace(state: Path, saved: Path) -> None:
    if state.is_dir() and saved.is_dir():
        for entry in list(state.iterdir()):  # The folder itself may be a mount point.
            remove(entry)
    else:
        remove_with_sidecars(state)
    copy(saved, state)
