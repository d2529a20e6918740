"""The lane's side of deploys: it plans them, performs skips, and reverts what has failed."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from deploy.model import events, planner
from deploy.model.folders import Folders
from deploy.model.problems import problems
from deploy.model.state import FailedDeploy, Live, read_state
from deploy.releases import locks
from eventstore import Reader
from landing.errors import RefusedError, SetupError
from landing.lane.context import Lane
from landing.model import lifecycle_deploy
from landing.model.events import Problem, landing_stream
from landing.model.landing import DeployPlan, Landing
from landing.model.lifecycle import LANDINGS
from landing.model.views import LiveView
from landing.policy.classify import Change
from landing.policy.tables import Policy
from landing.rollout.rules.views import DeployView, live_view
from landing.rollout.scope import DeploySnapshot, effects, revert_of, scope_of

if TYPE_CHECKING:
    from landing.rollout.source import ReleaseSource


def plan_deploy(lane: Lane, trunk: str) -> bool:
    """The last step of each tick. Return whether anything was recorded."""
    with lane.store.read() as reader:
        snapshot = DeploySnapshot.read(reader)
    state = snapshot.state
    if state.skip:
        _finish_skip(lane, state.live, state.skip)
        return True
    if state.failure and state.failure.revert_is_due:
        _ask_for_revert(lane, state.failure)
        return True
    if snapshot.is_planned_up_to(trunk) or not replan(lane, snapshot):
        return False
    with lane.store.read() as reader:
        state = read_state(reader)
    if state.skip:
        _finish_skip(lane, state.live, state.skip)
    return True


def replan(lane: Lane, snapshot: DeploySnapshot) -> bool:
    """Record what the planner decides. True also if the log moved on, so look again."""
    # Trunk is read after the log, so that it is never older than the live commit.
    state, scope = snapshot.state, scope_of(lane, snapshot, lane.trunk.cached())
    decided = planner.plan(state, scope, lane.now()) if scope else planner.stand_down(state)
    waived = [] if scope or state.busy else snapshot.waiting
    if not (decided or waived):
        return False
    if scope:
        source_of(lane).pin_only({scope.target, scope.live, *state.commits})
    with lane.store.write() as writer:
        if writer.version(events.STREAM) == snapshot.version:
            writer.append(events.STREAM, decided)
            for landing in waived:
                writer.append(landing_stream(landing.id), [lifecycle_deploy.DeployWaived()])
    return True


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


def deploy_status(
    lane: Lane, reader: Reader
) -> tuple[LiveView | None, DeployView | None, list[Problem]]:
    """What is live, the unsettled restart, and what needs a person."""
    folders, state = folders_of(lane), read_state(reader)
    obstacle = _obstacle(revert_of(reader, state))
    found = problems(state, lane.now(), locks.supervisor_is_up(folders), obstacle)
    return (
        live_view(folders, state.live),
        DeployView.of(folders, state, state.open) if state.open else None,
        [Problem(**dict(problem)) for problem in found],
    )


def folders_of(lane: Lane) -> Folders:
    return Folders(lane.manifest.home, lane.manifest.folder, os.environ)


def source_of(lane: Lane) -> "ReleaseSource":
    from landing.rollout.source import ReleaseSource

    return ReleaseSource(lane.manifest, lane.repository)


def _finish_skip(lane: Lane, live: Live | None, begun: events.SkipBegun) -> None:
    from deploy.releases import hot

    results = hot.skip(folders_of(lane), source_of(lane), live, begun)
    with lane.store.write() as writer:
        writer.append(events.STREAM, results)
        if isinstance(skip := results[0], events.SkipFinished):
            for landing in writer.get_all(LANDINGS, skip.landings):
                writer.append(landing_stream(landing.id), [lifecycle_deploy.skipped(landing, skip)])


def _ask_for_revert(lane: Lane, failure: FailedDeploy) -> None:
    from landing.submit.reverts import submit_revert  # It imports status, which imports us.

    with lane.store.read() as reader:
        blamed = reader.get_all(LANDINGS, failure.blamed)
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
        writer.append(events.STREAM, [asked])


def _obstacle(revert: Landing | None) -> str | None:
    if revert is None or revert.state not in ("held", "rejected", "cancelled"):
        return None
    return f"Its revert, landing {revert.id}, is {revert.state}. {revert.message}"
