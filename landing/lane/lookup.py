"""Finding a landing, and the view of it that every reply gives."""

from collections.abc import Sequence

from eventstore import Reader
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.model.candidates import CANDIDATES
from landing.model.landing import Landing
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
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


def views_of(reader: Reader, landings: Sequence[Landing]) -> list[LandingView]:
    wanted = {landing.candidate for landing in landings if landing.candidate is not None}
    plans = {each.id: each.verification for each in reader.get_all(CANDIDATES, wanted)}
    views = [LandingView.of(landing, plans.get(landing.candidate or 0)) for landing in landings]
    return [_with_what_it_waits_for(reader, view) for view in views]


def _with_what_it_waits_for(reader: Reader, view: LandingView) -> LandingView:
    if view.state != "landed" or view.done or (failed := lane_state(reader).failed) is None:
        return view
    return view.but(message=f"{view.message} {failed.problem.message}", next=failed.problem.next)


def view_of(reader: Reader, landing: Landing) -> LandingView:
    return views_of(reader, [landing])[0]


def show(lane: Lane, landing_id: int) -> LandingView:
    with lane.store.read() as reader:
        return view_of(reader, get_landing(reader, landing_id))
