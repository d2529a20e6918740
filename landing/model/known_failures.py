"""Tests that fail on trunk, under a check that tolerates them."""

from collections.abc import Collection, Mapping

from landing.model.events import KnownFailuresChanged
from landing.model.jobs import Result
from landing.model.verification import Verification
from landing.policy.tables import Policy


def names_only_tests(result: Result) -> bool:
    """Not so if a file could not be collected, or the run failed as a whole."""
    return bool(result.failures) and all(e.test not in (None, e.id) for e in result.failures)


def is_tolerable(result: Result) -> bool:
    """Where most tests fail, the cause is seldom the tests, and a pass would prove little."""
    return names_only_tests(result) and len(result.failures) <= result.passed


def after_landing(
    known: Mapping[str, Collection[str]], policy: Policy, plan: Verification
) -> list[KnownFailuresChanged]:
    """What a candidate that reached trunk has shown. A test file that changed ran, or is gone."""
    now: dict[str, set[str]] = {}
    is_unchecked = any(check.reason == "overridden" for check in plan.checks)
    changed = [] if is_unchecked else [each.path for each in plan.paths]
    for name in (check.name for check in policy.checks if check.tolerates):
        runs = [c for c in plan.checks if name in (c.name, c.proposed) and c.outcome == "pass"]
        settled = {*changed, *(each for c in runs for each in c.ids or c.tests)}
        now[name] = {test for test in known.get(name, ()) if settled.isdisjoint(_holders(test))}
        now[name].update(*(check.failures for check in runs))
    return [
        KnownFailuresChanged(check=name, failures=tuple(sorted(now.get(name, ()))))
        for name in sorted({*known, *now})
        if now.get(name, set()) != set(known.get(name, ()))
    ]


def _holders(test: str) -> tuple[str, str]:
    """Its file, and its function: the rest of the file may have run without it."""
    file, _, name = test.partition("::")
    return file, f"{file}::{name.partition('[')[0]}"
