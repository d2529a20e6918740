"""What `status` says of the process's own files. It is read from disk, and cheap to import."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from deploy.model.folders import Folders
from deploy.model.problems import Problem
from deploy.model.spec import DeploySettings, is_under
from deploy.model.text import listed
from deploy.releases import seeds
from deploy.runtime import env_files
from deploy.runtime.files import walk

_MOST_RELEASES, _MOST_FILES = 20, 50
"""How much of `aside/` one `status` reads."""


def problems(folders: Folders, settings: DeploySettings) -> list[Problem]:
    found: list[Problem] = []
    for look in (_not_shared, _stale_env, _stale_seeds, _conflicts, _of_workspace):
        with suppress(OSError):  # Somebody is moving the files at this moment.
            found += look(folders, settings.shared)
    return found


def written_by(folders: Folders, release: str) -> Path:
    return folders.aside / f"written-{release}"


def conflict(folders: Folders, name: str) -> Path:
    return folders.aside / f"conflict-{name}"


def workspace_problems(folders: Folders) -> Path:
    return folders.workspace / "problems.json"


def _of_workspace(folders: Folders, _: tuple[str, ...]) -> Iterator[Problem]:
    return map(Problem.model_validate, json.loads(workspace_problems(folders).read_text()))


def _conflicts(folders: Folders, _: tuple[str, ...]) -> Iterator[Problem]:
    kept = sorted(folders.aside.glob(conflict(folders, "*").name))[:_MOST_RELEASES]
    files = {str(f.relative_to(each)) for each in kept for f in islice(walk(each), _MOST_FILES)}
    if files:
        yield Problem(
            code="workspace-conflict",
            message=f"The agent's edits to {listed(sorted(files), 10)} met another change, and "
            f"are no longer in its workspace. Its versions are in {listed(kept)}.",
            next="Make again what is still wanted, and delete the copy.",
        )


def _not_shared(folders: Folders, shared: tuple[str, ...]) -> Iterator[Problem]:
    kept = folders.aside.glob(written_by(folders, "*").name)
    lost: dict[str, Path] = {}
    for folder in sorted(kept, key=lambda each: -each.stat().st_mtime)[:_MOST_RELEASES]:
        for file in islice(walk(folder), _MOST_FILES):
            path = str(file.relative_to(folder))
            if not (_is_shared(path, shared) and _is_as_new(folders.shared / path, file)):
                lost.setdefault(path, folder)
    if not lost:
        return
    places = listed(list(dict.fromkeys(lost.values())))
    line = json.dumps(_sharing(folders, list(lost), shared), ensure_ascii=False)
    tracked = [path for path in lost if _is_built(folders, path)]
    caution = f" No commit could then change {listed(tracked)}, so rather submit that." * bool(
        tracked
    )
    yield Problem(
        code="state-not-shared",
        message=f"The process wrote {listed(list(lost), 10)} into a release that was replaced. "
        f"Its copy is in {places}. In [deploy], `shared = {line}` keeps it across restarts.",
        next=f"Land that line, and move what you still need into {folders.shared}. "
        f"Then delete the copy.{caution}",
    )


def _sharing(folders: Folders, lost: list[str], shared: tuple[str, ...]) -> list[str]:
    """`shared` with these files, or with their folders where no commit has anything in those."""
    wanted = []
    for path in lost:
        above = reversed(PurePosixPath(path).parents[:-1])
        wanted.append(next((f"{up}/" for up in above if not _is_built(folders, up)), path))
    roots = dict.fromkeys([*shared, *wanted])
    return [path for path in roots if not _is_shared(path, tuple(roots.keys() - {path}))]


def _is_built(folders: Folders, name: str | PurePosixPath) -> bool:
    """Whether the live release has this, or anything in it, from its commit."""
    path, release = folders.current / name, folders.current.resolve().name
    files = walk(path) if path.is_dir() else [path] * path.exists()
    if folders.tracking(release).exists():
        built = folders.launcher(release).stat().st_mtime
        return any(file.lstat().st_mtime <= built for file in files)
    return any(not file.lstat().st_mode & 0o222 for file in files)


def _is_shared(path: str, shared: tuple[str, ...]) -> bool:
    return any(is_under(path, root) for root in shared)


def _is_as_new(file: Path, other: Path) -> bool:
    return file.exists() and file.stat().st_mtime >= other.lstat().st_mtime


def _stale_env(folders: Folders, shared: tuple[str, ...]) -> Iterator[Problem]:
    for used in env_files.find(folders.shared / path for path in shared):
        edited = folders.checkout / used.relative_to(folders.shared)
        is_newer = edited.is_file() and edited.stat().st_ctime > used.stat().st_mtime
        if is_newer and edited.read_bytes() != used.read_bytes():
            yield Problem(
                code="env-changed",
                message=f"{edited} has changed since it was shared. The process reads {used}.",
                next="Copy it there, and run `landing deploy request` to restart the process. "
                "If they are meant to differ, `touch` the shared one.",
            )


def _stale_seeds(folders: Folders, shared: tuple[str, ...]) -> Iterator[Problem]:
    stale = [
        path
        for path, seed in seeds.read(folders, folders.current.readlink().name).items()
        if seed.changed_at and seed.is_newer_than(folders.shared / path)
    ]
    if stale:
        yield Problem(
            code="shared-file-changed",
            message=f"A commit has changed {listed(stale)}, but that is shared state. "
            f"The process still reads its own copy in {folders.shared}.",
            next="If it is code, take it out of `shared`. Otherwise copy it there, "
            "or `touch` the copy to keep that.",
        )
