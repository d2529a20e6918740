"""What a caller can ask of a job. Those that set it going return a `Drive`, to be run."""

import threading
from pathlib import Path
from typing import Literal

from deploy.model.text import clipped
from eventstore import Event
from landing.authoring.jobs import drive
from landing.authoring.jobs.asking import receipt_of, write_receipt
from landing.authoring.jobs.drive import Decide, Drive, Pipeline
from landing.authoring.jobs.journal import Progress
from landing.authoring.rules import record as rules
from landing.authoring.rules.record import Record
from landing.authoring.rules.requests import Reply
from landing.errors import SetupError
from landing.lane.authoring import folder_of, get_job
from landing.lane.context import Lane
from landing.model.authoring import JobStarted, JobSummary, RequestResolved
from landing.submit.commands import LONGEST_NAME, LONGEST_REASON


def refactor(
    lane: Lane,
    spec: bytes,
    agent: str | None = None,
    progress: Progress = lambda line: None,
    stop: threading.Event | None = None,
) -> Drive:
    from landing.authoring.refactor.scope import survey

    _require_name(agent)
    scope = survey(lane, spec, progress, stop or threading.Event())
    started = JobStarted(
        pipeline="refactor",
        title=clipped(" ".join(scope.spec.goal.strip().partition("\n")[0].split()), 120),
        commit=scope.baseline,
        input=scope,
        agent=agent,
        by_agent=lane.caller.is_agent or agent is not None,
    )
    return drive.start(lane, started, _pipeline("refactor"))


def generate(
    lane: Lane,
    brief: bytes,
    into: str,
    screenshot: Path | None = None,
    stack: str | None = None,
    agent: str | None = None,
) -> Drive:
    from landing.authoring.generate.order import take_order

    _require_name(agent)
    lane.policy_at(trunk := lane.trunk.fetch())  # Without one, no job should be left behind.
    order = take_order(lane, trunk, brief, into, screenshot, stack)
    started = JobStarted(
        pipeline="generate",
        title=clipped(f"Generate {order.app.folder}: {' '.join(order.brief.split())}", 72),
        commit=trunk,
        input=order,
        agent=agent,
        by_agent=lane.caller.is_agent or agent is not None,
    )
    return drive.start(lane, started, _pipeline("generate"))


def resume(lane: Lane, job_id: int) -> Drive:
    return _take(lane, job_id)


def approve(lane: Lane, job_id: int, digest: str | None = None) -> Drive:
    """`digest` is that of the text which the operator read, if the entrypoint knows it."""
    lane.require_operator("approve a job")
    return _take(lane, job_id, lambda job, record: [rules.approve(job, record, digest)])


def answer(lane: Lane, job_id: int, request: int, content: bytes) -> Drive:
    def decide(job: JobSummary, record: Record) -> list[Event]:
        asked = rules.answerable(job, record, request)
        write_receipt(receipt_of(folder_of(lane, job_id), asked), Reply.of(content))
        return []

    return _take(lane, job_id, decide)


def resolve(
    lane: Lane,
    job_id: int,
    request: int,
    outcome: Literal["completed", "not-started"],
    evidence: str,
    content: bytes | None = None,
) -> Drive:
    lane.require_operator("resolve a request")
    if not 0 < len(evidence := evidence.strip()) <= LONGEST_REASON:
        limit = f"Say how you know, in 1 to {LONGEST_REASON} characters."
        raise SetupError("bad-evidence", "The evidence is empty or too long.", limit)
    if (outcome == "completed") != (content is not None):
        how = "Give `completed` with --answer FILE, or `not-started` to have it asked again."
        raise SetupError("usage", "An answer goes with `completed`, and only with that.", how)

    def decide(job: JobSummary, record: Record) -> list[Event]:
        asked = rules.resolvable(job, record, request)
        if content is not None:
            write_receipt(receipt_of(folder_of(lane, job_id), asked), Reply.of(content))
        return [RequestResolved(request=request, outcome=outcome, evidence=evidence)]

    return _take(lane, job_id, decide)


def _require_name(agent: str | None) -> None:
    if agent is not None and not 0 < len(agent) <= LONGEST_NAME:
        limit = f"Give a name of 1 to {LONGEST_NAME} characters."
        raise SetupError("bad-agent-name", "The agent's name is empty or too long.", limit)


def _take(lane: Lane, job_id: int, decide: Decide | None = None) -> Drive:
    with lane.store.read() as reader:
        name = get_job(reader, job_id).pipeline
    return drive.take(lane, job_id, _pipeline(name), decide)


def _pipeline(name: str) -> Pipeline:
    """A new pipeline is listed here."""
    if name == "live":
        from landing.authoring.live.pipeline import live

        return live
    if name == "repair":
        from landing.authoring.repair.pipeline import repair

        return repair
    if name == "generate":
        from landing.authoring.generate.pipeline import generate

        return generate
    from landing.authoring.refactor.pipeline import refactor

    return refactor
