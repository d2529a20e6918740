"""A landing: one pinned commit on its way to the running process."""

from datetime import datetime
from typing import Literal

from eventstore import Frozen
from landing.model.events import FailureReport, Held, Submission
from landing.policy.classify import ClassifiedPath

State = Literal[
    "queued",
    "verifying",
    "held",
    "rejected",
    "cancelled",
    "landed",
    "awaiting-restart",
    "probation",
    "running",
    "rolled-back",
]


class DeployPlan(Frozen):
    action: Literal["skip", "restart"]
    because: tuple[str, ...] = ()
    """The paths that force a restart."""
    release: str | None = None


class Attempt(Frozen):
    """How a landing had failed, before it was tried again."""

    state: State
    reason: str | None
    message: str
    failure: FailureReport | None
    candidate: int | None
    retried_at: datetime


class Landing(Submission):
    id: int
    version: int
    """The length of its stream."""
    state: State
    reason: str | None = None
    message: str
    next: str | None = None
    submitted_at: datetime
    finished_at: datetime | None = None
    attempts: tuple[Attempt, ...] = ()
    """The latest few, oldest first."""

    candidate: int | None = None
    trial: str | None = None
    """Its merge commit in that candidate, which may never reach trunk."""
    paths: tuple[ClassifiedPath, ...] = ()
    """Its own paths: those of its own merge."""
    restores: tuple[int, ...] = ()
    hold: Held | None = None
    holds: int = 0
    """How often it has been held in a row for one reason, which sets the back-off."""
    last_held: tuple[str, str] | None = None
    """The reason and the trunk of the latest hold."""
    superseded_by: int | None = None
    approval: dict[str, str] = {}
    override: str | None = None
    """Why an operator has it land unchecked."""
    failure: FailureReport | None = None
    advancing: bool = False

    merged: str | None = None
    landed_at: datetime | None = None
    deploys: bool = False
    deploy: DeployPlan | None = None
    reverted_by: int | None = None
    revert_commit: str | None = None
    """The merge that took its content off trunk, for as long as it is off."""
    revert_reason: str | None = None
    restored_by: int | None = None
    reverting: int | None = None
    """Its revert, from being submitted until it is done."""
    displaced: bool = False
    """It ran until its revert was deployed, and so runs again if that is taken back."""

    @property
    def waiting(self) -> bool:
        """It has not reached trunk, and still may."""
        return self.state in ("queued", "verifying", "held")

    @property
    def is_trusted_revert(self) -> bool:
        """It is the lane's own revert, or an operator's."""
        return bool(self.reverts) and not self.by_agent

    @property
    def is_exempt(self) -> bool:
        """No limit holds it up."""
        return self.is_trusted_revert or self.override is not None

    @property
    def retry_at(self) -> datetime | None:
        return self.hold.retry_at if self.hold else None

    @property
    def on_trunk(self) -> bool:
        has_landed = self.in_process or self.state in ("landed", "awaiting-restart")
        return has_landed and self.revert_commit is None

    @property
    def in_process(self) -> bool:
        return self.state in ("probation", "running")

    @property
    def succeeded(self) -> bool:
        return self.state == "running" or (self.state == "landed" and not self.deploys)

    @property
    def done(self) -> bool:
        return self.succeeded or self.state in ("rejected", "cancelled", "rolled-back")

    def becomes(
        self, state: State, reason: str | None, message: str, next: str | None = None
    ) -> "Landing":
        return self.but(
            state=state,
            reason=reason,
            message=message,
            next=next,
            hold=None,
            failure=None,
            advancing=False,
            displaced=False,
        )
