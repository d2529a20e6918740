"""Undoing landings, through the queue like any other change."""

from collections.abc import Sequence

from deploy.model.text import listed
from landing.errors import RefusedError
from landing.git.merger import Conflict
from landing.lane.context import Lane
from landing.lane.lookup import get_landing, show
from landing.model.events import Submitted
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.model.views import LandingView
from landing.submit.commands import enqueue


def submit_revert(
    lane: Lane, landing_ids: Sequence[int], *, rollback: bool = False, agent: str | None = None
) -> LandingView:
    """Queue one commit that undoes the landings. Asking again gives the same landing.

    A `rollback` is the lane's own: it goes first and needs no approval.
    """
    ids = tuple(sorted(set(landing_ids)))
    with lane.store.read() as reader:
        landings = [get_landing(reader, each) for each in ids]
        earlier = reader.find(LANDINGS, f"reverts:{ids[0]}", descending=True)
    for revert in earlier:
        in_force = all(each.reverted_by == revert.id and each.revert_commit for each in landings)
        if revert.reverts == ids and (in_force or (revert.waiting and revert.rollback >= rollback)):
            return show(lane, revert.id)
    return enqueue(lane, draft_revert(lane, landings).but(agent=agent, rollback=rollback))


def draft_revert(lane: Lane, landings: Sequence[Landing]) -> Submitted:
    """Make the commit, on top of trunk. Nothing is recorded."""
    trunk, ids = lane.trunk.fetch(), tuple(each.id for each in landings)
    title = f"Revert landing{'s' * (len(ids) > 1)} {listed(ids, 10)}: {landings[-1].title}"[:200]
    commit = lane.merger.commit(_without(lane, trunk, landings), title, trunk)
    return Submitted(commit=commit, trunk=trunk, title=title, reverts=ids)


def _without(lane: Lane, trunk: str, landings: Sequence[Landing]) -> str:
    """Trunk's tree with the landings undone, the last to land first."""
    merges = {_revertible(lane, trunk, landing): landing for landing in landings}
    tree = trunk
    for merged in sorted(merges, key=lambda merge: len(lane.repository.commits(merge, trunk))):
        undone = lane.merger.apply(tree, merged, f"{merged}^1")
        if isinstance(undone, Conflict):
            raise RefusedError(
                "revert-conflict",
                f"Landing {merges[merged].id} cannot be undone: "
                f"{listed(undone.paths)} changed again since.",
                "Revert the later landing first, or submit a commit that undoes it by hand.",
            )
        tree = undone
    return tree


def _revertible(lane: Lane, trunk: str, landing: Landing) -> str:
    if landing.rollback:
        raise RefusedError(
            "rollback-revert",
            f"Landing {landing.id} took a failed deploy off trunk, and is never itself reverted.",
            f"Submit a fix on top of landing {landing.reverts[0]}: that brings its content back.",
        )
    merged = landing.merged
    if merged is None or landing.revert_commit or not lane.repository.contains(trunk, merged):
        raise RefusedError(
            "not-on-trunk",
            f"Landing {landing.id} is not on trunk, so there is nothing to revert.",
            f"Run `landing show {landing.id}`. One that has not landed can be cancelled.",
        )
    return merged
