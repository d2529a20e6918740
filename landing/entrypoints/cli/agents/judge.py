"""`landing judge`."""

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, one_line, say
from landing.mutation import run
from landing.mutation.rules import MutantResult

_MISSED = 1


@click.command()
@click.argument("ref", default="HEAD")
@click.option("--check", metavar="NAME", help="A judge of the policy, or a check that runs tests.")
@click.option("--faults", type=click.IntRange(1, 200), metavar="N", help="The most faults to seed.")
@click.option("--seed", type=int, default=0, metavar="N", help="Draw other faults.")
@json_option
@click.pass_obj
def judge(
    context: Context, ref: str, check: str | None, faults: int | None, seed: int, as_json: bool
) -> int:
    """Seed small faults in the Python lines that REF changes. Exits 1 if the tests miss one."""
    judgement = run.judge(
        context.lane, ref, check=check, faults=faults, seed=seed, on_result=_show_progress
    )
    if as_json:
        emit(judgement)
    else:
        say(judgement.summary)
        for each in judgement.missed:
            lines = (f"{each.file}:{each.line}", f"  - {each.before}", f"  + {each.after}")
            say("\n".join(("", *map(one_line, lines))))
        for warning in judgement.warnings:
            say(f"Warning: {warning}")
        if judgement.missed:
            say("\nNext: Add tests that fail with those changes, commit, and judge it again.")
    return _MISSED if judgement.missed else 0


def _show_progress(tried: MutantResult) -> None:
    verdict = "caught" if tried.caught_by else "missed"
    say(one_line(f"{verdict}  {tried.file}:{tried.line}  {tried.after}"), err=True)
