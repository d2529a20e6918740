"""The test runners: how each is called, narrowed to some tests, and made to write a report."""

import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from landing.checks.local.output import Origin
from landing.checks.local.reports import Report, read_jest, read_pytest
from landing.model.jobs import Job

REPORT = "report.json"
_LONGEST_PATTERN = 20_000
_JEST_PLUGIN, _VITEST_PLUGIN = "jest_filter.cjs", "vitest_reporter.mjs"


@dataclass(frozen=True)
class Call:
    """What a runner adds to a check's command and environment."""

    options: tuple[str, ...]
    env: Mapping[str, str]


@dataclass(frozen=True)
class Runner:
    command: tuple[str, ...]
    plugin: str
    call: Callable[[Path, Job, Mapping[str, str]], Call]
    """From the folder that holds the plugin and will hold the report, and the environment."""
    read: Callable[[str, Origin], Report]
    nothing_found: int = 1
    """Its exit code when there is no test."""
    starts: str = "--version"
    """The option with which it starts and does nothing."""
    takes_ids: bool = False
    unreported: str | None = None
    """What it prints for a failure that it leaves out of its report."""
    shows_threshold: tuple[str, bytes] | None = None
    """If its plugin cannot see a threshold: the option that prints settings, and what to find."""


def _call_pytest(folder: Path, job: Job, env: Mapping[str, str]) -> Call:
    path = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(folder)]))
    # Every test runs. Otherwise a retry of the failed ones could pass for those that never did.
    goes_on = () if job.bail else ("--continue-on-collection-errors",)
    return Call(("-p", "landing_report", "--maxfail=0", *goes_on), {"PYTHONPATH": path})


def _call_vitest(folder: Path, job: Job, _: Mapping[str, str]) -> Call:
    reporters = (f"--reporter={each}" for each in ("default", "json", folder / _VITEST_PLUGIN))
    options = (*reporters, f"--outputFile.json={folder / REPORT}", "--bail=0", *_by_name(job.only))
    return Call(options, {"LANDING_PLUGINS": str(folder)})


def _call_jest(folder: Path, job: Job, _: Mapping[str, str]) -> Call:
    reporter = ("--json", f"--outputFile={folder / REPORT}", "--testLocationInResults")
    part = () if job.is_whole else (f"--filter={folder / _JEST_PLUGIN}", "--coverageThreshold={}")
    return Call((*reporter, "--bail=0", "--passWithNoTests", *part, *_by_name(job.only)), {})


def _by_name(only: Sequence[str]) -> tuple[str, ...]:
    cases = (each.partition("::")[2] for each in only)
    names = "|".join(re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in cases)
    fits = 0 < len(names) <= _LONGEST_PATTERN and names.isprintable()
    return (f"--testNamePattern=^(?:{names})$",) if fits else ()


RUNNERS = {
    "pytest": Runner(
        ("python", "-m", "pytest"),
        "landing_report.py",
        _call_pytest,
        read_pytest,
        nothing_found=5,
        takes_ids=True,
    ),
    "vitest": Runner(
        ("vitest", "run"),
        _VITEST_PLUGIN,
        _call_vitest,
        partial(read_jest, cut_short="pending"),
        starts="--help",
        unreported="Unhandled Errors",
    ),
    "jest": Runner(
        ("jest",),
        _JEST_PLUGIN,
        _call_jest,
        read_jest,
        shows_threshold=("--showConfig", b'"coverageThreshold": {\n'),
    ),
}


def _located(ids: Sequence[str], tree: Path) -> list[tuple[str, str]]:
    return [(str(tree / test), name) for test, _, name in (each.partition("::") for each in ids)]


def install(runner: Runner, job: Job, tree: Path, folder: Path) -> None:
    """Put the runner's plugin in `folder`, with the choice that it is to carry out."""
    choice = {
        "tests": [str(tree / test) for test in job.tests],
        "left_out": job.left_out and [str(tree / test) for test in job.left_out],
        "only": _located(job.only, tree),
        "known": _located(job.known, tree),
        "spared": {str(tree / test): names for test, names in job.spared.items()},
        "bail": job.bail,
        "first": [str(tree / test) for test in job.first if job.bail],
        "partial": not job.is_whole,
    }
    (folder / "choice.json").write_text(json.dumps(choice))
    shutil.copy(Path(__file__).with_name("plugins") / runner.plugin, folder)
