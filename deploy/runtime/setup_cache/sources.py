"""A tree's own files, as a set-up step finds them: all but git's, bytecode and cached outputs."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from deploy.runtime.setup_cache.reads import HEAD, Reads, overlap


def entries(tree: Path, top: str, skip: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield all below a folder of the tree, with its path from the root. No link is followed."""
    folders = [top]
    for folder in folders:
        for entry in list(os.scandir(tree / folder)):
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.name not in (".git", "__pycache__") and path not in skip:
                yield path, entry
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path)


def content(path: Path) -> str:
    """Return a digest of a file. A link's is where it points."""
    if path.is_symlink():
        return f"link {path.readlink()}"
    if not path.is_file():
        return "special"
    with path.open("rb") as file:
        return f"{os.access(path, os.X_OK)} {hashlib.file_digest(file, 'sha256').hexdigest()}"


class Sources:
    """A listing, made once. Contents are read when first asked for, and remembered."""

    def __init__(self, tree: Path, outputs: Collection[str]) -> None:
        self.tree = tree
        listing = dict(entries(tree, "", set(outputs)))
        self.folders = {"", *(p for p, e in listing.items() if e.is_dir(follow_symlinks=False))}
        self.files = listing.keys() - self.folders
        self.links = {path for path in self.files if listing[path].is_symlink()}
        self._contents: dict[str, str] = {}

    def content(self, path: str) -> str | None:
        if path not in self.files and path != HEAD:
            return "folder" if path in self._present else None
        if path not in self._contents:
            self._contents[path] = content(self.tree / path)
        return self._contents[path]

    def as_read(self, reads: Reads, makers: Mapping[str, str]) -> object:
        """Return all that a step with these reads would see. `makers` has the earlier outputs."""
        return [
            [(path, self.content(path)) for path in reads.files],
            reads.names(self._present | makers.keys()),
            sorted(each for each in makers.items() if overlap([each[0]], reads.outputs)),
        ]

    @cached_property
    def _present(self) -> set[str]:
        """Git knows no empty folder, so one that an output has left behind does not count."""
        present = set(self.files)
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in present:
                present.add(path)
        return present
