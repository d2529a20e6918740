"""The set-up cache: what a step wrote, kept with what it read, and copied into any tree.

Every tree gets a copy of its own, with the absolute paths in scripts, .pth files and links
rewritten. So a workspace link or an editable install leads to that tree, and no tree depends on
the cache or on another tree.
"""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from deploy.runtime.files import remove, run_tool, walk
from deploy.runtime.python import repoint
from deploy.runtime.setup_cache.reads import Reads
from deploy.runtime.setup_cache.sources import entries
from eventstore import locks

KEEP = 3
"""Entries kept for each step."""
_LARGEST_REWRITTEN = 1 << 20
# An installer's notes of when and where it ran, which no two runs share.
_NOTES = re.compile(
    r"(^|/)(pyvenv\.cfg|bin/[Aa]ctivate[\w.]*|[^/]+\.dist-info/(RECORD|uv_cache\.json)"
    r"|[^/]+\.egg-info/SOURCES\.txt|[^/]+\.pyc|\.modules\.yaml|\.pnpm-workspace-state[\w-]*\.json"
    r"|\.yarn-integrity|install-state\.gz)$"
)


@dataclass(frozen=True)
class Entry:
    """One run of a step. Its paths are relative to a tree."""

    folder: Path
    key: str
    reads: Reads
    origin: str
    """The tree in which it ran."""
    outputs: list[str]
    """The untracked paths that it made."""
    edits: list[str]
    """The tree's own files that it rewrote or deleted."""
    absent: list[str]
    """Those of both that are not there once it has run."""
    anchored: list[str]
    """The files and links that name `origin`."""

    @property
    def name(self) -> str:
        return self.folder.name

    def is_whole(self) -> bool:
        expected = {*self.outputs, *self.edits, *self.anchored} - {*self.absent}
        files = (self.folder / "files" / name for name in expected)
        return all(map(os.path.lexists, [self.folder / "entry.json", *files]))

    def put(self, path: str, tree: Path) -> None:
        """Make one of the outputs or edits in `tree` what the step left."""
        remove(tree / path)
        if path not in self.absent:
            _copy(self.folder / "files" / path, tree / path)
        for name in self.anchored:
            if f"{name}/".startswith(f"{path}/"):
                _rewrite(tree / name, Path(self.origin), tree)

    def differences(self, other: "Entry") -> list[str]:
        """Return the files that the two runs left differently, wherever each took place."""
        mine, theirs = self._files(), other._files()
        both = mine & theirs
        differing = {path for path in both if self._content(path) != other._content(path)}
        return sorted(differing | (mine ^ theirs) | ({*self.absent} ^ {*other.absent}))

    def _files(self) -> set[str]:
        listing = entries(self.folder / "files", "", ())
        files = (path for path, each in listing if each.is_symlink() or each.is_file())
        return {path for path in files if not _NOTES.search(path)}

    def _content(self, path: str) -> object:
        file = self.folder / "files" / path
        content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
        return file.lstat().st_mode & 0o170100, content.replace(os.fsencode(self.origin), b"")


class Cache:
    """The entries of one step. Those that it hands out stay for as long as `using` is open."""

    def __init__(self, folder: Path, keep: int, using: ExitStack) -> None:
        self.folder, self._keep, self._using = folder, keep, using
        folder.mkdir(parents=True, exist_ok=True)

    def find(self, key_for: Callable[[Reads], str]) -> Entry | None:
        """Return an entry of a run that read what a run would read now."""
        for entry in stored(self.folder):
            if entry.key == key_for(entry.reads):
                self._using.enter_context(locks.shared(entry.folder.with_suffix(".lock")))
                if entry.is_whole():
                    os.utime(entry.folder)
                    return entry
        return None

    def store(
        self, tree: Path, key: str, reads: Reads, outputs: list[str], edits: list[str]
    ) -> Entry:
        """Keep what a step has just written in `tree`."""
        folder = self.folder / uuid.uuid4().hex
        self._using.enter_context(locks.shared(folder.with_suffix(".lock")))
        (files := folder / "files").mkdir(parents=True)
        absent = [path for path in (*outputs, *edits) if not os.path.lexists(tree / path)]
        for path in {*outputs, *edits} - {*absent}:
            _copy(tree / path, files / path)
        anchored = [str(path.relative_to(files)) for path in walk(files) if _names(path, tree)]
        entry = Entry(folder, key, reads, str(tree), outputs, edits, absent, anchored)
        # Written last: an entry without it was cut short, and counts as missing.
        (folder / "entry.json").write_text(json.dumps(asdict(entry) | {"folder": None}))
        self._prune()
        return entry

    def withdraw(self, entry: Entry) -> None:
        """Hand it out no more. Its files go when nobody uses them, before any other's."""
        remove(entry.folder / "entry.json")
        os.utime(entry.folder, (0, 0))

    def _prune(self) -> None:
        for folder in _latest_first(self.folder)[self._keep :]:
            if lock := locks.take(folder.with_suffix(".lock")):
                with lock:
                    for path in (folder / "entry.json", folder, folder.with_suffix(".lock")):
                        remove(path)


def stored(folder: Path) -> Iterator[Entry]:
    """Yield the entries in a step's folder, but for the damaged."""
    for each in _latest_first(folder):
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((each / "entry.json").read_text())
            yield replace(Entry(**record), folder=each, reads=Reads(**record["reads"]))


def _latest_first(folder: Path) -> list[Path]:
    used = {}
    for each in filter(Path.is_dir, folder.glob("*")):
        with suppress(FileNotFoundError):  # Another process may be pruning.
            used[each] = each.stat().st_mtime
    return sorted(used, key=used.__getitem__, reverse=True)


def _copy(source: Path, target: Path) -> None:
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    run_tool("cp", "-a", "--reflink=auto", "--", source, target)


def _names(path: Path, tree: Path) -> bool:
    """Say whether a link or a text file holds the tree's absolute path."""
    if path.is_symlink():
        return path.readlink().is_relative_to(tree)
    if path.suffix == ".pyc" or not path.is_file() or path.stat().st_size > _LARGEST_REWRITTEN:
        return False
    content = path.read_bytes()
    return os.fsencode(tree) in content and b"\0" not in content


def _rewrite(path: Path, origin: Path, tree: Path) -> None:
    if path.is_symlink():
        target = tree / path.readlink().relative_to(origin)
        path.unlink()
        path.symlink_to(target)
        return
    content, mode = path.read_bytes(), path.stat().st_mode
    path.unlink()
    path.write_bytes(repoint(content, origin, tree))
    path.chmod(mode)
    # The copy of its bytecode could pass for current: same size, same second.
    for bytecode in (path.parent / "__pycache__").glob(f"{path.stem}.*.pyc"):
        bytecode.unlink()
