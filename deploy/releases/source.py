"""What deploys need of git and of the lane, behind two small protocols."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from deploy.model.events import SkipFinished
from deploy.releases.release import Release


class Workspace(Protocol):
    """Keeps what a process edits in its release. Where `workspace` is off, it does nothing.

    Only `prepare` and `advance` may fail, with OSError: nothing here keeps a process down.
    """

    def prepare(self, release: Release) -> None:
        """A build has ended. What it made is not the agent's work."""

    def enter(self, release: Release) -> None:
        """A process is about to start. Capture the last one's edits, and carry them over."""

    def settle(self) -> None:
        """It is ready. Carry over the edits that it was not to start with, and close the rest."""

    def advance(self, release: Release, target: str) -> SkipFinished | None:
        """Bring the workspace to a commit, around its edits. None if the release is not it."""

    def withdraw(self) -> bool:
        """Capture every edit, and take it out until it lands. Say whether there was one."""


class Source(Protocol):
    """The repository. Its methods raise OSError when they fail."""

    @property
    def workspace(self) -> Workspace: ...

    def check_out(self, commit: str, into: Path) -> None:
        """Write a commit's files into a folder, with a .git that has its history and tags."""

    def export(self, commit: str, into: Path, only: Sequence[str] | None = None) -> None:
        """Write a commit's files into a folder: all, or those of `only` that it has."""

    def changed(self, base: str, target: str) -> Sequence[str]:
        """The paths that differ. A move counts at both ends."""
