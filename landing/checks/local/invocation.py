"""Runs a job's commands in a tree that is ready for them."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from affected_tests.languages.python.discovery import CONFIG_FILES
from affected_tests.paths import ancestors, within
from deploy.runtime import process
from deploy.runtime.sandbox import Sandbox
from deploy.runtime.steps import Flag, argv
from landing.checks.local import commands, outcomes, output, scores
from landing.checks.local.outcomes import Ran
from landing.checks.local.output import Origin
from landing.checks.local.reports import Report
from landing.checks.local.runners import REPORT, RUNNERS, Runner, install
from landing.checks.rules import combine
from landing.model.jobs import Failure, Job, Result

LOG_LIMIT = 2 << 20
_READ_BACK = 64 << 10
_LARGEST_REPORT = 256 << 20
_STARTED_AFTER = 3.0
_FULL_BELOW = 1 << 20

_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Invocation:
    job: Job
    origin: Origin
    temp: Path
    env: Mapping[str, str]
    log: Path
    cancelled: Flag
    keep_open: Sequence[int]
    sandbox: Sandbox | None

    def run(self) -> Result:
        job, check = self.job, self.job.check
        if job.only_starts:
            return self._start_tool()
        if check.runner:
            return self._run_tests(RUNNERS[check.runner])
        if check.score:
            return self._run_for_score()
        if check.per_file:
            files = job.only if job.only and set(job.only) <= set(job.files) else job.files
            return _until_no_verdict(self._run_on_file, files)
        return _until_no_verdict(self._run_command, commands.batches(job.tests or job.files))

    def _start_tool(self) -> Result:
        check = self.job.check
        if check.runner:
            result = outcomes.of_command(check, self._execute([RUNNERS[check.runner].starts]))
            return result.but(outcome="broken") if result.outcome == "fail" else result
        # With no file it may complain, or set about everything. Either way it has started.
        ran = self._execute([], timeout=min(check.timeout, _STARTED_AFTER))
        trouble = None if ran.exit.timed_out else outcomes.could_not_run(check, ran)
        return trouble or Result(outcome="pass")

    def _run_command(self, paths: Sequence[str]) -> Result:
        ran = self._execute(items := self._arguments(paths))
        return self._with_leads(outcomes.of_command(self.job.check, ran), ran, items)

    def _run_for_score(self) -> Result:
        """Its stdout is kept apart, so that neither a late warning nor masking spoils the line."""
        with tempfile.NamedTemporaryFile(prefix="landing-") as file:
            ran = self._execute([], stdout=Path(file.name))
            printed = self.origin.plain(process.tail(Path(file.name), LOG_LIMIT // 4))
            note(self.log, printed.rstrip())
            ran = replace(ran, output=printed[-_READ_BACK:] + ran.output)
            result = outcomes.of_command(self.job.check, ran)
            if result.outcome == "pass":
                result = scores.read(Path(file.name), self.origin)
        return self._with_leads(result, ran, []).but(
            reproduce=commands.reproduce(self.job.check, [])
        )

    def _run_on_file(self, file: str) -> Result:
        ran = self._execute(items := self._arguments([file]))
        result = self._with_leads(outcomes.of_command(self.job.check, ran), ran, items)
        if result.outcome != "fail":
            return result
        line = next((at for path, at in ran.places if path == file), None)
        message = output.shorten(result.excerpt)
        failure = Failure(id=file, test=file, file=file, line=line, message=message)
        return result.but(failures=(failure,), implicated=(file, *result.implicated))

    def _run_tests(self, runner: Runner) -> Result:
        job = self.job
        files = tuple(dict.fromkeys(each.partition("::")[0] for each in job.only))
        if not files or not set(files) <= set(job.tests):  # or some id is not a test's
            job = job.but(only=())
            return self._record(runner, job) if job.record else self._run_suite(runner, job)[0]
        job = job.but(tests=files, left_out=None)
        if all("::" in each for each in job.only):
            result, report = self._run_suite(runner, job)
            # An id may not be there next time, such as one with a random parameter.
            seen = {*report.passed, *report.failures} if report else set()
            if result.outcome == "unavailable" or seen >= set(job.only):
                return result
        return self._run_suite(runner, job.but(only=()))[0]

    def _record(self, runner: Runner, job: Job) -> Result:
        from affected_tests.evidence.recording import Recorder

        with Recorder(self.origin.tree, self.temp) as recorder:
            result, _ = replace(self, env=recorder.environment(self.env))._run_suite(runner, job)
            recording = recorder.finish()
            is_doubted = result.outcome not in ("pass", "unavailable")
            suspected = is_doubted and recorder.suspected(process.tail(self.log, LOG_LIMIT))
        if suspected:  # The recorder must never be what fails a candidate.
            result = self._run_suite(runner, job)[0]
        return result.but(recording=recording) if result.outcome in ("pass", "fail") else result

    def _run_suite(self, runner: Runner, job: Job) -> tuple[Result, Report | None]:
        folder = Path(tempfile.mkdtemp(dir=self.temp))
        install(runner, job, self.origin.tree, folder)
        call = runner.call(folder, job, self.env)
        ran = self._execute(call.options, call.env)
        report = self._read(runner, folder / REPORT)
        has_threshold = (folder / "threshold").exists()
        if runner.shows_threshold and report and report.has_coverage and job.left_out is not None:
            option, setting = runner.shows_threshold
            with tempfile.NamedTemporaryFile(prefix="landing-") as settings:  # out of its reach
                self._execute([option], stdout=Path(settings.name))
                has_threshold = setting in settings.read()
        result = outcomes.of_tests(job, ran, report, has_threshold)
        return self._with_leads(result, ran, self._to_reproduce(runner, result)), report

    def _read(self, runner: Runner, path: Path) -> Report | None:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_REPORT:
            return None
        try:
            return runner.read(path.read_text("utf-8"), self.origin)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None

    def _to_reproduce(self, runner: Runner, result: Result) -> list[str]:
        """The failed tests; or none, for the plain command, if naming them may change the run."""
        tests = [each.test for each in result.failures if each.test]
        if not runner.takes_ids:
            return self._arguments(list(dict.fromkeys(tests)))
        inner = {up for test in tests for up in ancestors(test) if not within(self.origin.cwd, up)}
        if any((self.origin.tree / up / name).exists() for up in inner for name in CONFIG_FILES):
            return []
        cases = (each.id.partition("::") for each in result.failures)
        return [commands.argument(self.job.check, test) + "".join(name) for test, *name in cases]

    def _with_leads(self, result: Result, ran: Ran, items: Sequence[str]) -> Result:
        if result.outcome in ("pass", "empty"):
            return result
        named = result.implicated or tuple(path for path, _ in ran.places)
        reproduce = commands.reproduce(self.job.check, items)
        return result.but(implicated=named, reproduce=reproduce)

    def _arguments(self, paths: Sequence[str]) -> list[str]:
        return [commands.argument(self.job.check, path) for path in paths]

    def _execute(
        self,
        items: Sequence[str],
        env: Mapping[str, str] = {},
        timeout: float | None = None,
        stdout: Path | None = None,
    ) -> Ran:
        command = commands.command(self.job.check, items)
        shown = command if isinstance(command, str) else shlex.join(argv(command))
        start = note(self.log, f"$ {self.origin.plain(shown)[:2000]}")
        options = process.Options(
            cwd=self.origin.tree / self.origin.cwd,
            env={**self.env, **env},
            log=self.log,
            log_limit=LOG_LIMIT,
            secrets=self.origin.secrets,
            keep_open=self.keep_open,
        )
        if stdout:
            options["stdout"] = stdout
        limit = timeout or self.job.check.timeout
        run = self.sandbox.run if self.sandbox else process.run
        ended = run(command, timeout=limit, cancel=self.cancelled, **options)
        written = self.log.stat().st_size - start  # Negative once the log has been cut.
        text = process.tail(self.log, written if 0 <= written < _READ_BACK else _READ_BACK)
        places = () if ended.ok else tuple(self.origin.places(text))
        return Ran(ended, self.origin.plain(text), places, is_full(self.origin.tree, self.temp))


def note(log: Path, line: str) -> int:
    """Add a line of our own to a log, and return where the log then ends."""
    with log.open("ab") as file:
        file.write(os.fsencode(line + "\n"))
        return file.tell()


def is_full(*folders: Path) -> bool:
    return any(shutil.disk_usage(each).free < _FULL_BELOW for each in folders if each.exists())


def _until_no_verdict(run: Callable[[_Part], Result], parts: Iterable[_Part]) -> Result:
    results = []
    for part in parts:
        results.append(run(part))
        if results[-1].outcome in ("broken", "unavailable"):
            break
    return combine(results)
