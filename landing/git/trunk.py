"""Trunk, here or on a remote, and moving it by compare-and-swap."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from landing.errors import SetupError
from landing.git import objects
from landing.git.checkouts import Checkout, Obstacle, checkouts_of, unfinished_work
from landing.git.gateway import Git, GitError, Process, complaint_in
from landing.git.repository import Repository

_NETWORK_TIMEOUT = 120.0


@dataclass(frozen=True)
class Overtaken:
    """Trunk was no longer where the candidate began."""


@dataclass(frozen=True)
class Refused:
    words: str


NotMoved = Overtaken | Refused | Obstacle


class Trunk:
    """A branch of this repository. Wherever it is checked out, index and files move with it."""

    is_remote = False

    def __init__(self, repository: Repository, common: Path, branch: str) -> None:
        self.branch = branch
        self._repository, self._common = repository, common
        self._ref = f"refs/heads/{branch}"

    def cached(self) -> str:
        """Where trunk is, as far as can be told without the network."""
        commit = self._repository.commit_of(self._ref)
        if commit is None:
            raise SetupError(
                "trunk-missing",
                f"The trunk branch {self.branch} no longer exists.",
                "Put the branch back, or run `landing init --trunk BRANCH` if it was renamed.",
            )
        return commit

    def fetch(self) -> str:
        """Where trunk is now."""
        return self.cached()

    def obstacle(self, old: str, new: str) -> Obstacle | None:
        """What would keep a checkout from following."""
        checkouts = checkouts_of(self._repository, self._ref)
        return self._obstacle(checkouts, checkouts, old, new)

    def advance(self, old: str, new: str, fence: Callable[[], object]) -> NotMoved | None:
        """Move from `old` to `new`. After a crash at any point, calling it again finishes.

        `fence` is called at the last moment before anything changes, and raises to forbid it.
        """
        try:
            with _locked_for_update(self._repository.git, self._ref, old, new) as update:
                fence()
                # With the ref locked, nobody can commit on it between the two moves.
                checkouts = checkouts_of(self._repository, self._ref)
                if obstacle := self._carry(checkouts, old, new):
                    return obstacle
                try:
                    _say(update, "commit")
                except GitError:
                    if self.cached() != new:
                        self._carry(checkouts, new, old)
                    raise
        except GitError as error:
            if (now := self.cached()) != new:  # git may be killed between the move and its word.
                return Refused(error.complaint) if now == old else Overtaken()
        return None

    def settle(self, new: str) -> None:
        """Finish what follows a move, once trunk is known to hold `new`."""

    def _carry(self, checkouts: list[Checkout], old: str, new: str) -> Obstacle | None:
        # The first needs no trial, since nothing has moved yet if it refuses.
        if obstacle := self._obstacle(checkouts, checkouts[1:], old, new):
            return obstacle
        return next(filter(None, (each.move(old, new) for each in checkouts)), None)

    def _obstacle(
        self, checkouts: list[Checkout], tried: list[Checkout], old: str, new: str
    ) -> Obstacle | None:
        trials = filter(None, (checkout.obstacle(old, new) for checkout in tried))
        return unfinished_work(self._common, self._ref, checkouts) or next(trials, None)


class RemoteTrunk(Trunk):
    """A branch of a remote. The local branch of that name follows, where it safely can."""

    is_remote = True

    def __init__(self, repository: Repository, common: Path, branch: str, remote: str) -> None:
        super().__init__(repository, common, branch)
        self._remote = remote
        self._local = Trunk(repository, common, branch)
        self._theirs, self._ref = self._ref, "refs/landing/trunk"

    def cached(self) -> str:
        return self._repository.commit_of(self._ref) or self.fetch()

    def fetch(self) -> str:
        try:
            self._repository.fetch(self._remote, f"+{self._theirs}:{self._ref}", _NETWORK_TIMEOUT)
        except GitError as error:
            if self._is_gone():
                raise SetupError(
                    "trunk-missing",
                    f"{self._remote} has no branch {self.branch}.",
                    "Push it there, or run `landing init --trunk BRANCH` if it was renamed.",
                ) from error
            raise SetupError(
                "remote-unreachable",
                f"{self.branch} cannot be fetched from {self._remote}: {error.complaint}",
                f"Make `git fetch {self._remote} {self.branch}` work without a prompt.",
            ) from error
        return super().cached()

    def obstacle(self, old: str, new: str) -> Obstacle | None:
        return None

    def advance(self, old: str, new: str, fence: Callable[[], object]) -> NotMoved | None:
        """Whatever the push says, the answer is read back. If it cannot be, this raises."""
        words = "the push succeeded, but the branch did not move."
        try:
            objects.push_lfs(self._repository.git, self._remote, self._theirs, old, new)
            fence()
            self.push(new, f"--force-with-lease={self._theirs}:{old}")
        except GitError as error:
            words = error.complaint
        now = self.fetch()
        if self._repository.contains(now, new):
            self.settle(new)
            return None
        return Refused(words) if now == old else Overtaken()

    def settle(self, new: str) -> None:
        local = self._repository.commit_of(self._theirs)
        if local is not None and local != new and self._repository.contains(new, local):
            self._local.advance(local, new, fence=lambda: None)

    def push(self, commit: str, *options: str) -> None:
        """Push this commit to trunk and nothing else, whatever the user's settings add."""
        git = self._repository.git.at_root().with_settings(f"remote.{self._remote}.mirror=false")
        options += ("--no-follow-tags", "--recurse-submodules=no", "--", self._remote)
        git.run("push", *options, f"{commit}:{self._theirs}", timeout=_NETWORK_TIMEOUT)

    def _is_gone(self) -> bool:
        asked = ("ls-remote", "--exit-code", "--", self._remote, self._theirs)
        with suppress(GitError):
            return self._repository.git.at_root().run(*asked, ok=None, timeout=10).code == 2
        return False


@contextmanager
def _locked_for_update(git: Git, ref: str, old: str, new: str) -> Iterator[Process]:
    """Prepare a ref transaction. Unless told to commit, git aborts it when its input closes."""
    with git.start("update-ref", "-m", "landing: advance", "--stdin") as update:
        _say(update, "start")
        _say(update, "prepare", before=f"update {ref} {new} {old}\n")
        yield update


def _say(update: Process, order: str, before: str = "") -> None:
    assert update.stdin and update.stdout and update.stderr  # noqa: PT018
    with suppress(BrokenPipeError):
        os.write(update.stdin.fileno(), os.fsencode(f"{before}{order}\n"))
    if update.stdout.readline() != f"{order}: ok\n".encode():
        raise GitError("update-ref", complaint_in(update.stderr.read()) or "git was killed.")


def trunk_of(repository: Repository, common: Path, branch: str, remote: str | None) -> Trunk:
    if remote is None:
        return Trunk(repository, common, branch)
    return RemoteTrunk(repository, common, branch, remote)
