"""Where is my change? None of this writes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from deploy.model.fold import read_state
from deploy.model.problems import Problem
from eventstore import Reader
from landing.errors import LaneError
from landing.lane.authoring import list_jobs
from landing.lane.context import Lane
from landing.lane.lookup import get_landing, view_of, views_of
from landing.limits import rules as limits
from landing.model import subscriptions
from landing.model.candidates import CANDIDATES, FLAKY, Candidate, FlakyTest
from landing.model.landing import Landing
from landing.model.lane_state import LaneState, lane_state
from landing.model.lifecycle import LANDINGS
from landing.model.views import EventView, LandingView, in_a_list, shortened
from landing.reports.rules.status import (
    LaneView,
    RunningCheck,
    StatusView,
    TrunkView,
    WorkerView,
    problem_views,
)
from landing.rollout.plan import deploy_status
from landing.selection import rules

if TYPE_CHECKING:
    from landing.checks.workers.board import WorkerState

LATEST = 20
_JUST_FINISHED = 5


def status_of(lane: Lane, agent: str | None = None, brief: bool = False) -> StatusView:
    """`brief` leaves out the landings."""
    mine = [] if agent is None else [f"agent:{agent}"]
    running = lane.store.has_leader()
    with lane.store.read() as reader:
        state = lane_state(reader)
        open_ones = reader.find(LANDINGS, "open", *mine)
        listed = [] if brief else [*open_ones, *_latest_done(reader, mine)]
        landings, deploys = views_of(reader, listed, lambda: running), read_state(reader)
        in_flight = reader.find(CANDIDATES, "open") if running else []
        # Read after the snapshot began, so that trunk holds all that the snapshot calls landed.
        trunk = lane.trunk.cached()
        live, restart, process, problems = deploy_status(lane, reader)
        problems += [*rules.problems(reader), *subscriptions.problems(reader)]
        problems += limits.problems(reader, lane.now())
    activity, trouble = _activity(lane, running, in_flight)
    found = (*state.problems, *_rewritten(lane, state, open_ones, trunk), *problems, *trouble)
    return StatusView(
        trunk=TrunkView(branch=lane.trunk.branch, commit=trunk),
        paused=state.paused,
        lane=activity,
        live=live,
        process=process,
        deploy=restart and shortened(restart)[0],
        problems=problem_views(found, deploys),
        known_failures=state.known_failures,
        landings=tuple(map(in_a_list, landings)),
        jobs=() if brief else tuple(list_jobs(lane, agent)),
    )


def wait(
    lane: Lane, landing_id: int, timeout: float | None = None, through_holds: bool = False
) -> LandingView:
    """Return once the landing is done or held, the time is up, or the caller must restart.

    `through_holds`: go on waiting through a hold that lifts by itself.
    """
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        with lane.store.read() as reader:
            landing, position = get_landing(reader, landing_id), reader.position()
            view, deploys = view_of(reader, landing), read_state(reader)
            goes_on = through_holds and _lifts_by_itself(reader, landing)
        if landing.done or (landing.state == "held" and not goes_on):
            return view
        if _holds_up_its_own_restart(lane, landing, deploys.busy or bool(deploys.search)):
            return view.but(
                next="You are about to be restarted. Finish your turn now; "
                f"afterwards, `landing show {landing.id}` tells how it went."
            )
        left = deadline - time.monotonic()
        if left <= 0:
            return view.but(next=_why_still_waiting(lane, landing) or view.next)
        lane.store.wait(position, min(left, 60))


def events(lane: Lane, after: int = 0, follow: bool = False) -> Iterator[EventView]:
    return map(EventView.of, lane.store.follow(after) if follow else lane.store.replay(after))


def flaky_tests(lane: Lane) -> list[FlakyTest]:
    """The tests that have failed and then passed, the most frequent first."""
    with lane.store.read() as reader:
        tests = [test for check in reader.find(FLAKY, "all") for test in check.tests.values()]
    return sorted(tests, key=lambda test: (-test.times, test.id))


def _latest_done(reader: Reader, mine: Sequence[str]) -> list[Landing]:
    """The newest, making room for old ones that have only just finished."""
    newest = reader.find(LANDINGS, *mine, "done", limit=LATEST, descending=True)
    if len(newest) < LATEST:
        return newest
    finished = reader.find(LANDINGS, "finished", *mine, limit=_JUST_FINISHED, descending=True)
    chosen = [*{each.id: each for each in (*finished, *newest)}.values()][:LATEST]
    return sorted(chosen, key=lambda each: -each.id)


def _lifts_by_itself(reader: Reader, landing: Landing) -> bool:
    """Whether it is tried again in time, or goes after a landing that is."""
    seen = set()
    while (hold := landing.hold) and hold.waits_for and landing.id not in seen:
        seen.add(landing.id)
        landing = get_landing(reader, hold.waits_for[0])
    return landing.retry_at is not None if landing.hold else landing.waiting or landing.on_trunk


def _holds_up_its_own_restart(lane: Lane, landing: Landing, restart_due: bool) -> bool:
    due = landing.state == "awaiting-restart" or (landing.state == "landed" and restart_due)
    if not (due and lane.caller.is_agent):
        return False
    runs, merged = lane.caller.commit, landing.merged
    if runs is None or merged is None or lane.repository.commit_of(runs) is None:
        return True
    return not lane.repository.contains(runs, merged)


def _why_still_waiting(lane: Lane, landing: Landing) -> str | None:
    with lane.store.read() as reader:
        state, reached = lane_state(reader), limits.problems(reader, lane.now())
    if landing.state == "landed" and reached and reached[-1].code == "restart-limit":
        return reached[-1].message
    if landing.waiting and state.paused:
        return "The lane is paused. It goes on when an operator resumes it."
    if (landing.waiting or landing.state == "landed") and not lane.store.has_leader():
        return "The lane is not running. It goes on when an operator starts it with `landing run`."
    return state.stalled.message if state.stalled else None


def _activity(
    lane: Lane, running: bool, in_flight: Sequence[Candidate]
) -> tuple[LaneView, list[Problem]]:
    """Who is running what."""
    workers, trouble = _workers(lane.manifest.broker) if lane.manifest.broker else ([], [])
    where = {(job.check, job.commit): each.name for each in workers for job in each.running}
    checks = [
        RunningCheck(
            check=name, landings=each.landings, since=since, worker=where.get((name, each.commit))
        )
        for each in in_flight
        for name, since in each.running.items()
    ]
    seen = [
        WorkerView(name=each.name, slots=each.slots, busy=len(each.running)) for each in workers
    ]
    return LaneView(running=running, checks=tuple(checks), workers=tuple(seen)), trouble


def _workers(broker: str) -> tuple[list["WorkerState"], list[Problem]]:
    from landing.checks.workers import address

    try:
        address.checked(broker)
        from landing.checks.workers.board import Board

        with closing(Board(broker)) as board:
            workers = board.workers()
    except LaneError as error:
        return [], [Problem(code=error.code, message=error.message, next=error.next)]
    next_step = "Start one with `landing worker`."
    nobody = Problem(code="no-workers", message="No worker is there to run checks.", next=next_step)
    return workers, [] if workers else [nobody]


def _rewritten(
    lane: Lane, state: LaneState, open_ones: Sequence[Landing], trunk: str
) -> list[Problem]:
    """Only the oldest landing that waits for a deploy is looked at, so that this stays cheap."""
    undeployed = [each.merged for each in open_ones if each.state == "landed"][:1]
    merges = filter(None, dict.fromkeys([state.last_landed, *undeployed]))
    last = next((m for m in merges if m != trunk and not lane.repository.contains(trunk, m)), None)
    if last is None:
        return []
    return [
        Problem(
            code="trunk-rewritten",
            message=f"Trunk no longer holds {last[:12]}, which the lane landed.",
            next="If that was a mistake, `landing retry` each landing that was lost.",
        )
    ]
