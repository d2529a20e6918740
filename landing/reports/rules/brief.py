"""`status` in under 2 KB, for a model's context."""

import json

from deploy.model.text import clipped
from eventstore import Frozen, codec
from landing.model.landing import State
from landing.reports.rules.status import StatusView

LARGEST = 1950


class BriefProblem(Frozen):
    code: str
    message: str


class BriefLanding(Frozen):
    id: int
    state: State
    reason: str | None
    title: str


class BriefJob(Frozen):
    id: int
    state: str
    reason: str | None


class BriefStatusView(Frozen):
    trunk: str
    live: str | None
    health: str | None
    paused: bool
    lane_running: bool
    problems: tuple[BriefProblem, ...] = ()
    jobs: tuple[BriefJob, ...] = ()
    """Those that have not ended."""
    landings: tuple[BriefLanding, ...] = ()
    """The newest first."""
    omitted: dict[str, int] = {}


def brief_of(status: StatusView) -> BriefStatusView:
    """The lists take turns to add an item, until there is no room."""
    view = BriefStatusView(
        trunk=status.trunk.commit,
        live=status.live and status.live.commit,
        health=status.process and status.process.health,
        paused=status.paused,
        lane_running=status.lane.running,
    )
    lists: dict[str, list[Frozen]] = {
        "problems": [
            BriefProblem(code=each.code, message=clipped(each.message, 160))
            for each in status.problems
        ],
        "landings": [
            BriefLanding(id=e.id, state=e.state, reason=e.reason, title=clipped(e.title, 40))
            for e in sorted(status.landings, key=lambda each: -each.id)
        ],
        "jobs": [
            BriefJob(id=each.id, state=each.state, reason=each.reason)
            for each in status.jobs
            if not each.has_ended
        ],
    }
    view = view.but(omitted={name: len(items) for name, items in lists.items() if items})
    turns = list(view.omitted)
    while turns:
        name = turns.pop(0)
        shown = lists[name][: len(getattr(view, name)) + 1]
        omitted = view.omitted | {name: len(lists[name]) - len(shown)}
        omitted = {each: count for each, count in omitted.items() if count}
        longer = view.model_copy(update={name: tuple(shown), "omitted": omitted})
        if len(json.dumps(longer, default=codec.plain)) <= LARGEST:
            view = longer
            turns += [name] if name in view.omitted else []
    return view
