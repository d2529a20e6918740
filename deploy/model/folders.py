"""Where deploys happen: the folders under the lane's home, and git behind a small protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

Log = Literal["build", "migrate", "hooks", "process"]


class Source(Protocol):
    """The repository. Its methods raise OSError when they fail."""

    def export(self, commit: str, into: Path, only: Sequence[str] | None = None) -> None:
        """Write a commit's files into a folder: all, or those of `only` that it has."""

    def changed(self, base: str, target: str) -> Sequence[str]:
        """The paths that differ. A move counts at both ends."""


@dataclass(frozen=True)
class Folders:
    home: Path
    checkout: Path
    env: Mapping[str, str]
    """What every process inherits."""

    @property
    def releases(self) -> Path:
        return self.home / "releases"

    @property
    def environments(self) -> Path:
        """For each release, what belongs to it but not in its tree."""
        return self.home / "environments"

    @property
    def current(self) -> Path:
        return self.home / "current"

    @property
    def shared(self) -> Path:
        return self.home / "shared"

    @property
    def snapshots(self) -> Path:
        return self.home / "snapshots"

    @property
    def aside(self) -> Path:
        """State and files that a deploy has displaced. Only a person deletes them."""
        return self.home / "aside"

    @property
    def logs(self) -> Path:
        return self.home / "deploy-logs"

    def launcher(self, release: str) -> Path:
        return self.environments / release / "launch"

    def log(self, deploy: int, kind: Log) -> Path:
        return self.logs / str(deploy) / f"{kind}.log"

    def work(self, name: str) -> Path:
        """A lock or a scratch path, on the same disk as the releases."""
        return self.home / "deploy-work" / name
