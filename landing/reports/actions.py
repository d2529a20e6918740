"""What an operator can do about a landing now, and what a revert of it would do."""

from collections.abc import Callable, Sequence
from typing import Literal

from deploy.model.fold import read_state
from eventstore import Event
from landing.errors import RefusedError
from landing.git.merger import Conflict
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.lane.merges import merge_landing
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.model.views import PlanView
from landing.reports.plan import plan_of
from landing.submit.reverts import draft_revert
from landing.submit.rules import requests

Action = Literal["retry", "override", "cancel", "revert", "undo"]

_SAME_AGAIN = (
    *("dependency", "rate-limit"),
    *("conflict-markers", "bad-path", "invalid-policy", "live-preview"),
)
"""After a retry, the same commit would meet these at once."""


def actions(lane: Lane, landing_id: int) -> list[Action]:
    """None that would be refused, or could only end as the last attempt did."""
    with lane.store.read() as reader:
        landing, trail = get_landing(reader, landing_id), read_state(reader).trail
    has_commit = lane.repository.commit_of(landing.commit) is not None
    stands = landing.on_trunk and not (landing.rollback or landing.reverting)
    possible: dict[Action, bool] = {
        "retry": has_commit and _retry_can_help(lane, landing),
        "override": has_commit and _has_effect(lambda: requests.override(landing, "")),
        "cancel": _has_effect(lambda: requests.cancel(landing)),
        "revert": stands,
        "undo": stands and len(trail) > 1 and trail[-1].landings[-1:] == (landing.id,),
    }
    return [action for action, is_possible in possible.items() if is_possible]


def plan_revert(lane: Lane, landing_id: int) -> PlanView:
    with lane.store.read() as reader:
        landing = get_landing(reader, landing_id)
    return plan_of(lane, draft_revert(lane, [landing]).commit)


def _retry_can_help(lane: Lane, landing: Landing) -> bool:
    if landing.in_process or landing.reason in _SAME_AGAIN:
        return False
    if not _has_effect(lambda: requests.retry(landing, being_reverted=False)):
        return False
    with lane.store.read() as reader:
        reverted = reader.find(LANDINGS, "reverted")
    merge = merge_landing(lane, lane.trunk.cached(), landing, reverted)
    return not isinstance(merge, Conflict) and bool(merge.changes)


def _has_effect(request: Callable[[], Sequence[Event]]) -> bool:
    try:
        return bool(request())
    except RefusedError:
        return False
