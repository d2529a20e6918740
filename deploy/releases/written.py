"""What a process has written into its own release, and no other release would have."""

import filecmp
import fnmatch
import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from deploy.model.folders import Folders
from deploy.releases import shared_state
from deploy.releases.copying import is_sidecar, publish_copy
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.releases.state_problems import written_by

CACHES = (
    *("__pycache__", "node_modules", ".cache", ".*[-_]cache"),
    *("*.egg-info", "*.pyc", "*.pid", ".coverage"),
)
"""The names of what is nobody's work, as git would ignore them."""
CACHE_MARKS = {"CACHEDIR.TAG", "pyvenv.cfg"}
"""Nor is a folder that holds one of these."""
_MODULES = (".py", ".js", ".mjs", ".cjs", ".ts")
_CACHE = re.compile("|".join(map(fnmatch.translate, CACHES)))


def keep_aside(old: Release, new: Release | None, source: Source) -> None:
    """Call this once `old` has stopped. If it fails, `keep_before_pruning` tries again."""
    with suppress(OSError):
        for path in set(paths := changed(old)) & set(old.settings.shared):
            shared_state.reclaim(old, path)
        if not old.settings.workspace:  # Its turn comes once its edits are captured.
            keep_uncommitted(old, paths, new, source)


def keep_uncommitted(old: Release, paths: list[str], new: Release | None, source: Source) -> None:
    """Copy aside those of the files that neither the release's commit nor the next release has."""
    paths = [path for path in paths if not _is_shared_link(old.folders, old.path / path)]
    with tempfile.TemporaryDirectory(prefix="landing-") as committed:
        if paths:
            source.export(old.commit, Path(committed), paths)
        elsewhere = [Path(committed), *([new.path] if new else [])]
        lost = [
            path
            for path in paths
            if not any(_same(old.path / path, root / path) for root in elsewhere)
        ]
    remade = _generated_code(new, lost, source) if new else ()
    _keep(old.folders, old.name, [path for path in lost if path not in remade])


def _generated_code(release: Release, paths: list[str], source: Source) -> list[str]:
    """The modules among them that its build has made, as an install does a `_version.py`."""
    modules = [p for p in paths if p.endswith(_MODULES) and (release.path / p).is_file()]
    if not (untouched := sorted(set(modules) - set(changed(release) if modules else ()))):
        return []
    with tempfile.TemporaryDirectory(prefix="landing-") as committed:
        source.export(release.commit, Path(committed), untouched)
        return [path for path in untouched if not os.path.lexists(Path(committed, path))]


def changed(release: Release) -> list[str]:
    """The files that have changed since the build, and since they were last kept aside."""
    outputs = {output for step in release.deploy.spec.setup for output in step.outputs}
    return _changed(release.folders, release.name, outputs)


def keep_before_pruning(folders: Folders, release: str) -> None:
    """Its commit is no longer known, but a file that a skip has put there is read-only."""
    root, paths = folders.releases / release, _changed(folders, release)
    _keep(folders, release, [path for path in paths if _is_writable((root / path).lstat())])


def _changed(folders: Folders, release: str, outputs: Collection[str] = ()) -> list[str]:
    root, launcher = folders.releases / release, folders.launcher(release)
    if not (root.is_dir() and launcher.exists()):
        return []
    built = launcher.stat().st_mtime_ns  # A build ends with it, and leaves its files read-only.
    swept = _stamp(folders, release)
    since = swept.stat().st_mtime_ns if swept.exists() else 0
    # A moved file keeps its time, and is told by being writable. In a workspace, all are.
    moved_after, spared = 0, {root / output for output in outputs}
    if folders.tracking(release).exists():
        moved_after, spared = built, {*spared, root / ".git"}
    return [
        str(file.relative_to(root))
        for file, found in _files(root, spared)
        if found.st_mtime_ns > built or (_is_writable(found) and found.st_ctime_ns > moved_after)
        if found.st_ctime_ns >= since
        if not _is_shared_link(folders, file)
    ]


def _is_shared_link(folders: Folders, file: Path) -> bool:
    return file.is_symlink() and file.readlink().is_relative_to(folders.shared)


def _files(root: Path, spared: Collection[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    folders = [root]
    for folder in folders:
        names = sorted(os.listdir(folder))
        if folder != root and CACHE_MARKS.intersection(names):
            continue
        for path in (folder / name for name in names if not _CACHE.fullmatch(name)):
            try:
                found = path.lstat()
            except FileNotFoundError:  # The process may still run.
                continue
            if path in spared or is_sidecar(path):
                continue
            if stat.S_ISDIR(found.st_mode):
                folders.append(path)
            elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                yield path, found


def _is_writable(found: os.stat_result) -> bool:
    """A build leaves alone what an installer has linked from its cache."""
    return stat.S_ISREG(found.st_mode) and found.st_nlink == 1 and bool(found.st_mode & 0o222)


def _same(file: Path, other: Path) -> bool:
    if file.is_symlink():
        return other.is_symlink() and other.readlink() == file.readlink()
    return os.access(file, os.R_OK) and other.is_file() and filecmp.cmp(file, other, shallow=False)


def _keep(folders: Folders, release: str, paths: list[str]) -> None:
    """The files stay in the release too, for a rollback may return to it."""
    aside = written_by(folders, release)
    for path in paths:
        aside.mkdir(0o700, parents=True, exist_ok=True)
        try:
            publish_copy(folders.releases / release / path, aside / path)
        except OSError:  # A move needs neither room nor leave to read.
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            (folders.releases / release / path).replace(aside / path)
    with suppress(FileNotFoundError):
        _stamp(folders, release).touch()


def _stamp(folders: Folders, release: str) -> Path:
    return folders.environments / release / "kept-aside"
