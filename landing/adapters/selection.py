"""The lane's one way to choose tests."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from landing.domain.jobs import Job, Result
from landing.domain.policy import Check, Policy
from landing.domain.verification import Choice

if TYPE_CHECKING:
    from affected_tests import Selector


class Chooser:
    """Chooses tests for changes between two commits. It reads nothing until it is asked."""

    def __init__(self, repository: Path, cache: Path, policy: Policy, base: str, head: str) -> None:
        self._repository, self._cache, self._policy = repository, cache, policy
        self._base, self._head = base, head

    def __call__(self, check: Check, changed: Sequence[str] | None) -> Choice:
        """Choose the check's tests for some of the changed paths. None asks for all of them."""
        from affected_tests import Settings

        affected = self._policy.affected
        settings = Settings(affected.guards, affected.foundations, check.runner, check.cwd)
        if changed is None:
            tests = self._selector.tests(settings)
            why: dict[str, tuple[str, ...]] = {test: (test,) for test in tests}
            return Choice(why=why, total=len(tests), widened="the whole suite was asked for")
        selection = self._selector.select(changed, settings)
        why = {test: selection.why.get(test, (test,)) for test in selection.tests}
        return Choice(why=why, total=selection.total, widened=selection.reason)

    @cached_property
    def _selector(self) -> "Selector":
        from affected_tests import GitTree, Selector

        base, head = GitTree(self._repository, self._base), GitTree(self._repository, self._head)
        return Selector(base, head, self._cache / "selection")


class Selections:
    def __init__(self, repository: Path, cache: Path) -> None:
        self._repository, self._cache = repository, cache

    def between(self, policy: Policy, base: str, head: str) -> Chooser:
        return Chooser(self._repository, self._cache, policy, base, head)

    def prepare(self, policy: Policy, job: Job) -> Job:
        """Called for each job just before it runs."""
        return job

    def learn(self, policy: Policy, job: Job, result: Result) -> None:
        """Called, in the job's thread, with each job that `prepare` returned and its result."""
