"""The test runners: how each is called, narrowed to some tests, and made to write a report."""

import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from landing.checks.local import pytest_report
from landing.checks.local.output import Origin
from landing.checks.local.reports import Report, read_jest, read_pytest

_LONGEST_PATTERN = 20_000

Case = tuple[str, str]
"""A test file's absolute path, and a test's name in it."""


@dataclass(frozen=True)
class Call:
    """What a runner adds to a check's command and environment."""

    options: tuple[str, ...]
    env: Mapping[str, str]


@dataclass(frozen=True)
class Runner:
    command: tuple[str, ...]
    call: Callable[[Path, Sequence[Case], Mapping[str, str]], Call]
    """From the report's path, the only tests to run (all, if none) and the environment."""
    read: Callable[[str, Origin], Report]
    nothing_found: int = 1
    """Its exit code when there is no test."""
    starts: str = "--version"
    """The option with which it starts and does nothing."""
    takes_ids: bool = False
    unreported: str | None = None
    """What it prints for a failure that it leaves out of its report."""


def _call_pytest(report: Path, only: Sequence[Case], env: Mapping[str, str]) -> Call:
    plugins = report.with_name("plugins")
    plugins.mkdir(exist_ok=True)
    shutil.copyfile(pytest_report.__file__, plugins / "landing_report.py")
    path = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(plugins)]))
    added = {"PYTHONPATH": path, pytest_report.REPORT: str(report)}
    if only:
        report.with_name("only.json").write_text(json.dumps(only))
        added[pytest_report.ONLY] = str(report.with_name("only.json"))
    # Every test runs. Otherwise a retry of the failed ones could pass for those that never did.
    return Call(("-p", "landing_report", "--maxfail=0", "--continue-on-collection-errors"), added)


def _call_vitest(report: Path, only: Sequence[Case], _: Mapping[str, str]) -> Call:
    reporters = ("--reporter=default", "--reporter=json", f"--outputFile.json={report}")
    return Call((*reporters, "--bail=0", *_by_name(only)), {})


def _call_jest(report: Path, only: Sequence[Case], _: Mapping[str, str]) -> Call:
    reporter = ("--json", f"--outputFile={report}", "--testLocationInResults")
    return Call((*reporter, "--bail=0", *_by_name(only), "--runTestsByPath"), {})


def _by_name(only: Sequence[Case]) -> tuple[str, ...]:
    names = "|".join(re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for _, name in only)
    fits = 0 < len(names) <= _LONGEST_PATTERN and names.isprintable()
    return (f"--testNamePattern=^(?:{names})$",) if fits else ()


RUNNERS = {
    "pytest": Runner(
        ("python", "-m", "pytest"), _call_pytest, read_pytest, nothing_found=5, takes_ids=True
    ),
    "vitest": Runner(
        ("vitest", "run"),
        _call_vitest,
        partial(read_jest, cut_short="pending"),
        starts="--help",
        unreported="Unhandled Errors",
    ),
    "jest": Runner(("jest",), _call_jest, read_jest),
}
