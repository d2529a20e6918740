"""Tells the recorder which test file pytest is working on, and writes the record at the end.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import lru_cache, partial
from traceback import format_exc
from typing import Any

import pytest

from . import INSIDE, PLUGIN, imports, journal
from .children import UNRECORDED
from .ledger import SESSION, Ledger
from .places import absolute, in_tree

_WIDE = ("session", "package")


class Record:
    """One pytest process's part of the recording. An error in here only spoils the record."""

    def __init__(self) -> None:
        self.ledger = Ledger()
        self.collected: Counter[str] = Counter()
        self.finished: Counter[str] = Counter()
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
        evidence = self.ledger.evidence()
        if self.is_controller:  # its children are the workers, which keep no journal
            evidence[SESSION].discard(UNRECORDED)
        tests = {
            test: {
                "facts": sorted(facts),
                "collected": self.collected[test],
                "finished": self.finished[test],
            }
            for test, facts in evidence.items()
        }
        with open(f"{journal.FOLDER}/records/{self.pid}", "w", encoding="ascii") as file:
            json.dump({"python": sys.version_info[:2], "tests": tests}, file)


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
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> Generator[None, Any, None]:
    _record.attempt(_record.ledger.switch, SESSION)
    yield
    _record.collected = Counter(map(_file_of, items))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    _record.attempt(_record.ledger.switch, _file_of(item))
    outcome = yield
    _record.finished[_file_of(item)] += outcome.excinfo is None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: Any) -> None:
    _note_fixtures(getattr(item, "_request", None))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, None]:
    if fixturedef.scope not in _WIDE:
        yield
        return
    fact = f"fixture:{fixturedef.argname}"
    # Finalizers run last first, so these two enclose the fixture's own.
    fixturedef.addfinalizer(lambda: journal.end(fact))
    with journal.crediting(fact):
        outcome = yield
        _note_fixtures(request)
    fixturedef.addfinalizer(lambda: journal.begin(fact))
    if outcome.excinfo is None:
        _record.attempt(_record.ledger.heap.watch, outcome.get_result(), fixturedef.argname, fact)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish() -> Generator[None, Any, None]:
    _record.attempt(_record.ledger.switch, SESSION)
    yield


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    _record.attempt(_record.write)


def _note_fixtures(request: Any) -> None:
    """Also those that were asked for by `getfixturevalue`."""
    for name, definition in getattr(request, "_fixture_defs", {}).items():
        if definition.scope in _WIDE:
            journal.note(f"fixture:{name}")


def _file_of(node: Any) -> str:
    file = node.getparent(pytest.File)
    if file is None or isinstance(file, pytest.Package):
        return SESSION
    return _in_tree(str(getattr(file, "path", None) or file.fspath))


@lru_cache(maxsize=None)
def _in_tree(path: str) -> str:
    return in_tree(absolute(path)) or SESSION
