"""Holding the queue and the deploy planner to trunk's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from deploy.model.events import RestartPlanned
from deploy.model.state import DeployState
from eventstore import Event
from landing.lane.context import Lane
from landing.limits import rules
from landing.model.events import LANE_STREAM, Held, Paused
from landing.model.landing import Landing
from landing.model.lane_state import lane_state


@dataclass(frozen=True)
class Allowance:
    """What the limits let reach trunk now."""

    room: float
    """How many more landings."""
    hold: Held | None = None
    """For the others, if there is a time at which they may."""


def allowance(lane: Lane, trunk: str) -> Allowance:
    limits, now = lane.policy_at(trunk).limits, lane.now()
    with lane.store.read() as reader:
        if lane_state(reader).limit:
            return Allowance(0)
        if not (most := limits and limits.landings_per_hour):
            return Allowance(float("inf"))
        times = [e.at for e in reader.find(rules.ARRIVALS, "all", limit=most, descending=True)]
    if until := rules.lifts_at(times, most, now):
        return Allowance(0, rules.rate_limited(most, until, trunk))
    return Allowance(most - len(rules.within_the_hour(times, now)))


def pause_after_rollbacks(lane: Lane, trunk: str) -> None:
    with lane.store.read() as reader:
        count = 0 if lane_state(reader).paused else rules.pace_in(reader).rollbacks_in_a_row
    limits = lane.policy_at(trunk).limits if count else None
    if limits and limits.rollbacks_in_a_row and count >= limits.rollbacks_in_a_row:
        with lane.store.write() as writer:
            if not lane_state(writer).paused and rules.pace_in(writer).rollbacks_in_a_row:
                writer.append(LANE_STREAM, [Paused(limit=rules.too_many_rollbacks(count))])


def paced(
    lane: Lane, trunk: str, state: DeployState, waiting: Sequence[Landing], planned: list[Event]
) -> list[Event]:
    """The planner's decisions, without a restart that must wait. It is planned when it may go."""
    limits = lane.policy_at(trunk).limits
    rest = [e for e in planned if not isinstance(e, RestartPlanned)]
    is_exempt = state.requested or state.search or any(each.is_exempt for each in waiting)
    # One that is pending was within the limit, and so is the one that takes its place.
    if not (most := limits and limits.restarts_per_hour) or is_exempt or state.open:
        return planned
    with lane.store.read() as reader:
        pace = rules.pace_in(reader)
    if rest == planned or not (until := rules.lifts_at(pace.restarts, most, lane.now())):
        return planned
    if (deferred := rules.RestartDeferred(limit=most, until=until)) != pace.deferred:
        with lane.store.write() as writer:
            writer.append(rules.STREAM, [deferred])
    return rest
