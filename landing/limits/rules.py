"""What the limits count, and what is said when one is reached."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from deploy.model import events as deploys
from deploy.model.problems import Problem
from eventstore import Event, Frozen, Projection, Reader
from landing.model.events import Held, Landed, Resumed
from landing.model.lifecycle import LANDINGS

STREAM = "limits"
HOUR = timedelta(hours=1)
_REMEMBERED = 200


class RestartDeferred(Event):
    type = "restart-deferred"
    limit: int
    until: datetime


EVENTS = (RestartDeferred,)


class Arrival(Frozen):
    """A landing that counts towards the limit has reached trunk."""

    position: int
    at: datetime


ARRIVALS = Projection(
    "arrivals",
    Arrival,
    lambda each: [each.position] * (isinstance(each.event, Landed) and not each.event.exempt),
    lambda _, recorded: Arrival(position=recorded.position, at=recorded.at),
    lambda _: ["all"],
    lambda arrival: arrival.position,
)


class Outcome(Frozen):
    """How some landings fared in the process."""

    landings: tuple[int, ...]
    rolled_back: bool = False
    hot: bool = False


class Pace(Frozen):
    has_run: bool = False
    """The first release is no restart."""
    restarts: tuple[datetime, ...] = ()
    """Oldest first. Some may be over an hour old."""
    deferred: RestartDeferred | None = None
    outcomes: tuple[Outcome, ...] = ()
    """Since an operator last resumed the lane."""
    reverts: tuple[int, ...] = ()
    """The lane's own. That one of them goes live ends no row."""

    @property
    def rollbacks_in_a_row(self) -> int:
        """A hot change that works does not show that restarts do."""
        count, hot_works = 0, False
        for each in reversed(self.outcomes):
            if each.rolled_back:
                count += not (each.hot and hot_works)
            elif not each.hot:
                break
            else:
                hot_works = True
        return count

    def _after(self, new: Outcome) -> "Pace":
        """What is rolled back later had not worked after all."""
        if not (new.rolled_back or {*new.landings} - {*self.reverts}):
            return self
        undone = {*new.landings} if new.rolled_back else set()
        kept = [e for e in self.outcomes if e.rolled_back or undone.isdisjoint(e.landings)]
        return self.but(outcomes=(*kept, new)[-_REMEMBERED:])

    def evolve(self, event: Event, at: datetime) -> "Pace":
        match event:
            case deploys.RestartClaimed() if self.has_run:
                return self.but(restarts=(*within_the_hour(self.restarts, at), at))
            case deploys.ProbationBegun():
                return self.but(has_run=True)
            case RestartDeferred():
                return self.but(deferred=event)
            case deploys.RestartPlanned() | deploys.SkipBegun(hot=False):
                return self.but(deferred=None)
            case deploys.SkipBegun():
                return self.but(deferred=None)._after(Outcome(landings=event.landings, hot=True))
            case deploys.WentLive():
                return self._after(Outcome(landings=event.landings))
            case deploys.RestartFailed() | deploys.Blamed() if _is_a_rollback(event):
                hot = isinstance(event, deploys.Blamed) and event.hot
                return self._after(Outcome(landings=event.blamed, rolled_back=True, hot=hot))
            case deploys.RevertRequested(landing=int(revert)):
                return self.but(reverts=(*self.reverts, revert)[-_REMEMBERED:])
            case Resumed():
                return self.but(outcomes=())
        return self


def _is_a_rollback(event: deploys.RestartFailed | deploys.Blamed) -> bool:
    """Of some landing, for a fault of its own."""
    return bool(event.blamed) and event.fault.reason != "by-operator"


_PACED = (
    *(deploys.RestartPlanned, deploys.RestartClaimed, deploys.ProbationBegun, deploys.WentLive),
    *(deploys.RestartFailed, deploys.Blamed, deploys.RevertRequested, deploys.SkipBegun),
    *(RestartDeferred, Resumed),
)
PACE = Projection(
    "pace",
    Pace,
    lambda recorded: [STREAM] * isinstance(recorded.event, _PACED),
    lambda pace, recorded: (pace or Pace()).evolve(recorded.event, recorded.at),
)
PROJECTIONS = (ARRIVALS, PACE)


def pace_in(reader: Reader) -> Pace:
    return reader.get(PACE, STREAM) or Pace()


def within_the_hour(times: Sequence[datetime], now: datetime) -> list[datetime]:
    return sorted(each for each in times if each + HOUR > now)


def lifts_at(times: Sequence[datetime], limit: int, now: datetime) -> datetime | None:
    """When there is room for one more. None if there is now."""
    recent = within_the_hour(times, now)
    return recent[-limit] + HOUR if len(recent) >= limit else None


def rate_limited(limit: int, until: datetime, trunk: str) -> Held:
    return Held(
        reason="rate-limit",
        message=f"The limit of {_an_hour(limit, 'landing')} is reached. It lifts at {_at(until)}.",
        next="Wait. It then goes on by itself, in its turn.",
        trunk=trunk,
        retry_at=until,
    )


def too_many_rollbacks(count: int) -> Problem:
    what = "a deploy was" if count == 1 else f"{count} deploys in a row were"
    return Problem(
        code="rollback-limit",
        message=f"The lane has paused, because {what} rolled back.",
        next="See why with `landing deploy history`. Then an operator runs `landing resume`.",
    )


def problems(reader: Reader, now: datetime) -> list[Problem]:
    found = []
    holds = (each.hold for each in reader.find(LANDINGS, "rate-limited", limit=1))
    if lift := next((hold.retry_at for hold in holds if hold), None):
        message = f"The limit of landings an hour is reached, so landings wait until {_at(lift)}."
        next_step = "See what the agent is doing. An operator can reject what waits, or pause."
        found.append(Problem(code="rate-limit", message=message, next=next_step))
    if (wait := pace_in(reader).deferred) and now < wait.until:
        reached = f"The limit of {_an_hour(wait.limit, 'restart')} is reached."
        message = f"{reached} What lands meanwhile shares one restart, at {_at(wait.until)}."
        next_step = "See what the agent is doing. An operator can run `landing deploy request`."
        found.append(Problem(code="restart-limit", message=message, next=next_step))
    return found


def _an_hour(limit: int, noun: str) -> str:
    return f"{limit} {noun}{'s' * (limit > 1)} an hour"


def _at(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M:%S} UTC"
