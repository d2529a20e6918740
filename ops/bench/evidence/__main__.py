"""Each command prints a Markdown table on stdout, and its progress on stderr."""

import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import click

from affected_tests import GitTree
from ops.bench.evidence.mutations import Change, Mutator
from ops.bench.selection.contenders import evidence, record
from ops.bench.selection.faults import Outcomes, failures, missed, share
from ops.bench.selection.projects import DATA, Project, restore, work_option
from ops.bench.support import print_table

_LONG_SUITES = Path(__file__).parent / "data"
_descriptions = click.argument(
    "descriptions", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


class Trial(NamedTuple):
    failing: int
    missed: int
    share: float
    """Of the suite's time."""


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
        lost = f"{sum(t.missed for t in some)} of {sum(t.failing for t in some)}"
        rows.append((kind, len(some), lost, f"{mean(t.share for t in some):.0%}"))
    print_table(("Fault", "Faults", "Failing tests missed", "Suite time chosen"), rows)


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
    choose, sound = evidence(project), project.outcomes()
    files = base.files()
    package = [path for path in files if path.removeprefix("src/").startswith(f"{project.name}/")]
    data = [path for path in files if path.startswith("tests/") or path in package]
    modules = dict(base.read(path for path in package if path.endswith(".py")))
    assets = dict(base.read(path for path in data if not path.endswith(".py")))
    for kind, mutate in Mutator(modules, assets, seed).kinds.items():
        for change in filter(None, (mutate() for _ in range(each))):
            try:
                _apply(project, change)
                title = f"{kind} in {', '.join(change)}"
                yield kind, _judge(project, sound, choose(change), title)
            except subprocess.TimeoutExpired:
                print(f"{project.name}: {kind}: the suite hangs; left out", file=sys.stderr)
            finally:
                restore(project.checkout)


def _apply(project: Project, change: Change) -> None:
    restore(project.checkout)
    for path, content in change.items():
        file = project.checkout / path
        file.unlink() if content is None else file.write_bytes(content)


def _judge(project: Project, sound: Outcomes, chosen: Collection[str], title: str) -> Trial:
    failing = failures(project.outcomes()) - failures(sound)
    lost, part = missed(failing, chosen), share(project, sound, chosen)
    told = f"{part:.0%} chosen, {len(failing)} fail, missed {sorted(lost)[:5]}"
    print(f"{project.name}: {title}: {told}", file=sys.stderr)
    return Trial(len(failing), len(lost), part)


def _projects(descriptions: Sequence[Path], work: Path) -> Iterator[Project]:
    for file in descriptions or sorted((DATA / "faults").glob("*.json")):
        yield Project.prepare(file, work)


if __name__ == "__main__":
    main()
