"""A worker's own copy of the repository, which it fills by git, one commit at a time."""

import threading
from dataclasses import replace
from pathlib import Path

from deploy.runtime.masking import mask
from deploy.runtime.steps import Flag
from landing.checks.workers import address
from landing.git.gateway import Git, GitError
from landing.git.isolated import TreeError, algorithm_of, create_bare
from landing.git.repository import Repository

_FETCH_TIMEOUT = 1800


class Mirror:
    def __init__(self, directory: Path, source: str) -> None:
        """The caller makes sure that no other process uses `directory`."""
        self.directory = directory
        self._source = source
        self._fetching = threading.Lock()
        # The URL is not on the command line, where anyone could read a password.
        variables = {"GIT_DIR": str(directory), "LANDING_SOURCE": source}
        self._git = Git(directory, variables, ["--config-env=remote.lane.url=LANDING_SOURCE"])

    def fetch(self, commit: str, cancelled: Flag) -> None:
        """Make sure that `commit` is here, or raise `TreeError`."""
        try:
            with self._fetching:
                self._fetch(commit, cancelled)
        except GitError as error:
            said = " ".join(address.scrubbed(error.complaint, self._source).split())[:400]
            source = mask(self._source)
            raise TreeError(f"`git fetch` of {commit[:12]} from {source} failed: {said}") from None

    def _fetch(self, commit: str, cancelled: Flag) -> None:
        git, repository = self._git, Repository(self._git)
        if not (self.directory / "HEAD").exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            create_bare(self.directory, algorithm_of(commit))
        for leftover in self.directory.glob("refs/fetched/*.lock"):
            leftover.unlink()
        # The ref is written last, so a fetch that was cut short does not count.
        if git.run("for-each-ref", "--count=1", f"--contains={commit}", ok=None).output:
            return
        repository.fetch("lane", commit, _FETCH_TIMEOUT, cancelled)
        if repository.uses_lfs(commit):
            git.run("lfs", "fetch", "lane", commit, timeout=_FETCH_TIMEOUT, cancel=cancelled)
        # A few recent commits stay named, so that the next fetch brings only what is new.
        git.run("update-ref", f"refs/fetched/{commit[0]}", commit)
        collecting = ("-c", "gc.auto=6700", "-c", "gc.autoDetach=false")  # git's default, in line
        replace(git, options=collecting, isolated=True).run("gc", "--auto", timeout=_FETCH_TIMEOUT)
