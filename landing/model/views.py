"""The replies that every entrypoint gives."""

from datetime import datetime
from typing import Any, TypeVar

from eventstore import Frozen, Recorded
from landing.model import lifecycle_revert
from landing.model.events import FailureReport
from landing.model.landing import Attempt, DeployPlan, Landing, State
from landing.model.verification import Verification

LONGEST_LIST = 100
_View = TypeVar("_View", bound=Frozen)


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
    reverting: int | None = None
    """The landing that is under way to revert it."""
    repairs: int | None
    override: str | None
    submitted_at: datetime
    landed_at: datetime | None
    finished_at: datetime | None = None
    retry_at: datetime | None = None
    """When a hold lifts, or is tried again, if time alone does that."""
    failure: FailureReport | None
    warnings: tuple[str, ...] = ()
    """About the request that this answers, such as work that was left uncommitted."""
    verification: Verification | None
    deploy: DeployPlan | None
    others: dict[str, tuple[int, ...]] = {}
    """The paths in its plans that it did not change, each with the landings that did. A batch
    shares its checks, and a deploy its restart. A list of landings leaves this out."""
    omitted: dict[str, int] = {}
    """In a list of landings, how many items each long list has lost. `show` gives them all."""

    @classmethod
    def of(cls, landing: Landing, verification: Verification | None) -> "LandingView":
        shared = cls.model_fields.keys() - {"verification", "warnings", "others", "omitted"}
        facts = {name: getattr(landing, name) for name in shared}
        if note := lifecycle_revert.note_on(landing):
            facts["message"] = f"{landing.message} {note}"
        if landing.on_trunk:
            facts["reverted_by"] = None
        return cls(**facts, verification=verification)

    @property
    def succeeded(self) -> bool:
        return self.done and self.state in ("landed", "running")


def in_a_list(view: LandingView) -> LandingView:
    short, omitted = shortened(view)
    return short.but(omitted=omitted) if omitted else view


def shortened(view: _View, prefix: str = "") -> tuple[_View, dict[str, int]]:
    """Cut each long list in a view, and say by how much."""
    omitted: dict[str, int] = {}

    def shorten(value: object, key: str) -> object:
        if isinstance(value, Frozen):
            value, inside = shortened(value, f"{key}.")
            omitted.update(inside)
        elif isinstance(value, tuple):
            if value[LONGEST_LIST:]:
                omitted[key] = len(value) - LONGEST_LIST
            return tuple(
                shorten(each, f"{key}.{at}") for at, each in enumerate(value[:LONGEST_LIST])
            )
        return value

    changes = {name: shorten(value, prefix + name) for name, value in view}
    return view.but(**changes) if omitted else view, omitted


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
    attempts: tuple[Attempt, ...] = ()


class LogsView(Frozen):
    """A page of a landing's logs, which read as one text."""

    id: int
    text: str
    offset: int
    next_offset: int | None
    size: int
    sections: tuple[str, ...] = ()
    """What `check` may name: each check that has a log, each step of a deploy, and so on."""
