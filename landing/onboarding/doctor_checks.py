"""Running trunk's checks as the lane would, to learn whether they can be trusted."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from affected_tests import GitTree, Selector, Settings
from affected_tests.globs import matcher
from deploy.model.text import listed
from deploy.runtime.steps import SetupStep
from landing.checks import fresh
from landing.checks.run import Dispatcher, RunContext
from landing.lane.context import Lane
from landing.model.jobs import Job, Result, job_for
from landing.model.known_failures import is_tolerable, names_only_tests
from landing.onboarding.rules import findings
from landing.onboarding.rules.drafting.survey import CODE, SCRIPTS
from landing.onboarding.rules.findings import Finding, problem, sound, warning
from landing.onboarding.survey import sources_of
from landing.policy.tables import Check, Policy
from landing.queue.kinds import kind_of

_MOST_FILES = 20
_SAMPLE = 3
_SPOIL = 'for file; do rm -f "./$file" && echo "((( spoilt by landing doctor" > "./$file"; done'
# Without these the runner would not start, whichever copy of the code its tests use.
_is_settings = matcher(["**/conftest.py", "**/*.config.*"])


class CheckExaminer:
    def __init__(self, lane: Lane, policy: Policy, trunk: str) -> None:
        self._lane, self._policy, self._trunk = lane, policy, trunk
        self._files = lane.repository.files(trunk)
        tree = GitTree(lane.manifest.repository, trunk)
        self._selector = Selector(tree, tree, lane.manifest.cache / "selection")
        self._sources = sources_of(tree, self._selector)

    def of_usage(self) -> Iterator[Finding]:
        return findings.of_usage(self._policy, self._sources)

    def of_setup(self) -> Iterator[Finding]:
        """Before the checks, so that they get what it mends."""
        log = self._log("setup")
        context = RunContext(self._policy)
        if result := fresh.compare_setup(Dispatcher(self._lane), self._trunk, log, context):
            yield findings.of_setup(result, fresh.complaint(result)).but(log=str(log))

    def of(self, check: Check, quick: bool) -> Iterator[Finding]:
        """`quick`: of a suite, run only the few tests that show which code it uses."""
        subject = f"check {check.name}"
        if kind_of(check).judges_a_change:
            yield sound(subject, "It needs a change to judge.")
            return
        settings = Settings(runner=check.runner, cwd=check.cwd)
        suite = self._selector.tests(settings) if check.takes_tests else ()
        sample = self._direct_users(settings, suite) if suite else {}
        tests = (tuple(sample) or suite[:_SAMPLE]) if quick else suite
        files = tuple(filter(matcher(check.paths or ["**"]), self._files)) if check.per_file else ()
        job = job_for(self._policy, check, self._trunk, tests).but(files=files[:_MOST_FILES])
        job = job if quick and suite else job.whole()
        result, log = self._run(job, "run")
        if result.outcome == "pass" and check.takes_tests and not (suite or result.passed):
            next_step = "Add tests, or correct its `cwd` or the runner's own settings."
            yield warning(subject, "no-tests", "It starts, but finds no test.", next_step)
            return
        is_mostly_red = check.tolerates and names_only_tests(result) and not is_tolerable(result)
        if quick and suite and (is_mostly_red or result.outcome == "empty"):
            job = job.but(tests=suite).whole()  # Only that can show that most fail, or none runs.
            result, log = self._run(job, "run")
        passed = _passed(job, len(suite or files), result.seconds)
        finding = findings.of_result(check, result, passed)
        yield finding.but(log=log)
        if finding.outcome != "problem" and check.takes_tests:
            if red := {failure.test for failure in result.failures}:  # They fail, spoilt or not.
                sample = self._direct_users(settings, suite, but=red)
            few = job.but(tests=tuple(sample), left_out=None)
            yield self._uses_the_commit(few, [*{*sample.values()}])

    def _direct_users(
        self, settings: Settings, suite: Sequence[str], but: Collection[str | None] = ()
    ) -> dict[str, str]:
        """A few tests that are likely to run, each with the core file that is nearest to it."""
        kinds = {None: CODE, "pytest": (".py",)}.get(settings.runner, SCRIPTS)
        ours = (p for k in ("core", "ui") for p in findings.of_class(self._policy, self._files, k))
        code = {path for path in ours if path.endswith(kinds) and not _is_settings(path)} - {*suite}
        code -= {*self._selector.foundations(code, settings)}
        chains = self._selector.select(code, settings).why
        direct = [test for test, chain in chains.items() if chain[0] in code and test not in but]
        direct.sort(key=lambda test: ("skip" in self._sources.text(test), len(chains[test]), test))
        return {test: chains[test][0] for test in direct[:_SAMPLE]}

    def _uses_the_commit(self, job: Job, modules: Sequence[str]) -> Finding:
        """The only proof is a run that fails once the commit's code is spoilt."""
        subject, modules = f"check {job.check.name}", sorted(modules)
        if not modules:
            message = "None of its tests seems to import core code, so it may prove little."
            return warning(subject, "imports-unproven", message, "Add a test that does.")
        spoil = SetupStep(run=("/bin/sh", "-c", _SPOIL, "sh", *modules))
        result, log = self._run(job.but(setup=(*job.setup, spoil)), "spoilt")
        if result.outcome in ("fail", "broken"):
            return sound(subject, f"It tests the commit: it fails with {listed(modules)} spoilt.")
        if result.outcome != "pass":
            message = f"Which code it tests could not be shown. {result.detail}"
            return warning(subject, "imports-unproven", message, "Read its log.").but(log=log)
        return problem(
            subject,
            "wrong-code",
            f"It still passes with {listed(modules)} spoilt, so a broken change could land.",
            "It imports another copy, or hides its exit code. Start it with plain `python`, "
            "not by a path; install the project as editable; and name no checkout in `env`.",
        ).but(log=log)

    def _run(self, job: Job, kind: str) -> tuple[Result, str]:
        number = self._policy.checks.index(job.check) + 1
        slug = re.sub(r"[^A-Za-z0-9]+", "-", job.check.name)[:40]
        log = self._log(f"{number}-{slug}-{kind}")
        return Dispatcher(self._lane).execute(job, log, RunContext(self._policy)), str(log)

    def _log(self, name: str) -> Path:
        log = self._lane.manifest.logs / "doctor" / f"{name}.log"
        log.unlink(missing_ok=True)
        return log


def _passed(job: Job, total: int, seconds: float) -> str:
    if job.only_starts:
        return "It starts; trunk has no file for it."
    count, noun = len(job.tests or job.files), "test file" if job.tests else "file"
    part = f"{count} of {total}" if count < total else f"{total}"
    scope = f", on {part} {noun}{'s' * (total != 1)}" if total else ""
    return f"It passes on trunk in {seconds:.1f} s{scope}."
