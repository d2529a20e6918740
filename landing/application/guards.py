"""What may stop a landing before any check runs, judged on its own merge by trunk's policy."""

from landing.application.lane import Lane
from landing.application.merges import Merge
from landing.domain import replies
from landing.domain.events import FailureReport, Held, Rejected
from landing.domain.jobs import Failure
from landing.domain.landings import Landing
from landing.domain.paths import classify, protected
from landing.domain.policy import POLICY_FILE, InvalidPolicyError, Policy, parse_policy


def rejection(lane: Lane, merge: Merge) -> Rejected | None:
    if not merge.changes:
        return replies.no_change()
    return _invalid_policy(lane, merge) or _conflict_markers(lane, merge)


def gate(lane: Lane, policy: Policy, merge: Merge) -> Held | None:
    """The hold that only an operator's approval lifts, if the merge needs one."""
    paths = protected(merge.changes, policy.paths)
    if not paths:
        return None
    content = {change.path: f"{change.new_mode} {change.new_id}" for change in merge.changes}
    return Held(
        reason="protected-path",
        message=f"It changes {replies.listed(paths)}, which an operator must approve.",
        next="An operator decides. Carry on with other work meanwhile.",
        trunk=merge.base,
        gate={path: content[path] for path in paths},
        merged=merge.commit,
        paths=classify(merge.changes, policy.paths),
    )


def objection(lane: Lane, policy: Policy, landing: Landing, merge: Merge) -> Held | Rejected | None:
    if rejected := rejection(lane, merge):
        return rejected
    held = None if landing.rollback else gate(lane, policy, merge)
    return None if held is None or held.gate.items() <= landing.approval.items() else held


def _invalid_policy(lane: Lane, merge: Merge) -> Rejected | None:
    if all(change.path != POLICY_FILE for change in merge.changes):
        return None
    content = lane.repository.read(merge.commit, POLICY_FILE)
    try:
        if content is None:
            raise InvalidPolicyError("it is deleted, and the lane cannot work without it.")
        parse_policy(content)
    except InvalidPolicyError as error:
        return Rejected(
            reason="invalid-policy",
            message=replies.clipped(error.message, 1000),
            next=f"Correct {POLICY_FILE}, commit, and submit the branch again.",
            failure=FailureReport(files=(POLICY_FILE,)),
        )
    return None


def _conflict_markers(lane: Lane, merge: Merge) -> Rejected | None:
    places = lane.repository.added_conflict_markers(merge.base, merge.commit)
    if not places:
        return None
    failures = [Failure(id=f"{path}:{line}", file=path, line=line) for path, line in places]
    return Rejected(
        reason="conflict-markers",
        message=f"It adds conflict markers at {replies.listed([each.id for each in failures])}.",
        next="Finish resolving the conflict, commit, and submit the branch again.",
        failure=FailureReport(
            failures=tuple(failures[:3]),
            more_failures=len(failures[3:]),
            files=tuple(path for path, _ in places[:10]),
        ),
    )
