"""What the notify command is told."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from deploy.model.events import Blamed, RestartFailed
from deploy.model.text import listed
from eventstore import Frozen, Recorded
from landing.model.events import Held, Rejected, Retried, number_in
from landing.model.told import ProblemBegan, ProblemCleared
from landing.model.views import LandingView


class Notice(Frozen):
    id: int
    """The event's position in the log. A notice that is sent twice has the same one."""
    at: datetime
    kind: Literal["rejected", "held", "rolled-back", "problem", "cleared"]
    reason: str
    text: str
    """All of it in a few sentences, for a person."""
    landings: tuple[LandingView, ...]
    """As they are when the notice is sent."""


def concerned(recorded: Recorded) -> tuple[int, ...]:
    if isinstance(recorded.event, RestartFailed | Blamed):
        return recorded.event.blamed
    return tuple(filter(None, [number_in(recorded.stream, "landing")]))


def is_repeat(recorded: Recorded, stream: Sequence[Recorded]) -> bool:
    """Whether the lane has tried a held landing again by itself, and met the same obstacle."""
    if not isinstance(held := recorded.event, Held):
        return False
    earlier = (each.event for each in reversed(stream) if each.position < recorded.position)
    last = next((event for event in earlier if isinstance(event, Held | Retried)), None)
    return isinstance(last, Held) and last.retry_at is not None and last.reason == held.reason


def notice_of(recorded: Recorded, landings: Sequence[LandingView]) -> Notice:
    names = listed([f"{each.id} ({each.branch or each.title})" for each in landings])
    match event := recorded.event:
        case RestartFailed():
            kind, reason = "rolled-back", str(event.fault.reason)
            what = f" of landing{'s' * (len(landings) > 1)} {names}" if landings else ""
            words = [
                f"Deploy {event.deploy}{what} failed.",
                event.fault.detail,
                event.return_failed,
            ]
        case Blamed():
            kind, reason = "rolled-back", str(event.fault.reason)
            what = f"Landing {names}" if landings else f"Commit {event.target[:12]}"
            words = [f"{what} is rolled back.", event.fault.detail]
        case Held() | Rejected():
            kind, reason = "held" if isinstance(event, Held) else "rejected", event.reason
            words = [f"Landing {names} is {kind}.", event.message]
        case ProblemBegan(problem=problem):
            kind, reason, words = "problem", problem.code, [problem.message, problem.next]
        case ProblemCleared(problem=problem):
            kind, reason, words = "cleared", problem.code, ["This is over:", problem.message]
        case _:
            raise TypeError(f"{event.type} makes no notice")
    return Notice(
        id=recorded.position,
        at=recorded.at,
        kind=kind,
        reason=reason,
        text=" ".join(filter(None, words)),
        landings=tuple(landings),
    )
