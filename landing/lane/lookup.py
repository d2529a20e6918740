"""Finding a landing, and the view of it that every reply gives."""

from collections.abc import Callable, Sequence

from deploy.model.deploys import Deploy
from deploy.model.fold import DEPLOYS
from eventstore import Reader
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.model.candidates import CANDIDATES, Candidate
from landing.model.landing import Landing
from landing.model.lane_state import LaneState, lane_state
from landing.model.lifecycle import LANDINGS, without_its_turn
from landing.model.views import LandingView


def get_landing(reader: Reader, landing_id: int) -> Landing:
    landing = reader.get(LANDINGS, landing_id)
    if landing is None:
        raise SetupError(
            "unknown-landing",
            f"There is no landing {landing_id}.",
            "Run `landing status` to see the recent ones.",
        )
    return landing


def views_of(
    reader: Reader, landings: Sequence[Landing], lane_runs: Callable[[], bool] = lambda: True
) -> list[LandingView]:
    wanted = {landing.candidate for landing in landings if landing.candidate is not None}
    plans = {each.id: each.verification for each in reader.get_all(CANDIDATES, wanted)}
    views = [LandingView.of(landing, plans.get(landing.candidate or 0)) for landing in landings]
    if all(landing.done for landing in landings):
        return views
    state = lane_state(reader)
    stopped = any(landing.state == "verifying" for landing in landings) and not lane_runs()
    return [_held_up(*each, state, stopped) for each in zip(views, landings, strict=True)]


def view_of(
    reader: Reader, landing: Landing, lane_runs: Callable[[], bool] = lambda: True
) -> LandingView:
    view = views_of(reader, [landing], lane_runs)[0]
    return view.but(others=_others(reader, landing, view))


def show(lane: Lane, landing_id: int) -> LandingView:
    with lane.store.read() as reader:
        return view_of(reader, get_landing(reader, landing_id), lane.store.has_leader)


def _held_up(view: LandingView, landing: Landing, lane: LaneState, stopped: bool) -> LandingView:
    """Say what it waits for, where that is the lane as a whole."""
    paused = lane.paused and not (lane.limit and landing.is_exempt)
    pause = "The lane is paused, so it waits until an operator resumes it."
    match landing.state:
        case "landed" if lane.failed and not landing.done:
            problem = lane.failed.problem
            return view.but(message=f"{view.message} {problem.message}", next=problem.next)
        case "queued" if paused:
            return view.but(message=without_its_turn(view.message) + pause)
        case "verifying" if stopped:
            return view.but(message="The lane has stopped. It goes on when the lane runs again.")
        case "verifying" if paused and not landing.advancing:
            passed = view.verification and view.verification.verdict == "pass"
            return view.but(message=f"Its checks have passed. {pause}" if passed else pause)
    return view


def _others(reader: Reader, landing: Landing, view: LandingView) -> dict[str, tuple[int, ...]]:
    planned = {each.path for each in view.verification.paths} if view.verification else set()
    planned.update(view.deploy.because if view.deploy else ())
    if not (foreign := planned - {each.path for each in landing.paths}):
        return {}
    shared: list[Candidate | Deploy] = [
        *reader.get_all(CANDIDATES, [landing.candidate or 0]),
        *reader.find(DEPLOYS, f"landing:{landing.id}", limit=1, descending=True),
    ]
    company = reader.get_all(LANDINGS, sorted({id for each in shared for id in each.landings}))
    owners = dict.fromkeys(sorted(foreign), tuple[int, ...]())
    for other in company:
        for path in foreign.intersection(each.path for each in other.paths):
            owners[path] += (other.id,)
    return owners
