"""Carrying out one candidate's verification plan."""

import graphlib
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Literal

from landing.checks.cache import Prechecked, digest
from landing.checks.run import Dispatcher, Run, RunContext
from landing.checks.slots import StoppedError
from landing.model.events import CandidateJudged, CheckFinished, candidate_stream
from landing.model.jobs import Job, still_fails
from landing.model.verification import (
    PROPOSED,
    CheckState,
    PlannedCheck,
    Verdict,
)
from landing.policy.tables import Check
from landing.queue import early
from landing.queue.batch import Batch, Failed
from landing.queue.excuses import Excuses, run_on
from landing.queue.kinds import kind_of

MOST_FAILURES = 200
"""How many failed tests are named in the log of events. A check's own log has them all."""


class Verifier:
    def __init__(self, dispatcher: Dispatcher, batch: Batch, remembers: bool = False) -> None:
        """If it `remembers`, its passes count for a landing of the same change."""
        self._lane, self._dispatcher, self._batch = dispatcher.lane, dispatcher, batch
        self._remembers = remembers
        merges = [each.merge for each in batch.members] or [batch.tip]
        self._context = RunContext(batch.policy, batch.stop, batch.id, merges)
        checks = batch.verification.checks
        self._unfinished = {check.name: check for check in checks if check.is_due}
        self._has_replaced = False

    def verify(self, known: Failed | None) -> Failed | None:
        """None means that every planned check passed. Raises StoppedError if it is called off."""
        failed = self._already_failed(known) or self._run_checks()
        if failed is None and (proposed := self._batch.proposed):
            self._context = replace(self._context, policy=proposed, label=PROPOSED)
            failed = self._run_checks()
        if failed is None and self._unfinished:
            raise StoppedError
        planned = (check for check in self._unfinished.values() if check.outcome == "planned")
        spared = [check.skipped("earlier-failure") for check in planned]
        verdict: Verdict = _verdict_of(failed.run) if failed else "pass"
        if any(each.landing.override for each in self._batch.members):
            verdict = "overridden"
        self._record(*(CheckFinished(check=c) for c in spared), CandidateJudged(verdict=verdict))
        return failed

    def _already_failed(self, known: Failed | None) -> Failed | None:
        if known is None or known.tree != self._batch.tip.tree:
            return None
        planned = self._unfinished.get(known.planned.name)
        if planned and still_fails(self._job(planned), known.run.job, known.run.result):
            return self._finish(*self._judged(planned, replace(known.run, cached=True)))
        return None

    def _run_checks(self) -> Failed | None:
        """Run the cheapest first and independent ones side by side, until one does not pass."""
        policy, label = self._context.policy, self._context.label
        order = graphlib.TopologicalSorter({c.name: c.after for c in policy.checks})
        order.prepare()
        ready: list[str] = []
        running: dict[Future[tuple[CheckFinished, Failed | None]], str] = {}
        with ThreadPoolExecutor(len(self._unfinished) or 1) as pool:
            try:
                while order.is_active():
                    for name in order.get_ready():
                        ready.append(name) if name + label in self._unfinished else order.done(name)
                    ready.sort(key=lambda name: self._dispatcher.cache.timings(name).seconds)
                    while ready and len(running) < self._dispatcher.slots(policy).count:
                        name = ready.pop(0)
                        running[pool.submit(self._settle, self._unfinished[name + label])] = name
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        if failed := self._finish(*future.result()):
                            return failed
                        order.done(running.pop(future))
            finally:
                if running:
                    self._batch.stop.set()
        return None

    def _settle(self, planned: PlannedCheck) -> tuple[CheckFinished, Failed | None]:
        cache, key = self._dispatcher.cache, self._precheck_key(planned)
        if key and (earlier := cache.prechecked(key)).check:
            reason = "known-failures" if earlier.check.failures else "cached"
            check = earlier.check.but(reason=reason, seconds=None)
            return CheckFinished(check=check, logs=earlier.logs), None
        event, failed = self._run_check(planned)
        has_passed = self._remembers and event.check.outcome == "pass"
        if key and has_passed and key == self._precheck_key(planned):
            cache.set_prechecked(key, Prechecked(check=event.check, logs=event.logs))
        return event, failed

    def _precheck_key(self, planned: PlannedCheck) -> str | None:
        """A score is held against a mark that moves, and a judge looks at each landing apart."""
        job, batch = self._job(planned), self._batch
        if planned.proposed or job.check.score or (job.check.judge and batch.members[1:]):
            return None
        runs = batch.policy.check(job.check.judge or planned.name)
        environment = self._lane.executor.environment(job.but(check=runs))
        change = batch.base, batch.tip.tree
        return environment and digest(change, batch.policy, environment, planned.name)

    def _run_check(self, planned: PlannedCheck) -> tuple[CheckFinished, Failed | None]:
        try:
            planned, run = self._run(planned)
        except early.ConvictedError as error:
            return self._judged(planned, error.run)
        if planned.outcome == "skipped" and self._has_nothing_to_add(run):
            return CheckFinished(check=planned.but(choice=None), logs=run.logs), None
        if run.passed or kind_of(run.job.check).judges_a_change:
            return self._judged(planned, run)
        excuses = Excuses(self._dispatcher, self._batch, run, self._context)
        if (remaining := excuses.remaining()) is None:
            return finished(planned, run, "pass", "known-failures"), None
        if excuses.is_replaced():
            self._has_replaced = True
            return finished(planned, run, "skipped", "replaced"), None
        return self._judged(planned, replace(run, result=remaining))

    def _run(self, planned: PlannedCheck) -> tuple[PlannedCheck, Run]:
        job = self._job(planned)
        if planned.proposed and job.check.takes_tests:
            job = self._job(planned := self._with_all_tests(planned, job.check))
        if job.check.runner:
            run = early.run_tests(self._dispatcher, self._batch, job, self._context)
        else:
            run = kind_of(job.check).run(self._dispatcher, job, self._context)
        if run.result.outcome == "empty" and self._skipped_in_good_faith(job):
            everything = self._with_all_tests(planned, job.check)
            if everything.tests != planned.tests:
                return everything, self._dispatcher.run(self._job(everything), self._context)
        return planned, run

    def _has_nothing_to_add(self, run: Run) -> bool:
        """Of a runner for which no test was chosen. Where it is not installed, settings decide."""
        if run.result.missing:
            return run_on(self._dispatcher, run.job, self._batch.base, self._context).result.missing
        return run.passed and not (run.result.passed or run.job.tests)

    def _with_all_tests(self, planned: PlannedCheck, check: Check) -> PlannedCheck:
        policy, tip = self._context.policy, self._batch.tip
        choose = self._lane.selections.between(policy, tip.base, tip.commit)
        return planned.choosing(choose(check, None))

    def _skipped_in_good_faith(self, job: Job) -> bool:
        """If the chosen tests never ran here anyway, the rest of the suite can still vouch."""
        if any(member.landing.approval for member in self._batch.members):
            return True
        on_base = run_on(self._dispatcher, job, self._batch.base, self._context)
        return not on_base.job.tests or not on_base.passed

    def _job(self, planned: PlannedCheck) -> Job:
        return planned.job(self._context.policy, self._batch.tip.commit)

    def _judged(self, planned: PlannedCheck, run: Run) -> tuple[CheckFinished, Failed | None]:
        verdict = _verdict_of(run)
        event = finished(planned, run, "no-verdict" if verdict == "none" else verdict)
        # Trunk's own checks have passed, so a proposed one fails by the change that proposes it.
        by_itself = kind_of(run.job.check).judges_a_change or (
            planned.proposed is not None and not self._has_replaced
        )
        by_itself |= bool(run.result.score or run.result.unscored)
        failed = Failed(self._batch.tip.tree, planned, run, self._context, not by_itself)
        return event, None if run.passed else failed

    def _finish(self, event: CheckFinished, failed: Failed | None) -> Failed | None:
        self._record(event)
        del self._unfinished[event.check.name]
        return failed

    def _record(self, *events: CheckFinished | CandidateJudged) -> None:
        with self._lane.store.write() as writer:
            writer.append(candidate_stream(self._batch.id), events)


def finished(
    planned: PlannedCheck, run: Run, outcome: CheckState, excuse: str | None = None
) -> CheckFinished:
    how = "cached" if run.cached else "flaky" if run.flaky and run.passed else None
    check = planned.as_run(run.job, run.result).but(
        outcome=outcome,
        reason=excuse or how,
        failures=tuple(failure.id for failure in run.result.failures[:MOST_FAILURES]),
        seconds=None if run.cached else round(run.result.seconds, 3),
        score=run.result.score,
        choice=None,
    )
    flaky = () if run.cached else run.flaky[:MOST_FAILURES]
    return CheckFinished(check=check, detail=run.result.detail, flaky=flaky, logs=run.logs)


def _verdict_of(run: Run) -> Literal["pass", "fail", "none"]:
    return "pass" if run.passed else "fail" if run.result.outcome == "fail" else "none"
