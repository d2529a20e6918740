"""What may stop a landing before any check runs, judged on its own merge by trunk's policy."""

from collections.abc import Sequence

from affected_tests.git import TOO_LARGE, blobs
from affected_tests.globs import matcher
from landing.git.repository import Repository
from landing.guards.rules.suites import is_code, is_settings, looks_like_testing
from landing.guards.rules.weakening import Weakening, weakenings
from landing.lane.context import Lane
from landing.lane.merges import Merge
from landing.model.events import FailureReport, Held, Rejected
from landing.model.jobs import Failure
from landing.model.landing import Landing
from landing.model.wording import no_change
from landing.policy.classify import Change, classify, protected
from landing.policy.filenames import unfit_paths
from landing.policy.tables import POLICY_FILE, InvalidPolicyError, Policy, parse_policy
from landing.text import clipped, listed


def rejection(lane: Lane, merge: Merge) -> Rejected | None:
    if not merge.changes:
        return no_change()
    return _bad_paths(lane, merge) or _invalid_policy(lane, merge) or _conflict_markers(lane, merge)


def gate(lane: Lane, policy: Policy, merge: Merge, is_revert: bool = False) -> Held | None:
    """The hold that only an operator's approval lifts, if the merge needs one."""
    paths = protected(merge.changes, policy.paths)
    found = weakened(lane.repository, policy, merge)
    if is_revert and not all(bears_on_tests(policy, change.path) for change in merge.changes):
        # The tests that came with some code go with it.
        found = [each for each in found if not each.removal]
    if not paths and not found:
        return None
    content = {change.path: f"{change.new_mode} {change.new_id}" for change in merge.changes}
    gated = {*paths, *(each.path for each in found)}
    if not gated <= content.keys():  # an unchanged file is left out, so a setting did it
        gated.update(filter(is_settings, content))
    causes = [f"changes {listed(paths)}"] if paths else []
    causes += [f"weakens the tests ({listed(found)})"] if found else []
    way_on = "Or submit a commit that keeps those tests as they were."
    return Held(
        reason="protected-path" if paths else "tests-weakened",
        message=f"It {' and '.join(causes)}, which an operator must approve.",
        next=f"An operator decides. {way_on if found else 'Carry on with other work meanwhile.'}",
        trunk=merge.base,
        gate={path: content.get(path, "unchanged") for path in sorted(gated)},
        merged=merge.commit,
        paths=classify(merge.changes, policy.paths),
        failure=_report(found) if found else None,
    )


def objection(lane: Lane, policy: Policy, landing: Landing, merge: Merge) -> Held | Rejected | None:
    if rejected := rejection(lane, merge):
        return rejected
    exempt = landing.rollback or landing.override
    held = None if exempt else gate(lane, policy, merge, bool(landing.reverts))
    return None if held is None or held.gate.items() <= landing.approval.items() else held


def proposed_policy(lane: Lane, merge: Merge) -> Policy | None:
    """The policy that a merge brings, if it changes trunk's to a valid one."""
    changed = any(change.path == POLICY_FILE for change in merge.changes)
    return lane.policy_at(merge.commit) if changed and not _invalid_policy(lane, merge) else None


def weakened(repository: Repository, policy: Policy, merge: Merge) -> list[Weakening]:
    """Reads and imports nothing unless the merge touches tests or a runner's settings."""
    if not (bearing := [each for each in merge.changes if bears_on_tests(policy, each.path)]):
        return []
    if unread := _too_large(repository, bearing):
        return unread
    from landing.guards.readers.reading import Sides

    sides = Sides(repository, (merge.base, merge.commit), merge.changes, policy.checks)
    return weakenings(*sides.suites(), sides.removals)


def _too_large(repository: Repository, changes: Sequence[Change]) -> list[Weakening]:
    """Tests and settings that cannot be read could hide anything."""
    files = [each for each in changes if each.new_mode.startswith("100")]
    files = [each for each in files if is_code(each.path) or is_settings(each.path)]
    contents = blobs(repository.git.directory, [each.new_id for each in files])
    return [
        Weakening(each.path, None, each.path, "is too large to read")
        for each, content in zip(files, contents, strict=True)
        if content.startswith(TOO_LARGE)
    ]


def bears_on_tests(policy: Policy, path: str) -> bool:
    if is_settings(path) or looks_like_testing(path):
        return True
    return is_code(path) and matcher(policy.paths.inert)(path)


def _report(found: Sequence[Weakening]) -> FailureReport:
    shown = [
        Failure(
            id=clipped(each.subject, 160),
            file=each.path,
            line=each.line,
            message=clipped(each.what, 120),
        )
        for each in found[:3]
    ]
    files = tuple(dict.fromkeys(each.path for each in found))[:10]
    return FailureReport(failures=tuple(shown), more_failures=len(found[3:]), files=files)


def _bad_paths(lane: Lane, merge: Merge) -> Rejected | None:
    faults = unfit_paths(merge.changes, lane.repository.link_targets(merge.changes))
    if not faults:
        return None
    path, fault = min(faults.items())
    return Rejected(
        reason="bad-path",
        message=f"No checkout can hold {clipped(path, 160)!r}: it {fault}.",
        next="Rename or remove it, commit, and submit the branch again.",
        failure=FailureReport(files=tuple(clipped(path, 300) for path in sorted(faults)[:10])),
    )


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
            message=clipped(error.message, 1000),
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
        message=f"It adds conflict markers at {listed([each.id for each in failures])}.",
        next="Finish resolving the conflict, commit, and submit the branch again.",
        failure=FailureReport(
            failures=tuple(failures[:3]),
            more_failures=len(failures[3:]),
            files=tuple(path for path, _ in places[:10]),
        ),
    )
