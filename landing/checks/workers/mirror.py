"""A worker's own copy of the repository, which it fills by git, one commit at a time."""

import threading
from pathlib import Path

from deploy.runtime.masking import mask
from deploy.runtime.steps import Flag
from landing.checks.workers import address
from landing.git.gateway import Git, GitError
from landing.git.isolated import TreeError, algorithm_of, create_bare
from landing.git.repository import Repository


class Mirror:
    def __init__(self, directory: Path, source: str) -> None:
        """The caller makes sure that no other process uses `directory`."""
        self.directory = directory
        self._source = source
        self._fetching = threading.Lock()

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
        git = Git(self.directory, isolated=True)
        if not (self.directory / "HEAD").exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            create_bare(self.directory, algorithm_of(commit))
        for leftover in self.directory.glob("refs/fetched/*.lock"):
            leftover.unlink()
        # The ref is written last, so a fetch that was cut short does not count.
        if git.run("for-each-ref", "--count=1", f"--contains={commit}", ok=None).output:
            return
        Repository(Git(self.directory)).fetch_with_lfs(self._source, commit, cancelled)
        # A few recent commits stay named, so that the next fetch brings only what is new.
        git.run("update-ref", f"refs/fetched/{commit[0]}", commit)
        collecting = git.with_settings("gc.auto=6700", "gc.autoDetach=false")  # git's own limit
        collecting.run("gc", "--auto", timeout=1800)
