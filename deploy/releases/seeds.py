"""The tracked files under shared paths, and when a commit last changed each. Cheap to import."""

import hashlib
import json
import time
from pathlib import Path
from typing import NamedTuple

from deploy.model.folders import Folders
from deploy.runtime.files import walk


class Seed(NamedTuple):
    digest: str
    changed_at: float
    """0 if it is as it was when it was first shared."""

    def is_newer_than(self, file: Path) -> bool:
        is_older = file.is_file() and file.stat().st_mtime < self.changed_at
        return is_older and _digest(file) != self.digest


def read(folders: Folders, release: str) -> dict[str, Seed]:
    try:
        stored = json.loads(_record(folders, release).read_text())
    except (FileNotFoundError, ValueError):
        return {}
    return {path: Seed(*seed) for path, seed in stored.items()}


def record(folders: Folders, release: str, before: str | None, shared: str) -> None:
    """Note what a release holds at a shared path, just before the link takes its place."""
    root, earlier = folders.releases / release, read(folders, before) if before else {}
    found = {}
    for file in walk(root / shared) if (root / shared).is_dir() else [root / shared]:
        if file.is_file():
            path, digest = str(file.relative_to(root)), _digest(file)
            last = earlier.get(path, Seed(digest, 0))
            found[path] = last if last.digest == digest else Seed(digest, time.time())
    if found:
        _record(folders, release).write_text(json.dumps(read(folders, release) | found))


def _record(folders: Folders, release: str) -> Path:
    return folders.environments / release / "seeds.json"


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
