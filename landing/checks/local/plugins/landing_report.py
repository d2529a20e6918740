"""A pytest plugin that leaves tests out, and reports what became of the rest as JSON Lines.

JUnit XML has no test ids, and cannot show that a run ended early. This file is copied out and
loaded by the project's own pytest and Python, either of which may be old.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import pytest

_FOLDER = os.path.dirname(__file__)


def pytest_configure(config: Any) -> None:
    with open(os.path.join(_FOLDER, "choice.json"), encoding="ascii") as file:
        choice = json.load(file)
    config.pluginmanager.register(_Narrower(choice))
    if (choice["left_out"] is None or choice["spared"]) and not choice["only"]:
        config.option.warn_unused_snapshots = True  # syrupy would fail on those of other tests
    if not hasattr(config, "workerinput"):  # Under xdist the controller hears of every test.
        config.pluginmanager.register(_Reporter(config, choice))


class _Narrower:
    """Naming files to pytest would change its root, its settings and what it collects."""

    def __init__(self, choice: "dict[str, Any]") -> None:
        self._tests, self._only = set(choice["tests"]), set(map(tuple, choice["only"]))
        self._left_out = None if choice["left_out"] is None else set(choice["left_out"])
        self._spared = {path: set(names) for path, names in choice["spared"].items()}
        self._ranks = {path: rank for rank, path in enumerate(choice["first"])}
        self._has_found_more = self._has_spared = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, parent: Any) -> Any:
        outcome = yield
        if outcome.excinfo is None:
            # It is an error for a file that the settings name to have no collector.
            is_named = parent.session.isinitpath
            nodes = outcome.get_result()
            outcome.force_result([n for n in nodes if self._runs(n) or is_named(_path_of(n))])

    def pytest_collection_modifyitems(self, config: Any, items: "list[Any]") -> None:
        items[:] = [item for item in items if self._runs(item.getparent(pytest.File))]
        if self._only:
            items[:] = [item for item in items if _split(config, item.nodeid) in self._only]
        elif self._spared:
            count = len(items)
            items[:] = [item for item in items if not self._is_spared(item)]
            self._has_spared = len(items) < count
        if self._ranks:
            items.sort(key=lambda item: self._ranks.get(_file_of(item), len(self._ranks)))

    def pytest_collection_finish(self) -> None:
        if self._has_found_more:
            _write({"event": "more"})
        if self._has_spared:
            _write({"event": "spared"})

    def _is_spared(self, item: Any) -> bool:
        return item.nodeid.partition("::")[2] in self._spared.get(_file_of(item), ())

    def _runs(self, file: Any) -> bool:
        if isinstance(file, pytest.Package):  # Before pytest 8 it is a kind of module.
            return True
        path = str(_path_of(file))
        if self._left_out is None:
            return path in self._tests
        # What a plugin makes of a file, as a linter does, is not what the selector left out.
        is_module = isinstance(file, pytest.Module)
        if is_module and path in self._left_out:
            return False
        self._has_found_more |= not (is_module and (path in self._tests or path in self._spared))
        return True


def _path_of(node: Any) -> Any:
    return getattr(node, "path", None) or getattr(node, "fspath", None)


def _file_of(item: Any) -> str:
    return str(_path_of(item.getparent(pytest.File)))


def _split(config: Any, nodeid: str) -> "tuple[str, str]":
    file, _, name = nodeid.partition("::")
    return os.path.normpath(os.path.join(str(config.rootpath), file)), name


class _Reporter:
    def __init__(self, config: Any, choice: "dict[str, Any]") -> None:
        self._config, self._is_partial, self._bails = config, choice["partial"], choice["bail"]
        self._known, self._has_new_failure = set(map(tuple, choice["known"])), False
        self._cases: list[dict[str, object]] = []
        self._finished = 0
        self._coverage: Any = None
        _write({"event": "start"})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        """By now pytest-cov has its threshold, whether from an option or coverage's settings."""
        plugin = self._config.pluginmanager.getplugin("_cov")
        if plugin and plugin.cov_controller and plugin.options.cov_fail_under:
            Path(_FOLDER, "threshold").touch()
            if self._is_partial:
                self._coverage, plugin.options.cov_fail_under = plugin.cov_controller, 0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Any:
        yield
        has_failed = self._bails and self._has_new_failure
        if has_failed and nextitem and _file_of(nextitem) != _file_of(item):
            item.session.shouldfail = "stopping after the first file that failed"

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._add(report, "failed")

    def pytest_runtest_logreport(self, report: Any) -> None:
        counts = report.failed or (report.passed and report.when == "call")
        self._add(report, report.outcome if counts else "skipped")

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_sessionfinish(self, session: Any) -> None:
        if self._is_partial and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        covered = self._covered() if self._coverage else []
        counts = {"collected": session.testscollected, "finished": self._finished}
        _write({"event": "finish", "cases": self._cases, "covered": covered, **counts})

    def _covered(self) -> "list[str]":
        path = os.path.join(_FOLDER, "coverage.json")
        with contextlib.suppress(Exception):  # such as for want of data: then no file is covered
            self._coverage.cov.json_report(outfile=path, ignore_errors=True)
            with open(path, encoding="utf-8") as report:
                files = json.load(report)["files"]
            full = (name for name in files if files[name]["summary"]["percent_covered"] == 100)
            return list(map(os.path.abspath, full))
        return []

    def _add(self, report: Any, status: str) -> None:
        file, name = _split(self._config, report.nodeid)
        case: dict[str, object] = {"file": file, "name": name, "status": status}
        case["seconds"] = getattr(report, "duration", 0)
        if report.failed:
            self._has_new_failure |= (file, name) not in self._known
            crash = getattr(report.longrepr, "reprcrash", None)
            case["message"] = crash.message[:2000] if crash else ""
            case["trace"] = report.longreprtext[-8000:]
            line = report.location[1] if name else None
            case["line"] = None if line is None else line + 1
        self._cases.append(case)


def _write(record: "dict[str, object]") -> None:
    with open(os.path.join(_FOLDER, "report.json"), "a", encoding="ascii") as report:
        report.write(json.dumps(record) + "\n")
