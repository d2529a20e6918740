"""Test reports, read into one shape. A report that is not whole raises `ValueError`."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from landing.checks.local.output import Origin, shorten
from landing.model.jobs import Failure

_STACK_FRAME = re.compile(r"^\s+at .*$", re.MULTILINE)
_ERROR_LINE = re.compile(r"^E +(.*)$", re.MULTILINE)


@dataclass
class Report:
    passed: set[str] = field(default_factory=set)
    failures: dict[str, Failure] = field(default_factory=dict)
    durations: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    implicated: list[str] = field(default_factory=list)
    unfinished: int = 0
    """Tests that were collected, and neither run nor skipped."""
    found_more: bool = False
    has_spared: bool = False
    """It collected tests that need not run."""
    has_coverage: bool = False
    covered: list[str] = field(default_factory=list)
    """The files of which all ran."""

    def fail(
        self, test: str, name: str, message: str, places: list[tuple[str, int]], line: int | None
    ) -> None:
        """Record a failure. `places` starts with the innermost frame."""
        file, line = places[0] if places else (test, line)
        failure = Failure(
            id=case_id(test, name), test=test, file=file, line=line, message=shorten(message)
        )
        self.failures.setdefault(failure.id, failure)
        self.implicated += [*(path for path, _ in places), test]


def case_id(test: str, name: str) -> str:
    return f"{test}::{name}" if name else test


def read_pytest(content: str, origin: Origin) -> Report:
    """Read what `landing_report` wrote, which is several sessions if a script ran pytest again."""
    records = [json.loads(line) for line in content.splitlines()]
    sessions = [record for record in records if record["event"] == "finish"]
    events = [record["event"] for record in records]
    if not sessions or len(sessions) != events.count("start"):
        raise ValueError("pytest did not reach the end of its session")
    report = Report(found_more="more" in events, has_spared="spared" in events)
    report.covered = [origin.relative(f) for each in sessions for f in each.get("covered", ())]
    for session in sessions:
        report.unfinished += max(0, session["collected"] - session["finished"])
        tests = {file: origin.relative(file) for file in {c["file"] for c in session["cases"]}}
        for case in session["cases"]:
            _add_pytest_case(report, tests[case["file"]], case, origin)
    return report


def _add_pytest_case(report: Report, test: str, case: dict[str, Any], origin: Origin) -> None:
    report.durations[test] += case["seconds"]
    if case["status"] == "passed":
        report.passed.add(case_id(test, case["name"]))
    elif case["status"] == "failed":
        trace = case["trace"]
        message = case["message"] or "\n".join(_ERROR_LINE.findall(trace)[-4:]) or trace
        places = list(origin.places(trace))[::-1]
        report.fail(test, case["name"], origin.plain(message), places, case["line"])


def read_jest(content: str, origin: Origin, cut_short: str | None = None) -> Report:
    """vitest writes this format too, but its "pending" is a test that was `cut_short`."""
    document = json.loads(content)
    if document.get("wasInterrupted"):
        raise ValueError("the run was interrupted")
    report = Report()
    report.has_coverage, files = "coverageMap" in document, document.get("coverageMap") or {}
    report.covered = [origin.relative(file) for file in files if _ran_in_full(files[file])]
    for suite in document["testResults"]:
        test = origin.relative(suite["name"])
        report.durations[test] += max(0, suite["endTime"] - suite["startTime"]) / 1000
        cases = suite["assertionResults"]
        report.unfinished += sum(case["status"] == cut_short for case in cases)
        for case in cases:
            if case["status"] == "passed":
                report.passed.add(case_id(test, case["fullName"]))
            elif case["status"] == "failed":
                trace = "\n".join(case["failureMessages"] or ())
                line = (case.get("location") or {}).get("line")
                _add_jest_failure(report, test, case["fullName"], trace, line, origin)
        if suite["status"] == "failed" and all(case["status"] != "failed" for case in cases):
            trace = suite["message"] or "The file failed outside its tests."
            _add_jest_failure(report, test, "", trace, None, origin)
    return report


def _ran_in_full(file: dict[str, Any]) -> bool:
    """Istanbul counts the runs of each statement, function and arm of a branch."""
    return all([*file["s"].values(), *file["f"].values(), *map(all, file["b"].values())])


def _add_jest_failure(
    report: Report, test: str, name: str, trace: str, line: int | None, origin: Origin
) -> None:
    message = _STACK_FRAME.sub("", origin.plain(trace))
    report.fail(test, name, message, list(origin.places(trace)), line)
