"""Looking at the marks, and the two ways in which an operator can lower one."""

from datetime import datetime
from statistics import fmean

from deploy.model.text import listed
from eventstore import Event, Frozen
from landing.errors import RefusedError, SetupError
from landing.evals.rules import marks
from landing.evals.rules.gauge import Gauge
from landing.lane.context import Lane
from landing.lane.lookup import get_landing, view_of
from landing.model import events
from landing.model.events import landing_stream
from landing.model.lifecycle import LANDINGS
from landing.model.scores import Score
from landing.model.views import LandingView
from landing.policy.tables import Scoring
from landing.submit.commands import pin_again, stated


class TrendPoint(Frozen):
    at: datetime
    commit: str
    landings: tuple[int, ...]
    score: float
    runs: int
    mark: float | None


class MarkView(Frozen):
    check: str
    settings: Scoring
    mark: float | None
    trend: tuple[TrendPoint, ...]
    """Trunk's latest scores, oldest first."""


class ScoresView(Frozen):
    checks: tuple[MarkView, ...]


def scores(lane: Lane) -> ScoresView:
    checks = lane.trunk_with_policy()[1].checks
    with lane.store.read() as reader:
        found = [(c, c.score, marks.mark_of(reader, marks.scale_of(c))) for c in checks if c.score]
    return ScoresView(
        checks=tuple(
            MarkView(check=check.name, settings=settings, mark=mark.value, trend=_trend(mark))
            for check, settings, mark in found
        )
    )


def accept(lane: Lane, landing_id: int, reason: str) -> LandingView:
    """Queue a landing again, to be held to the score that it had. Its other checks still run."""
    lane.require_operator("accept a lower score")
    reason = stated(reason, "the lower score is right")
    pin_again(lane, landing_id)
    settings = {marks.scale_of(c): c.score for c in lane.trunk_with_policy()[1].checks if c.score}
    with lane.store.write() as writer:
        landing, stream = get_landing(writer, landing_id), landing_stream(landing_id)
        plan = view_of(writer, landing).verification
        stopped = landing.reason in ("check-failed", "trunk-red")
        low = [(c, c.score) for c in plan.checks if c.score] if plan and stopped else []
        low = [(c, score) for c, score in low if _can_accept(score, settings.get(score.scale))]
        if not low:
            raise RefusedError(
                "nothing-to-accept",
                f"Landing {landing_id} is {landing.state}, and not for a score below its mark.",
                f"Run `landing show {landing_id}`. A `minimum` is changed in the policy.",
            )
        news: list[Event] = [
            marks.DropAccepted(check=check.name, scale=score.scale, score=score.mean, reason=reason)
            for check, score in low
        ]
        # The rejection ended its approval, which binds the content and so can be given again.
        approvals = [e.event for e in writer.stream(stream) if isinstance(e.event, events.Approved)]
        writer.append(stream, [*news, events.Retried(), *approvals[-1:]])
        return view_of(writer, get_landing(writer, landing_id))


def reset(lane: Lane, name: str, reason: str) -> None:
    """Forget a mark, and try again the landings that are held because trunk is below it."""
    lane.require_operator("start a new mark")
    reason = stated(reason, "the mark no longer holds")
    scored = {check.name: check for check in lane.trunk_with_policy()[1].checks if check.score}
    if name not in scored:
        next_step = f"Name one of {listed([*scored], 10)}." if scored else "Give a check a `score`."
        raise SetupError("unknown-check", f"Trunk has no scored check named {name!r}.", next_step)
    event = marks.MarkReset(
        check=name, scale=marks.scale_of(scored[name]), mark=None, reason=reason
    )
    with lane.store.write() as writer:
        writer.append(marks.STREAM, [event])
        for held in writer.find(LANDINGS, "state:held"):
            if held.reason == "trunk-red" and held.failure and held.failure.check == name:
                writer.append(landing_stream(held.id), [events.Retried()])


def _can_accept(score: Score, settings: Scoring | None) -> bool:
    """No acceptance gets a score past the `minimum`, even if trunk is below that too."""
    if settings and Gauge(settings, mark=None).is_low(score.samples):
        return False
    return score.verdict in ("drop", "trunk-low")


def _trend(mark: marks.Mark) -> tuple[TrendPoint, ...]:
    return tuple(
        TrendPoint(
            score=round(fmean(point.samples), 12),
            runs=len(point.samples),
            **point.model_dump(exclude={"samples"}),
        )
        for point in mark.points
    )
