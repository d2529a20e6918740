"""What can happen to a landing, to a candidate, and to the lane as a whole."""

from datetime import datetime
from typing import Literal

from deploy.model.problems import Problem
from eventstore import Event, Frozen
from landing.model.jobs import Failure
from landing.model.verification import PlannedCheck, Verdict, Verification
from landing.policy.classify import ClassifiedPath

HoldReason = Literal[
    "no-verdict",
    "trunk-red",
    "protected-path",
    "tests-weakened",
    "dependency",
    "checkout-dirty",
    "trunk-refused",
    "rate-limit",
    "likely-secret",
    "shared-path",
]
NEEDS_APPROVAL = ("likely-secret", "protected-path", "shared-path", "tests-weakened")
RejectReason = Literal[
    "conflict",
    "check-failed",
    "no-change",
    "invalid-policy",
    "conflict-markers",
    "bad-path",
    "live-preview",
    "by-operator",
]


class FailureReport(Frozen):
    """What an agent needs in order to fix a landing, in about 2 KB."""

    check: str | None = None
    failures: tuple[Failure, ...] = ()
    more_failures: int = 0
    excerpt: str = ""
    files: tuple[str, ...] = ()
    """The files implicated."""
    reproduce: str | None = None
    retry_can_help: bool = False
    together_with: int | None = None
    """The landing without which this one passes."""
    broken_by: int | None = None
    """The landing since which trunk fails."""


# The stream landing-ID.


class Submission(Frozen):
    commit: str
    trunk: str
    """Where trunk stood."""
    title: str
    branch: str | None = None
    agent: str | None = None
    priority: int = 0
    after: int | None = None
    reverts: tuple[int, ...] = ()
    rollback: bool = False
    """The lane's own revert of a failed deploy."""
    proposal: str | None = None
    """The digest of the proposal that it was made from."""
    repairs: int | None = None
    by_agent: bool = False
    touches: tuple[str, ...] = ()
    """The paths that the commit changes since it left trunk."""
    captured: bool = False
    """It was made from the agent's workspace."""


class Submitted(Submission, Event):
    type = "landing-submitted"


class VerificationStarted(Event):
    type = "verification-started"
    candidate: int
    merged: str
    paths: tuple[ClassifiedPath, ...]
    restores: tuple[int, ...] = ()
    """Reverted landings whose content its merge brings back."""


class Requeued(Event):
    type = "landing-requeued"
    why: str


class Held(Event):
    type = "landing-held"
    reason: HoldReason
    message: str
    next: str
    trunk: str
    """The commit on which it was judged."""
    retry_at: datetime | None = None
    gate: dict[str, str] = {}
    """What an approval would bind: the merged mode and object id of each gated path."""
    merged: str | None = None
    """The trial merge that an operator is asked to look at."""
    waits_for: tuple[int, str, str | None] | None = None
    """The landing that must go first, with its state and reason."""
    paths: tuple[ClassifiedPath, ...] = ()
    failure: FailureReport | None = None


class Rejected(Event):
    type = "landing-rejected"
    reason: RejectReason
    message: str
    next: str | None
    failure: FailureReport | None = None


class Cancelled(Event):
    type = "landing-cancelled"
    superseded_by: int | None = None


class Retried(Event):
    type = "landing-retried"


class Approved(Event):
    type = "landing-approved"
    gate: dict[str, str]


class Overridden(Event):
    """An operator has it land without checks or approval."""

    type = "landing-overridden"
    commit: str
    reason: str


class AdvanceIntended(Event):
    type = "advance-intended"
    candidate: int


class Landed(Event):
    type = "landing-landed"
    merged: str
    deploys: bool
    """Whether the policy that it landed under has a `[deploy]` table."""
    exempt: bool = False
    """It does not count towards a limit."""


class Reverted(Event):
    type = "landing-reverted"
    by: int
    merged: str
    """The revert's own merge commit."""
    reason: Literal["by-operator", "by-agent"] = "by-operator"


class Restored(Event):
    type = "landing-restored"
    by: int


# The stream candidate-ID.


class CandidatePlanned(Event):
    type = "candidate-planned"
    base: str
    commit: str
    landings: tuple[int, ...]
    verification: Verification


class CheckStarted(Event):
    type = "check-started"
    check: str
    log: str
    """Relative to the lane's folder of logs."""
    on_base: bool = False


class CheckFinished(Event):
    type = "check-finished"
    check: PlannedCheck
    detail: str = ""
    flaky: tuple[str, ...] = ()
    """The tests that failed and then passed; the check's own name if it names no tests."""
    logs: tuple[str, ...] = ()


class CandidateJudged(Event):
    type = "candidate-judged"
    verdict: Verdict


class CandidateDropped(Event):
    type = "candidate-dropped"
    why: str


# The stream lane.


class LaneInitialised(Event):
    type = "lane-initialised"
    branch: str
    trunk: str
    root: str
    """The repository's first commit, which tells one lane's store from another's."""


class LaneBegan(Event):
    type = "lane-began"
    trunk: str


class TrunkAdvanced(Event):
    type = "trunk-advanced"
    base: str
    commit: str
    landings: tuple[int, ...]


class LaneOvertaken(Event):
    """Someone else moved trunk while a candidate was being verified."""

    type = "lane-overtaken"
    trunk: str


class TrunkAccepted(Event):
    """The commits from outside the lane may be deployed, up to this one."""

    type = "trunk-accepted"
    commit: str
    by: Literal["checks", "operator"]


class TrunkFailed(Event):
    type = "trunk-failed"
    commit: str
    problem: Problem
    retry_at: datetime | None = None
    """Set only if there was no verdict."""


class KnownFailuresChanged(Event):
    type = "known-failures-changed"
    check: str
    failures: tuple[str, ...]


class Paused(Event):
    type = "lane-paused"
    limit: Problem | None = None
    """Set if a limit paused it, and not an operator."""


class Resumed(Event):
    type = "lane-resumed"


class LaneStalled(Event):
    type = "lane-stalled"
    problem: Problem


class LaneRecovered(Event):
    type = "lane-recovered"


EVENTS = tuple(kind for kind in Event.__subclasses__() if kind.__module__ == __name__)
LANE_STREAM = "lane"


def landing_stream(landing: int) -> str:
    return f"landing-{landing}"


def candidate_stream(candidate: int) -> str:
    return f"candidate-{candidate}"


def number_in(stream: str, kind: str) -> int | None:
    """The id in a stream's name, if the stream is of that kind."""
    name, _, number = stream.rpartition("-")
    return int(number) if name == kind else None
