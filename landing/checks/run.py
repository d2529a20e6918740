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
from landing.model.jobs import Job, Result, again
from landing.policy.tables import Policy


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
class RunContext:
    """On whose behalf jobs run."""

    candidate: int
    policy: Policy
    stop: threading.Event
    on_base: bool = False
    """The job runs for comparison, on something other than the candidate."""
    since: float = 0
    """A cached pass counts only if its run began after this time."""


class Dispatcher:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._serial = itertools.count(1)
        self.slots = Slots()
        self.cache = ResultCache(lane.manifest.cache / "results")

    def run(self, job: Job, context: RunContext) -> Run:
        """Raises StoppedError if it is called off before there is a result."""
        key, subjects = self._key(job, context.policy), frozenset({*job.tests, *job.files})
        if key and (earlier := self.cache.find(key, subjects, context.since)):
            return Run(job, Result(outcome="pass"), earlier.logs, cached=True)
        started = time.time()
        run = self._in_shards(job, context)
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

    def _in_shards(self, job: Job, context: RunContext) -> Run:
        seconds = self.cache.timings(job.check.name).tests
        parts = shard(job.tests, seconds, self.slots.spare())
        if len(parts) == 1:
            return self._with_retries(job, context)
        with ThreadPoolExecutor(len(parts)) as pool:
            runs = list(
                pool.map(lambda part: self._with_retries(job.but(tests=part), context), parts)
            )
        return Run(
            job,
            combine([run.result for run in runs]),
            logs=tuple(log for run in runs for log in run.logs),
            flaky=tuple(test for run in runs for test in run.flaky),
        )

    def _with_retries(self, job: Job, context: RunContext) -> Run:
        first = last = self._once(job, context)
        if first.result.killed:
            first = last = self._once(job, context)
        for _ in range(job.check.retries):
            if last.result.outcome != "fail":
                break
            retry = self._once(again(job, last.result), context)
            # Only a verdict replaces a verdict.
            kept = retry if retry.result.outcome in ("pass", "fail") else last
            last = replace(kept, logs=(*last.logs, *retry.logs))
        if last is first:
            return first
        failed = tuple(failure.id for failure in first.result.failures) or (job.check.name,)
        result = last.result.but(seconds=first.result.seconds, durations=first.result.durations)
        return Run(job, result, last.logs, flaky=failed if last.passed else ())

    def _once(self, job: Job, context: RunContext) -> Run:
        lane, name = self._lane, job.check.name
        slug = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-")
        log = f"{candidate_stream(context.candidate)}/{next(self._serial)}-{slug}.log"
        with self.slots.take(name, context.candidate, context.stop):
            (lane.manifest.logs / log).parent.mkdir(parents=True, exist_ok=True)
            with lane.store.write() as writer:
                started = CheckStarted(check=name, log=log, on_base=context.on_base)
                writer.append(candidate_stream(context.candidate), [started])
            prepared = lane.selections.prepare(context.policy, job)
            result = lane.executor.run(prepared, lane.manifest.logs / log, context.stop)
        if context.stop.is_set() and result.outcome not in ("pass", "fail"):
            raise StoppedError
        lane.selections.learn(context.policy, prepared, result)
        return Run(job, result, (log,))
