"""Which held landings deserve another try."""

from collections.abc import Iterable, Iterator

from landing.lane.context import Lane
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.queue.rules.order import is_due


class Holds:
    def __init__(self, lane: Lane, timed: bool) -> None:
        """Without `timed`, the passing of time is no reason to try again, so the work can end."""
        self._lane, self._timed = lane, timed
        with lane.store.read() as reader:
            held = reader.find(LANDINGS, "state:held")
        # Whoever starts the lane again may just have mended the cause.
        self._inherited = {
            (each.id, each.version) for each in held if each.hold and each.hold.retry_at
        }

    def eligible(self, waiting: Iterable[Landing], trunk: str) -> Iterator[Landing]:
        return (each for each in waiting if each.hold is None or self._is_due(each, trunk))

    def _is_due(self, landing: Landing, trunk: str) -> bool:
        hold = landing.hold
        assert hold is not None
        due = (landing.id, landing.version) in self._inherited or is_due(
            landing, trunk, self._lane.now() if self._timed else None
        )
        if hold.reason == "checkout-dirty" and hold.trunk == trunk and hold.merged:
            # A trial move cannot foresee every fault, so repeated holds back off all the same.
            return (due or landing.holds <= 1) and self._is_clear(trunk, hold.merged)
        return due or hold.reason == "dependency"

    def _is_clear(self, trunk: str, merged: str) -> bool:
        pruned = self._lane.repository.commit_of(merged) is None
        return pruned or self._lane.trunk.obstacle(trunk, merged) is None
