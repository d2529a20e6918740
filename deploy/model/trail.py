"""All that went live of late, by a restart or a skip, and how far back one may go."""

from collections.abc import Sequence
from datetime import datetime

from deploy.model import events as ev
from eventstore import Frozen

LONGEST = 200


class Point(Frozen):
    """A release with its hot layer at one commit."""

    deploy: int
    commit: str
    landings: tuple[int, ...]
    """Those that it brought."""
    at: datetime
    migrated: bool = False
    """Whether `migrate` ran on the way here."""


def furthest_back(trail: Sequence[Point], since: datetime) -> int:
    """The steps to before all that went live since then, short of any migration."""
    steps = 0
    while steps < len(trail) - 1 and (last := trail[-1 - steps]).at >= since and not last.migrated:
        steps += 1
    return steps


def retreat(trail: Sequence[Point], steps: int) -> ev.RetreatBegun:
    goal, undone = trail[-1 - steps], trail[-steps:]
    return ev.RetreatBegun(
        steps=steps,
        to=goal.deploy,
        commit=goal.commit,
        holds=next(each.commit for each in reversed(trail) if each.deploy == goal.deploy),
        landings=tuple(landing for each in undone for landing in each.landings),
    )
