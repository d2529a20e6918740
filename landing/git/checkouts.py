"""The user's checkouts of a branch, and moving one without losing anything in it."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from deploy.model.text import listed
from landing.git.gateway import Git
from landing.git.repository import Repository


@dataclass(frozen=True)
class Obstacle:
    cause: str
    paths: tuple[str, ...] = ()
    """The files in the way. Empty when any move at all would be stopped."""


def checkouts_of(repository: Repository, ref: str) -> list["Checkout"]:
    found, folder = [], Path()
    for record in repository.git.run("worktree", "list", "--porcelain", "-z").records:
        if record.startswith("worktree "):
            folder = Path(record.removeprefix("worktree "))
        elif record == f"branch {ref}" and (folder / ".git").exists():
            found.append(Checkout(folder))
    return found


def unfinished_work(common: Path, ref: str, checkouts: Sequence["Checkout"]) -> Obstacle | None:
    """A rebase of the branch looks detached, and aborting it would drop what we landed."""
    for private in (common, *common.glob("worktrees/*")):
        if ref in (_text(private / f"rebase-{kind}/head-name") for kind in ("merge", "apply")):
            return Obstacle("a rebase of it is under way.")
    if any((checkout.git_directory / "MERGE_HEAD").exists() for checkout in checkouts):
        return Obstacle("a merge into it is under way.")
    return None


def _text(file: Path) -> str | None:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except FileNotFoundError:
        return None


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.git = Git(folder)
        self._repository = Repository(self.git)

    @cached_property
    def git_directory(self) -> Path:
        return Path(self.git.run("rev-parse", "--absolute-git-dir").text)

    @property
    def lock(self) -> Path:
        return self.git_directory / "index.lock"

    def move(self, old: str, new: str) -> Obstacle | None:
        """Carry the index and files from one commit to another. Repeating it is harmless."""
        return self._read_tree(self.git, old, new)

    def obstacle(self, old: str, new: str) -> Obstacle | None:
        """Try the move on a copy of the index, so that no command of the user's meets our lock."""
        if self.lock.exists():
            return Obstacle(f"{self.lock} exists.")
        index = self.lock.with_name("index")
        with tempfile.TemporaryDirectory() as aside:
            copy = Path(aside) / "index"
            if index.exists():
                shutil.copy2(index, copy)
            return self._read_tree(Git(self.folder, {"GIT_INDEX_FILE": str(copy)}), old, new, "-n")

    def _read_tree(self, git: Git, old: str, new: str, *options: str) -> Obstacle | None:
        changes = self._repository.changes(old, new)
        # To git, the files in a submodule's folder are as untracked as any.
        new_files = [c.path for c in changes if c.added or c.replaces_a_submodule]
        try:
            in_the_way = self._untracked(new_files)
        except OSError as error:
            return Obstacle(f"{error}.", tuple(self._unreachable(new_files)))
        if in_the_way:
            return self._blocked_by(in_the_way, "untracked or ignored")
        # Without a refresh, read-tree refuses a file that was merely touched.
        git.run("update-index", "-q", "--refresh", ok=None)
        options += ("-m", "-u", "--no-recurse-submodules")
        answer = git.run("read-tree", *options, old, new, ok=None)
        if answer.code == 0:
            return None
        edited = {*self._repository.uncommitted(untracked=False)} & {c.path for c in changes}
        if edited and not self.lock.exists():
            return self._blocked_by(sorted(edited), "uncommitted edits to")
        return Obstacle(answer.complaint.partition("\n")[0])

    def _untracked(self, added: Sequence[str]) -> list[str]:
        """What git does not track, and would overwrite without a word if it is ignored."""
        occupied = {place for path in added for place in self._occupied(path)}
        if not occupied:
            return []
        tracked = set(self.git.run("ls-files", "-z").records)
        return sorted(occupied - tracked)

    def _occupied(self, path: str) -> Iterator[str]:
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            on_disk = self.folder / folder
            if on_disk.is_symlink() or on_disk.is_file():
                yield str(folder)
                return
        target = self.folder / path
        if target.is_dir() and not target.is_symlink():
            inside = (each for each in target.rglob("*") if each.is_symlink() or not each.is_dir())
            yield from (str(each.relative_to(self.folder)) for each in inside)
        elif os.path.lexists(target):
            yield path

    def _unreachable(self, paths: Sequence[str]) -> Iterator[str]:
        for path in paths:
            try:
                list(self._occupied(path))
            except OSError:
                yield path

    def _blocked_by(self, paths: Sequence[str], kind: str) -> Obstacle:
        return Obstacle(
            f"it would overwrite {kind} {listed(paths)} in {self.folder}.", tuple(paths)
        )
