"""All that a job has recorded, arranged for a replay, and what may be asked of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from eventstore import Event, Frozen
from landing.authoring.rules.comparison import Comparison, VariantView
from landing.authoring.rules.requests import Request
from landing.errors import RefusedError
from landing.model import authoring as events
from landing.model.authoring import JobState, JobStopped, JobSummary, Packed

CALLER = "caller"


class JobStoppedError(Exception):
    """Raised anywhere in a pipeline, to stop its job there."""

    def __init__(
        self, state: JobState, reason: str, message: str, next: str, requests: Iterable[int] = ()
    ) -> None:
        super().__init__(message)
        self.event = JobStopped(
            state=state, reason=reason, message=message, next=next, requests=tuple(requests)
        )


class Approval(Frozen):
    subject: str
    digest: str
    text: str


class JobView(JobSummary):
    requests: tuple[Request, ...]
    """Those that wait for an answer, or whose outcome is unknown."""
    approval: Approval | None
    report: str
    variants: tuple[VariantView, ...] = ()


@dataclass
class Asked:
    """One request, over all of its calls."""

    made: events.RequestMade
    calls: int = 0
    author: str | None = None
    is_out: bool = False
    """It was sent, and what came of that is not recorded."""
    problems: list[str] = field(default_factory=list)
    answered: events.RequestAnswered | None = None

    @property
    def id(self) -> int:
        return self.made.request


class Record:
    def __init__(self, history: Iterable[Event]) -> None:
        self.started: events.JobStarted
        self.stopped: JobStopped | None = None
        self.stages: set[str] = set()
        self.steps: dict[str, Packed] = {}
        self.kept: set[str] = set()
        self.notes: dict[tuple[str, str], Packed] = {}
        self.approvals: dict[str, events.ApprovalAsked] = {}
        self.approvers: dict[str, str] = {}
        self.requests: dict[int, Asked] = {}
        self.by_key: dict[str, Asked] = {}
        self.comparison = Comparison()
        for event in history:
            self.apply(event)

    @property
    def pending(self) -> events.ApprovalAsked | None:
        last = next(reversed(self.approvals.values()), None)
        return last if last and last.digest not in self.approvers else None

    def apply(self, event: Event) -> None:
        self.comparison.apply(event)
        match event:
            case events.JobStarted():
                self.started = event
            case events.JobResumed():
                self.stopped = None
            case JobStopped():
                self.stopped = event
            case events.StageEntered():
                self.stages.add(event.stage)
            case events.StepFinished():
                self.steps[event.key] = event.result
            case events.WorkKept():
                self.kept.add(event.commit)
            case events.NoteMade():
                self.notes[event.section, event.line] = event.detail
            case events.ApprovalAsked():
                self.approvals[event.digest] = event
            case events.ApprovalGiven():
                self.approvers[event.digest] = event.by
            case events.RequestMade():
                self.requests[event.request] = self.by_key[event.key] = Asked(event)
            case events.RequestSent():
                asked = self.requests[event.request]
                asked.calls, asked.author, asked.is_out = asked.calls + 1, event.author, True
            case events.RequestAnswered():
                asked = self.requests[event.request]
                asked.answered, asked.is_out = event, False
            case events.AnswerRefused():
                self.requests[event.request].problems.append(event.problem)
                self.requests[event.request].is_out = False
            case events.RequestFailed() | events.RequestResolved(outcome="not-started"):
                self.requests[event.request].is_out = False


def approve(job: JobSummary, record: Record, seen: str | None) -> events.ApprovalGiven:
    if job.has_ended or record.pending is None:
        raise _not_now(job, "nothing-to-approve", "It does not wait for approval.")
    if seen not in (None, record.pending.digest):
        raise _not_now(job, "text-changed", "What it asks you to approve is not what you read.")
    return events.ApprovalGiven(digest=record.pending.digest, by="operator")


def answerable(job: JobSummary, record: Record, request: int) -> Asked:
    asked = record.requests.get(request)
    if job.has_ended or not (asked and asked.is_out and asked.author == CALLER):
        raise _not_now(job, "not-asked", f"It waits for no answer of yours to request {request}.")
    return asked


def resolvable(job: JobSummary, record: Record, request: int) -> Asked:
    asked = record.requests.get(request)
    if job.has_ended or not (asked and asked.is_out and asked.author != CALLER):
        raise _not_now(job, "nothing-to-resolve", f"No outcome of request {request} is unknown.")
    return asked


def cancel(job: JobSummary) -> JobStopped:
    if job.has_ended:
        raise _not_now(job, "too-late", "It has already ended.")
    return JobStopped(state="cancelled", reason="by-request", message="It was cancelled.")


def _not_now(job: JobSummary, code: str, why: str) -> RefusedError:
    message = f"Job {job.id} is {job.state}. {why}"
    return RefusedError(code, message, f"Run `landing job show {job.id}`.")
