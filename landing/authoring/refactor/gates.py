"""Running things on a commit. Each goes through the dispatcher, for its slot and its sandbox."""

import graphlib
import re
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from affected_tests.globs import matcher
from deploy.runtime.bounded_log import CUT
from deploy.runtime.process import tail
from deploy.runtime.steps import Command, spelled
from landing.authoring.refactor.rules import differential
from landing.authoring.refactor.rules.conversion import Error
from landing.authoring.refactor.rules.spec import Spec
from landing.checks.run import CommandCheck, Dispatcher, RunContext
from landing.checks.slots import StoppedError
from landing.lane.context import Lane
from landing.model.jobs import Job, Result, job_for
from landing.model.verification import PlannedCheck, applies, plan_verification
from landing.policy.classify import Change, classify
from landing.policy.tables import Check, Paths, Policy
from landing.queue.kinds import kind_of

_SLOWER, _GRACE = 5, 10
"""A fault may loop for ever, so its run gets this many times the sound run, plus these seconds."""


class NoVerdictError(Exception):
    """Something could not be run, through no fault of the commit."""


class Gates:
    def __init__(
        self, lane: Lane, policy: Policy, spec: Spec, logs: Path, stop: threading.Event
    ) -> None:
        self._lane, self._policy, self._spec, self._logs = lane, policy, spec, logs
        self._dispatcher, self._context = Dispatcher(lane), RunContext(policy, stop)
        order = graphlib.TopologicalSorter({check.name: check.after for check in policy.checks})
        # The other kinds weigh a whole change, and do so when the job's landing comes.
        checks = map(policy.check, order.static_order())
        self.checks = [check for check in checks if isinstance(kind_of(check), CommandCheck)]
        self._sound: dict[tuple[str, str, tuple[str, ...]], Result] = {}

    def every_check(self, commit: str, files: Iterable[str]) -> list[Error]:
        """With all of its tests. A `{file}` check runs on those of `files` that it watches."""
        choose, planned = self._lane.selections.between(self._policy, commit, commit), []
        for check in self.checks:
            watched = filter(matcher(check.paths or ["**"]), files if check.per_file else ())
            each = PlannedCheck(name=check.name, files=tuple(watched))
            planned.append(each.choosing(choose(check, None)) if check.takes_tests else each)
        return self._first_failure(planned, commit)

    def affected_checks(self, base: str, commit: str) -> list[Error]:
        choose = self._lane.selections.between(self._policy, base, commit)
        changes = self._lane.repository.changes(base, commit)
        plan = plan_verification(self._as_core(changes), changes, choose)
        due = {each.name: each for each in plan.checks if each.is_due}
        return self._first_failure([due[c.name] for c in self.checks if c.name in due], commit)

    def cheap(self, commit: str, files: Sequence[str]) -> list[Error]:
        for command in self._spec.cheap:
            check = self._spec.check("cheap", command)
            if check.per_file and not files:
                continue
            result = self.try_cheap(command, commit, files)
            if result.outcome == "fail" and result.failures:
                return [
                    Error(
                        text=f"`{spelled(command)}` fails on {each.id}. {each.message}".strip(),
                        paths=(each.id,),
                        is_local=True,
                    )
                    for each in result.failures
                ]
            if result.outcome != "pass":
                return [self._error("A cheap command", result, commit, check)]
        return []

    def try_cheap(self, command: Command, commit: str, files: Sequence[str]) -> Result:
        job = job_for(self._policy, self._spec.check("cheap", command), commit)
        return self._run(job.but(files=tuple(files)) if job.check.per_file else job)

    def outputs(self, commit: str) -> tuple[str, ...]:
        return tuple(self._output(command, commit) for command in self._spec.differential)

    def differences(self, commit: str, expected: Sequence[str]) -> list[Error]:
        sides = zip(self._spec.differential, expected, self.outputs(commit), strict=True)
        return [differential.difference(each, old, new) for each, old, new in sides if old != new]

    def catches(self, sound: str, faulty: str, path: str, judges: Callable[[str], bool]) -> bool:
        """Whether tests that pass on one commit fail on the other. Only tests can show that."""
        choose = self._lane.selections.between(self._policy, sound, faulty)
        policy = self._as_core(changes := self._lane.repository.changes(sound, faulty))
        due = {c.name for c in policy.checks if applies(c, classify(changes, policy.paths))}
        plain = [c for c in self.checks if c.name in due and not (c.per_file or c.takes_affected)]
        for check in [check for check in plain if check.takes_tests] or plain:
            chosen: Collection[str] = choose(check, [path]).why if check.takes_tests else ()
            job = job_for(self._policy, check, sound, sorted(filter(judges, chosen)))
            if job.only_starts:
                continue
            if (key := (sound, check.name, job.tests)) not in self._sound:
                self._sound[key] = self._run(job)
            if self._sound[key].outcome == "pass":
                limit = min(check.timeout, _SLOWER * self._sound[key].seconds + _GRACE)
                result = self._run(job.but(commit=faulty, check=check.but(timeout=limit)))
                if result.outcome in ("fail", "broken"):
                    return True
        return False

    def _as_core(self, changes: Sequence[Change]) -> Policy:
        """A hot file may land unchecked, but its refactor is held to the tests like any code."""
        paths = classify(changes, self._policy.paths)
        checks = (c.but(tiers=(3,)) if applies(c, paths) else c for c in self._policy.checks)
        return self._policy.but(paths=Paths(), checks=tuple(checks))

    def _first_failure(self, planned: Iterable[PlannedCheck], commit: str) -> list[Error]:
        for each in planned:
            check = self._policy.check(each.name)
            job = each.job(self._policy, commit)
            for _ in range(1 + check.retries):
                if (result := self._run(job)).outcome != "fail":
                    break
            if result.outcome not in ("pass", "empty"):
                return [self._error(f"The check {check.name}", result, commit, check)]
        return []

    def _output(self, command: Command, commit: str) -> str:
        check = self._spec.check("differential", differential.framed(command))
        result = self._run(job_for(self._policy, check, commit))
        if result.outcome != "pass":
            return differential.no_output(f"It {result.detail.rpartition('` ')[2]}")
        log = self._log(commit, check).read_bytes()
        output = None if CUT in log else differential.output_in(log.decode(errors="replace"))
        return output or differential.no_output("It prints over 2 MiB. Have it print a digest.")

    def _run(self, job: Job) -> Result:
        (log := self._log(job.commit, job.check)).unlink(missing_ok=True)
        result = self._dispatcher.execute(job, log, self._context)
        if self._context.stop.is_set():
            raise StoppedError
        if result.outcome == "unavailable":
            raise NoVerdictError(result.detail)
        return result

    def _log(self, commit: str, check: Check) -> Path:
        return self._logs / f"{commit[:12]}-{re.sub('[^A-Za-z0-9]+', '-', check.name)}.log"

    def _error(self, what: str, result: Result, commit: str, check: Check) -> Error:
        lines = [f"{what} does not pass. {result.detail}"]
        for each in result.failures[:10]:
            place = f" at {each.file}:{each.line}" if each.file and each.line else ""
            lines.append(f"{each.id}{place}: {each.message}")
        if not result.failures:
            lines.append(result.excerpt or tail(self._log(commit, check), 1000))
        return Error(text="\n".join(lines).strip(), paths=result.implicated)
