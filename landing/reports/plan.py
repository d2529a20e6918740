"""What would happen to this commit? Nothing is recorded."""

from landing.errors import RefusedError
from landing.git.merger import Conflict
from landing.git.repository import Revision
from landing.guards.gate import gate, rejection
from landing.lane.context import Lane
from landing.lane.merges import Merge, merge
from landing.model.lifecycle import LANDINGS
from landing.model.verification import plan_verification
from landing.model.views import PlanView
from landing.queue.rules import replies
from landing.rollout.plan import preview
from landing.submit.commands import resolve, uncommitted_work


def plan(lane: Lane, ref: str = "HEAD") -> PlanView:
    trunk = lane.trunk.look()
    policy = lane.policy_at(trunk)
    revision = resolve(lane, ref, trunk)
    merged = trial_merge(lane, revision, trunk)
    warnings = uncommitted_work(lane, revision)
    if rejected := rejection(lane, merged):
        warnings += (f"It would be rejected ({rejected.reason}). {rejected.message}",)
    elif held := gate(lane, policy, merged):
        warnings += (f"It would be held ({held.reason}). {held.message}",)
    choose = lane.selections.between(policy, trunk, merged.commit)
    verification = plan_verification(policy, merged.changes, choose)
    return PlanView(
        verification=verification.but(warnings=(*verification.warnings, *warnings)),
        deploy=preview(lane, policy, trunk, merged.commit, merged.changes),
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
