"""A lone landing did not pass. Is it to blame? The queue goes on while we find out."""

import bisect
import threading
from collections.abc import Iterator

from landing.checks.run import Dispatcher, Run, RunContext
from landing.git.merger import Conflict
from landing.lane.lookup import get_landing
from landing.model.events import CandidateJudged, FailureReport, candidate_stream, landing_stream
from landing.model.jobs import narrowed
from landing.queue.kinds import kind_of
from landing.queue.rules import culprit, replies
from landing.queue.rules.culprit import Blame
from landing.queue.verify import Batch, Failed, finished


class BaseComparison:
    def __init__(self, dispatcher: Dispatcher, batch: Batch, failed: Failed, since: float) -> None:
        self._lane, self._dispatcher, self._failed = dispatcher.lane, dispatcher, failed
        self.batch, self.stop = batch, threading.Event()
        self._landing = batch.members[0].landing
        self._context = RunContext(batch.policy, self.stop, batch.id, on_base=True, since=since)

    def conclude(self) -> Blame:
        run = self._failed.run
        blame: Blame = "no-verdict"
        telling = run.result
        needs_base = not kind_of(run.job.check).judges_a_change
        if not needs_base:
            blame = "check-failed" if run.result.outcome == "fail" else "no-verdict"
        elif run.result.outcome != "unavailable":
            base = self._run_on(self.batch.base).result
            blame = culprit.blame(run.result, base)
            if blame == "no-verdict" and run.result.outcome == "fail":
                telling = run.result.but(detail=f"it failed, but on the base: {base.detail}")
        report = replies.report(run.job.check.name, telling, list(self._implicated()))
        if blame == "check-failed" and needs_base:
            report = report.but(together_with=self._partner())
        self._record(blame, report, telling.detail)
        return blame

    def _run_on(self, commit: str) -> Run:
        job = self._failed.run.job
        has = set(self._lane.repository.files(commit)) if job.tests or job.files else set()
        return self._dispatcher.run(narrowed(job, commit, has), self._context)

    def _partner(self) -> int | None:
        """The landing, of those since this one was submitted, with which it starts to fail."""
        repository, began = self._lane.repository, self._landing.trunk
        if self._failed.run.result.outcome != "fail" or began == self.batch.base:
            return None
        if not repository.contains(self.batch.base, began) or self._fails_on(began):
            return None
        since = repository.commits(began, self.batch.base, "--first-parent")
        first = bisect.bisect_left(since, True, hi=len(since) - 1, key=self._fails_on)
        return repository.landing_id(since[first])

    def _fails_on(self, base: str) -> bool:
        merger, commit = self._lane.merger, self._landing.commit
        tree = merger.merge(base, commit)
        if isinstance(tree, Conflict):
            return True
        return not self._run_on(merger.commit(tree, "Trial merge", base)).passed

    def _implicated(self) -> Iterator[str]:
        """The changed files that lead to the failed tests; failing that, all that changed."""
        changed = [change.path for change in self.batch.tip.changes]
        why = self._failed.planned.choice.why if self._failed.planned.choice else {}
        failures = self._failed.run.result.failures
        leads: list[str | None] = [
            why.get(each.test or "", (each.test or each.file,))[0] for each in failures
        ]
        leads += self._failed.run.result.implicated
        own = set(changed)
        yield from (
            dict.fromkeys(path for path in leads if path is not None and path in own) or changed
        )

    def _record(self, blame: Blame, report: FailureReport, detail: str) -> None:
        batch, run = self.batch, self._failed.run
        no_verdict = blame == "no-verdict"
        settled = finished(self._failed.planned, run, "no-verdict" if no_verdict else "fail")
        judged = CandidateJudged(verdict="none" if no_verdict else "fail")
        result = run.result.but(detail=detail)
        with self._lane.store.write() as writer:
            if no_verdict == (run.result.outcome == "fail"):  # the base changed the picture
                writer.append(candidate_stream(batch.id), [settled.but(flaky=()), judged])
            landing = get_landing(writer, self._landing.id)
            if (landing.state, landing.candidate) == ("verifying", batch.id):
                reply = replies.blamed(landing, blame, result, report, batch.base, self._lane.now())
                writer.append(landing_stream(landing.id), [reply], landing.version)
