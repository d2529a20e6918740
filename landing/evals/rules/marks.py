"""The mark of each scored check: the best that trunk has held, and how it got there."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import datetime

from eventstore import Event, Frozen, Projection, Reader, Recorded
from landing.model.events import Landed
from landing.model.verification import Verification
from landing.policy.tables import Check, Policy

STREAM = "scores"
REVERT = "revert"
"""Why a scored check is skipped for the lane's own revert, or an operator's."""
_MOST_POINTS = 100


class TrunkScored(Event):
    type = "trunk-scored"
    check: str
    scale: str
    commit: str
    landings: tuple[int, ...]
    """Those that brought trunk here. Empty if it was measured where it stood."""
    samples: tuple[float, ...]
    mark: float | None
    """From now on."""


class MarkReset(Event):
    type = "mark-reset"
    check: str
    scale: str
    mark: float | None
    """None: the next measurement of trunk starts a new one."""
    reason: str


class DropAccepted(Event):
    """On the landing's own stream."""

    type = "drop-accepted"
    check: str
    scale: str
    score: float
    reason: str


EVENTS = (TrunkScored, MarkReset, DropAccepted)


class Point(Frozen):
    at: datetime
    commit: str
    landings: tuple[int, ...]
    samples: tuple[float, ...]
    mark: float | None


class Mark(Frozen):
    value: float | None = None
    points: tuple[Point, ...] = ()
    """Trunk's latest scores, oldest first."""
    resets: int = 0

    def before(self, moment: datetime) -> float | None:
        return next((each.mark for each in reversed(self.points) if each.at < moment), None)


def _evolve(mark: Mark | None, recorded: Recorded) -> Mark:
    mark, event = mark or Mark(), recorded.event
    if isinstance(event, TrunkScored):
        point = Point(at=recorded.at, **event.model_dump(exclude={"check", "scale"}))
        return mark.but(value=event.mark, points=(*mark.points, point)[-_MOST_POINTS:])
    assert isinstance(event, MarkReset)
    return Mark(resets=mark.resets + 1) if event.mark is None else mark.but(value=event.mark)


def _scales(recorded: Recorded) -> list[str]:
    return [recorded.event.scale] if isinstance(recorded.event, TrunkScored | MarkReset) else []


MARKS = Projection("marks", Mark, _scales, _evolve)


def mark_of(reader: Reader, scale: str) -> Mark:
    return reader.get(MARKS, scale) or Mark()


def scale_of(check: Check) -> str:
    """What the check measures. It is stored, so it must stay the same for the same policy."""
    lower_is_better = bool(check.score and check.score.lower_is_better)
    measure = [check.name, check.run, check.cwd, sorted(check.env.items()), lower_is_better]
    return hashlib.sha256(json.dumps(measure).encode()).hexdigest()[:16]


def accepted(story: Sequence[Recorded], scale: str) -> float | None:
    """The score that an operator has accepted from a landing. That is used up once it lands."""
    for event in (each.event for each in reversed(story)):
        if isinstance(event, Landed):
            break
        if isinstance(event, DropAccepted) and event.scale == scale:
            return event.score
    return None


def unscored(plan: Verification, policy: Policy) -> Verification:
    """Undoing a gain is a drop, which must not stand in the way of a trusted revert."""
    names = {check.name for check in policy.checks if check.score}
    for check in plan.checks:
        if check.outcome == "planned" and (check.proposed or check.name) in names:
            plan = plan.with_check(check.skipped(REVERT))
    return plan


def after_landing(
    reader: Reader, plan: Verification, commit: str, landings: tuple[int, ...]
) -> Iterator[TrunkScored]:
    """What a candidate that reached trunk has shown."""
    passed = {c.score.scale: (c, c.score) for c in plan.checks if c.score and c.score.passes}
    for scale, (check, score) in passed.items():
        now = mark_of(reader, scale).value
        yield TrunkScored(
            check=check.proposed or check.name,
            scale=scale,
            commit=commit,
            landings=landings,
            samples=score.samples,
            mark=score.new_mark if now == score.mark else now,
        )


def after_revert(
    reader: Reader, plan: Verification, policy: Policy, since: datetime
) -> Iterator[MarkReset]:
    """A mark falls back to where it stood before what is undone had landed."""
    skipped = {check.name for check in plan.checks if check.reason == REVERT}
    for check in policy.checks:
        mark = mark_of(reader, scale := scale_of(check))
        if check.score and check.name in skipped and mark.value is not None:
            earlier = mark.before(since)
            worse = max if check.score.lower_is_better else min
            if earlier is None or worse(earlier, mark.value) != mark.value:
                reason = "A change that it rested on was reverted."
                yield MarkReset(check=check.name, scale=scale, mark=earlier, reason=reason)


def tell(event: Event) -> str | None:
    if isinstance(event, DropAccepted):
        return f"An operator accepted {event.score:.4g} from {event.check}: {event.reason}"
    if isinstance(event, MarkReset):
        return f"The mark of {event.check} is reset. {event.reason}"
    return None
