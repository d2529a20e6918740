"""Looking back over the log, a bounded piece at a time."""

from collections.abc import Sequence
from typing import Literal, get_args

from deploy.model.fold import DEPLOYS
from eventstore import Frozen, StoreError
from landing.errors import RefusedError
from landing.lane.context import Lane
from landing.lane.lookup import views_of
from landing.model.candidates import CANDIDATES
from landing.model.landing import State
from landing.model.lifecycle import LANDINGS, WORD, words_in
from landing.model.views import EventView, LandingView
from landing.reports.rules.figures import FiguresView, figures_of
from landing.reports.rules.totals import read_totals

PAGE = 50
CHARTED = 100
"""How many of the latest landings the figures are drawn from."""

StateFilter = Literal[State, "open", "done", "failed"]


class Place(Frozen):
    """Where a page stands among all the landings that match."""

    total: int
    newer: int
    """How many come before this page."""
    newer_before: int | None
    """What to give as `before` for the page before it. None if that is the first."""


class LandingsPage(Frozen):
    landings: tuple[LandingView, ...]
    next_before: int | None
    """What to give as `before` for the next page. None on the last."""
    place: Place | None = None
    """Given with `count` or `q`, which both take longer as the history grows."""


def page(
    lane: Lane,
    *,
    state: StateFilter | None = None,
    agent: str | None = None,
    path: str | None = None,
    q: str = "",
    before: int | None = None,
    limit: int = PAGE,
    count: bool = False,
) -> LandingsPage:
    """The landings that match, newest first. New ones never shift a page.

    Each word of `q` must be part of the title, the branch, the agent or a path, in any case.
    """
    rarest_first = [
        path and f"path:{path}",
        state in get_args(State) and f"state:{state}",
        state in ("open", "failed") and state,
        agent and f"agent:{agent}",
        state == "done" and state,
    ]
    tags, place = [tag for tag in rarest_first if tag] or ["all"], None
    with lane.store.read() as reader:
        if q or count:
            parts = (reader.search(LANDINGS, WORD, word) for word in words_in(q))
            ids = sorted(reader.ranks(LANDINGS, *tags).intersection(*parts), reverse=True)
            place = _place(ids, before, limit)
            found = reader.get_all(LANDINGS, ids[place.newer :][: limit + 1])
        else:
            found = reader.find(LANDINGS, *tags, limit=limit + 1, descending=True, below=before)
        views = views_of(reader, found[:limit], lane.store.has_leader)
    next_before = views[-1].id if found[limit:] else None
    return LandingsPage(landings=tuple(views), next_before=next_before, place=place)


def _place(ids: Sequence[int], before: int | None, limit: int) -> Place:
    newer = sum(id >= before for id in ids) if before else 0
    newer_before = ids[newer - limit - 1] if newer > limit else None
    return Place(total=len(ids), newer=newer, newer_before=newer_before)


def figures(lane: Lane) -> FiguresView:
    with lane.store.read() as reader:
        judged = reader.find(LANDINGS, "judged", limit=CHARTED, descending=True)
        landed = [each for each in judged if each.landed_at]
        candidates = reader.get_all(CANDIDATES, {each.candidate or 0 for each in landed})
        deploys = reader.find_any(DEPLOYS, (f"landing:{each.id}" for each in landed))
        return figures_of(landed, candidates, deploys, read_totals(reader))


def starting_position(lane: Lane, after: int | None) -> int:
    """Where a follower starts: at `after`, or else at the log's end."""
    with lane.store.read() as reader:
        end = reader.position()
    if after is not None and after > end:
        raise RefusedError(
            "position-ahead",
            f"The log ends at position {end}, before {after}. A backup may have been restored.",
            "Forget what you have seen, and follow it again from 0.",
        )
    return end if after is None else after


def events_after(lane: Lane, after: int) -> list[EventView]:
    with lane.store.read() as reader:
        return [EventView.of(recorded) for recorded in reader.events(after, limit=200)]


def is_readable(lane: Lane) -> bool:
    try:
        starting_position(lane, None)
    except StoreError:
        return False
    return True
