"""What an exit code, some output and a report amount to. A pass must be shown, never assumed."""

import re
import signal
from dataclasses import dataclass

from deploy.runtime.process import Exit
from landing.checks.local import commands, output
from landing.checks.local.reports import Report
from landing.checks.local.runners import RUNNERS
from landing.model.jobs import TRY_AGAIN, Extent, Failure, Job, Outcome, Result
from landing.policy.tables import Check

_MISSED_THRESHOLD = re.compile(
    r"^(?:FAIL Required test coverage|Jest: .*threshold|ERROR: .*[Cc]over.*threshold).*", re.M
)
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM)
"""Seldom the command's own doing: more often the kernel's, short of memory. sh adds 128."""


@dataclass(frozen=True)
class Ran:
    exit: Exit
    output: str
    """Its end, as plain text."""
    places: tuple[tuple[str, int], ...] = ()
    """The project's files and lines that the output names."""
    disk_full: bool = False


def could_not_run(check: Check, ran: Ran) -> Result | None:
    """Return the result of a command that gave no answer, or None if it gave one."""
    code = ran.exit.code
    if ran.exit.cancelled:
        return _result("unavailable", check, "was cancelled", ran)
    if ran.exit.timed_out:
        return _result("broken", check, f"was stopped at its limit of {check.timeout:g} s", ran)
    if code == TRY_AGAIN:
        return _result("unavailable", check, "exited with 75, which means no verdict", ran)
    if code is not None and (-code in _FROM_OUTSIDE or code - 128 in _FROM_OUTSIDE):
        return _result("broken", check, ran.exit.describe(), ran).but(killed=True)
    if code != 0 and ran.disk_full:
        return _result("unavailable", check, "failed on a full disk", ran)
    if code in (126, 127):
        said = output.shorten(ran.output.rstrip().rpartition("\n")[2]) or f"exit {code}"
        return _result("broken", check, f"could not be run: {said.rstrip('.')}", ran).but(
            missing=True
        )
    if code != 0 and (missing := output.missing_tool(ran.output)):
        return _result("broken", check, f"could not be run: {missing}", ran).but(missing=True)
    return None


def of_command(check: Check, ran: Ran) -> Result:
    if trouble := could_not_run(check, ran):
        return trouble
    if ran.exit.code == 0:
        return Result(outcome="pass")
    return _result("fail", check, ran.exit.describe(), ran)


def of_tests(job: Job, ran: Ran, report: Report | None, has_threshold: bool) -> Result:
    check = job.check
    if trouble := could_not_run(check, ran):
        return trouble
    ended = ran.exit.describe()
    if report is None:
        return _result("broken", check, f"{ended} and left no whole test report", ran)
    if report.unfinished and not (job.bail and report.failures.keys() - job.known):
        return _result("broken", check, f"{ended} with {_tests(report.unfinished)} not run", ran)
    verdict = _of_whole_report(check, ran, report)
    if verdict.outcome == "empty" and (report.has_spared or not job.tests):
        verdict = Result(outcome="pass")  # It imported what it was to, and has nothing to add.
    if verdict.failures and has_threshold and (missed := _MISSED_THRESHOLD.search(ran.output)):
        # It has the same exit code as the failed tests, and must not be tolerated with them.
        failure = Failure(id="Coverage threshold", message=output.shorten(missed[0]))
        verdict = verdict.but(failures=(*verdict.failures, failure))
    extent = Extent(
        is_whole=job.is_whole,
        found_more=report.found_more or not report.durations.keys() <= {*job.tests, *job.spared},
        has_threshold=has_threshold,
        covered=tuple(report.covered) if has_threshold else (),
    )
    return verdict.but(passed=len(report.passed), durations=dict(report.durations), extent=extent)


def _of_whole_report(check: Check, ran: Ran, report: Report) -> Result:
    ended = ran.exit.describe()
    runner = RUNNERS[check.runner or ""]
    if failures := tuple(report.failures.values()):
        detail = f"{_tests(len(failures))} failed."
        if runner.unreported and runner.unreported in ran.output:
            # Named as a failure of no file, so that a retry runs everything.
            failures += (Failure(id=runner.unreported, message="See the log."),)
        return Result(
            outcome="fail",
            detail=detail,
            failures=failures,
            excerpt=failures[0].message,
            implicated=tuple(report.implicated),
        )
    if report.passed:
        if ran.exit.code == 0:
            return Result(outcome="pass")
        return _result("fail", check, f"{ended}, although no test failed", ran)
    if ran.exit.code in (0, runner.nothing_found):
        return Result(outcome="empty", detail="No test ran.")
    return _result("broken", check, f"{ended} before any test ran", ran)


def _result(outcome: Outcome, check: Check, what: str, ran: Ran) -> Result:
    detail = f"`{commands.name(check)}` {what}."
    return Result(outcome=outcome, detail=detail, excerpt=output.excerpt(ran.output))


def _tests(count: int) -> str:
    return "1 test" if count == 1 else f"{count} tests"
