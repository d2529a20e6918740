"""The search for what made the process fail.

It steps back until something works, and then goes forward again by ordinary deploys, halving the
suspects each time. A change is blamed once it has failed twice, and what came just before it has
worked both between those failures and after them.
"""

from datetime import datetime

from deploy.model import events as ev
from deploy.model.events import Fault, Suspect
from eventstore import Frozen

_STRIKES = 2


class Search(Frozen):
    first: ev.TrialFailed
    """The failure that began it."""
    deploy: int
    fault: Fault
    """The latest failure, and the deploy whose logs tell of it."""
    hold: float
    """The seconds for which a commit must serve to pass."""
    bad: str
    """The nearest commit ahead that has failed."""
    strikes: int = 1
    """How often it has."""
    good: str | None = None
    """The newest commit that has passed."""
    suspects: tuple[Suspect, ...] = ()
    """From after `good` up to `bad`, oldest first. Listed once something has passed."""
    passed: bool = False
    """Whether the next trial is due."""
    stride: int = 1
    """How many steps the next retreat takes, while nothing has passed."""

    @property
    def next_trial(self) -> str:
        """Of two halves the later one goes first: a later change may have mended an earlier one."""
        return self.suspects[min(len(self.suspects) // 2, max(len(self.suspects) - 2, 0))].commit

    @property
    def culprit(self) -> Suspect | None:
        return self.suspects[0] if len(self.suspects) == 1 and self.strikes >= _STRIKES else None

    def is_ahead(self, commit: str) -> bool:
        return self.good not in (None, commit)


class Trouble(Frozen):
    """A search that found no change to blame, while the process still does not work."""

    ended: ev.SearchEnded
    fault: Fault
    hold: float
    times: int
    search_again_at: datetime


def after_failure(search: Search | None, event: ev.TrialFailed) -> Search:
    if search is None:
        return Search(
            first=event, deploy=event.deploy, fault=event.fault, hold=event.hold, bad=event.commit
        )
    search = search.but(hold=max(search.hold, event.hold), passed=False)
    if not search.is_ahead(event.commit):  # What was to be the proof has failed too.
        stride = 2 * search.stride
        return search.but(bad=search.first.commit, strikes=1, good=None, suspects=(), stride=stride)
    suspects = search.suspects[: _up_to(search, event.commit)]
    return search.but(
        deploy=event.deploy,
        fault=event.fault,
        bad=event.commit,
        strikes=search.strikes + 1 if event.commit == search.bad else 1,
        suspects=suspects,
        passed=len(suspects) > 1,  # Only a verdict needs `good` to prove itself again.
    )


def after_pass(search: Search, commit: str) -> Search:
    return search.but(good=commit, passed=True, suspects=search.suspects[_up_to(search, commit) :])


def _up_to(search: Search, commit: str) -> int:
    """How many of the suspects a commit holds."""
    return next((n for n, each in enumerate(search.suspects, 1) if each.commit == commit), 0)
