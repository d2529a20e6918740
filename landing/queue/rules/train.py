"""The candidates in flight, each built on the one before it, and the search for a culprit.

Only the first can move trunk or be blamed. The others are work done ahead, which is dropped if
the one that they stand on does not land.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import assert_never

from landing.queue.rules import culprit


@dataclass(frozen=True)
class Part:
    """Some members of a batch that did not land, to be tried together."""

    landings: tuple[int, ...]
    known_to_fail: bool = False
    """The last part of a split has the tree of the whole."""


@dataclass(frozen=True)
class Flight:
    candidate: int
    base: str
    landings: tuple[int, ...]
    part: Part | None = None
    alone: bool = False
    """Nothing may be built on it."""
    rollback: bool = False


@dataclass(frozen=True)
class Train:
    flights: tuple[Flight, ...] = ()
    parts: tuple[Part, ...] = ()
    """They start before any new batch does."""
    compared: tuple[Flight, ...] = ()
    """Lone landings that did not pass, and are being compared with their bases."""
    failing_since: float = 0
    red: str | None = None
    """A trunk on which every batch would fail."""
    why_dropped: str = "The lane was restarted."

    @property
    def in_hand(self) -> set[int]:
        groups: tuple[Flight | Part, ...] = (*self.flights, *self.compared, *self.parts)
        return {landing for group in groups for landing in group.landings}

    def free(self, slots: int) -> int:
        return slots - len(self.flights) - len(self.compared)

    def has_room(self, slots: int) -> bool:
        if not self.flights:
            return True
        last = self.flights[-1]
        return self.free(slots) > 0 and not (last.alone or (last.part and last.part.known_to_fail))


# What happens. A verdict is always the first flight's.


@dataclass(frozen=True)
class Looked:
    trunk: str
    verifying: Mapping[int, int | None]
    """The candidate of each landing that is still being verified."""
    urgent: bool = False
    """The revert of a failed deploy is waiting."""


@dataclass(frozen=True)
class Started:
    """The next part, or else a new batch, was merged. None if no candidate came of it."""

    flight: Flight | None
    one_by_one: tuple[int, ...] = ()
    """Its members, if one of them may be why not."""


@dataclass(frozen=True)
class Landed:
    pass


@dataclass(frozen=True)
class NotLanded:
    """It passed and trunk did not move, or the lane met an error."""

    why: str
    one_by_one: bool = False
    """The cause may lie with one member."""


@dataclass(frozen=True)
class NotPassed:
    at: float
    slots: int
    suspects: Sequence[int] = ()
    is_verdict: bool = True


@dataclass(frozen=True)
class Compared:
    flight: Flight
    is_to_blame: bool


# What to do about it.


@dataclass(frozen=True)
class NoteOvertaken:
    trunk: str


@dataclass(frozen=True)
class Drop:
    candidate: int
    why: str


@dataclass(frozen=True)
class Compare:
    flight: Flight
    since: float
    """An older pass of the base proves nothing, because the machine may have broken since."""


@dataclass(frozen=True)
class Forget:
    candidate: int


Input = Looked | Started | Landed | NotLanded | NotPassed | Compared
Action = NoteOvertaken | Drop | Compare | Forget
Decision = tuple[Train, list[Action]]


def decide(train: Train, news: Input) -> Decision:
    match news:
        case Looked():
            return _review(train, news)
        case Started(flight, singles):
            flights = (*train.flights, flight) if flight else train.flights
            return replace(
                train, flights=flights, parts=(*_each_alone(singles), *train.parts[1:])
            ), []
        case Landed():
            return replace(train, flights=train.flights[1:]), [Forget(train.flights[0].candidate)]
        case NotLanded(why, one_by_one):
            first, (after, actions) = train.flights[0], _drop_behind_first(train, why)
            parts = _each_alone(first.landings) if one_by_one else ()
            return replace(after, parts=parts), [*actions, Forget(first.candidate)]
        case NotPassed():
            return _search(train, news)
        case Compared(flight, is_to_blame):
            return _end_comparisons(
                train if is_to_blame else replace(train, red=flight.base), flight
            )
    assert_never(news)


def _review(train: Train, seen: Looked) -> Decision:
    """Call off the work that a cancel, a rollback or someone else's commit has made void."""

    def is_void(flight: Flight) -> bool:
        return any(seen.verifying.get(each) != flight.candidate for each in flight.landings)

    train, actions = _end_comparisons(train, *filter(is_void, train.compared))
    flights = train.flights
    if flights and flights[0].base != seen.trunk:
        actions.append(NoteOvertaken(seen.trunk))
        keep, why = 0, "Trunk moved while it was being verified."
    elif seen.urgent and not (flights and flights[0].rollback):
        keep, why = 0, "The revert of a failed deploy goes first."
    elif void := next(filter(is_void, flights), None):
        keep, why = flights.index(void), "A landing that it was verified with has left the queue."
    else:
        return train, actions
    train, drops = _drop(train, why, keep)
    return train, actions + drops


def _search(train: Train, failed: NotPassed) -> Decision:
    first, *behind = train.flights
    planned = (*(each.part for each in behind if each.part), *train.parts)
    if first.part is None or not failed.is_verdict:
        train = replace(train, failing_since=failed.at)
    train, actions = _drop_behind_first(
        train, "A batch ahead of it, or that it was in, did not pass."
    )
    if len(first.landings) == 1:
        # One suspect down, and the rest still stand. But a known failure was this one's.
        parts = () if any(part.known_to_fail for part in planned) else planned
        train = replace(train, parts=parts, compared=(*train.compared, first))
        return train, [*actions, Compare(first, train.failing_since)]
    if failed.suspects:
        parts = tuple(map(Part, culprit.suspects_first(first.landings, failed.suspects)))
    else:
        *leading, last = culprit.split(first.landings, failed.slots)
        parts = (*map(Part, leading), Part(last, known_to_fail=True))
    return replace(train, parts=parts), [*actions, Forget(first.candidate)]


def _each_alone(landings: tuple[int, ...]) -> tuple[Part, ...]:
    return tuple(Part((each,)) for each in landings) if len(landings) > 1 else ()


def _drop(train: Train, why: str, keep: int = 0) -> Decision:
    drops: list[Action] = [Drop(each.candidate, why) for each in train.flights[keep:]]
    return replace(train, flights=train.flights[:keep], parts=(), why_dropped=why), drops


def _drop_behind_first(train: Train, why: str) -> Decision:
    return _drop(replace(train, flights=train.flights[1:]), why)


def _end_comparisons(train: Train, *ended: Flight) -> Decision:
    compared = tuple(each for each in train.compared if each not in ended)
    return replace(train, compared=compared), [Forget(each.candidate) for each in ended]
