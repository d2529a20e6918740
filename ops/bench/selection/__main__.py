"""Each command prints a Markdown table on stdout, and its progress on stderr."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import platformdirs

from ops.bench.selection import cases, faults, speed
from ops.bench.selection.contenders import CONTENDERS
from ops.bench.selection.projects import DATA, Project

_FILES = click.Path(exists=True, dir_okay=False, path_type=Path)
_work_option = click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_cache_path("landing-lane-bench"),
    help="Where downloads and environments are kept between runs.",
)


@click.group()
def main() -> None:
    """Measure test selection beside its peers."""


@main.command("faults")
@_work_option
@click.option("--only", multiple=True, type=click.Choice(list(CONTENDERS)), help="This selector.")
@click.argument("descriptions", nargs=-1, type=_FILES)
def run_faults(work: Path, only: Sequence[str], descriptions: Sequence[Path]) -> None:
    """Seed faults in real projects. DESCRIPTIONS default to data/faults/*.json."""
    files = descriptions or sorted((DATA / "faults").glob("*.json"))
    projects = [Project.prepare(file, work) for file in files]
    rows = [row for name in only or CONTENDERS for row in faults.rows(name, projects)]
    _print_table(faults.HEADINGS, rows)


@main.command("cases")
@click.argument("description", type=_FILES, default=DATA / "cases.json")
def run_cases(description: Path) -> None:
    """Select in tiny projects whose right answers are known."""
    _print_table(cases.HEADINGS, cases.rows(description))


@main.command("speed")
@_work_option
@click.option("--rounds", type=click.IntRange(min=1), default=5, show_default=True)
@click.option("--tenfold", is_flag=True, help="Also time a tree with ten times the files.")
def run_speed(work: Path, rounds: int, tenfold: bool) -> None:
    """Time the whole command on Django."""
    _print_table(speed.HEADINGS, speed.rows(work, rounds, tenfold))


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        click.echo(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
