"""A lone landing did not pass. Is it to blame? The queue goes on while we find out."""

import bisect
import threading
from dataclasses import replace
from functools import partial

from deploy.runtime.setup import own_interpreter
from landing.checks.run import Dispatcher, Run
from landing.git.merger import Conflict
from landing.lane.lookup import get_landing
from landing.model.events import CandidateJudged, FailureReport, candidate_stream, landing_stream
from landing.model.jobs import Result
from landing.model.known_failures import is_tolerable, names_only_tests
from landing.model.lane_state import lane_state
from landing.model.verification import likely_causes
from landing.queue.batch import Batch, Failed
from landing.queue.excuses import run_on
from landing.queue.rules import culprit, packages, replies
from landing.queue.rules.culprit import Blame
from landing.queue.verify import finished

_LOOK_BACK = 32
"""How many of trunk's commits are searched for the one that broke it."""


def implicated(batch: Batch, failed: Failed, result: Result) -> list[str]:
    """The changed files that lead to the failures; failing that, those for which the check ran."""
    changed = {change.path for change in batch.tip.changes}
    why = failed.planned.choice.why if failed.planned.choice else {}
    places = [*(each.test or each.file or "" for each in result.failures), *result.implicated]
    leads = [*(why.get(place, (place,))[0] for place in places), *result.implicated]
    own = [path for path in dict.fromkeys(leads) if path in changed]
    return own or likely_causes(failed.run.job.check, batch.verification.paths)


class BaseComparison:
    def __init__(self, dispatcher: Dispatcher, batch: Batch, failed: Failed, since: float) -> None:
        self._lane, self._dispatcher, self._failed = dispatcher.lane, dispatcher, failed
        self.batch, self.stop = batch, threading.Event()
        self._landing = batch.members[0].landing
        self._context = replace(failed.context, stop=self.stop, since=since)

    def conclude(self) -> Blame:
        failed, result = self._failed, self._failed.run.result
        blame: Blame = "no-verdict"
        if result.score and result.score.verdict == "trunk-low":
            blame = "trunk-red"
        elif not failed.needs_base:
            # A proposed check that cannot even start is its author's mistake.
            at_fault = ("fail", "broken", "empty") if failed.planned.proposed else ("fail",)
            blame = "check-failed" if result.outcome in at_fault else "no-verdict"
        elif result.outcome != "unavailable":
            base = self._run_on(self.batch.base).result
            blame = culprit.blame(result, base)
            is_more_than_tests = is_tolerable(base) and not names_only_tests(result)
            if failed.run.job.check.tolerates and is_more_than_tests:
                blame = "check-failed"
            if blame == "no-verdict" and result.outcome == "fail":
                result = result.but(detail=f"it failed, but on the base: {base.detail}")
            result = culprit.beyond(result, base) or result
        if blame == "check-failed" and (why := self._never_installed(result)):
            blame, result = "no-verdict", result.but(detail=why)
        report = replies.report(failed.planned.name, result, implicated(self.batch, failed, result))
        if blame == "check-failed" and failed.needs_base:
            report = report.but(together_with=self._partner(result))
        elif blame == "trunk-red" and failed.needs_base:
            report = report.but(broken_by=self._broken_by(result))
        self._record(blame, report, result)
        return blame

    def _never_installed(self, result: Result) -> str | None:
        job = self._failed.run.job
        if own_interpreter(job.setup, job.interpreter):
            return None
        return packages.never_installed(result, [each.path for each in self.batch.tip.changes])

    def _run_on(self, commit: str, since: float | None = None) -> Run:
        context = self._context if since is None else replace(self._context, since=since)
        return run_on(self._dispatcher, self._failed.run.job, commit, context)

    def _broken_by(self, result: Result) -> int | None:
        """The recent landing at which trunk began to fail. Passes on record narrow the search,
        but the one that convicts is run again, since it may be the machine that has broken."""
        repository, base = self._lane.repository, self.batch.base
        with self._lane.store.read() as reader:
            began = lane_state(reader).began
        if began is None or began == base or not repository.contains(base, began):
            return None
        line = repository.commits(began, base, "--first-parent", f"--max-count={_LOOK_BACK}")

        def fails(commit: str) -> bool:
            return culprit.fails_like(self._run_on(commit, since=0).result, result)

        first = line[bisect.bisect_left(line, True, hi=len(line) - 1, key=fails)]
        landing, before = repository.landing_id(first), repository.commit_of(f"{first}^1")
        if landing is None or before is None:
            return None
        return None if culprit.fails_like(self._run_on(before).result, result) else landing

    def _partner(self, result: Result) -> int | None:
        """The landing, of those since this one was submitted, with which it starts to fail."""
        repository, began = self._lane.repository, self._landing.trunk
        if result.outcome != "fail" or began == self.batch.base:
            return None
        fails_on = partial(self._fails_on, result)
        if not repository.contains(self.batch.base, began) or fails_on(began):
            return None
        since = repository.commits(began, self.batch.base, "--first-parent")
        first = bisect.bisect_left(since, True, hi=len(since) - 1, key=fails_on)
        return repository.landing_id(since[first])

    def _fails_on(self, result: Result, base: str) -> bool:
        merger, commit = self._lane.merger, self._landing.commit
        tree = merger.merge(base, commit)
        if isinstance(tree, Conflict):
            return True
        return culprit.fails_like(
            self._run_on(merger.commit(tree, "Trial merge", base)).result, result
        )

    def _record(self, blame: Blame, report: FailureReport, result: Result) -> None:
        batch, run = self.batch, self._failed.run
        no_verdict = blame == "no-verdict"
        settled = finished(self._failed.planned, run, "no-verdict" if no_verdict else "fail")
        judged = CandidateJudged(verdict="none" if no_verdict else "fail")
        with self._lane.store.write() as writer:
            if no_verdict == (run.result.outcome == "fail"):  # the base changed the picture
                writer.append(candidate_stream(batch.id), [settled.but(flaky=()), judged])
            landing = get_landing(writer, self._landing.id)
            if (landing.state, landing.candidate) == ("verifying", batch.id):
                reply = replies.blamed(landing, blame, result, report, batch.base, self._lane.now())
                writer.append(landing_stream(landing.id), [reply], landing.version)
