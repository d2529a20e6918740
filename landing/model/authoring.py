"""What can happen to an authoring job, and how it then stands.

A field of type `Packed` is JSON in which each long text is replaced by its digest.
"""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from eventstore import Event, Frozen, Projection, Recorded
from landing.model.events import number_in

JobState = Literal["working", "waiting", "blocked", "done", "failed", "cancelled"]
VariantState = Literal["published", "fetched", "compiled", "mounted", "failed"]
Packed = Any


class JobStarted(Event):
    type = "job-started"
    pipeline: str
    title: str
    commit: str
    """Its baseline."""
    input: Packed
    agent: str | None = None
    by_agent: bool = False
    cause: str | None = None
    """What the lane started it for, if the lane did."""
    extra_rules: dict[str, str] = {}


class JobResumed(Event):
    type = "job-resumed"


class JobStopped(Event):
    type = "job-stopped"
    state: JobState
    reason: str | None = None
    message: str
    next: str | None = None
    requests: tuple[int, ...] = ()
    landing: int | None = None
    branch: str | None = None


class StageEntered(Event):
    type = "job-stage-entered"
    stage: str


class StepFinished(Event):
    type = "job-step-finished"
    key: str
    result: Packed


class WorkKept(Event):
    type = "job-work-kept"
    commit: str


class NoteMade(Event):
    type = "job-note-made"
    section: str
    line: str
    detail: Packed = ""


class ApprovalAsked(Event):
    type = "job-approval-asked"
    subject: str
    digest: str
    text: Packed


class ApprovalGiven(Event):
    type = "job-approval-given"
    digest: str
    by: Literal["operator", "policy"]


class RequestMade(Event):
    type = "request-made"
    request: int
    key: str
    """Its place in the pipeline, by which a replay finds it."""
    kind: str
    body: Packed


class RequestSent(Event):
    type = "request-sent"
    request: int
    author: str


class Spent(Frozen):
    tokens: int | None = None
    cost: float | None = None
    """In US dollars."""


class RequestAnswered(Spent, Event):
    type = "request-answered"
    request: int
    answer: Packed
    channel: str | None = None


class AnswerRefused(Spent, Event):
    type = "request-answer-refused"
    request: int
    problem: str
    text: Packed


class RequestFailed(Event):
    """The call is over, and brought no answer."""

    type = "request-failed"
    request: int
    why: str


class RequestResolved(Event):
    type = "request-resolved"
    request: int
    outcome: Literal["completed", "not-started"]
    evidence: str


class ChoiceMade(Event):
    """What is to become of a job's variants. It replaces a choice that is not yet carried out."""

    type = "job-choice-made"
    action: Literal["refine", "repair", "retry", "wrap", "accept"]
    detail: Packed = None


class VariantsPublished(Event):
    type = "job-variants-published"
    revision: int
    preview: Packed
    errors: tuple[str | None, ...]
    """For each variant, why no browser is given it."""
    unchanged: tuple[int, ...] = ()
    """The variants that are as they were in the last revision, and so keep their values."""


class VariantReported(Event):
    """A browser has said how far a variant of the latest revision got."""

    type = "job-variant-reported"
    variant: int
    state: VariantState
    error: str | None = None
    url: str | None = None


class VariantShown(Event):
    type = "job-variant-shown"
    variant: int
    """0 is the original."""
    values: dict[str, bool | int | float | str] = {}


class TextStored(Event):
    """The only event of the stream text-DIGEST."""

    type = "text-stored"
    text: str


EVENTS = tuple(kind for kind in Event.__subclasses__() if kind.__module__ == __name__)


class Metrics(Frozen):
    requests: int = 0
    """Calls: a request that is asked again counts again."""
    seconds: float = 0
    """Spent working, not waiting."""
    tokens: int | None = None
    cost: float | None = None


class JobSummary(Frozen):
    id: int
    pipeline: str
    title: str
    state: JobState = "working"
    reason: str | None = None
    stage: str | None = None
    message: str = "It has begun."
    next: str | None = None
    landing: int | None = None
    branch: str | None = None
    commit: str
    """The work so far."""
    agent: str | None = None
    cause: str | None = None
    drives: int = 1
    """How often it has been set going."""
    metrics: Metrics = Field(default_factory=Metrics)
    updated_at: datetime

    @property
    def has_ended(self) -> bool:
        return self.state in ("done", "failed", "cancelled")


def job_stream(job: int) -> str:
    return f"job-{job}"


def _keys(recorded: Recorded) -> list[int]:
    job = number_in(recorded.stream, "job")
    return [] if job is None else [job]


def _evolve(job: JobSummary | None, recorded: Recorded) -> JobSummary | None:
    event, at = recorded.event, recorded.at
    if isinstance(event, JobStarted):
        given = event.model_dump(include={"pipeline", "title", "commit", "agent", "cause"})
        return JobSummary(id=_keys(recorded)[0], updated_at=at, **given)
    if job is None:
        return None
    job = job.but(metrics=_counted(job, recorded), updated_at=at)
    match event:
        case JobResumed():
            going = job.but(state="working", reason=None, message="It goes on.", next=None)
            return going.but(drives=job.drives + 1)
        case JobStopped():
            return job.but(**event.model_dump(exclude={"requests"}))
        case StageEntered():
            return job.but(stage=event.stage)
        case WorkKept():
            return job.but(commit=event.commit)
        case NoteMade():
            return job.but(message=event.line)
    return job


def _counted(job: JobSummary, recorded: Recorded) -> Metrics:
    event, metrics = recorded.event, job.metrics
    # After a kill the state is still `working`, though nothing works.
    from_outside = isinstance(event, JobResumed) or (
        isinstance(event, JobStopped) and event.state == "cancelled"
    )
    if job.state == "working" and not from_outside:
        since = max(0, (recorded.at - job.updated_at).total_seconds())
        metrics = metrics.but(seconds=round(metrics.seconds + since, 3))
    if isinstance(event, RequestSent):
        metrics = metrics.but(requests=metrics.requests + 1)
    if isinstance(event, Spent) and event.tokens is not None:
        metrics = metrics.but(tokens=(metrics.tokens or 0) + event.tokens)
    if isinstance(event, Spent) and event.cost is not None:
        metrics = metrics.but(cost=round((metrics.cost or 0) + event.cost, 6))
    return metrics


def _tags(job: JobSummary) -> list[str]:
    cause = [f"cause:{job.cause}"] if job.cause else []
    return ["all", "ended" if job.has_ended else "open", *cause]


JOBS = Projection("jobs", JobSummary, _keys, _evolve, _tags, lambda job: job.id)


def tell(event: Event) -> str | None:
    return f"A job is {event.state}. {event.message}" if isinstance(event, JobStopped) else None
