"""What a process has written into its own release, and no other release would have."""

import filecmp
import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from deploy.model.folders import Folders, Source
from deploy.releases import shared_state
from deploy.releases.copying import is_sidecar, publish_copy
from deploy.releases.release import Release
from deploy.releases.state_problems import written_by

_CACHE = re.compile(r"__pycache__|node_modules|\.(.*[-_])?cache|.*\.(egg-info|pyc|pid)|\.coverage")
_CACHE_MARKS = {"CACHEDIR.TAG", "pyvenv.cfg"}


def keep_aside(old: Release, new: Release | None, source: Source) -> None:
    """Call this once `old` has stopped. If it fails, `keep_before_pruning` tries again."""
    with suppress(OSError):
        outputs = {output for step in old.deploy.spec.setup for output in step.outputs}
        paths = _changed(old.folders, old.name, outputs)
        for path in set(paths) & set(old.settings.shared):
            shared_state.reclaim(old, path)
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
        _keep(old.folders, old.name, lost)


def keep_before_pruning(folders: Folders, release: str) -> None:
    """Its commit is no longer known, but a file that a skip has put there is read-only."""
    root, paths = folders.releases / release, _changed(folders, release)
    _keep(folders, release, [path for path in paths if _is_writable((root / path).lstat())])


def _changed(folders: Folders, release: str, outputs: Collection[str] = ()) -> list[str]:
    """The files that have changed since the build, and since they were last kept aside."""
    root, launcher = folders.releases / release, folders.launcher(release)
    if not (root.is_dir() and launcher.exists()):
        return []
    built = launcher.stat().st_mtime_ns  # A build ends with it, and leaves its files read-only.
    swept = _stamp(folders, release)
    since = swept.stat().st_mtime_ns if swept.exists() else 0
    return [
        str(file.relative_to(root))
        for file, found in _files(root, {root / output for output in outputs})
        if (found.st_mtime_ns > built or _is_writable(found)) and found.st_ctime_ns >= since
        if not _is_shared_link(folders, file)
    ]


def _is_shared_link(folders: Folders, file: Path) -> bool:
    return file.is_symlink() and file.readlink().is_relative_to(folders.shared)


def _files(root: Path, spared: Collection[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    folders = [root]
    for folder in folders:
        names = sorted(os.listdir(folder))
        if folder != root and _CACHE_MARKS.intersection(names):
            continue
        for path in (folder / name for name in names if not _CACHE.fullmatch(name)):
            found = path.lstat()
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
