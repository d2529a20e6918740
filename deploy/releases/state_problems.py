"""What `status` says of the process's own files. It is read from disk, and cheap to import."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from deploy.model.folders import Folders
from deploy.model.problems import Problem
from deploy.model.spec import DeploySettings, is_under
from deploy.model.text import listed
from deploy.runtime.files import walk

_ENV_FILES = (".env", ".env.*", "*.env")
_MOST_RELEASES, _MOST_FILES = 20, 50
"""How much of `aside/` one `status` reads."""


def problems(folders: Folders, settings: DeploySettings) -> list[Problem]:
    found: list[Problem] = []
    for look in (_not_shared, _stale_env):
        with suppress(OSError):  # Somebody is moving the files at this moment.
            found += look(folders, settings.shared)
    return found


def written_by(folders: Folders, release: str) -> Path:
    return folders.aside / f"written-{release}"


def env_files(folders: Folders, shared: tuple[str, ...]) -> list[Path]:
    """The shared .env files: those that `shared` names, and those right in its folders."""
    roots = [folders.shared / path for path in shared]
    named = [root for root in roots if any(map(root.match, _ENV_FILES))]
    inside = [file for root in roots for pattern in _ENV_FILES for file in root.glob(pattern)]
    return [file for file in (*named, *inside) if file.is_file()]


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
    line = json.dumps(_sharing(list(lost), shared), ensure_ascii=False)
    yield Problem(
        code="state-not-shared",
        message=f"The process wrote {listed(list(lost), 10)} into a release that was replaced. "
        f"Its copy is in {places}. In [deploy], `shared = {line}` keeps it across restarts.",
        next=f"Land that line, and move what you still need into {folders.shared}. "
        "Then delete the copy.",
    )


def _sharing(lost: list[str], shared: tuple[str, ...]) -> list[str]:
    """`shared` with these files. Where one folder has several, more are likely to come."""
    parents = {path: str(PurePosixPath(path).parent) for path in lost}
    counts = Counter(parents.values())
    wanted = [f"{up}/" if up != "." and counts[up] > 1 else path for path, up in parents.items()]
    roots = dict.fromkeys([*shared, *wanted])
    return [path for path in roots if not _is_shared(path, tuple(roots.keys() - {path}))]


def _is_shared(path: str, shared: tuple[str, ...]) -> bool:
    return any(is_under(path, root) for root in shared)


def _is_as_new(file: Path, other: Path) -> bool:
    return file.exists() and file.stat().st_mtime >= other.lstat().st_mtime


def _stale_env(folders: Folders, shared: tuple[str, ...]) -> Iterator[Problem]:
    for used in env_files(folders, shared):
        edited = folders.checkout / used.relative_to(folders.shared)
        is_newer = edited.is_file() and edited.stat().st_ctime > used.stat().st_mtime
        if is_newer and edited.read_bytes() != used.read_bytes():
            yield Problem(
                code="env-changed",
                message=f"{edited} has changed since it was shared. The process reads {used}.",
                next="Copy it there, and run `landing deploy request` to restart the process. "
                "If they are meant to differ, `touch` the shared one.",
            )
