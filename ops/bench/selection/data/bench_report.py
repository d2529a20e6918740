"""A pytest plugin that writes down each test's seconds, and whether it failed."""

import json
import os
from pathlib import Path
from typing import Any

_found: dict[str, tuple[float, bool]] = {}


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _found[report.nodeid] = 0, True


def pytest_runtest_logreport(report: Any) -> None:
    seconds, failed = _found.get(report.nodeid, (0, False))
    _found[report.nodeid] = seconds + report.duration, failed or report.failed


def pytest_sessionfinish() -> None:
    Path(os.environ["BENCH_REPORT"]).write_text(json.dumps(_found))
