"""Each command prints a Markdown table on stdout, and its progress on stderr."""

from collections.abc import Sequence
from pathlib import Path

import click

from ops.bench.selection import cases, faults, speed
from ops.bench.selection.contenders import CONTENDERS
from ops.bench.selection.projects import DATA, Project, work_option
from ops.bench.support import print_table

_FILES = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def main() -> None:
    """Measure test selection beside its peers."""


@main.command("faults")
@work_option
@click.option("--only", multiple=True, type=click.Choice(list(CONTENDERS)), help="This selector.")
@click.argument("descriptions", nargs=-1, type=_FILES)
def run_faults(work: Path, only: Sequence[str], descriptions: Sequence[Path]) -> None:
    """Seed faults in real projects. DESCRIPTIONS default to data/faults/*.json."""
    files = descriptions or sorted((DATA / "faults").glob("*.json"))
    projects = [Project.prepare(file, work) for file in files]
    rows = [row for name in only or CONTENDERS for row in faults.rows(name, projects)]
    print_table(faults.HEADINGS, rows)


@main.command("cases")
@click.argument("description", type=_FILES, default=DATA / "cases.json")
def run_cases(description: Path) -> None:
    """Select in tiny projects whose right answers are known."""
    print_table(cases.HEADINGS, cases.rows(description))


@main.command("speed")
@work_option
@click.option("--rounds", type=click.IntRange(min=1), default=5, show_default=True)
@click.option("--tenfold", is_flag=True, help="Also time a tree with ten times the files.")
def run_speed(work: Path, rounds: int, tenfold: bool) -> None:
    """Time the whole command on Django."""
    print_table(speed.HEADINGS, speed.rows(work, rounds, tenfold))


if __name__ == "__main__":
    main()
