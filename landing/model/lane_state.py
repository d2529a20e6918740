"""What is known of the lane as a whole."""

from deploy.model.problems import Problem
from eventstore import Frozen, Projection, Reader, Recorded
from landing.model import events
from landing.model.events import LANE_STREAM

_TOO_OFTEN = 3


class LaneState(Frozen):
    initialised: events.LaneInitialised | None = None
    began: str | None = None
    """Trunk when the lane began, which stands for the live commit until there is a release."""
    last_landed: str | None = None
    paused: bool = False
    limit: Problem | None = None
    """Why it is paused, if a limit did that. What is exempt from limits still lands."""
    overtaken: int = 0
    """How many candidates in a row were lost to someone else's commit on trunk."""
    stalled: Problem | None = None
    accepted: str | None = None
    failed: events.TrunkFailed | None = None
    """How far the commits from outside the lane may be deployed, and why no further."""
    known_failures: dict[str, tuple[str, ...]] = {}

    @property
    def problems(self) -> list[Problem]:
        found = [each for each in (self.stalled, self.limit) if each]
        found += [self.failed.problem] if self.failed else []
        if self.overtaken >= _TOO_OFTEN:
            message = (
                f"Trunk moved under the lane {self.overtaken} times in a row, so nothing lands."
            )
            next_step = (
                "Submit those commits to the lane, or stop them for as long as a check takes."
            )
            found.append(Problem(code="trunk-moving", message=message, next=next_step))
        return found


def _evolve(state: LaneState | None, recorded: Recorded) -> LaneState:
    state = state or LaneState()
    match event := recorded.event:
        case events.LaneInitialised():
            return state.but(initialised=event)
        case events.LaneBegan():
            return state.but(began=event.trunk)
        case events.TrunkAdvanced():
            return state.but(last_landed=event.commit, overtaken=0)
        case events.LaneOvertaken():
            return state.but(overtaken=state.overtaken + 1)
        case events.TrunkAccepted():
            return state.but(accepted=event.commit, failed=None)
        case events.TrunkFailed():
            return state.but(failed=event)
        case events.KnownFailuresChanged():
            known = state.known_failures | {event.check: event.failures}
            return state.but(known_failures={check: ids for check, ids in known.items() if ids})
        case events.Paused():
            return state.but(paused=True, limit=event.limit)
        case events.Resumed():
            return state.but(paused=False, limit=None)
        case events.LaneStalled():
            return state.but(stalled=event.problem)
        case events.LaneRecovered():
            return state.but(stalled=None)
    return state


LANE = Projection(
    "lane",
    LaneState,
    lambda recorded: [LANE_STREAM] * (recorded.stream == LANE_STREAM),
    _evolve,
    version=3,
)


def lane_state(reader: Reader) -> LaneState:
    return reader.get(LANE, LANE_STREAM) or LaneState()
