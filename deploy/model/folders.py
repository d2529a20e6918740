"""Where deploys happen: the folders under the lane's home."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Log = Literal["build", "migrate", "hooks", "process"]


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
    def workspace(self) -> Path:
        """The agent's git directory, and the record of its edits that have yet to land."""
        return self.home / "workspace"

    @property
    def logs(self) -> Path:
        return self.home / "deploy-logs"

    def launcher(self, release: str) -> Path:
        return self.environments / release / "launch"

    def tracking(self, release: str) -> Path:
        """The git directory with which the lane sees a release's edits. Only a workspace has it."""
        return self.environments / release / "workspace"

    def log(self, deploy: int, kind: Log) -> Path:
        return self.logs / str(deploy) / f"{kind}.log"

    def work(self, name: str) -> Path:
        """A lock or a scratch path, on the same disk as the releases."""
        return self.home / "deploy-work" / name
