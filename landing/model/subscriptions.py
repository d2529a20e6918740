"""Events that a command of the policy has yet to deal with. What is owed survives any crash."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from deploy.model.events import Blamed, RestartFailed
from deploy.model.problems import Problem
from eventstore import Event, Frozen, Projection, Reader, Recorded
from landing.model.events import Held, Rejected
from landing.model.told import TOLD, ProblemBegan, ProblemCleared


class SubscriptionOpened(Event):
    """Trunk's policy has gained the command. What happened before that is none of its business."""

    type = "backlog-opened"
    due: tuple[int, ...] = ()
    """The positions of events that came between the policy and this."""


class SubscriptionClosed(Event):
    type = "backlog-closed"


class EventSettled(Event):
    type = "backlog-settled"
    position: int


class EventDelayed(Event):
    """Only an event's first failure is recorded."""

    type = "backlog-delayed"
    position: int
    problem: Problem


class Owed(Frozen):
    open: bool = False
    due: tuple[int, ...] = ()
    """Positions in the log, oldest first."""
    delayed: dict[int, Problem] = {}


@dataclass(frozen=True)
class Subscription:
    name: str
    """Of its stream, and of its table in the policy."""
    wants: Callable[[Event], bool]

    @cached_property
    def projection(self) -> Projection[Owed]:
        return Projection(f"{self.name}-backlog", Owed, self._keys, self._evolve)

    def owed(self, reader: Reader) -> Owed:
        return reader.get(self.projection, self.name) or Owed()

    def _keys(self, recorded: Recorded) -> list[str]:
        return [self.name] if recorded.stream == self.name or self.wants(recorded.event) else []

    def _evolve(self, owed: Owed | None, recorded: Recorded) -> Owed | None:
        match event := recorded.event:
            case SubscriptionOpened():
                return Owed(open=True, due=event.due)
            case _ if owed is None or isinstance(event, SubscriptionClosed):
                return None
            case EventSettled(position=settled):
                return owed.but(
                    due=tuple(each for each in owed.due if each != settled),
                    delayed={at: why for at, why in owed.delayed.items() if at != settled},
                )
            case EventDelayed() if event.position in owed.due:
                return owed.but(delayed=owed.delayed | {event.position: event.problem})
        return owed.but(due=(*owed.due, recorded.position)) if self.wants(event) else owed


def _is_news(event: Event) -> bool:
    """Of a failure whose cause is still being sought, only the outcome is."""
    if isinstance(event, RestartFailed):
        return not event.suspected and event.fault.reason != "interrupted"
    if isinstance(event, Held):
        return event.reason != "rate-limit"  # That is told once, as a problem.
    if isinstance(event, Rejected):
        return event.reason != "no-change"
    return isinstance(event, Blamed | ProblemBegan | ProblemCleared)


NOTICES = Subscription("notify", _is_news)
REPAIRS = Subscription(
    "repair", lambda event: isinstance(event, Rejected) and event.reason == "check-failed"
)

EVENTS = (
    SubscriptionOpened,
    SubscriptionClosed,
    EventSettled,
    EventDelayed,
    ProblemBegan,
    ProblemCleared,
)
PROJECTIONS = (NOTICES.projection, REPAIRS.projection, TOLD)


def problems(reader: Reader) -> list[Problem]:
    """For each subscription that is stuck, the latest cause."""
    delays = (subscription.owed(reader).delayed for subscription in (NOTICES, REPAIRS))
    return [delayed[max(delayed)] for delayed in delays if delayed]


def tell(event: Event) -> str | None:
    return event.problem.message if isinstance(event, EventDelayed) else None
