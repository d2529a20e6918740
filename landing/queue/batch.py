"""A recorded candidate, with what it takes to verify it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from landing.checks.run import Run, RunContext
from landing.lane.merges import Merge
from landing.model.landing import Landing
from landing.model.verification import Choose, PlannedCheck, Verification
from landing.policy.tables import Policy


@dataclass(frozen=True)
class Member:
    landing: Landing
    merge: Merge


@dataclass(frozen=True)
class Batch:
    id: int
    tip: Merge
    """All of it, from its base."""
    members: Sequence[Member]
    """Commits from outside the lane have none, nor has a precheck."""
    policy: Policy
    proposed: Policy | None
    """The policy that it brings, if it changes trunk's."""
    verification: Verification
    chooser: Choose
    stop: threading.Event

    @property
    def base(self) -> str:
        return self.tip.base

    @property
    def landings(self) -> tuple[int, ...]:
        return tuple(member.landing.id for member in self.members)


@dataclass(frozen=True)
class Failed:
    """The first check of a candidate that did not pass."""

    tree: str
    planned: PlannedCheck
    run: Run
    context: RunContext
    needs_base: bool
    """Whether only a run of the base can show who is to blame."""
