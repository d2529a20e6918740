"""`landing scores` and `landing accept`."""

import click

from landing.entrypoints.cli.agents.landings import landing_id, waitable
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import json_option, one_line, report
from landing.evals import commands
from landing.lane.context import Lane
from landing.model.views import LandingView

_SHOWN = 10


@click.command()
@landing_id
@click.option("--reason", required=True, metavar="TEXT", help="Why. It is put on record.")
@waitable
def accept(lane: Lane, landing: int, reason: str) -> LandingView:
    """Let a landing go on that scored too low. Once it lands, its score is the mark."""
    return commands.accept(lane, landing, reason)


@click.command()
@click.option("--reset", metavar="CHECK", help="Start a new mark, from trunk's next score.")
@click.option("--reason", default="", metavar="TEXT", help="Why. --reset needs it.")
@json_option
@click.pass_obj
def scores(context: Context, reset: str | None, reason: str, as_json: bool) -> None:
    """Show the mark of each scored check, and trunk's latest scores."""
    if reset is not None:
        commands.reset(context.lane, reset, reason)
    view = commands.scores(context.lane)
    lines = "\n".join(one_line(_line(each)) for each in view.checks)
    report(view, lines or "No check of trunk's policy has a `score`.", as_json)


def _line(view: commands.MarkView) -> str:
    if view.mark is None:
        return f"{view.check}: no mark yet. Trunk is measured with the next change that runs it."
    trend = " ".join(f"{point.score:.4g}" for point in view.trend[-_SHOWN:])
    return f"{view.check}: the mark is {view.mark:.4g}. Trunk's latest scores: {trend}"
