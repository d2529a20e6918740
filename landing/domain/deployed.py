"""A landing's later states, derived from what deploys record."""

from collections.abc import Iterable

from eventstore import Recorded
from landing.domain.landings import Landing


def concerns(recorded: Recorded) -> Iterable[int]:
    """The landings that an event on a deploy stream concerns."""
    return ()


def evolve(landing: Landing, recorded: Recorded) -> Landing:
    """Called for those events, and for every event on the landing's own stream."""
    return landing
