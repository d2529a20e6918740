"""Merging without a checkout, and beyond the reach of anyone's git settings."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from landing.git import objects
from landing.git.gateway import Git, GitError, require_recent_git
from landing.git.isolated import create_bare

IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Landing Lane"), ("EMAIL", "landing-lane@localhost"))
}


@dataclass(frozen=True)
class Conflict:
    paths: tuple[str, ...]
    """Empty when the two sides share no history."""


class Merger:
    """Works in a private, empty git directory that borrows the repository's object store.

    So attributes, merge drivers and settings cannot turn a conflict into a success, and what it
    makes is in the repository at once.
    """

    def __init__(self, repository: Path, private: Path) -> None:
        self._repository, self._private = repository, private

    @cached_property
    def git(self) -> Git:
        require_recent_git()
        if not self._private.is_dir():
            self._create()
        places = {"GIT_DIR": ".", "GIT_OBJECT_DIRECTORY": str(self._repository / "objects")}
        sharing = f"core.sharedRepository={objects.sharing(self._repository)}"
        return Git(self._private, IDENTITY | places, [sharing], isolated=True)

    def merge(self, ours: str, theirs: str) -> str | Conflict:
        """The tree that merging two commits gives."""
        objects.complete_for_merge(self._repository, ours, theirs)
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        answer = self.git.run("merge-tree", *options, ours, theirs, ok=None)
        match answer.code, answer.records:
            case 0, [tree, *_]:
                return tree
            case 1, [_, *paths]:  # git also exits 1 for an unknown revision, but prints no tree
                return Conflict(tuple(sorted(filter(None, paths))) or ("a renamed folder",))
        if self.git.run("merge-base", ours, theirs, ok=None).code == 1:
            return Conflict(())
        raise GitError("merge-tree", answer.complaint)

    def apply(self, onto: str, before: str, after: str) -> str | Conflict:
        """The tree of `onto` with the change from `before` to `after`. Each is a commit or tree."""
        # merge-tree gained --merge-base only in 2.40, so we give both sides the base as a parent.
        base = self.commit(before, "base")
        return self.merge(self.commit(onto, "ours", base), self.commit(after, "theirs", base))

    def commit(self, tree: str, message: str, *parents: str) -> str:
        objects.complete(self._repository, tree)
        options = [word for parent in parents for word in ("-p", parent)]
        text = message.encode(errors="replace").replace(b"\0", b"")
        return self.git.run("commit-tree", f"{tree}^{{tree}}", *options, stdin=text).text

    def _create(self) -> None:
        # Made aside and renamed, so that neither a crash nor a race leaves half of one.
        algorithm = Git(self._repository).run("rev-parse", "--show-object-format").text
        aside = Path(tempfile.mkdtemp(dir=self._private.parent))
        create_bare(aside, algorithm)
        with suppress(OSError):
            aside.rename(self._private)
        shutil.rmtree(aside, ignore_errors=True)
