"""Putting a commit in the queue, and the requests that change its place there."""

from collections.abc import Callable, Mapping, Sequence

from deploy.runtime.masking import mask
from eventstore import Event, Writer
from landing.errors import RefusedError, SetupError
from landing.git.repository import PINS
from landing.lane.context import Lane
from landing.lane.lookup import get_landing, view_of
from landing.lane.merges import resolve, uncommitted_work
from landing.model import events
from landing.model.events import LANE_STREAM, Submitted, landing_stream
from landing.model.landing import Landing
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
from landing.model.views import LandingView
from landing.submit.rules import requests

MOST_PRIORITY = 1_000_000
LONGEST_NAME = 200
LONGEST_REASON = 1000


def submit(
    lane: Lane,
    ref: str = "HEAD",
    *,
    agent: str | None = None,
    after: int | None = None,
    priority: int = 0,
) -> LandingView:
    trunk, _ = lane.trunk_with_policy()
    revision = resolve(lane, ref, trunk)
    submitted = Submitted(
        commit=revision.commit,
        trunk=trunk,
        title=revision.title,
        branch=revision.branch,
        agent=agent,
        after=after,
        priority=priority,
    )
    view = enqueue(lane, submitted)
    if view.reason == "gone" or (view.merged and _fell_off_trunk(lane, view.id)):
        view = retry(lane, view.id)
    return view.but(warnings=uncommitted_work(lane, revision))


def enqueue(lane: Lane, submitted: Submitted) -> LandingView:
    by_agent = lane.caller.is_agent or submitted.agent is not None or submitted.captured
    submitted = submitted.but(by_agent=by_agent)
    lane.store.upgrade()  # first, so that a refusal leaves no pin
    lane.repository.pin(PINS, submitted.commit)
    submitted = with_paths(lane, submitted)
    with lane.store.write() as writer:
        return view_of(writer, record(writer, submitted))


def with_paths(lane: Lane, submitted: Submitted) -> Submitted:
    """So that it can be found by them, even if it is never merged."""
    fork = lane.repository.merge_base(submitted.trunk, submitted.commit)
    changes = lane.repository.changes(fork, submitted.commit) if fork else ()
    return submitted.but(touches=tuple(change.path for change in changes))


def cancel(lane: Lane, landing_id: int) -> LandingView:
    return _request(lane, landing_id, lambda _, landing: requests.cancel(landing))


def retry(lane: Lane, landing_id: int) -> LandingView:
    pin_again(lane, landing_id)
    fell_off = _fell_off_trunk(lane, landing_id)

    def decide(writer: Writer, landing: Landing) -> list[Event]:
        if fell_off and landing.on_trunk:
            return [events.Retried()]
        if (landing.state, landing.reason) == ("rejected", "by-operator"):
            lane.require_operator("retry what an operator has rejected")
        reverts = writer.find(LANDINGS, f"reverts:{landing.id}", "waiting")
        return requests.retry(landing, being_reverted=bool(reverts))

    return _request(lane, landing_id, decide)


def approve(lane: Lane, landing_id: int, gate: Mapping[str, str] | None = None) -> LandingView:
    """`gate` is that of the hold which the operator looked at, if the entrypoint knows it."""
    lane.require_operator("approve a landing")
    return _request(lane, landing_id, lambda _, landing: requests.approve(landing, gate))


def override(lane: Lane, landing_id: int, reason: str) -> LandingView:
    lane.require_operator("override a landing")
    reason = stated(reason, "it may land unchecked")
    pin_again(lane, landing_id)
    return _request(lane, landing_id, lambda _, landing: requests.override(landing, reason))


def reject(lane: Lane, landing_id: int, why: str | None = None) -> LandingView:
    lane.require_operator("reject a landing")
    brief = mask(why)[:LONGEST_REASON] if why else None
    return _request(lane, landing_id, lambda _, landing: requests.reject(landing, brief))


def set_paused(lane: Lane, paused: bool) -> None:
    lane.require_operator("pause or resume the lane")
    with lane.store.write() as writer:
        if lane_state(writer).paused != paused:
            writer.append(LANE_STREAM, [events.Paused() if paused else events.Resumed()])


def stated(reason: str, why: str) -> str:
    """An operator's reason, fit to be put on record."""
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        limit = f"Say why {why}, in 1 to {LONGEST_REASON} characters."
        raise SetupError("bad-reason", "The reason is empty or too long.", limit)
    return mask(reason)


def pin_again(lane: Lane, landing_id: int) -> None:
    with lane.store.read() as reader:
        commit = get_landing(reader, landing_id).commit
    if lane.repository.commit_of(commit) is None:
        raise RefusedError(
            "commit-gone",
            f"The commit of landing {landing_id} is no longer in the repository.",
            "Make the change again, and submit that.",
        )
    lane.repository.pin(PINS, commit)


def _fell_off_trunk(lane: Lane, landing_id: int) -> bool:
    """It landed, and then someone rewrote trunk without it."""
    with lane.store.read() as reader:
        landing = get_landing(reader, landing_id)
    if not landing.on_trunk or landing.merged is None:
        return False
    return not lane.repository.contains(lane.trunk.fetch(), landing.merged)


def _request(
    lane: Lane, landing_id: int, decide: Callable[[Writer, Landing], Sequence[Event]]
) -> LandingView:
    with lane.store.write() as writer:
        landing = get_landing(writer, landing_id)
        writer.append(landing_stream(landing_id), decide(writer, landing), landing.version)
        return view_of(writer, get_landing(writer, landing_id))


def _same_as(writer: Writer, submitted: Submitted) -> Landing | None:
    tags = [f"commit:{submitted.commit}"]
    tags += [f"proposal:{submitted.proposal}"] if submitted.proposal else []
    same = writer.find_any(LANDINGS, tags)
    return next((each for each in reversed(same) if each.state != "cancelled"), None)


def record(writer: Writer, submitted: Submitted) -> Landing:
    """The one place that gives out ids. A landing that stands for the submission keeps its own."""
    _within_limits(submitted)
    if same := _same_as(writer, submitted):
        return same
    last = writer.find(LANDINGS, "all", limit=1, descending=True)
    landing_id = last[0].id + 1 if last else 1
    if submitted.after is not None:
        get_landing(writer, submitted.after)
    older = writer.find(LANDINGS, f"waiting-branch:{submitted.branch}") if submitted.branch else []
    writer.append(landing_stream(landing_id), [submitted], expected=0)
    for old in older:
        if requests.supersedes(submitted, old):
            superseded = events.Cancelled(superseded_by=landing_id)
            writer.append(landing_stream(old.id), [superseded], old.version)
    return get_landing(writer, landing_id)


def _within_limits(submitted: Submitted) -> None:
    if abs(submitted.priority) > MOST_PRIORITY:
        limit = f"Give one between -{MOST_PRIORITY} and {MOST_PRIORITY}."
        raise SetupError("bad-priority", "The priority is out of range.", limit)
    if submitted.agent is not None and not 0 < len(submitted.agent) <= LONGEST_NAME:
        limit = f"Give a name of 1 to {LONGEST_NAME} characters."
        raise SetupError("bad-agent-name", "The agent's name is empty or too long.", limit)
