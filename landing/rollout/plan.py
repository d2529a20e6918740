"""The lane's side of deploys: it plans them, performs skips, and reverts what has failed."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from deploy.model import events, planner
from deploy.model.fold import read_state
from deploy.model.folders import Folders
from deploy.model.problems import Problem, of_kept_aside, of_stall, problems
from deploy.model.state import DeployState, FailedDeploy
from deploy.releases import locks, stall, state_problems
from eventstore import Event, Reader
from landing.errors import RefusedError, SetupError
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.limits.enforce import paced
from landing.model import lifecycle_deploy
from landing.model.events import landing_stream
from landing.model.landing import DeployPlan, Landing
from landing.model.lifecycle import LANDINGS
from landing.model.views import LiveView
from landing.policy.classify import Change
from landing.policy.tables import Policy
from landing.rollout.rules.views import DeployView, ProcessView, live_view, process_view
from landing.rollout.scope import DeploySnapshot, effects, revert_of, scope_of

if TYPE_CHECKING:
    from landing.rollout.source import ReleaseSource


def plan_deploy(lane: Lane, trunk: str) -> bool:
    """The last step of each tick. Return whether anything was recorded."""
    with lane.store.read() as reader:
        snapshot = DeploySnapshot.read(reader)
    state = snapshot.state
    if state.skip:
        return _finish_skip(lane)
    if state.failure and state.failure.revert_is_due:
        return _ask_for_revert(lane, state.failure)
    if snapshot.is_planned_up_to(trunk) or not replan(lane, snapshot):
        return False
    _finish_skip(lane)
    return True


def replan(lane: Lane, snapshot: DeploySnapshot) -> bool:
    """Record what the planner decides. True also if the log moved on, so look again."""
    from landing.lane.outside import deployable

    # Trunk is read after the log, so that it is never older than the live commit.
    state, trunk = snapshot.state, lane.trunk.cached()
    if state.is_engaged:
        return False
    waived: Sequence[Landing] = ()
    if not (decided := _findings(lane, state, trunk)):
        target = state.search.next_trial if state.search else deployable(lane, trunk)
        if scope := scope_of(lane, snapshot, target):
            planned = planner.plan(state, scope, lane.now())
            if decided := paced(lane, target, state, snapshot.waiting, planned):
                source_of(lane).pin_only({scope.target, scope.live, *state.commits})
        else:
            decided, waived = planner.stand_down(state), snapshot.waiting
    if not (decided or waived):
        return False
    with lane.store.write() as writer:
        if writer.version(events.STREAM) == snapshot.version:
            writer.append(events.STREAM, decided)
            for landing in waived:
                writer.append(landing_stream(landing.id), [lifecycle_deploy.DeployWaived()])
    return True


def _findings(lane: Lane, state: DeployState, trunk: str) -> list[Event]:
    """What git must tell the log before anything is planned."""
    from landing.rollout.suspects import landings_of, suspects_between

    search, live = state.search, state.live
    if live is None:
        return []
    if search and not (
        lane.policy_at(trunk).deploy and lane.repository.contains(trunk, search.first.commit)
    ):
        return [events.SearchEnded(outcome="dropped")]
    if search and not search.suspects:
        return [events.SuspectsListed(suspects=suspects_between(lane, live.commit, search.bad))]
    lost = landings_of(lane, lane.repository.commits(trunk, live.commit)).values()
    gone = tuple(landing.id for landing in lost if landing.state == "running")
    return [events.LandingsGone(landings=gone)] if gone else []


def preview(
    lane: Lane, policy: Policy, trunk: str, merged: str, changes: Sequence[Change]
) -> DeployPlan | None:
    """The deploy plan, were `merged` to land on `trunk` now."""
    with lane.store.read() as reader:
        snapshot = DeploySnapshot.read(reader)
    try:
        scope = scope_of(lane, snapshot.once_settled(trunk), merged)
    except SetupError:
        return None  # Its policy is invalid, so it would not land.
    if scope is None or not changes:
        return None
    own = effects(lane, lane.policy_at(merged), trunk, merged)
    because = planner.having("restart", own, scope.diff, *scope.own.values())
    restarts = because or snapshot.state.requested
    return DeployPlan(action="restart" if restarts else "skip", because=because)


class DeployStatus(NamedTuple):
    live: LiveView | None
    restart: DeployView | None
    """The one that is unsettled."""
    process: ProcessView | None
    problems: list[Problem]


def deploy_status(lane: Lane, reader: Reader) -> DeployStatus:
    folders, state, now = folders_of(lane), read_state(reader), lane.now()
    supervised = locks.supervisor_is_up(folders)
    found = problems(state, now, supervised, _obstacle(revert_of(reader, state)))
    if stalled := stall.read(folders) if supervised else None:
        found.append(of_stall(stalled))
    if state.kept_aside and os.path.exists(state.kept_aside.folder):
        found.append(of_kept_aside(state.kept_aside))
    if state.live:
        found += state_problems.problems(folders, state.live.deploy.settings)
    return DeployStatus(
        live_view(folders, state.live),
        DeployView.of(folders, state, state.open) if state.open else None,
        process_view(state, now, supervised, stalled is not None),
        found,
    )


def folders_of(lane: Lane) -> Folders:
    return Folders(lane.manifest.home, lane.manifest.folder, os.environ)


def source_of(lane: Lane) -> "ReleaseSource":
    from landing.rollout.source import ReleaseSource

    return ReleaseSource(lane, folders_of(lane))


def _finish_skip(lane: Lane) -> bool:
    """The supervisor finishes one too while the lane is away, so there is a lock."""
    from deploy.releases import hot

    if (lock := locks.acquire(folders_of(lane), "hot", patience=0)) is None:
        return False
    with lock:
        with lane.store.read() as reader:
            state = read_state(reader)
        if state.skip is None:
            return False
        results = hot.skip(folders_of(lane), source_of(lane), state.live, state.skip)
        with lane.store.write() as writer:
            writer.append(events.STREAM, results)
            # A suspect is `running` only once its trial has passed.
            if isinstance(skip := results[0], events.SkipFinished) and not state.search:
                for each in writer.get_all(LANDINGS, skip.landings):
                    writer.append(landing_stream(each.id), [lifecycle_deploy.skipped(each, skip)])
    return True


def _ask_for_revert(lane: Lane, failure: FailedDeploy) -> bool:
    from landing.submit.reverts import submit_revert  # It imports status, which imports us.

    with lane.store.read() as reader:
        blamed = reader.get_all(LANDINGS, failure.blamed)
        if failure.after and get_landing(reader, failure.after).state in ("queued", "verifying"):
            return False
    # An operator may have reverted one of them meanwhile.
    ids = [each.id for each in blamed if each.state == "rolled-back" and not each.revert_commit]
    asked = events.RevertRequested(
        deploy=failure.deploy, landing=None, refusal="There is nothing left to revert."
    )
    try:
        if ids:
            asked = asked.but(landing=submit_revert(lane, ids, rollback=True).id, refusal=None)
    except RefusedError as error:
        asked = asked.but(refusal=error.message)
    with lane.store.write() as writer:
        if (now := read_state(writer).failure) and now.blamed == failure.blamed:
            writer.append(events.STREAM, [asked])
    return True


def _obstacle(revert: Landing | None) -> str | None:
    if revert is None or revert.state not in ("held", "rejected", "cancelled"):
        return None
    return f"Its revert, landing {revert.id}, is {revert.state}. {revert.message}"
