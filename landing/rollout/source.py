"""The git that deploys use. A release is written just as a scratch tree is, byte for byte."""

import os
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from deploy.model.folders import Folders
from landing.git import objects, submodules
from landing.git.gateway import GitError
from landing.git.isolated import TreeError, borrow, copy_tags, git
from landing.lane.context import Lane
from landing.workspace.hooks import LaneWorkspace

_PINS = "refs/landing/releases"


class ReleaseSource:
    def __init__(self, lane: Lane, folders: Folders) -> None:
        self._manifest, self._repository = lane.manifest, lane.repository
        self.workspace = LaneWorkspace(lane, folders, self)

    def check_out(self, commit: str, into: Path) -> None:
        self._write(into / ".git", commit, into, None)
        try:
            copy_tags(into / ".git", self._manifest.repository)
        except GitError as error:
            raise OSError(str(error)) from error

    def export(self, commit: str, into: Path, only: Sequence[str] | None = None) -> None:
        with tempfile.TemporaryDirectory(prefix="landing-") as directory:
            self._write(Path(directory), commit, into, only)

    def changed(self, base: str, target: str) -> Sequence[str]:
        try:
            return [change.path for change in self._repository.changes(base, target)]
        except GitError as error:
            raise OSError(str(error)) from error

    def pin_only(self, commits: Collection[str]) -> None:
        """Keep these from `git gc`, even if trunk is rewritten, and let the earlier ones go."""
        pinned = set(self._repository.pinned(_PINS))
        for commit in set(commits) - pinned:
            self._repository.pin(_PINS, commit)
        self._repository.unpin(_PINS, pinned - set(commits))

    def _write(self, directory: Path, commit: str, into: Path, only: Sequence[str] | None) -> None:
        repository = self._manifest.repository
        objects.provide(repository, commit)
        borrow(directory, commit, [repository])
        try:
            git(directory, into, "read-tree", commit)
            paths = set(git(directory, into, "ls-files", "-z").split("\0")[:-1])
            wanted = os.fsencode("\0".join(sorted(paths if only is None else paths & set(only))))
            git(directory, into, "checkout-index", "-u", "-z", "--stdin", stdin=wanted)
            if only is None:
                submodules.populate(directory, into, [repository], self._manifest.checkout)
        except TreeError as error:
            raise OSError(str(error)) from error
