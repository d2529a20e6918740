"""What the supervisor has seen of the process, and whether that amounts to failing."""

from datetime import datetime, timedelta

from deploy.model.events import ExitKind, Fault, ProcessExited
from eventstore import Frozen

STEADY = 30.0
"""Seconds that a process must stay up for its next exit to count as a first one."""
CRASH_LOOP = 3
"""This many exits make a loop."""
_SHOWN_SPAN = timedelta(hours=1)
_SEARCHED_SPAN = timedelta(minutes=15)
"""Shorter, since each trial of a search lasts twice as long as a run, and holds up deploys."""

_FAILURE = 2
_WEIGHTS: dict[ExitKind, int] = {"failed": _FAILURE, "doubtful": 1, "host": 0, "excused": 0}


class Down(Frozen):
    """One time that the process ended or was given up on."""

    at: datetime
    release: str
    detail: str
    kind: ExitKind
    served: float | None
    """For how long it had been ready, if it ever was."""

    @property
    def weight(self) -> int:
        """A start that fails counts twice: restarting, which is the only cure, did not help."""
        return _WEIGHTS[self.kind] * (2 if self.kind == "failed" and self.served is None else 1)


class Health(Frozen):
    pid: int | None = None
    commit: str | None = None
    """The live commit when the process started."""
    ready_since: datetime | None = None
    exits: tuple[Down, ...] = ()
    """The latest, oldest first."""
    unjudged: int = 0
    """How many of those no search has taken into account."""
    fault: Fault | None = None
    """That of the last exit which counts against the release."""
    return_failed: str | None = None

    def uptime(self, now: datetime) -> float | None:
        return (now - self.ready_since).total_seconds() if self.ready_since else None

    def stopped(self) -> "Health":
        return self.but(pid=None, ready_since=None)

    def explained(self) -> "Health":
        """The cause of the exits so far is out, so they no longer count."""
        return self.but(exits=tuple(each.but(kind="excused") for each in self.exits), unjudged=0)

    def after(self, event: ProcessExited, at: datetime) -> "Health":
        facts = {"release": event.release, "detail": event.detail, "kind": event.kind}
        down = Down(at=at, served=self.uptime(at), **facts)
        fault = Fault(reason=event.reason, detail=event.detail, output=event.output)
        return self.stopped().but(
            exits=(*self.exits, down)[-2 * CRASH_LOOP :],
            unjudged=self.unjudged + 1,
            fault=fault if down.weight else self.fault,
        )

    @property
    def evidence(self) -> list[Down]:
        """The exits that count against what is live."""
        fresh = self.exits[-self.unjudged :] if self.unjudged else ()
        return [each for each in fresh if each.weight and fresh[-1].at - each.at <= _SEARCHED_SPAN]

    def has_failed(self, times: int) -> bool:
        return sum(each.weight for each in self.evidence) >= times * _FAILURE

    def loop(self, release: str, now: datetime) -> list[Down]:
        """The exits of a crash loop, until the process has clearly outlived them."""
        own = [each for each in self.exits if each.release == release and each.kind != "excused"]
        recent = [each for each in own if own[-1].at - each.at <= _SHOWN_SPAN]
        over = (self.uptime(now) or 0) >= max(STEADY, hold_after(lifetime(recent)))
        return [] if over or len(recent) < CRASH_LOOP else recent


def is_by_design(uptime: float, has_news: bool) -> bool:
    """Of an exit with 0, which is also what a pipeline or a script makes of a crash.

    `has_news`: a skip has changed the release since the process started.
    """
    return uptime >= (STEADY if has_news else _SEARCHED_SPAN.total_seconds() / 5)


def lifetime(exits: list[Down]) -> float:
    """How long the process serves before it fails. A far longer run ended for another reason."""
    runs = [each.served or 0 for each in exits[-2:]]
    return max((run for run in runs if run <= 4 * runs[-1] + 1), default=0)


def hold_after(served: float) -> float:
    """How long a process must serve to show that it does not fail as one did after `served`."""
    return round(1 + 2 * served, 3)
