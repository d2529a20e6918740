"""Running the whole suite on trunk: it renews the evidence, and shows what selection missed."""

import bisect
import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from eventstore import locks
from landing.checks import fresh
from landing.checks.run import Dispatcher, RunContext
from landing.checks.slots import StoppedError
from landing.errors import RefusedError
from landing.lane.background import BackgroundTask
from landing.lane.context import Lane
from landing.model.events import LANE_STREAM, KnownFailuresChanged
from landing.model.jobs import Job, Result, job_for, narrowed
from landing.model.known_failures import is_tolerable
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
from landing.policy.tables import Check
from landing.selection.rules import (
    AUDIT_STREAM,
    Audited,
    AuditedCheck,
    AuditView,
    Escaped,
    audits_of,
)

_REST = 60.0
"""Seconds before an audit that ended in an error is tried again."""


def record(lane: Lane, progress: Callable[[str], None] = lambda text: None) -> AuditView:
    """Audit trunk now. A running lane's checks go first, so this may wait or start again."""
    lane.require_operator("run the whole suite on trunk")
    lane.trunk_with_policy()
    lane.store.upgrade()  # A refusal comes before the suite, not after it.
    has_waited = False
    while True:
        with lane.store.read() as reader:
            position, is_busy = reader.position(), reader.count(LANDINGS, "state:verifying")
        if not (is_busy and lane.store.has_leader()):
            with suppress(StoppedError):
                return _in_a_thread(lane, progress)
        if not has_waited:
            progress("Waiting for the lane's own checks. `landing pause` makes room.")
        has_waited = True
        lane.store.wait(position, timeout=1)


def _in_a_thread(lane: Lane, progress: Callable[[str], None]) -> AuditView:
    """So that Ctrl-C ends the check's processes in good order."""
    audit = Audit(lane, lane.trunk.fetch(), progress)
    if not audit.checks:
        raise RefusedError(
            "no-tests",
            "The policy has no check that runs tests.",
            'Add a [[check]] with runner = "pytest" to landing.toml.',
        )
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(audit.run).result()
        finally:
            audit.stop.set()


class Auditor(BackgroundTask):
    """Audits after trunk moves, and on the policy's cadence. It gives way to all other work."""

    _running: "tuple[Audit, Future[AuditView]] | None" = None
    _not_before = 0.0

    def tick(self, trunk: str, idle: bool) -> bool:
        if self._running and self._running[1].done():
            self._collect(self._running[1])
        elif self._running and not idle:
            self._running[0].stop.set()
        elif not self._running and idle and (audit := self._due(trunk)):
            pool = ThreadPoolExecutor(1, "audit")
            self._running = audit, pool.submit(audit.run)
            self._running[1].add_done_callback(lambda _: self.wake())
            pool.shutdown(wait=False)
        return False

    def close(self) -> None:
        if self._running:
            self._running[0].stop.set()
            self._running[1].exception()

    def _due(self, trunk: str) -> "Audit | None":
        policy = self.lane.policy_at(trunk)
        is_wanted = policy.affected.audit and any(check.takes_tests for check in policy.checks)
        if time.monotonic() < self._not_before or not is_wanted:
            return None
        with self.lane.store.read() as reader:
            audits, began = audits_of(reader), lane_state(reader).began
        if audits.is_overdue(policy.affected.audit, self.lane.now()):
            return Audit(self.lane, trunk)
        if not audits.has_moved(trunk, began):
            return None
        # Installing afresh is too slow for every landing, unless that may be its repair.
        return Audit(self.lane, trunk, tests_only=not (audits.latest and audits.latest.setup))

    def _collect(self, future: Future[AuditView]) -> None:
        self._running = None
        if error := future.exception():
            is_stopped = isinstance(error, StoppedError)
            self._not_before = time.monotonic() + (1 if is_stopped else _REST)
            if not is_stopped:
                raise error


class Audit:
    def __init__(
        self,
        lane: Lane,
        trunk: str,
        progress: Callable[[str], None] = lambda text: None,
        tests_only: bool = False,
    ) -> None:
        self._tests_only = tests_only
        self._lane, self._trunk, self._progress = lane, trunk, progress
        self._policy = lane.policy_at(trunk)
        self._logs = (f"audit/{trunk[:12]}-{number}.log" for number in itertools.count(1))
        self._dispatcher = Dispatcher(lane)
        self._files = set(lane.repository.files(trunk))
        self._known_failures: dict[str, tuple[str, ...]] = {}
        self._escapes: list[Escaped] = []
        self.checks = [check for check in self._policy.checks if check.takes_tests]
        self.stop = threading.Event()
        self._context = RunContext(self._policy, self.stop, idle=True)

    def run(self) -> AuditView:
        """Raises StoppedError if it is called off. Evidence that it has made by then is kept."""
        lane = self._lane
        if (alone := locks.take(lane.manifest.home / "audit.lock")) is None:
            raise StoppedError
        with alone:
            self._clear_logs()
            setup = "" if self._tests_only else self._audit_setup()
            checks = tuple(map(self._audit, self.checks))
        audited = Audited(
            commit=self._trunk, checks=checks, setup=setup, tests_only=self._tests_only
        )
        is_current = lane.trunk.cached() == self._trunk  # or a landing knows better by now
        with lane.store.write() as writer:
            known = lane_state(writer).known_failures
            changes = [
                KnownFailuresChanged(check=name, failures=ids)
                for name, ids in self._known_failures.items()
                if is_current and set(ids) != set(known.get(name, ()))
            ]
            writer.append(LANE_STREAM, changes)
            writer.append(AUDIT_STREAM, [*self._escapes, audited])
        return AuditView(
            commit=self._trunk, checks=checks, setup=setup, escapes=tuple(self._escapes)
        )

    def _clear_logs(self) -> None:
        """Only those of the last finished audit are still of use."""
        with self._lane.store.read() as reader:
            latest = audits_of(reader).latest
        kept = latest.commit[:12] if latest and latest.commit != self._trunk else None
        for log in self._lane.manifest.logs.glob("audit/*.log"):
            if log.name.partition("-")[0] != kept:
                log.unlink(missing_ok=True)

    def _audit_setup(self) -> str:
        log = self._lane.manifest.logs / next(self._logs)
        result = fresh.compare_setup(self._dispatcher, self._trunk, log, self._context)
        return (fresh.complaint(result) if result else None) or ""

    def _audit(self, check: Check) -> AuditedCheck:
        choose = self._lane.selections.between(self._policy, self._trunk, self._trunk)
        job = job_for(self._policy, check, self._trunk, sorted(choose(check, None).why)).whole()
        self._progress(f"{check.name}: running {len(job.tests)} test files")
        log = next(self._logs)
        result, recorded = self._lane.selections.recording(
            self._policy, job, lambda job: self._run(job, log)
        )
        job = job.but(
            tests=tuple(sorted({*job.tests, *self._files.intersection(result.durations)}))
        )
        audited = AuditedCheck(
            name=check.name, outcome="pass", tests=len(job.tests), recorded=recorded, log=log
        )
        self._note_known_failures(check, result)
        if result.outcome in ("pass", "empty"):
            return audited
        if result.outcome != "fail":
            return audited.but(outcome="no-verdict", detail=result.detail)
        return self._look_into(job, result, audited)

    def _note_known_failures(self, check: Check, whole: Result) -> None:
        if check.tolerates and (whole.outcome == "pass" or is_tolerable(whole)):
            self._known_failures[check.name] = tuple(sorted(each.id for each in whole.failures))

    def _look_into(self, job: Job, first: Result, audited: AuditedCheck) -> AuditedCheck:
        self._progress(f"{job.check.name}: failed; looking for the cause")
        failing = _failing(first, job)
        probe = job.but(tests=failing, left_out=None) if failing else job
        again = self._run(probe)
        if again.outcome == "pass" and probe != job:  # it may need the others' company to fail
            probe, again = job, self._run(job)
        if again.outcome == "pass":
            self._note_known_failures(job.check, again)
            detail = "It failed once, then passed unrecorded: a test is flaky, or minds recording."
            return audited.but(detail=detail)
        if again.outcome != "fail":
            return audited.but(outcome="no-verdict", detail=again.detail)
        failing = _failing(again, job)
        self._escapes += self._trace(probe, failing)
        is_tolerated = job.check.name in self._known_failures
        return audited.but(
            outcome="fail", failing=failing, detail=again.detail, tolerated=is_tolerated
        )

    def _trace(self, probe: Job, failing: Sequence[str]) -> Iterator[Escaped]:
        """Find, for each test file, the commit on trunk at which it began to fail."""
        repository, check = self._lane.repository, probe.check.name
        with self._lane.store.read() as reader:
            audits, began = audits_of(reader), lane_state(reader).began
        start = audits.passed_at.get(check, began)
        if start is None or not repository.contains(self._trunk, start):
            return
        line = [start, *repository.commits(start, self._trunk, "--first-parent")]
        broken = {self._trunk: failing}

        def fails(test: str, commit: str) -> bool:
            if commit not in broken:
                broken[commit] = self._failing_on(probe, commit)
            return test in broken[commit]

        for test in failing:
            if audits.knows(check, test):
                continue
            first = bisect.bisect_left(line, True, hi=len(line) - 1, key=lambda c: fails(test, c))
            if first and (landing := repository.landing_id(line[first])) is not None:
                paths = tuple(c.path for c in repository.changes(line[first - 1], line[first]))
                yield Escaped(
                    check=check, test=test, landing=landing, commit=line[first], paths=paths
                )

    def _failing_on(self, probe: Job, commit: str) -> Sequence[str]:
        """Without a verdict every test counts as failing, which blames no later landing."""
        job = narrowed(probe, commit, set(self._lane.repository.files(commit)))
        result = self._run(job) if job.tests else Result(outcome="pass")
        if result.outcome == "unavailable":
            raise StoppedError
        return () if result.outcome in ("pass", "empty") else _failing(result, job) or job.tests

    def _run(self, job: Job, log: str | None = None) -> Result:
        path = self._lane.manifest.logs / (log or next(self._logs))
        return self._dispatcher.execute(job, path, self._context)


def _failing(result: Result, job: Job) -> tuple[str, ...]:
    named = {failure.test for failure in result.failures}
    return tuple(test for test in job.tests if test in named)
