"""The files of a project at one moment: a commit, or the working tree."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Protocol

from affected_tests import git
from affected_tests.errors import SelectionError

_SUBMODULE, _SYMLINK, _EXECUTABLE, _PLAIN = "160000", "120000", "100755", "100644"
# What running the tests leaves behind is no change, even where .gitignore forgets it.
_LITTER = [f"--exclude={name}" for name in ("__pycache__", "*.egg-info", "node_modules", ".venv")]


class Tree(Protocol):
    """Paths are relative to the repository, with `/`, and surrogate-escaped where not UTF-8."""

    def files(self) -> Mapping[str, str]:
        """Map every path to the id of its content. Equal ids must mean equal bytes."""

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each of `paths` with its content, or past 16 MiB with a stand-in for it."""


class _ModedTree:
    """A tree that also knows git's file modes, which a content id does not show."""

    _ids: dict[str, str]
    _modes: dict[str, str]  # only those of paths that are not plain files

    def files(self) -> Mapping[str, str]:
        return self._ids

    def _note(self, path: str, mode: str, content_id: str) -> None:
        self._ids[path] = content_id
        if mode != _PLAIN:
            self._modes[path] = mode


class GitTree(_ModedTree):
    """The files of a commit or tree. The repository may be bare."""

    def __init__(self, repository: Path, revision: str) -> None:
        self._repository = repository
        self._ids, self._modes = {}, {}
        tree = _resolve(repository, revision)
        for record in git.records(repository, "ls-tree", "-r", "-z", "--full-tree", tree):
            details, path = record.split("\t", 1)
            mode, _, content_id = details.split(" ")
            self._note(path, mode, content_id)

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        blobs = []
        for path in paths:
            if self._modes.get(path) == _SUBMODULE:
                yield path, b""
            else:
                blobs.append(path)
        contents = git.blobs(self._repository, [self._ids[path] for path in blobs])
        yield from zip(blobs, contents, strict=True)


class WorkingTree(_ModedTree):
    """The files on disk: those that git tracks, and untracked ones that it does not ignore."""

    def __init__(self, repository: Path) -> None:
        self._root = _top_level(repository)
        self._ids, self._modes = {}, {}
        # git does not look at a file marked assume-unchanged (a lower-case tag), so we must.
        unsure = set(self._list("--modified", "--others", "--exclude-standard", *_LITTER))
        for record in self._list("--stage", "-v"):
            details, path = record.split("\t", 1)
            tag, mode, content_id, _ = details.split(" ")
            self._note(path, mode, content_id)
            if tag.islower():
                unsure.add(path)
        for path in unsure:
            self._look_at(path.removesuffix("/"))

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        absent = []
        for path in paths:
            if os.path.lexists(self._root / path):
                yield path, git.bounded(self._chunks(path))
            else:
                absent.append(path)  # left out by a sparse checkout
        contents = git.blobs(self._root, [self._ids[path] for path in absent])
        yield from zip(absent, contents, strict=True)

    def _list(self, *options: str) -> list[str]:
        return git.records(self._root, "ls-files", "-z", *options)

    def _look_at(self, path: str) -> None:
        file = self._root / path
        was_submodule = self._modes.pop(path, None) == _SUBMODULE
        self._ids.pop(path, None)
        if file.is_symlink():
            self._note(path, _SYMLINK, self._blob_id(path))
        elif file.is_file():
            mode = _EXECUTABLE if file.stat().st_mode & 0o100 else _PLAIN
            self._note(path, mode, self._blob_id(path))
        elif was_submodule and file.is_dir():
            self._note(path, _SUBMODULE, "modified")

    def _chunks(self, path: str) -> Iterator[bytes]:
        file = self._root / path
        try:
            if file.is_symlink():
                yield os.fsencode(os.readlink(file))
            elif not file.is_dir():
                with file.open("rb") as opened:
                    yield from iter(lambda: opened.read(git.CHUNK), b"")
        except OSError as error:
            raise SelectionError(
                "unreadable-file",
                f"{path} cannot be read: {error.strerror}.",
                "Make it readable, or compare two commits with --head.",
            ) from error

    def _blob_id(self, path: str) -> str:
        digest = hashlib.new(self._hash, b"blob %d\0" % (self._root / path).lstat().st_size)
        for chunk in self._chunks(path):
            digest.update(chunk)
        return digest.hexdigest()

    @cached_property
    def _hash(self) -> str:
        return git.run(self._root, "rev-parse", "--show-object-format").strip()


def changed_paths(base: Tree, head: Tree) -> list[str]:
    """List the paths that differ, so a moved file counts at both ends."""
    differing = (base.files().items() ^ head.files().items()) | (
        _modes(base).items() ^ _modes(head).items()
    )
    return sorted({path for path, _ in differing})


def submodules(tree: Tree) -> set[str]:
    return {path for path, mode in _modes(tree).items() if mode == _SUBMODULE}


def symlinks(tree: Tree) -> set[str]:
    return {path for path, mode in _modes(tree).items() if mode == _SYMLINK}


def _modes(tree: Tree) -> Mapping[str, str]:
    return tree._modes if isinstance(tree, _ModedTree) else {}


def _resolve(repository: Path, revision: str) -> str:
    if "\n" not in revision and "\0" not in revision:
        request = os.fsencode(f"{revision}^{{tree}}\n")
        match git.run(repository, "cat-file", "--batch-check", stdin=request).split():
            case [tree, "tree", size] if size.isdigit():
                return tree
    raise SelectionError(
        "unknown-revision",
        f"{revision!r} names no commit in {repository}.",
        "Give a branch, tag or commit that `git log` shows. A shallow clone may need a fetch.",
    )


def _top_level(repository: Path) -> Path:
    if git.run(repository, "rev-parse", "--is-inside-work-tree").strip() != "true":
        raise SelectionError(
            "no-working-tree",
            f"{repository} has no working tree.",
            "Name the commit to compare with --head.",
        )
    return Path(git.run(repository, "rev-parse", "--show-toplevel").removesuffix("\n"))
