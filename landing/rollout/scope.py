"""Classifies what stands between the live commit and a target, for the deploy planner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from deploy.model.events import STREAM
from deploy.model.fold import read_state
from deploy.model.planner import Changes, Revert, Scope
from deploy.model.state import DeployState
from eventstore import Reader
from landing.lane.context import Lane
from landing.model.landing import Landing
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
from landing.policy.classify import classify
from landing.policy.tables import POLICY_FILE, Policy
from landing.rollout.rules.effects import effects_of, release_spec


@dataclass(frozen=True)
class DeploySnapshot:
    """What the log says of deploys, at one moment."""

    version: int
    state: DeployState
    live: str | None
    """The live commit. Before any release: trunk when the lane began."""
    waiting: Sequence[Landing]
    revert: Landing | None

    @classmethod
    def read(cls, reader: Reader) -> "DeploySnapshot":
        state = read_state(reader)
        return cls(
            version=reader.version(STREAM),
            state=state,
            live=state.live.commit if state.live else state.skipped_to or lane_state(reader).began,
            waiting=reader.find(LANDINGS, "undeployed"),
            revert=revert_of(reader, state),
        )

    def once_settled(self, trunk: str) -> "DeploySnapshot":
        """As it will be for a landing that comes now, if the restart under way goes well."""
        deploy = self.state.open
        if deploy is None or not self.state.busy or deploy.fault:
            return replace(self, live=self.live or trunk)
        waiting = [landing for landing in self.waiting if landing.id not in deploy.landings]
        return replace(self, live=deploy.target, waiting=waiting)

    def is_planned_up_to(self, trunk: str) -> bool:
        state, ids = self.state, tuple(landing.id for landing in self.waiting)
        if state.is_engaged:
            return True
        if state.open:
            return bool(state.search) or (state.open.target, state.open.landings) == (trunk, ids)
        return self.live == trunk and not (ids or state.requested or state.failure or state.search)


def revert_of(reader: Reader, state: DeployState) -> Landing | None:
    revert = state.failure.revert if state.failure else None
    return None if revert is None else reader.get(LANDINGS, revert)


def scope_of(lane: Lane, snapshot: DeploySnapshot, target: str) -> Scope | None:
    """None if the target's policy deploys nothing. That policy classifies every path."""
    policy = lane.policy_at(target)
    if (spec := release_spec(policy)) is None:
        return None
    live, failure = snapshot.live or target, snapshot.state.failure
    since = effects(lane, policy, failure.target, target) if failure else {}
    culprit = failure.culprit if failure and failure.hot else None
    blamed = lane.repository.changes(culprit.before, culprit.commit) if culprit else ()
    return Scope(
        live=live,
        target=target,
        spec=spec,
        diff=effects(lane, policy, live, target),
        own={
            landing.id: {} if landing.rollback else effects(lane, policy, f"{merged}^1", merged)
            for landing in snapshot.waiting
            if (merged := landing.merged) and lane.repository.contains(target, merged)
        },
        since_failure=since,
        touches_culprit=any(change.path in since for change in blamed),
        revert=_progress_of(lane, snapshot, target),
    )


def effects(lane: Lane, policy: Policy, old: str, new: str) -> Changes:
    paths = classify(lane.repository.changes(old, new), policy.paths)
    return effects_of(paths, lambda: (lane.repository.read(at, POLICY_FILE) for at in (old, new)))


def _progress_of(lane: Lane, snapshot: DeploySnapshot, target: str) -> Revert:
    if (revert := snapshot.revert) is None:
        return "none"
    if revert.waiting:
        return "held" if revert.state == "held" else "under-way"
    if not (revert.on_trunk and revert.merged) or snapshot.state.search:
        return "none"
    contains = lane.repository.contains
    beyond = not contains(target, revert.merged) and contains(lane.trunk.cached(), revert.merged)
    return "under-way" if beyond else "landed"
