"""What a caller can ask of live variants. The bar, the command line and MCP all come here."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from deploy.model.text import clipped
from eventstore import Event, Frozen
from landing.authoring.jobs import drive, texts
from landing.authoring.jobs.drive import Drive
from landing.authoring.jobs.journal import pins_of
from landing.authoring.live import accepting, checkout, pipeline, sources
from landing.authoring.live import roots as rooting
from landing.authoring.live.jobs import LiveJob, get_live, open_ids
from landing.authoring.live.rules.protocol import Report, Show
from landing.authoring.live.rules.records import PIPELINE, Roots, Target
from landing.authoring.live.rules.variants import MOST_VARIANTS, Variant, counts, values_of
from landing.authoring.rules.comparison import Value
from landing.authoring.rules.record import CALLER, JobView, Record
from landing.errors import RefusedError, SetupError
from landing.lane.context import Lane
from landing.model import authoring as events
from landing.model.authoring import JobSummary, job_stream
from landing.submit.commands import LONGEST_NAME

_LONGEST_INSTRUCTION = 4000
_PATIENCE = 60


class LiveStatus(Frozen):
    running: bool
    pid: int | None = None
    url: str | None = None
    helper: str | None = None
    roots: Roots | None = None
    attached: bool = False
    """A browser has loaded the bar, and fetched the probe."""
    problem: dict[str, Any] | None = None
    jobs: tuple[JobView, ...]
    notes: tuple[str, ...] = ()


def ask(
    lane: Lane, place: str, instruction: str, count: int = 3, agent: str | None = None
) -> Drive:
    """`place` is FILE:LINE, from the caller's folder, the app or the repository."""
    if not (found := re.fullmatch(r"(.+?):([1-9]\d{0,8})(?::\d+)?", place)):
        raise SetupError("usage", f"{place} is not FILE:LINE.", "Give one like src/App.jsx:12.")
    session = rooting.running(rooting.state_of(lane))
    bases = [lane.caller.directory]
    bases += [session.roots.app, session.roots.repository] if session else [lane.manifest.folder]
    if (file := next(filter(Path.is_file, (base / found[1] for base in bases)), None)) is None:
        raise SetupError("unreadable-source", f"There is no file {found[1]}.", "Check its path.")
    try:
        roots = rooting.resolve(lane, file)
    except SetupError:
        if session is None:
            raise
        roots = session.roots  # A shared package has no app of its own.
    if session and roots.app != session.roots.app:
        message = f"{found[1]} is of {roots.app}, and `landing live` runs for {session.roots.app}."
        raise RefusedError("other-app", message, "Run `landing live stop`, and start it there.")
    return start(
        lane, roots, sources.at_line(roots, file, int(found[2])), instruction, count, agent
    )


def start(
    lane: Lane, roots: Roots, target: Target, instruction: str, count: int, agent: str | None = None
) -> Drive:
    if not 0 < count <= MOST_VARIANTS:
        raise SetupError("usage", f"{count} is no count.", f"Ask for 1 to {MOST_VARIANTS}.")
    if agent is not None and not 0 < len(agent) <= LONGEST_NAME:
        limit = f"Give a name of 1 to {LONGEST_NAME} characters."
        raise SetupError("bad-agent-name", "The agent's name is empty or too long.", limit)
    wish = sources.wish_for(roots, target, instruction := _stated(instruction), count)
    started = events.JobStarted(
        pipeline=PIPELINE,
        title=clipped(f"{Path(target.path).name}: {' '.join(instruction.split())}", 120),
        commit=lane.trunk_with_policy()[0],
        input=wish,
        agent=agent,
        by_agent=lane.caller.is_agent or agent is not None,
    )
    return drive.start(lane, started, pipeline.live)


def refine(lane: Lane, job_id: int, instruction: str) -> Drive:
    return _choose(lane, job_id, "refine", lambda live: _stated(instruction))


def republish(lane: Lane, job_id: int, action: Literal["retry", "wrap"] = "retry") -> Drive:
    return _choose(lane, job_id, action, lambda live: None)


def resume(lane: Lane, job_id: int) -> Drive:
    return drive.take(lane, job_id, pipeline.live, lambda job, record: [])


def accept(
    lane: Lane,
    job_id: int,
    number: int,
    values: Mapping[str, Value],
    submit: bool = False,
    revision: int | None = None,
) -> Drive:
    """`values` go over those that were tuned in the page. `revision` is the one that was seen."""

    def plan(live: LiveJob) -> object:
        variant = _variant(live, number)
        state = live.comparison.variants[number - 1]
        if revision not in (None, state.revision):
            message = "The variants have changed since you looked."
            raise RefusedError("text-changed", message, "Compare them again.")
        if state.is_at_fault:
            message = f"Variant {number} failed, and nothing is written. {state.error}"
            raise RefusedError("variant-failed", message, "Accept another, or ask again.")
        chosen = values_of(variant.params, {**state.values, **values})
        planned = accepting.plan(live.wish, number, variant, chosen)
        if state.state != "mounted":
            planned = planned.but(notes=(*planned.notes, "No browser has shown it."))
        if submit and planned.rewrites:
            commit = accepting.commit_of(lane, planned.rewrites, live.job.title, pins_of(job_id))
            return planned.but(commit=commit)
        return planned

    return _choose(lane, job_id, "accept", plan)


def discard(lane: Lane, job_id: int) -> JobView:
    with lane.store.read() as reader:
        live = get_live(reader, job_id)
    # A kill cut an accept short, and half of it must not stay.
    if live.is_accepting and (view := resume(lane, job_id).run()).state == "done":
        return view
    view = drive.cancel(lane, job_id)
    checkout.arrange(lane)
    return view


def report(lane: Lane, said: Report) -> None:
    """Only a browser says that a variant rendered. What it says of an old revision is ignored."""
    with lane.store.write() as writer:
        if _is_current(live := get_live(writer, said.job), said.revision):
            for step in said.steps:
                error, url = (text and clipped(text, 2000) for text in (step.error, step.url))
                event = events.VariantReported(
                    variant=step.variant, state=step.state, error=error, url=url
                )
                if counts(live.comparison, event, step.is_undelivered):
                    live.comparison.apply(event)
                    writer.append(job_stream(said.job), [event])


def show(lane: Lane, said: Show) -> None:
    with lane.store.write() as writer:
        if _is_current(live := get_live(writer, said.job), said.revision):
            params = _variant(live, said.variant).params if said.variant else ()
            shown = events.VariantShown(variant=said.variant, values=values_of(params, said.values))
            writer.append(job_stream(said.job), [shown])


def wait(lane: Lane, timeout: float | None = None) -> JobView | None:
    """The oldest live job that waits for the caller's answer, as soon as there is one."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        with lane.store.read() as reader:
            position, ids = reader.position(), open_ids(reader)
        for view in (drive.show(lane, job_id) for job_id in reversed(ids)):
            if view.reason == "answer":
                return view
        if (left := deadline - time.monotonic()) <= 0:
            return None
        lane.store.wait(position, min(left, 60))


def status(lane: Lane) -> LiveStatus:
    with lane.store.read() as reader:
        ids = open_ids(reader)
    jobs = tuple(drive.show(lane, job_id) for job_id in ids)
    if (session := rooting.running(rooting.state_of(lane))) is None:
        return LiveStatus(running=False, jobs=jobs)
    told = session.model_dump(include={"pid", "url", "helper", "roots", "problem"})
    return LiveStatus(running=True, attached=session.is_attached, jobs=jobs, **told)


def stop(lane: Lane) -> LiveStatus:
    """End the helper, if one runs, and sweep. Open jobs stay open."""
    (state := rooting.state_of(lane)).mkdir(parents=True, exist_ok=True)
    (state / "stop").touch()
    if (lock := rooting.own(state, _PATIENCE)) is None:
        message = "`landing live` does not stop. It may be suspended."
        raise RefusedError("still-running", message, "End its process, and run this again.")
    with lock:
        (state / "stop").unlink(missing_ok=True)
        here = None
        with suppress(SetupError):
            here = rooting.resolve(lane, lane.caller.directory)
        notes = clean_up(lane, here)
    return status(lane).but(notes=tuple(notes))


def clean_up(lane: Lane, roots: Roots | None = None) -> list[str]:
    """For whoever owns the state: sweep, and finish an accept that was cut short."""
    notes = checkout.sweep(rooting.state_of(lane), roots)
    with lane.store.read() as reader:
        cut_short = [each for each in open_ids(reader) if get_live(reader, each).is_accepting]
    for job_id in cut_short:
        with suppress(RefusedError):  # Somebody is still at it.
            notes.append(f"Job {job_id}: {resume(lane, job_id).run().message}")
    return notes


def _choose(
    lane: Lane,
    job_id: int,
    action: Literal["refine", "retry", "wrap", "accept"],
    detail_for: Callable[[LiveJob], object],
) -> Drive:
    def decide(job: JobSummary, record: Record) -> Sequence[Event]:
        with lane.store.read() as reader:
            live = get_live(reader, job_id)
        if live.is_accepting:
            return []  # A kill cut it short, and some of it may be written.
        if job.has_ended or live.preview is None:
            message = f"Job {job_id} is {job.state}, and has no variants to choose from."
            raise RefusedError("no-variants", message, f"Run `landing job show {job_id}`.")
        detail = detail_for(live)
        with lane.store.write() as writer:
            choice = events.ChoiceMade(action=action, detail=texts.pack(writer, detail))
        out = (each for each in record.requests.values() if each.is_out and each.author == CALLER)
        why = "A later choice has taken its place."
        return [*(events.RequestFailed(request=each.id, why=why) for each in out), choice]

    with lane.store.read() as reader:
        get_live(reader, job_id)
    return drive.take(lane, job_id, pipeline.live, decide)


def _variant(live: LiveJob, number: int) -> Variant:
    variants = live.preview.variants if live.preview else ()
    if not 0 < number <= len(variants):
        message = f"Job {live.job.id} has no variant {number}."
        raise SetupError("unknown-variant", message, f"Give one from 1 to {len(variants)}.")
    return variants[number - 1]


def _is_current(live: LiveJob, revision: int) -> bool:
    published = live.comparison.published
    return not live.job.has_ended and published is not None and published.revision == revision


def _stated(instruction: str) -> str:
    if not 0 < len(instruction := instruction.strip()) <= _LONGEST_INSTRUCTION:
        limit = f"Say what should change, in 1 to {_LONGEST_INSTRUCTION} characters."
        raise SetupError("bad-instruction", "The instruction is empty or too long.", limit)
    return instruction
