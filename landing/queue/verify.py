"""Carrying out one candidate's verification plan."""

import graphlib
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from landing.checks.run import Dispatcher, Run, RunContext
from landing.checks.slots import StoppedError
from landing.lane.merges import Merge
from landing.model.events import CandidateJudged, CheckFinished, candidate_stream
from landing.model.jobs import Job, job_for, narrowed, still_fails
from landing.model.landing import Landing
from landing.model.verification import CheckState, Choose, PlannedCheck, Verdict, Verification
from landing.policy.tables import Policy
from landing.queue.kinds import kind_of

MOST_FAILURES = 200
"""How many failed tests are named in the log of events. A check's own log has them all."""


@dataclass(frozen=True)
class Member:
    landing: Landing
    merge: Merge


@dataclass(frozen=True)
class Batch:
    """A recorded candidate, with what it takes to verify it."""

    id: int
    members: Sequence[Member]
    policy: Policy
    verification: Verification
    chooser: Choose
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def base(self) -> str:
        return self.members[0].merge.base

    @property
    def tip(self) -> Merge:
        return self.members[-1].merge

    @property
    def landings(self) -> tuple[int, ...]:
        return tuple(member.landing.id for member in self.members)


@dataclass(frozen=True)
class Failed:
    """The first check of a candidate that did not pass."""

    tree: str
    planned: PlannedCheck
    run: Run


class Verifier:
    def __init__(self, dispatcher: Dispatcher, batch: Batch) -> None:
        self._lane, self._dispatcher, self._batch = dispatcher.lane, dispatcher, batch
        self._context = RunContext(
            batch.policy, batch.stop, batch.id, [each.merge for each in batch.members]
        )
        checks = batch.verification.checks
        self._unfinished = {check.name: check for check in checks if check.outcome == "planned"}

    def verify(self, known: Failed | None) -> Failed | None:
        """None means that every planned check passed. Raises StoppedError if it is called off."""
        failed = self._already_failed(known) or self._run_checks()
        if failed is None and self._unfinished:
            raise StoppedError
        spared = [check.skipped("earlier-failure") for check in self._unfinished.values()]
        verdict: Verdict = "pass" if failed is None else _verdict_of(failed.run)
        self._record(*(CheckFinished(check=c) for c in spared), CandidateJudged(verdict=verdict))
        return failed

    def _already_failed(self, known: Failed | None) -> Failed | None:
        if known is None or known.tree != self._batch.tip.tree:
            return None
        planned = self._unfinished.get(known.planned.name)
        if planned and still_fails(self._job(planned), known.run.job, known.run.result):
            return self._finish(planned, replace(known.run, cached=True))
        return None

    def _run_checks(self) -> Failed | None:
        """Run the cheapest first and independent ones side by side, until one does not pass."""
        order = graphlib.TopologicalSorter({c.name: c.after for c in self._batch.policy.checks})
        order.prepare()
        ready: list[str] = []
        running: dict[Future[tuple[PlannedCheck, Run]], str] = {}
        with ThreadPoolExecutor(len(self._unfinished) or 1) as pool:
            try:
                while order.is_active():
                    for name in order.get_ready():
                        ready.append(name) if name in self._unfinished else order.done(name)
                    ready.sort(key=lambda name: self._dispatcher.cache.timings(name).seconds)
                    while ready and len(running) < self._dispatcher.slots(self._batch.policy).count:
                        name = ready.pop(0)
                        running[pool.submit(self._run_check, self._unfinished[name])] = name
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        if failed := self._finish(*future.result()):
                            return failed
                        order.done(running.pop(future))
            finally:
                if running:
                    self._batch.stop.set()
        return None

    def _run_check(self, planned: PlannedCheck) -> tuple[PlannedCheck, Run]:
        job = self._job(planned)
        run = kind_of(job.check).run(self._dispatcher, job, self._context)
        if run.result.outcome == "empty" and self._skipped_in_good_faith(job):
            everything = planned.choosing(self._batch.chooser(job.check, None))
            if everything.tests != planned.tests:
                return everything, self._dispatcher.run(self._job(everything), self._context)
        return planned, run

    def _skipped_in_good_faith(self, job: Job) -> bool:
        """If the chosen tests never ran here anyway, the rest of the suite can still vouch."""
        if any(member.landing.approval for member in self._batch.members):
            return True
        base = self._batch.base
        on_base = narrowed(job, base, set(self._lane.repository.files(base)))
        context = replace(self._context, on_base=True)
        return on_base.only_starts or not self._dispatcher.run(on_base, context).passed

    def _job(self, planned: PlannedCheck) -> Job:
        policy = self._batch.policy
        job = job_for(policy, policy.check(planned.name), self._batch.tip.commit, planned.tests)
        return job.but(files=planned.files)

    def _finish(self, planned: PlannedCheck, run: Run) -> Failed | None:
        verdict = _verdict_of(run)
        self._record(finished(planned, run, "no-verdict" if verdict == "none" else verdict))
        del self._unfinished[planned.name]
        return None if run.passed else Failed(self._batch.tip.tree, planned, run)

    def _record(self, *events: CheckFinished | CandidateJudged) -> None:
        with self._lane.store.write() as writer:
            writer.append(candidate_stream(self._batch.id), events)


def finished(planned: PlannedCheck, run: Run, outcome: CheckState) -> CheckFinished:
    check = planned.but(
        outcome=outcome,
        reason="cached" if run.cached else "flaky" if run.flaky and run.passed else None,
        failures=tuple(failure.id for failure in run.result.failures[:MOST_FAILURES]),
        seconds=None if run.cached else round(run.result.seconds, 3),
        choice=None,
    )
    flaky = () if run.cached else run.flaky[:MOST_FAILURES]
    return CheckFinished(check=check, detail=run.result.detail, flaky=flaky, logs=run.logs)


def _verdict_of(run: Run) -> Verdict:
    return "pass" if run.passed else "fail" if run.result.outcome == "fail" else "none"
