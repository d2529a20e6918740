"""The git that deploys use. A release is written just as a scratch tree is, byte for byte."""

import os
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from landing.git import objects, submodules
from landing.git.gateway import GitError
from landing.git.isolated import TreeError, borrow, git
from landing.git.repository import Repository
from landing.lane.manifest import Manifest

_PINS = "refs/landing/releases"


class ReleaseSource:
    def __init__(self, manifest: Manifest, repository: Repository) -> None:
        self._manifest = manifest
        self._repository = repository

    def export(self, commit: str, into: Path, only: Sequence[str] | None = None) -> None:
        repository = self._manifest.repository
        objects.provide(repository, commit)
        with tempfile.TemporaryDirectory(prefix="landing-") as temporary:
            directory = Path(temporary)
            borrow(directory, commit, [repository])
            try:
                git(directory, into, "read-tree", commit)
                paths = set(git(directory, into, "ls-files", "-z").split("\0")[:-1])
                wanted = "\0".join(sorted(paths if only is None else paths & set(only)))
                git(directory, into, "checkout-index", "-z", "--stdin", stdin=os.fsencode(wanted))
                if only is None:
                    submodules.populate(directory, into, [repository], self._manifest.checkout)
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
