"""What would happen to this commit? Nothing is recorded."""

from landing.adapters.git.merger import Conflict
from landing.adapters.git.repository import Revision
from landing.application import deploying, guards
from landing.application.lane import Lane
from landing.application.merges import Merge, merge
from landing.application.submissions import resolve, uncommitted_work
from landing.domain import replies
from landing.domain.errors import RefusedError
from landing.domain.lifecycle import LANDINGS
from landing.domain.verification import plan_verification
from landing.domain.views import PlanView


def plan(lane: Lane, ref: str = "HEAD") -> PlanView:
    trunk = lane.trunk.look()
    policy = lane.policy_at(trunk)
    revision = resolve(lane, ref, trunk)
    merged = trial_merge(lane, revision, trunk)
    warnings = uncommitted_work(lane, revision)
    if rejected := guards.rejection(lane, merged):
        warnings += (f"It would be rejected ({rejected.reason}). {rejected.message}",)
    elif held := guards.gate(lane, policy, merged):
        warnings += (f"It would be held ({held.reason}). {held.message}",)
    choose = lane.selections.between(policy, trunk, merged.commit)
    verification = plan_verification(policy, merged.changes, choose)
    return PlanView(
        verification=verification.but(warnings=(*verification.warnings, *warnings)),
        deploy=deploying.preview(lane, policy, trunk, merged.commit, merged.changes),
    )


def trial_merge(lane: Lane, revision: Revision, trunk: str) -> Merge:
    """The merge that a landing of this commit would get now. A conflict is refused."""
    with lane.store.read() as reader:
        reverted = reader.find(LANDINGS, "reverted")
    merged = merge(lane, trunk, revision.commit, revision.branch, "Trial merge", reverted)
    if isinstance(merged, Conflict):
        conflict = replies.conflict(merged.paths)
        raise RefusedError(conflict.reason, conflict.message, conflict.next or "")
    return merged
