"""The selectors under comparison.

A contender is given the sound project once, to learn from it. It returns a function that is
called while a fault is in the working tree, and that names what it would run: the ids of
tests, or whole files.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Collection
from pathlib import Path

import networkx

from affected_tests import GitTree, Selector, WorkingTree, select
from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.changes import learning
from affected_tests.evidence.choice import EvidenceSelector
from affected_tests.evidence.contents import Contents, parts_of
from affected_tests.evidence.recording import Recorder, Recording
from ops.bench.selection.projects import Fault, Project

Choose = Callable[[Fault], Collection[str]]
RUFF = [sys.executable, "-m", "ruff", "analyze", "graph", "--quiet"]
_TEST = re.compile(r"^(?:ERROR )?(\S+?\.py(?:::.*)?)(?: - .*)?$", re.MULTILINE)


class CannotRunError(Exception):
    """The contender does not work on this project."""


def import_graph(project: Project) -> Choose:
    base = GitTree(project.checkout, "HEAD")
    return lambda _: select(base, WorkingTree(project.checkout)).tests


def evidence(project: Project) -> Callable[[object], Collection[str]]:
    base = GitTree(project.checkout, "HEAD")
    known = learning(Evidence(), record(project), Contents(base))

    def choose(_: object) -> Collection[str]:
        head = WorkingTree(project.checkout)
        graph = Selector(base, head, project.checkout.with_name("parsed"))
        explained = EvidenceSelector(known, graph, base, head).select()
        chosen = {*explained.selection.tests} - explained.spared.keys()
        for file, spared in explained.spared.items():
            names = {parts_of(test)[2] for test in known.tests.get(file, ())}.difference(spared)
            chosen.update(f"{file}::{name}" for name in ("", *names))  # "": it is collected
        return chosen

    return choose


def record(project: Project) -> Recording:
    with Recorder(project.checkout) as recorder:
        run = project.pytest(project.python(), env=recorder.environment({}))
        recording = Recording.decode(recorder.finish() or "")
    if run.returncode != 0 or recording is None:
        raise CannotRunError(f"its recorded run exits {run.returncode}")
    return recording


def ruff(project: Project) -> Choose:
    return lambda fault: ruff_dependents(project.checkout, [fault.path])


def ruff_dependents(checkout: Path, changed: Collection[str]) -> set[str]:
    printed = subprocess.check_output([*RUFF, "--direction", "dependents"], cwd=checkout)
    graph: networkx.DiGraph[str] = networkx.DiGraph(json.loads(printed))
    graph.add_nodes_from(changed)
    return {file for layer in networkx.bfs_layers(graph, list(changed)) for file in layer}


def testmon(project: Project) -> Choose:
    python = project.python("pytest-testmon==2.4.2")
    for stale in project.checkout.glob(".testmondata*"):
        stale.unlink()
    first = project.pytest(python, "--testmon")
    if first.returncode not in (0, 1):
        raise CannotRunError(f"its first run exits {first.returncode}")
    return lambda _: _collected(project, python, "--testmon-nocollect", "--testmon-forceselect")


def impacted(project: Project) -> Choose:
    python = project.python("pytest-impacted==0.36.0")
    package = next(project.checkout.glob(f"**/{project.name}/__init__.py")).parent
    module = f"--impacted-module={package.relative_to(project.checkout)}"

    def choose(_: Fault) -> Collection[str]:
        # It skips the other tests, and deselects none, so only a run shows its choice.
        run = project.pytest(
            python,
            *("--impacted", module, "--impacted-tests-dir=tests"),
            *("--setup-plan", "--continue-on-collection-errors", "--verbosity=0"),
        )
        return _files(project, run, re.compile(r"^(?:ERROR | +)(\S+\.py)(?:::| |$)", re.MULTILINE))

    return choose


def _collected(project: Project, python: Path, *options: str) -> Collection[str]:
    run = project.pytest(python, *options, "--collect-only", "--verbosity=-1")
    return _files(project, run, _TEST)


def _files(
    project: Project, run: subprocess.CompletedProcess[str], pattern: re.Pattern[str]
) -> Collection[str]:
    if "while loading conftest" in run.stderr:
        return project.seconds.keys()  # the fault stops the whole run, so it is caught
    if run.returncode in (3, 4):
        raise CannotRunError(f"pytest exits {run.returncode}")
    return set(pattern.findall(run.stdout))


CONTENDERS: dict[str, Callable[[Project], Choose]] = {
    "evidence": evidence,
    "graph": import_graph,
    "testmon": testmon,
    "impacted": impacted,
    "ruff": ruff,
}
