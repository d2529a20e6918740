"""`landing replay`: try a policy on past commits. Nothing is run here, and nothing written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from landing.errors import SetupError
from landing.git import history
from landing.git.gateway import Git
from landing.git.repository import Repository
from landing.lane.context import Lane
from landing.onboarding.rules.replay import ReplayView, judge, summarise
from landing.policy.classify import PastCommit
from landing.policy.tables import (
    LARGEST_POLICY,
    POLICY_FILE,
    InvalidPolicyError,
    Policy,
    parse_policy,
)

Progress = Callable[[Iterable[PastCommit], int], Iterable[PastCommit]]
"""Passes on the commits, of which it is told the number."""


@dataclass(frozen=True)
class Line:
    """A branch whose past is replayed."""

    repository: Repository
    branch: str
    head: str
    directory: Path
    """Where the caller is, and so which working copy is meant."""
    folder: Path
    """The checkout whose environment the checks use."""

    @classmethod
    def of_trunk(cls, lane: Lane) -> "Line":
        places = lane.caller.directory, lane.manifest.folder
        return cls(lane.repository, lane.trunk.branch, lane.trunk.cached(), *places)

    @classmethod
    def checked_out(cls, directory: Path) -> "Line":
        """For a repository that has no lane yet."""
        repository = Repository(Git(directory))
        revision = repository.resolve("HEAD")
        top = repository.git.run("rev-parse", "--show-toplevel", ok=None).text
        folder = Path(top) if top else directory.absolute()
        return cls(repository, revision.branch or "HEAD", revision.commit, directory, folder)


def replay_of(
    line: Line,
    count: int,
    file: Path | None = None,
    committed: bool = False,
    progress: Progress = lambda commits, _: commits,
) -> ReplayView:
    source, policy = policy_of(line, file, committed)
    git = line.repository.git
    steps = history.last_steps(git, line.head, count)
    commits = [
        judge(past, policy.paths, partial(_policies, line.repository, past.commit))
        for past in progress(history.with_changes(git, steps), len(steps))
    ]
    return summarise(commits, source, line.branch)


def read_policy(file: Path) -> Policy:
    with file.open("rb") as opened:
        content = opened.read(LARGEST_POLICY + 1)
    try:
        return parse_policy(content)
    except InvalidPolicyError as error:
        problem = error.message.replace(POLICY_FILE, str(file), 1)
        raise SetupError(error.code, problem, f"Correct {file}.") from None


def _working_copy(line: Line) -> Path | None:
    top = Git(line.directory).run("rev-parse", "--show-toplevel", ok=None)
    file = Path(top.text, POLICY_FILE)
    return file if top.code == 0 and file.is_file() else None


def policy_of(line: Line, file: Path | None, committed: bool) -> tuple[str, Policy]:
    """Where it is, and what: `file`, else the working copy's unless `committed`, else trunk's."""
    if file := file or (None if committed else _working_copy(line)):
        return str(file), read_policy(file)
    content = line.repository.read(line.head, POLICY_FILE)
    if content is None:
        next_step = "Run `landing init` to draft one, or name a file with --policy."
        raise SetupError("policy-missing", f"{line.branch} has no {POLICY_FILE}.", next_step)
    return f"{line.branch}:{POLICY_FILE}", parse_policy(content)


def _policies(repository: Repository, commit: str) -> list[bytes | None]:
    return [repository.read(at, POLICY_FILE) for at in (f"{commit}^1", commit)]
