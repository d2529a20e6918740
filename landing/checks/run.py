"""Getting one check's result for one commit: from the cache, or by running it."""

import itertools
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from landing.checks.cache import Pass, ResultCache
from landing.checks.rules import combine, shard
from landing.checks.slots import Slots, StoppedError
from landing.lane.context import Lane
from landing.model.events import CheckStarted, candidate_stream
from landing.model.jobs import Job, Result
from landing.policy.tables import Policy
from landing.queue.rules import culprit


@dataclass(frozen=True)
class Run:
    job: Job
    result: Result
    logs: tuple[str, ...]
    cached: bool = False
    flaky: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.result.outcome == "pass"


@dataclass(frozen=True)
class Errand:
    """On whose behalf jobs run."""

    candidate: int
    policy: Policy
    stop: threading.Event
    on_base: bool = False
    """The job runs for comparison, on something other than the candidate."""
    since: float = 0
    """A cached pass counts only if its run began after this time."""


class Runner:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._serial = itertools.count(1)
        self.slots = Slots()
        self.cache = ResultCache(lane.manifest.cache / "results")

    def run(self, job: Job, errand: Errand) -> Run:
        """Raises StoppedError if the errand is called off before there is a result."""
        key, subjects = self._key(job, errand.policy), frozenset({*job.tests, *job.files})
        if key and (earlier := self.cache.find(key, subjects, errand.since)):
            return Run(job, Result(outcome="pass"), earlier.logs, cached=True)
        started = time.time()
        run = self._in_shards(job, errand)
        if run.result.outcome in ("pass", "fail") and not job.only_starts:
            self.cache.time(job.check.name, run.result.seconds, run.result.durations)
        if key and run.passed:
            self.cache.add(key, Pass(subjects=subjects, started=started, logs=run.logs))
        return run

    def _key(self, job: Job, policy: Policy) -> str | None:
        environment = self._lane.executor.environment(job)
        if environment is None:
            return None
        return self.cache.key(job, self._lane.repository.tree_of(job.commit), policy, environment)

    def _in_shards(self, job: Job, errand: Errand) -> Run:
        seconds = self.cache.timings(job.check.name).tests
        parts = shard(job.tests, seconds, self.slots.spare())
        if len(parts) == 1:
            return self._with_retries(job, errand)
        with ThreadPoolExecutor(len(parts)) as pool:
            runs = list(
                pool.map(lambda part: self._with_retries(job.but(tests=part), errand), parts)
            )
        return Run(
            job,
            combine([run.result for run in runs]),
            logs=tuple(log for run in runs for log in run.logs),
            flaky=tuple(test for run in runs for test in run.flaky),
        )

    def _with_retries(self, job: Job, errand: Errand) -> Run:
        first = last = self._once(job, errand)
        if first.result.killed:
            first = last = self._once(job, errand)
        for _ in range(job.check.retries):
            if last.result.outcome != "fail":
                break
            again = self._once(culprit.again(job, last.result), errand)
            # Only a verdict replaces a verdict.
            kept = again if again.result.outcome in ("pass", "fail") else last
            last = replace(kept, logs=(*last.logs, *again.logs))
        if last is first:
            return first
        failed = tuple(failure.id for failure in first.result.failures) or (job.check.name,)
        result = last.result.but(seconds=first.result.seconds, durations=first.result.durations)
        return Run(job, result, last.logs, flaky=failed if last.passed else ())

    def _once(self, job: Job, errand: Errand) -> Run:
        lane, name = self._lane, job.check.name
        slug = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-")
        log = f"{candidate_stream(errand.candidate)}/{next(self._serial)}-{slug}.log"
        with self.slots.take(name, errand.candidate, errand.stop):
            (lane.manifest.logs / log).parent.mkdir(parents=True, exist_ok=True)
            with lane.store.write() as writer:
                started = CheckStarted(check=name, log=log, on_base=errand.on_base)
                writer.append(candidate_stream(errand.candidate), [started])
            prepared = lane.selections.prepare(errand.policy, job)
            result = lane.executor.run(prepared, lane.manifest.logs / log, errand.stop)
        if errand.stop.is_set() and result.outcome not in ("pass", "fail"):
            raise StoppedError
        lane.selections.learn(errand.policy, prepared, result)
        return Run(job, result, (log,))
