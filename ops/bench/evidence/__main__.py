"""Each command prints a Markdown table on stdout, and its progress on stderr."""

import re
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import click

from affected_tests import GitTree, Selector, WorkingTree
from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.choice import EvidenceSelector
from ops.bench.evidence.mutations import Change, Mutator
from ops.bench.selection.contenders import record
from ops.bench.selection.projects import DATA, Project, restore, work_option
from ops.bench.support import print_table

_FAILED = re.compile(r"^(?:FAILED|ERROR) (\S+?\.py)\b", re.MULTILINE)
_LONG_SUITES = Path(__file__).parent / "data"
_descriptions = click.argument(
    "descriptions", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


class Trial(NamedTuple):
    failing: int
    missed: int
    share: float
    """Of the test files."""


@click.group()
def main() -> None:
    """Measure selection from evidence. DESCRIPTIONS are as in the selection benchmark."""


@main.command()
@work_option
@click.option(
    "--each", type=click.IntRange(min=1), default=2, help="Faults of a kind in a project."
)
@click.option("--seed", default=1)
@_descriptions
def fresh(work: Path, each: int, seed: int, descriptions: Sequence[Path]) -> None:
    """Seed random faults, and hold each choice against a run of the whole suite."""
    trials: dict[str, list[Trial]] = defaultdict(list)
    for project in _projects(descriptions, work):
        for kind, trial in _trials(project, each, seed):
            trials[kind].append(trial)
    trials["all"] = [trial for of_kind in list(trials.values()) for trial in of_kind]
    rows = []
    for kind, some in trials.items():
        missed = f"{sum(t.missed for t in some)} of {sum(t.failing for t in some)}"
        rows.append((kind, len(some), missed, f"{mean(t.share for t in some):.0%}"))
    print_table(("Fault", "Faults", "Failing files missed", "Test files chosen"), rows)


@main.command()
@work_option
@click.option("--rounds", type=click.IntRange(min=1), default=3)
@_descriptions
def cost(work: Path, rounds: int, descriptions: Sequence[Path]) -> None:
    """Run each suite plainly and recorded, in turns. The default is two long suites."""
    projects = _projects(descriptions or sorted(_LONG_SUITES.glob("*.json")), work)
    header = ("Project", "Plain, CPU s", "Recorded, CPU s", "CPU ratio", "Wall ratio")
    print_table(header, ((each.name, *_cost(each, rounds)) for each in projects))


def _cost(project: Project, rounds: int) -> list[str]:
    python = project.python()
    pairs = [
        (_timed(lambda: project.pytest(python)), _timed(lambda: record(project)))
        for _ in range(rounds)
    ]
    seconds = (f"{median(pair[side][0] for pair in pairs):.1f}" for side in (0, 1))
    ratios = (f"{median(new[i] / old[i] for old, new in pairs):.2f}" for i in (0, 1))
    return [*seconds, *ratios]


def _timed(run: Callable[[], object]) -> tuple[float, float]:
    def clocks() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime + time.process_time(), time.monotonic()

    before, _, after = clocks(), run(), clocks()
    return after[0] - before[0], after[1] - before[1]


def _trials(project: Project, each: int, seed: int) -> Iterator[tuple[str, Trial]]:
    base = GitTree(project.checkout, "HEAD")
    evidence = Evidence().learning(record(project), base)
    files = base.files()
    package = [path for path in files if path.removeprefix("src/").startswith(f"{project.name}/")]
    data = [path for path in files if path.startswith("tests/") or path in package]
    modules = dict(base.read(path for path in package if path.endswith(".py")))
    assets = dict(base.read(path for path in data if not path.endswith(".py")))
    for kind, mutate in Mutator(modules, assets, seed).kinds.items():
        for change in filter(None, (mutate() for _ in range(each))):
            try:
                _apply(project, change)
                yield kind, _judge(project, evidence, base, f"{kind} in {', '.join(change)}")
            except subprocess.TimeoutExpired:
                print(f"{project.name}: {kind}: the suite hangs; left out", file=sys.stderr)
            finally:
                restore(project.checkout)


def _apply(project: Project, change: Change) -> None:
    restore(project.checkout)
    for path, content in change.items():
        file = project.checkout / path
        file.unlink() if content is None else file.write_bytes(content)


def _judge(project: Project, evidence: Evidence, base: GitTree, title: str) -> Trial:
    head = WorkingTree(project.checkout)
    selector = Selector(base, head)
    chosen, tests = (
        EvidenceSelector(evidence, selector, base, head).select().selection,
        selector.tests(),
    )
    options = ("-rfE", "--tb=no", "--continue-on-collection-errors")
    run = project.pytest(project.python(), *options)
    # A conftest that cannot be imported stops pytest before any test.
    failing = set(_FAILED.findall(run.stdout)) or set(tests if run.returncode else ())
    missed = sorted(failing - set(chosen.tests))
    counts = f"{len(chosen.tests)} of {len(tests)} chosen, {len(failing)} fail, missed {missed}"
    print(f"{project.name}: {title}: {counts}", file=sys.stderr)
    return Trial(len(failing), len(missed), len(chosen.tests) / len(tests))


def _projects(descriptions: Sequence[Path], work: Path) -> Iterator[Project]:
    for file in descriptions or sorted((DATA / "faults").glob("*.json")):
        yield Project.prepare(file, work)


if __name__ == "__main__":
    main()
