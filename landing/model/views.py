"""The replies that every entrypoint gives."""

from datetime import datetime
from typing import Any

from eventstore import Frozen, Recorded
from landing.model.events import FailureReport
from landing.model.landing import DeployPlan, Landing, State
from landing.model.verification import Verification


class LandingView(Frozen):
    id: int
    state: State
    reason: str | None
    done: bool
    message: str
    next: str | None
    agent: str | None
    branch: str | None
    title: str
    commit: str
    merged: str | None
    priority: int
    after: int | None
    reverts: tuple[int, ...]
    reverted_by: int | None
    repairs: int | None
    submitted_at: datetime
    landed_at: datetime | None
    failure: FailureReport | None
    warnings: tuple[str, ...] = ()
    """About the request that this answers, such as work that was left uncommitted."""
    verification: Verification | None
    deploy: DeployPlan | None

    @classmethod
    def of(cls, landing: Landing, verification: Verification | None) -> "LandingView":
        shared = cls.model_fields.keys() - {"verification", "warnings"}
        return cls(**{name: getattr(landing, name) for name in shared}, verification=verification)

    @property
    def succeeded(self) -> bool:
        return self.done and self.state in ("landed", "running")


class PlanView(Frozen):
    verification: Verification
    deploy: DeployPlan | None


class LiveView(Frozen):
    commit: str
    release: str
    path: str
    launch: str
    """A script that runs its arguments in the release's environment."""


class EventView(Frozen):
    position: int
    stream: str
    type: str
    at: datetime
    data: dict[str, Any]

    @classmethod
    def of(cls, recorded: Recorded) -> "EventView":
        return cls(
            position=recorded.position,
            stream=recorded.stream,
            type=recorded.event.type,
            at=recorded.at,
            data=recorded.event.model_dump(by_alias=True),
        )


class Moment(Frozen):
    at: datetime
    type: str
    text: str


class StoryView(Frozen):
    """A landing with its timeline, and the reason for each test that was chosen."""

    landing: LandingView
    timeline: tuple[Moment, ...]


class LogsView(Frozen):
    """A page of a landing's logs, which read as one text."""

    id: int
    text: str
    offset: int
    next_offset: int | None
    size: int
