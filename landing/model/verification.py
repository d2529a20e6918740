"""The verification planner: what must this candidate prove?"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from affected_tests.globs import matcher
from eventstore import Frozen
from landing.model.jobs import Job, Result, job_for
from landing.model.scores import Score
from landing.policy.classify import TIERS, Change, ClassifiedPath, classify, tier_of
from landing.policy.tables import Check, Policy, Tier

Verdict = Literal["pass", "fail", "none", "overridden"]
CheckState = Literal["planned", "pass", "fail", "no-verdict", "skipped"]
PROPOSED = " (new)"
"""Follows the name of a check that runs as the candidate's own policy has it."""


class Choice(Frozen):
    """The tests chosen for one check, and why."""

    why: dict[str, tuple[str, ...]]
    """For each chosen test file, the chain of files from a changed one to it."""
    total: int
    """How many test files the check has in all."""
    widened: str | None = None
    """Why more were chosen than references alone would choose."""
    by: dict[str, str] = {}
    """What chose each test: `graph`, `evidence` or `runner`."""
    left_out: dict[str, str] = {}
    """Tests that the graph would choose, and why the evidence lets each stay out."""
    rest: tuple[str, ...] = Field((), exclude=True)
    """The known test files that need not run. A runner runs all else that it finds."""
    ids: tuple[str, ...] = Field((), exclude=True)
    spared: dict[str, tuple[str, ...]] = Field({}, exclude=True)
    since: str = Field("", exclude=True)
    together: tuple[str, ...] = Field((), exclude=True)
    first: tuple[str, ...] = Field((), exclude=True)
    """These five are as in `PlannedCheck` and `Job`."""
    may_have_more: bool = Field(False, exclude=True)
    """None is chosen, but the runner has yet to show that it has nothing to add."""


class PlannedCheck(Frozen):
    name: str
    outcome: CheckState = "planned"
    reason: str | None = None
    tests: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """The chosen tests, as pytest names them. A file's name stands for all of its tests."""
    failures: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """What a `{file}` or `{affected}` check runs on."""
    proposed: str | None = None
    """Its name in the candidate's own policy, if that is where it comes from."""
    total_tests: int | None = None
    seconds: float | None = None
    score: Score | None = None
    choice: Choice | None = None
    """Given by `plan` and in a landing's story. It is too large for every reply."""

    @property
    def is_due(self) -> bool:
        return self.outcome == "planned" or bool(self.choice and self.choice.may_have_more)

    def job(self, policy: Policy, commit: str) -> Job:
        check = policy.check(self.proposed or self.name)
        job = job_for(policy, check, commit, self.tests).but(files=self.files)
        if (choice := self.choice) is None or check.runner is None:
            return job
        chosen = Counter(each.partition("::")[0] for each in choice.ids)
        spared = {file: {n.partition("[")[0] for n in it} for file, it in choice.spared.items()}
        return job.but(
            left_out=choice.rest,
            spared=choice.spared,
            shares={f: chosen[f] / (chosen[f] + len(it)) for f, it in spared.items() if it},
            since=choice.since,
            together=choice.together,
            first=choice.first,
        )

    def as_run(self, job: Job, result: Result) -> "PlannedCheck":
        """With the test files that the runner added."""
        tests = tuple(sorted({*self.tests, *job.tests, *result.durations}))
        total = self.total_tests if self.total_tests is None else max(self.total_tests, len(tests))
        ids = [each for each in self.ids if each.partition("::")[0] in job.spared]
        whole = {*tests} - job.spared.keys() if job.since else ()
        return self.but(tests=tests, ids=tuple(sorted({*ids, *whole})), total_tests=total)

    def skipped(self, reason: str) -> "PlannedCheck":
        return self.but(outcome="skipped", reason=reason)

    def choosing(self, choice: Choice) -> "PlannedCheck":
        tests = tuple(sorted(choice.why))
        return self.but(tests=tests, ids=choice.ids, total_tests=choice.total, choice=choice)


class Verification(Frozen):
    tier: Tier
    verdict: Verdict | None = None
    paths: tuple[ClassifiedPath, ...]
    warnings: tuple[str, ...] = ()
    checks: tuple[PlannedCheck, ...]

    def with_check(self, check: PlannedCheck) -> "Verification":
        return self.but(checks=tuple(check if c.name == check.name else c for c in self.checks))


Choose = Callable[[Check, Sequence[str] | None], Choice]
"""Chooses a check's tests, or its `{affected}` files, for some changed paths. None asks for all."""


def plan_verification(
    policy: Policy,
    changes: Sequence[Change],
    choose: Choose,
    parts: Sequence[Sequence[Change]] = (),
    proposed: Policy | None = None,
) -> Verification:
    """A batch also runs each check that one of its `parts` would run alone."""
    paths = classify(changes, policy.paths)
    groups = [paths, *(classify(part, policy.paths) for part in parts)]
    present = [c.path for c in changes if not c.deleted and not c.submodule]
    due = [check for check in policy.checks if any(applies(check, each) for each in groups)]
    checks = [
        _plan_check(check, paths, present, choose)
        if check in due
        else PlannedCheck(name=check.name).skipped("policy")
        for check in policy.checks
    ]
    checks += _proposed_checks(policy, proposed, present) if proposed else []
    warnings = _gaps([check for check in policy.checks if check not in due], paths)
    return Verification(tier=tier_of(paths), paths=paths, checks=tuple(checks), warnings=warnings)


def overridden(policy: Policy, changes: Sequence[Change]) -> Verification:
    paths = classify(changes, policy.paths)
    checks = tuple(PlannedCheck(name=check.name).skipped("overridden") for check in policy.checks)
    return Verification(tier=tier_of(paths), paths=paths, checks=checks)


def tested_paths(check: Check, paths: Sequence[ClassifiedPath]) -> list[str]:
    """The paths that choose a check's tests: docs and hot files only if it asks for them."""
    asked_for = matcher(check.paths) if check.paths else lambda path: 1 in check.tiers
    return [each.path for each in paths if TIERS[each.kind] > 1 or asked_for(each.path)]


def _plan_check(
    check: Check, paths: Sequence[ClassifiedPath], present: Sequence[str], choose: Choose
) -> PlannedCheck:
    planned = PlannedCheck(name=check.name)
    if check.per_file:
        files = _files_for(check, present)
        return planned.but(files=files) if files else planned.skipped("no-files")
    if not (check.takes_tests or check.takes_affected):
        return planned
    policy_changed = any(each.kind == "policy" for each in paths)
    choice = choose(check, None if policy_changed else tested_paths(check, paths))
    if check.takes_affected:
        planned = planned.but(files=tuple(sorted(choice.why)), choice=choice)
        return planned if planned.files else planned.skipped("no-files")
    planned = planned.choosing(choice)
    return planned if planned.tests or choice.spared else planned.skipped("no-affected-tests")


def _proposed_checks(old: Policy, new: Policy, present: Sequence[str]) -> list[PlannedCheck]:
    """Whatever its tiers and paths, a check that cannot pass must not reach trunk. Its tests are
    chosen only when it runs, since nothing of a policy may run before it is approved."""
    return [
        PlannedCheck(
            name=check.name + PROPOSED,
            proposed=check.name,
            files=_files_for(check, present) if check.per_file else (),
        )
        for check in new.checks
        if check.judge is None and not new.runs_alike(old, check.name)
    ]


def _files_for(check: Check, present: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(filter(matcher(check.paths or ["**"]), present)))


def applies(check: Check, paths: Sequence[ClassifiedPath]) -> bool:
    return tier_of(paths) in check.tiers and bool(_watched(check, paths))


def likely_causes(check: Check, paths: Sequence[ClassifiedPath]) -> list[str]:
    """The changed paths for which a check ran: first those that its command names."""
    watched = _watched(check, paths) or list(paths)
    own = [each for each in watched if TIERS[each.kind] in check.tiers] or watched
    ranked = sorted(own, key=lambda each: (each.path not in str(check.run), -TIERS[each.kind]))
    return [each.path for each in ranked]


def _watched(check: Check, paths: Sequence[ClassifiedPath]) -> list[ClassifiedPath]:
    if check.takes_affected:  # A change outside its `paths` may affect a file inside them.
        return list(paths)
    if check.score and not check.paths:  # What the process never reads cannot change a score.
        return [each for each in paths if each.kind != "docs"]
    watches = matcher(check.paths or ["**"])
    return [each for each in paths if watches(each.path)]


def _gaps(left_out: Sequence[Check], paths: Sequence[ClassifiedPath]) -> tuple[str, ...]:
    """Warn of each check that some of the paths would have run, had they come alone."""
    warnings, tier = [], tier_of(paths)
    for check in left_out:
        missed = [p for p in _watched(check, paths) if TIERS[p.kind] in check.tiers]
        if missed:
            warnings.append(
                f"{check.name} does not run, though the {missed[0].kind} path {missed[0].path} "
                f"changed: this is tier {tier}, and its tiers are {list(check.tiers)}."
            )
    return tuple(warnings)
