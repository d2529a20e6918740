"""What may stop a landing before any check runs, judged on its own merge by trunk's policy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from affected_tests.git import TOO_LARGE, blobs
from affected_tests.globs import matcher
from deploy.model.spec import is_under
from deploy.model.text import clipped, listed
from landing.git import markers
from landing.git.repository import Repository
from landing.guards import previews
from landing.guards.rules.suites import is_code, is_settings, looks_like_testing
from landing.guards.rules.weakening import Weakening, weakenings
from landing.lane.context import Lane
from landing.lane.merges import Merge
from landing.model.events import FailureReport, Held, HoldReason, Rejected
from landing.model.jobs import Failure
from landing.model.landing import Landing
from landing.model.wording import no_change
from landing.policy.classify import Change, classify, protected
from landing.policy.filenames import unfit_paths
from landing.policy.tables import POLICY_FILE, InvalidPolicyError, Policy, parse_policy

if TYPE_CHECKING:
    from landing.guards.leaks import Leak

_WITH_THE_TESTS = "Or submit a commit that keeps those tests as they were."
_WITHOUT_THE_SECRET = (
    "Or rewrite the branch, so that none of its commits holds it, and submit that."
)


def rejection(lane: Lane, merge: Merge) -> Rejected | None:
    if not merge.changes:
        return no_change()
    faults = (_bad_paths, _invalid_policy, _conflict_markers, _live_preview)
    return next(filter(None, (fault(lane, merge) for fault in faults)), None)


def gate(lane: Lane, policy: Policy, merge: Merge, landing: Landing | None = None) -> Held | None:
    """The hold that only an operator's approval lifts, if the merge needs one."""
    paths = protected(merge.changes, policy.paths)
    found = weakened(lane.repository, policy, merge)
    is_revert = landing is not None and bool(landing.reverts)
    if is_revert and not all(bears_on_tests(policy, change.path) for change in merge.changes):
        # The tests that came with some code go with it.
        found = [each for each in found if not each.removal]
    leaks, shared = ([], []) if landing and landing.is_exempt else _unwanted(lane, policy, merge)
    causes: list[tuple[HoldReason, Sequence[object], str, str]] = [
        ("likely-secret", leaks, "adds a likely secret ({})", _WITHOUT_THE_SECRET),
        ("protected-path", paths, "changes {}", ""),
        ("shared-path", shared, "commits shared state ({})", "Or submit a commit without it."),
        ("tests-weakened", found, "weakens the tests ({})", _WITH_THE_TESTS),
    ]
    if not (causes := [cause for cause in causes if cause[1]]):
        return None
    content = {change.path: f"{change.new_mode} {change.new_id}" for change in merge.changes}
    gated = {*paths, *shared, *(each.path for each in found)}
    if not gated <= content.keys():  # an unchanged file is left out, so a setting did it
        gated.update(filter(is_settings, content))
    gated.update(leak.path for leak in leaks)
    said = " and ".join(words.format(listed(items)) for _, items, words, _ in causes)
    way_on = next((way for *_, way in causes if way), "Carry on with other work meanwhile.")
    return Held(
        reason=causes[0][0],
        message=f"It {said}, which an operator must approve.",
        next=f"An operator decides. {way_on}",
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
    held = None if exempt else gate(lane, policy, merge, landing)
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


def _unwanted(lane: Lane, policy: Policy, merge: Merge) -> tuple[Sequence["Leak"], list[str]]:
    """The secrets and the process's own state that an agent commits along with everything else."""
    if policy.limits is None:
        return [], []
    from landing.guards import leaks

    roots = policy.deploy.shared if policy.deploy else ()
    new = (change.path for change in merge.changes if change.added)
    return leaks.added(lane, merge), [p for p in new if any(is_under(p, root) for root in roots)]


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
    places = markers.added(lane.repository.git.directory, merge.changes)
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


def _live_preview(lane: Lane, merge: Merge) -> Rejected | None:
    if not (paths := previews.added(lane.repository, merge)):
        return None
    return Rejected(
        reason="live-preview",
        message=f"It holds what `landing live` put in {listed(paths)} for its preview.",
        next="Run `landing live stop`, commit, and submit the branch again.",
        failure=FailureReport(files=tuple(paths[:10])),
    )
