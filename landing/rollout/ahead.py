"""Which release is worth building while its checks still run."""

import time
from datetime import timedelta

from deploy.model.deploys import Deploy
from deploy.model.planner import having
from deploy.model.state import DeployState
from deploy.supervisor.ahead import Ahead
from landing.lane.context import Lane
from landing.model.candidates import CANDIDATES, Candidate
from landing.model.lifecycle import LANDINGS
from landing.rollout.rules.effects import release_spec
from landing.rollout.scope import effects

SLOW = timedelta(seconds=1)
"""Checks that end sooner leave nothing to gain."""
_LOOK_EVERY = 0.5


class Lookout:
    def __init__(self, lane: Lane, ahead: Ahead) -> None:
        self._lane, self._ahead = lane, ahead
        self._seen, self._due = 0, 0.0

    def look(self, state: DeployState) -> None:
        if time.monotonic() < self._due:
            return
        self._due, lane = time.monotonic() + _LOOK_EVERY, self._lane
        with lane.store.read() as reader:
            seen = reader.get(CANDIDATES, self._seen)
            first = next((each for each in reader.find(CANDIDATES, "open") if each.landings), None)
            is_owed = state.open or state.is_engaged or reader.count(LANDINGS, "undeployed")
        if seen and (seen.dropped or seen.verification.verdict in ("fail", "none")):
            self._seen = 0
            self._ahead.drop()
        if is_owed or not first or first.id == self._seen:
            return
        if any(lane.now() - since >= SLOW for since in first.running.values()):
            self._seen = first.id
            if expected := self._restart_for(first, state):
                self._ahead.begin(expected)

    def _restart_for(self, candidate: Candidate, state: DeployState) -> Deploy | None:
        """A build is not sandboxed, so where checks are, it must wait for their verdict."""
        lane, policy = self._lane, self._lane.policy_at(candidate.base)
        spec = release_spec(policy)
        if policy.sandbox or not (spec and spec.settings.supervised and spec.settings.build):
            return None
        if not having("restart", effects(lane, policy, candidate.base, candidate.commit)):
            return None
        return Deploy(
            id=state.last_id + 1,
            target=candidate.commit,
            landings=candidate.landings,
            because=(),
            forced_by=(),
            spec=spec,
            planned=lane.now(),
            updated=lane.now(),
        )
