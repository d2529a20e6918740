"""The hot layer: the only part of a release that ever changes. Each step can be repeated."""

import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from deploy.model import events as ev
from deploy.model.deploys import Live
from deploy.model.folders import Folders
from deploy.model.spec import is_under
from deploy.releases import shared_state
from deploy.releases.build import is_built, make_read_only
from deploy.releases.copying import copy
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.releases.swapping import is_being_written, swap_in
from deploy.runtime.files import remove, walk
from deploy.runtime.steps import Flag, spelled
from eventstore import Event


def skip(folders: Folders, source: Source, live: Live | None, begun: ev.SkipBegun) -> list[Event]:
    """Do a skip that has begun, and return its result for the record."""
    finished = ev.SkipFinished(target=begun.target, landings=begun.landings, release=None)
    if live is None:
        return [finished]
    try:
        published = publish(Release.of(folders, live), source, begun.target)
    except OSError as error:
        why = f"The files could not be written into the live release: {error}."
        return [ev.SkipAbandoned(why=why), ev.RestartRequested(by="lane", why=why)]
    owed = [ev.ReloadOwed(commit=begun.target)] if begun.hot and live.deploy.settings.reload else []
    return [published.but(landings=begun.landings), *owed]


def reload(release: Release, cancel: Flag) -> list[Event]:
    """Run the `reload` command. If it is cancelled, there is nothing to record."""
    hook = release.settings.reload
    assert hook is not None
    assert hook.run is not None
    ended = release.run(hook.run, "hooks", hook.timeout, cancel)
    if ended.ok:
        return [ev.Reloaded(commit=release.commit)]
    detail = f"`{spelled(hook.run)}` {ended.describe()}. {release.output('hooks')[-500:]}".strip()
    broken_off = ended.cancelled or ended.lost
    return [] if broken_off else [ev.ReloadFailed(commit=release.commit, detail=detail)]


def publish(release: Release, source: Source, target: str) -> ev.SkipFinished:
    """Bring a release's files to `target`."""
    if not is_built(release):
        raise FileNotFoundError(f"the live release {release.path} is gone")
    aside = release.folders.aside / f"files-{release.name}-{target[:12]}"
    return source.workspace.advance(release, target) or write(release, source, target, aside)


def write(
    release: Release, source: Source, target: str, aside: Path, also: Collection[str] = ()
) -> ev.SkipFinished:
    """Write the files that `target` changes, and `also` those. All are made before one is moved."""
    changed = sorted({*source.changed(release.commit, target), *also})
    shared = [path for path in changed if is_shared(release, path)]
    paths = sorted(set(changed) - set(shared))
    _refuse_links(release.path, set(paths))
    work = release.environment / "hot"
    old, new = work / "old", work / "new"
    remove(work)
    try:
        for commit, folder in ((release.commit, old), (target, new)):
            folder.mkdir(parents=True)
            source.export(commit, folder, changed)
        for path in paths:  # Copied first, since what is swapped out would not outlast a kill.
            if _content(release.path, path) not in (None, _content(old, path), _content(new, path)):
                _keep_aside(release.path / path, aside / path)
        for path in shared:
            if _content(new, path):
                shared_state.seed(new / path, release.folders.shared / path)
        left = [path for path in shared if _differs(release.folders.shared / path, new, path)]
        _apply(release, work, paths, aside)
    finally:
        remove(work)
    kept = [str(file.relative_to(aside)) for file in sorted(walk(aside))] if aside.exists() else []
    return ev.SkipFinished(
        target=target,
        landings=(),
        release=release.name,
        kept_aside=tuple(kept),
        aside=str(aside) if kept else None,
        shared=tuple(left),
    )


def differences(release: Release, source: Source) -> list[str]:
    """The tracked paths at which a release does not hold what its commit does."""
    with tempfile.TemporaryDirectory(prefix="landing-") as folder:
        wanted = Path(folder)
        if not release.settings.workspace:  # That is meant to differ.
            source.export(release.commit, wanted)
        paths = (str(file.relative_to(wanted)) for file in walk(wanted))
        changed = [
            path
            for path in paths
            if not is_shared(release, path)
            and _content(release.path, path) != _content(wanted, path)
        ]
    unlinked = [path for path in release.settings.shared if not (release.path / path).is_symlink()]
    return sorted([*changed, *unlinked])


def is_shared(release: Release, path: str) -> bool:
    return any(is_under(path, root) or is_under(root, path) for root in release.settings.shared)


def _refuse_links(root: Path, paths: Collection[str]) -> None:
    for path in paths:
        for parent in reversed(Path(path).parents[:-1]):
            if str(parent) in paths:
                break  # It is about to be replaced, or to replace a folder.
            if (root / parent).is_symlink():
                raise OSError(f"{parent} is a link in the live release")


def _in_plain_folders(root: Path, path: str) -> bool:
    parents = [root / parent for parent in Path(path).parents[:-1]]
    return all(parent.is_dir() and not parent.is_symlink() for parent in parents)


def _content(root: Path, path: str) -> tuple[str, str] | None:
    """What stands at a path, following no link. A folder counts as nothing."""
    file = root / path
    if not _in_plain_folders(root, path):
        return None
    if file.is_symlink():
        return "link", os.readlink(file)
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        return "file", hashlib.file_digest(opened, "sha256").hexdigest()


def _differs(file: Path, new: Path, path: str) -> bool:
    return _content(file.parent, file.name) != _content(new, path)


def _keep_aside(found: Path, aside: Path) -> None:
    remove(aside)
    copy(found, aside)


def _move_aside(found: Path, aside: Path) -> None:
    """A process that still has it open then writes to what is kept."""
    remove(aside)
    aside.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(found, aside)


def _apply(release: Release, work: Path, paths: list[str], aside: Path) -> None:
    """What a file held is judged once it is out of the release, so no write can slip between."""
    root, old, new = release.path, work / "old", work / "new"
    wanted = {path: _content(new, path) for path in paths}

    def judge(taken: Path, path: str) -> None:
        is_known = _content(taken.parent, taken.name) in {_content(old, path), wanted[path]} - {
            None
        }
        if os.path.lexists(taken) and (not is_known or is_being_written(taken)):
            _move_aside(taken, aside / path)
        remove(taken)

    for path in (path for path in paths if not wanted[path]):
        if _content(root, path):
            with suppress(FileNotFoundError):
                (root / path).rename(work / "deleted")
            judge(work / "deleted", path)
        _tidy(root, path)
    for path in (path for path in paths if wanted[path]):
        _clear_the_way(root, path, aside)
        if not release.settings.workspace:
            make_read_only(new / path)
        if not (new / path).is_symlink():
            with (new / path).open("rb") as file:
                os.fsync(file.fileno())
        swap_in(new / path, root / path)
        judge(new / path, path)
        _tidy(root, path)


def _clear_the_way(root: Path, path: str, aside: Path) -> None:
    """Put aside a file that stands where a folder must, or a folder where the file must."""
    for part in (*reversed(Path(path).parents[:-1]), Path(path)):
        found = root / part
        is_folder = found.is_dir() and not found.is_symlink()
        if os.path.lexists(found) and is_folder == (part == Path(path)):
            _move_aside(found, aside / part)
    (root / path).parent.mkdir(parents=True, exist_ok=True)


def _tidy(root: Path, path: str) -> None:
    """Drop a file's bytecode, which could pass for current, and the folders that it left empty."""
    file = root / path
    cache = str(Path(path).parent / "__pycache__")
    if file.suffix == ".py" and _in_plain_folders(root, f"{cache}/any"):
        for bytecode in (root / cache).glob(f"{glob.escape(file.stem)}.*.pyc"):
            bytecode.unlink(missing_ok=True)
        with suppress(OSError):
            (root / cache).rmdir()
    if _in_plain_folders(root, path):
        with suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (root / parent).rmdir()
