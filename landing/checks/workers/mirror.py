"""A worker's own copy of the repository, which it fills by git, one commit at a time."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from deploy.runtime import process, python
from deploy.runtime.steps import Flag
from landing.checks.workers import address
from landing.git.isolated import TreeError, git

_FETCH_TIMEOUT = 1800


class Mirror:
    def __init__(self, directory: Path, source: str) -> None:
        """The caller makes sure that no other process uses `directory`."""
        self.directory = directory
        self._source = source
        self._fetching = threading.Lock()

    def fetch(self, commit: str, cancelled: Flag) -> None:
        """Make sure that `commit` is here, or raise `TreeError`."""
        with self._fetching:
            self._create(commit)
            with suppress(TreeError):
                # The ref is written last, so a fetch that was cut short does not count.
                if git(self.directory, "for-each-ref", "--count=1", f"--contains={commit}"):
                    return
            self._from_source(commit, cancelled, "fetch", "--quiet", "--no-tags", "--no-auto-gc")
            if self._uses_lfs(commit):
                self._from_source(commit, cancelled, "lfs", "fetch")
            # A few recent commits stay named, so that the next fetch brings only what is new.
            git(self.directory, "update-ref", f"refs/fetched/{commit[0]}", commit)
            git(self.directory, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")

    def _create(self, commit: str) -> None:
        if not (self.directory / "HEAD").exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            algorithm = "sha256" if len(commit) == 64 else "sha1"
            git(self.directory, "init", "--bare", "--template=", f"--object-format={algorithm}")
        for leftover in self.directory.glob("refs/fetched/*.lock"):
            leftover.unlink()

    def _uses_lfs(self, commit: str) -> bool:
        try:
            git(self.directory, "grep", "-q", "filter=lfs", commit, "--", "*.gitattributes")
        except TreeError:
            return False
        return True

    def _from_source(self, commit: str, cancelled: Flag, *command: str) -> None:
        """This alone runs with the user's git settings, which hold their credentials."""
        log = self.directory / "fetch.log"
        log.unlink(missing_ok=True)
        env = python.cleared(os.environ) | {
            "GIT_DIR": str(self.directory),
            "GIT_TERMINAL_PROMPT": "0",
            # Not on the command line, where anyone could read a password.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "remote.lane.url",
            "GIT_CONFIG_VALUE_0": self._source,
        }
        ended = process.run(
            ("git", "-c", f"core.hooksPath={os.devnull}", *command, "lane", commit),
            cwd=self.directory,
            env=env,
            log=log,
            timeout=_FETCH_TIMEOUT,
            cancel=cancelled,
        )
        if not ended.ok:
            said = " ".join(address.scrubbed(process.tail(log), self._source).split())[:400]
            raise TreeError(
                f"`git {command[0]}` of {commit[:12]} from {address.shown(self._source)} "
                f"{ended.describe()}: {said}"
            )
