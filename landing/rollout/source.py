"""The git that deploys use. A release is written just as a scratch tree is, byte for byte."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from landing.git import submodules
from landing.git.gateway import GitError
from landing.git.isolated import TreeError, borrow, git
from landing.git.repository import Repository
from landing.lane.manifest import Manifest

_PINS = "refs/landing/releases"
_PATHS_PER_CALL = 200


class ReleaseSource:
    def __init__(self, manifest: Manifest, repository: Repository) -> None:
        self._manifest = manifest
        self._repository = repository

    def export(self, commit: str, into: Path, only: Sequence[str] | None = None) -> None:
        objects = [self._manifest.repository]
        with tempfile.TemporaryDirectory(prefix="landing-") as temporary:
            directory = Path(temporary)
            borrow(directory, commit, objects)
            try:
                git(directory, "read-tree", commit, tree=into)
                if only is None:
                    git(directory, "checkout-index", "--all", tree=into)
                    submodules.populate(directory, into, objects, self._manifest.checkout)
                else:
                    _check_out(directory, into, only)
            except TreeError as error:
                raise OSError(str(error)) from error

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


def _check_out(directory: Path, into: Path, paths: Sequence[str]) -> None:
    present = sorted(set(git(directory, "ls-files", "-z", tree=into).split("\0")) & set(paths))
    for start in range(0, len(present), _PATHS_PER_CALL):
        git(directory, "checkout-index", "--", *present[start : start + _PATHS_PER_CALL], tree=into)
