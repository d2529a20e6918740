"""A pytest plugin that reports what was collected and what became of it, as JSON Lines.

JUnit XML has no test ids, and cannot show that a run ended early. This file is copied out and
loaded by the project's own pytest and Python, either of which may be old.
"""

import fnmatch
import json
import os
from typing import Any

REPORT = "LANDING_REPORT"
ONLY = "LANDING_ONLY"


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput"):  # Under xdist the controller hears of every test.
        config.pluginmanager.register(_Reporter(config, os.environ[REPORT]))


def pytest_collection(session: Any) -> None:
    """Leave out what conftest files ignore. pytest does that only for files that it finds."""
    ignored = [
        os.path.normpath(os.path.join(os.path.dirname(plugin.__file__), pattern))
        for plugin in session.config.pluginmanager.get_plugins()
        if str(getattr(plugin, "__file__", "")).endswith("conftest.py")
        for setting in ("collect_ignore", "collect_ignore_glob")
        for pattern in getattr(plugin, setting, None) or ()
    ]
    session.config.args[:] = [
        argument
        for argument in session.config.args
        if not any(fnmatch.fnmatch(os.path.abspath(argument) + "/", f"{at}/*") for at in ignored)
    ]


def pytest_collection_modifyitems(config: Any, items: "list[Any]") -> None:
    if ONLY in os.environ:
        with open(os.environ[ONLY], encoding="ascii") as listing:
            wanted = set(map(tuple, json.load(listing)))
        items[:] = [item for item in items if _split(config, item.nodeid) in wanted]


def _split(config: Any, nodeid: str) -> "tuple[str, str]":
    file, _, name = nodeid.partition("::")
    return os.path.normpath(os.path.join(str(config.rootpath), file)), name


class _Reporter:
    def __init__(self, config: Any, path: str) -> None:
        self._config = config
        self._path = path
        self._cases: list[dict[str, object]] = []
        self._finished = 0
        self._write({"event": "start"})

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._add(report, "failed")

    def pytest_runtest_logreport(self, report: Any) -> None:
        counts = report.failed or (report.passed and report.when == "call")
        self._add(report, report.outcome if counts else "skipped")

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_sessionfinish(self, session: Any) -> None:
        counts = {"collected": session.testscollected, "finished": self._finished}
        self._write({"event": "finish", "cases": self._cases, **counts})

    def _add(self, report: Any, status: str) -> None:
        file, name = _split(self._config, report.nodeid)
        case: dict[str, object] = {"file": file, "name": name, "status": status}
        case["seconds"] = getattr(report, "duration", 0)
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            case["message"] = crash.message[:2000] if crash else ""
            case["trace"] = report.longreprtext[-8000:]
            line = report.location[1] if name else None
            case["line"] = None if line is None else line + 1
        self._cases.append(case)

    def _write(self, record: "dict[str, object]") -> None:
        with open(self._path, "a", encoding="ascii") as report:
            report.write(json.dumps(record) + "\n")
