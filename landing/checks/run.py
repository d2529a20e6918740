"""The one way to run a job, for the queue, the audit, the judge, `doctor` and repairs."""

import itertools
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from deploy.runtime.process import Exit
from landing.checks.cache import Pass, ResultCache, digest
from landing.checks.private import private_paths
from landing.checks.rules import (
    combine,
    costs,
    covering,
    in_parts,
    is_worth_recording,
    may_try_shards,
    needs_whole_run,
    shard,
)
from landing.checks.slots import Slots, StoppedError
from landing.lane.context import Lane
from landing.lane.merges import Merge
from landing.model.events import CheckStarted, candidate_stream
from landing.model.jobs import Job, Result, again, may_have_bailed
from landing.policy.tables import Policy

if TYPE_CHECKING:
    from landing.checks.local.executor import AskCommand

_GLANCE = 0.1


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

    policy: Policy
    stop: threading.Event = field(default_factory=threading.Event)
    candidate: int = 0
    merges: Sequence[Merge] = ()
    """Those of the candidate's landings."""
    on_base: bool = False
    """The job runs for comparison, on something other than the candidate."""
    since: float = 0
    """A cached pass counts only if its run began after this time."""
    idle: bool = False
    """The job gives way to any other, by being called off."""
    label: str = ""
    """Follows the check's name in the log of events."""
    records: bool = True
    """A run of pytest renews the evidence."""


class CheckKind(Protocol):
    @property
    def judges_a_change(self) -> bool:
        """Whether it looks at a change, not a commit. Then a base has no result to compare with."""

    def run(self, dispatcher: "Dispatcher", job: Job, context: RunContext) -> Run: ...


class CommandCheck:
    """The usual kind: a command that passes or fails on one commit."""

    judges_a_change = False

    def run(self, dispatcher: "Dispatcher", job: Job, context: RunContext) -> Run:
        return dispatcher.run(job, context)


class Dispatcher:
    """Each method raises StoppedError if it is called off before there is a result."""

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self._serial = itertools.count(1)
        self._slots = Slots(lane.manifest.home / "slots")
        self.cache = ResultCache(lane.manifest.cache / "results")

    def slots(self, policy: Policy) -> Slots:
        self._slots.stated = policy.queue.slots or self.lane.executor.slots()
        return self._slots

    def execute(
        self, job: Job, log: Path, context: RunContext, starting: Callable[[], None] = lambda: None
    ) -> Result:
        """Run a job once, in a slot. If it names no `{affected}` files, it gets them all."""
        if job.check.takes_affected and not job.files:
            choose = self.lane.selections.between(context.policy, job.commit, job.commit)
            job = job.but(files=tuple(sorted(choose(job.check, None).why)))
        slots = self.slots(context.policy)
        check = job.check
        with slots.take(check.name, context.candidate, context.stop, context.idle, check.parallel):
            starting()
            result = self.lane.executor.run(self._walled(job, context.policy), log, context.stop)
        if result.outcome in ("pass", "fail"):
            if not (job.only or job.only_starts):
                self.cache.time(job, result)
        elif context.stop.is_set():
            raise StoppedError
        return result

    def ask(self, job: Job, request: str, log: Path, context: RunContext) -> tuple[Exit, bytes]:
        """Give a job's command some input, on this machine, and return its output."""
        with (
            self.slots(context.policy).take(job.check.name, 0, context.stop, context.idle),
            self.lend(job, log, context) as ask,
        ):
            return ask(request, log, None)

    @contextmanager
    def lend(
        self, job: Job, log: Path, context: RunContext, network: bool = True
    ) -> Iterator["AskCommand"]:
        """The same for many inputs. An author's command mostly waits, so this takes no slot.

        It has a model to call, so a sandbox leaves it the `network`.
        """
        from landing.checks.local.executor import LocalExecutor

        job = job.but(check=job.check.but(network=network))
        manifest, walled = self.lane.manifest, self._walled(job, context.policy)
        local = LocalExecutor(manifest.repository, manifest.checkout, manifest.home)
        with closing(local), local.lend(walled, log, context.stop) as ask:
            yield ask

    def run(self, job: Job, context: RunContext) -> Run:
        """A candidate's result: from the cache, or in shards and with retries."""
        key = None if job.only else self._key(job, context.policy)
        if key and (earlier := self.cache.find(key, _subjects(job), context.since)):
            return Run(job, Result(outcome="pass"), earlier.logs, cached=True)
        started = time.time()
        if self._is_better_plain(job, context):
            job, context = job.whole(), replace(context, records=False)
        run = self._in_shards(job, context)
        changes = [] if context.on_base else [c for each in context.merges for c in each.changes]
        if needs_whole_run(job, run.result, changes):
            whole = self._with_retries(job.whole(), context)
            run = replace(whole, logs=(*run.logs, *whole.logs), flaky=run.flaky)
        # Under a threshold, whether a part will do depends on the change and not just the tree.
        extent = run.result.extent
        if key and run.passed and not (extent and extent.has_threshold and not extent.is_whole):
            self.cache.add(key, Pass(subjects=_subjects(run.job), started=started, logs=run.logs))
        return replace(run, job=covering(run.job, run.result)) if run.result.failures else run

    def _is_better_plain(self, job: Job, context: RunContext) -> bool:
        has_evidence = job.check.runner == "pytest" and context.policy.affected.evidence
        is_chosen = job.left_out is not None and not (job.only or context.on_base)
        return has_evidence and is_chosen and not is_worth_recording(self.cache.count_in_vain(job))

    def _walled(self, job: Job, policy: Policy) -> Job:
        """Done here, where every job passes, so that none can be left out."""
        if policy.sandbox is None:
            return job
        private = tuple(map(str, private_paths(self.lane.manifest, policy)))
        return job.but(sandbox=policy.sandbox, private=private)

    def _key(self, job: Job, policy: Policy) -> str | None:
        environment = self.lane.executor.environment(job)
        if environment is None:
            return None
        return self.cache.key(job, self.lane.repository.tree_of(job.commit), policy, environment)

    def _in_shards(self, job: Job, context: RunContext) -> Run:
        timings = self.cache.timings(job.check.name)
        cost = costs(job, timings.tests)

        def is_brief(other: str) -> bool:
            return other != job.check.name and 2 * self.cache.timings(other).seconds < sum(
                cost.values()
            )

        check = job.check
        if may_try_shards(job, context.policy.sandbox):
            check = check.but(parallel=True)
        spare = self.slots(context.policy).spare(check.parallel, is_brief)
        parts = shard(cost, spare, timings.start or 0, job.together)
        if len(parts) == 1 or (job.is_whole and timings.has_threshold):
            return self._with_retries(job, context)
        runs = self._side_by_side(in_parts(job.but(check=check), parts), context)
        return Run(
            job,
            combine([run.result for run in runs]),
            logs=tuple(log for run in runs for log in run.logs),
            flaky=tuple(test for run in runs for test in run.flaky),
        )

    def _side_by_side(self, jobs: Sequence[Job], context: RunContext) -> list[Run]:
        """If they `bail`, the first with a new failure ends the others."""
        own = replace(context, stop=threading.Event())
        with ThreadPoolExecutor(len(jobs)) as pool:
            futures = [pool.submit(self._with_retries, each, own) for each in jobs]
            try:
                while wait(futures, _GLANCE).not_done and not context.stop.is_set():
                    runs = [each.result() for each in futures if each.done()]
                    if failed := [run for run in runs if may_have_bailed(run.job, run.result)]:
                        return failed
            finally:
                own.stop.set()
        return [each.result() for each in futures]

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
        mended = len(first.result.failures) - len(last.result.failures)
        result = last.result.but(
            seconds=first.result.seconds,
            durations=first.result.durations,
            passed=max(first.result.passed + mended, last.result.passed),
        )
        return Run(job, result, last.logs, flaky=failed if last.passed else ())

    def _once(self, job: Job, context: RunContext) -> Run:
        lane, name, stream = self.lane, job.check.name, candidate_stream(context.candidate)
        slug = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-")
        log = f"{stream}/{next(self._serial)}-{slug}.log"

        def note_start() -> None:
            started = CheckStarted(check=name + context.label, log=log, on_base=context.on_base)
            with lane.store.write() as writer:
                writer.append(stream, [started])

        def execute(job: Job) -> Result:
            return self.execute(job, lane.manifest.logs / log, context, note_start)

        if not context.records:
            return Run(job, execute(job), (log,))
        return Run(job, lane.selections.recording(context.policy, job, execute)[0], (log,))


def _subjects(job: Job) -> frozenset[str]:
    """What a pass proves. The last two are no file's names."""
    beyond = ["/others"] * (job.left_out is not None) + ["/whole"] * job.is_whole
    parts = (f"{test}::{digest(names)}" for test, names in job.spared.items())
    return frozenset({*({*job.tests} - job.spared.keys()), *parts, *job.files, *beyond})
