"""What would happen to this commit? Nothing is recorded."""

from landing.git.repository import Revision
from landing.guards.gate import gate, proposed_policy, rejection
from landing.lane.context import Lane
from landing.lane.merges import resolve, trial_merge, uncommitted_work
from landing.model.verification import plan_verification
from landing.model.views import PlanView
from landing.rollout.plan import preview


def plan_of(lane: Lane, ref: str | Revision = "HEAD") -> PlanView:
    trunk = lane.trunk.fetch()
    policy = lane.policy_at(trunk)
    revision = resolve(lane, ref, trunk)
    merged = trial_merge(lane, revision, trunk)
    warnings = uncommitted_work(lane, revision)
    if rejected := rejection(lane, merged):
        warnings += (f"It would be rejected ({rejected.reason}). {rejected.message}",)
    elif held := gate(lane, policy, merged):
        warnings += (f"It would be held ({held.reason}). {held.message}",)
    choose = lane.selections.between(policy, trunk, merged.commit)
    verification = plan_verification(
        policy, merged.changes, choose, proposed=proposed_policy(lane, merged)
    )
    return PlanView(
        verification=verification.but(warnings=(*verification.warnings, *warnings)),
        deploy=preview(lane, policy, trunk, merged.commit, merged.changes),
    )
