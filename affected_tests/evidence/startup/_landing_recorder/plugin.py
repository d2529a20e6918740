"""Tells the recorder which test pytest is working on, and writes the record at the end.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import lru_cache, partial
from inspect import unwrap
from pathlib import PurePath
from traceback import format_exc
from typing import Any

import pytest

from . import FAILED, INSIDE, PLUGIN, STALE, imports, journal
from .children import UNRECORDED
from .graph import pack, reachable
from .ledger import SESSION, Ledger
from .places import PROJECT, absolute, in_tree, owner_of


class Record:
    """One pytest process's part of the recording. An error in here only spoils the record."""

    def __init__(self) -> None:
        self.ledger = Ledger()
        self.collected: list[str] = []
        self.fixtures: dict[object, str] = {}
        """For each fixture that outlives a test, the subject of its latest value."""
        self.unseen_fixtures: set[str] = set()
        self.is_spoilt = self.is_controller = False
        self.pid = os.getpid()

    def attempt(self, step: Callable[..., object], *arguments: object) -> None:
        if self.is_spoilt or journal.in_child():
            return
        try:
            with journal.uncollected():
                step(*arguments)
        except Exception:
            self.is_spoilt = True
            print(f"No evidence is kept of this run:\n{format_exc()}", file=sys.stderr)

    def write(self) -> None:
        uses = self.ledger.graph()
        if self.is_controller:  # its children are the workers, which keep no journal
            uses = {subject: facts - {UNRECORDED} for subject, facts in uses.items()}
        roots = [SESSION, *(each for each in uses if each.startswith(("test:", "file:", "left:")))]
        document = {
            "python": sys.version_info[:2],
            "uses": pack({subject: uses[subject] for subject in reachable(uses, roots)}),
            "collected": self.collected,
        }
        with open(f"{journal.FOLDER}/records/{self.pid}", "w", encoding="ascii") as file:
            file.write(json.dumps(document))

    def share(self, definition: Any, fact: str, value: object) -> None:
        """Watch a fixture's value, or note that its users may pass on what cannot be seen."""
        heap, code = self.ledger.heap, getattr(unwrap(definition.func), "__code__", None)
        is_wide = definition.scope in ("session", "package")
        is_constant = value is None or isinstance(value, (str, bytes, int, float, PurePath))
        is_seen = heap.shows_all_of(value) and (is_wide or heap.stride == 1)
        if is_wide or is_seen:
            heap.watch(value, definition.argname, fact)
        if not (is_constant or is_seen) and code and owner_of(code.co_filename) == PROJECT:
            self.unseen_fixtures.add(fact)


def _begin() -> Record:
    """Leave an empty record, so that a process that never finishes one spoils the recording."""
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != PLUGIN]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    os.environ[INSIDE] = journal.family
    with suppress(OSError), open(f"{journal.FOLDER}/records/{os.getpid()}", "w"):
        pass
    record = Record()
    record.attempt(record.ledger.watch_loaded_modules)
    imports.after_load.append(partial(record.attempt, record.ledger.heap.watch_module))
    return record


_record = _begin()


def pytest_configure(config: Any) -> None:
    picks_single_tests = any("::" in str(argument) for argument in config.args)
    if picks_single_tests or any(config.getoption(name, False) for name in ("lf", "stepwise")):
        _record.is_spoilt = True


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes() -> None:
    """Workers are not children of a test: each writes a record of its own."""
    os.environ.pop(INSIDE, None)
    _record.is_controller = True


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    _record.attempt(_record.ledger.switch, _file_of(collector))
    outcome = yield
    if outcome.excinfo or outcome.get_result().failed:
        journal.note(FAILED)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> Generator[None, Any, None]:
    _record.attempt(_record.ledger.switch, "")
    yield
    _record.collected = [f"test:{_file_of(item)}::{_name_of(item)}" for item in items]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    file, name = _file_of(item), _name_of(item)
    _record.attempt(_record.ledger.switch, file, name)
    if isinstance(item, pytest.Function):  # it rests on its definition even if it is skipped
        parts = name.partition("[")[0].split("::")
        facts = [f"got:{file}:{parts[0]}", f"ran:{file}:{'.'.join(parts)}"]
    else:
        facts = [f"whole:{file}", f"scan:{file}"]
    for fact in facts if file else ():
        journal.PROBE.saw(fact)
    outcome = yield
    if outcome.excinfo:
        journal.note(STALE)


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "setup":
        _record.attempt(_record.ledger.forget_what_is_wiped)
    if report.failed and not _record.is_controller:
        journal.note(FAILED)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: Any) -> None:
    if _record.unseen_fixtures.intersection(_note_fixtures(getattr(item, "_request", None))):
        _record.ledger.together.add(_file_of(item))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, None]:
    if fixturedef.scope == "function":
        yield
        return
    fact = _record.fixtures[fixturedef] = f"fixture:{fixturedef.argname}.{len(journal.work)}"
    # Finalizers run last first, so these two enclose the fixture's own.
    fixturedef.addfinalizer(lambda: journal.end(fact))
    with journal.crediting(fact):
        outcome = yield
        _note_fixtures(request)
    fixturedef.addfinalizer(lambda: journal.begin(fact))
    if outcome.excinfo is None:
        _record.attempt(_record.share, fixturedef, fact, outcome.get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish() -> Generator[None, Any, None]:
    _record.attempt(_record.ledger.switch, "")
    yield


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    _record.attempt(_record.write)


def _note_fixtures(request: Any) -> list[str]:
    """Also those that were asked for by `getfixturevalue`."""
    definitions = getattr(request, "_fixture_defs", {}).values()
    facts = [_record.fixtures[each] for each in definitions if each in _record.fixtures]
    for fact in facts:
        journal.note(fact)
    return facts


def _name_of(item: Any) -> str:
    return str(item.nodeid).partition("::")[2]


def _file_of(node: Any) -> str:
    file = node.getparent(pytest.File)
    if file is None or isinstance(file, pytest.Package):
        return ""
    return _in_tree(str(getattr(file, "path", None) or file.fspath))


@lru_cache(maxsize=None)
def _in_tree(path: str) -> str:
    return in_tree(absolute(path)) or ""
