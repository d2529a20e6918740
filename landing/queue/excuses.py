"""A check did not pass on a candidate. May the failure be older than it, and not count?"""

import time
from dataclasses import replace

from landing.checks.rules import of_files
from landing.checks.run import Dispatcher, Run, RunContext
from landing.model.jobs import Job, Result, narrowed
from landing.model.known_failures import is_tolerable, names_only_tests
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
from landing.queue.batch import Batch
from landing.queue.rules import culprit


def run_on(dispatcher: Dispatcher, job: Job, commit: str, context: RunContext) -> Run:
    """The same job on another commit, for comparison."""
    has = set(dispatcher.lane.repository.files(commit)) if job.tests or job.files else set()
    return dispatcher.run(narrowed(job, commit, has), replace(context, on_base=True))


class Excuses:
    def __init__(self, dispatcher: Dispatcher, batch: Batch, run: Run, context: RunContext) -> None:
        self._dispatcher, self._batch, self._run = dispatcher, batch, run
        self._context = replace(context, since=time.time())
        self._results: dict[str, Result] = {}

    def remaining(self) -> Result | None:
        """The part of the result that counts. None if nothing does."""
        result: Result | None = self._run.result
        for excuse in (self._known_on_the_base, self._known_before_the_reverted):
            if result and result.outcome == "fail" and (earlier := excuse()):
                result = culprit.beyond(result, earlier)
        return result

    def is_replaced(self) -> bool:
        """An approved policy's version of a check stands in for one that no change could pass."""
        proposed, result = self._batch.proposed, self._run.result
        if proposed is None or self._context.label or result.outcome == "unavailable":
            return False
        if proposed.runs_alike(self._batch.policy, self._run.job.check.name):
            return False
        if result.score:
            return result.score.verdict == "trunk-low"
        base = self._on(self._batch.base)
        return base.outcome != "unavailable" and culprit.blame(result, base) != "check-failed"

    def _known_on_the_base(self) -> Result | None:
        check, result = self._run.job.check, self._run.result
        if not (check.tolerates and names_only_tests(result)):
            return None
        with self._dispatcher.lane.store.read() as reader:
            known = lane_state(reader).known_failures.get(check.name, ())
        failed = {each.id for each in result.failures}
        if failed <= set(known) and (still := self._only_the_failed()):
            return still
        base = self._on(self._batch.base)
        shared = {each.id for each in base.failures} & failed
        if not (shared and names_only_tests(base)):
            return None
        # A narrow selection may hold little but the red tests. Then the whole suite must tell.
        if is_tolerable(base) or shared <= set(known) or is_tolerable(self._whole_base(base)):
            return base
        return None

    def _only_the_failed(self) -> Result | None:
        """The base's result for just the failed tests, if that explains them all."""
        result = self._run.result
        job = of_files(self._run.job, {each.test or "" for each in result.failures})
        job = job.but(only=tuple(each.id for each in result.failures))
        base = run_on(self._dispatcher, job, self._batch.base, self._context).result
        return base if names_only_tests(base) and not culprit.beyond(result, base) else None

    def _whole_base(self, selected: Result) -> Result:
        job, base = self._run.job, self._batch.base
        choose = self._dispatcher.lane.selections.between(self._context.policy, base, base)
        whole = job.but(tests=tuple(sorted(choose(job.check, None).why))).whole()
        if set(whole.tests) <= set(job.tests):
            return selected
        return run_on(self._dispatcher, whole, base, self._context).result

    def _known_before_the_reverted(self) -> Result | None:
        """The lane's own revert, or an operator's, may bring an old failure back."""
        trusted = (each.landing for each in self._batch.members if not each.landing.by_agent)
        with self._dispatcher.lane.store.read() as reader:
            undone = reader.get_all(LANDINGS, (id for each in trusted for id in each.reverts))
        dated = sorted((each.landed_at, each.merged) for each in undone if each.landed_at)
        before = dated and self._dispatcher.lane.repository.commit_of(f"{dated[0][1]}^1")
        return self._on(before) if before else None

    def _on(self, commit: str) -> Result:
        if commit not in self._results:
            run = run_on(self._dispatcher, self._run.job, commit, self._context)
            self._results[commit] = run.result
        return self._results[commit]
