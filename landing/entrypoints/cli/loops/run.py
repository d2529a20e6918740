"""`landing run`."""

import click

from eventstore import Recorded
from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.signals import on_stop_signals
from landing.entrypoints.terminal import emit, json_option, one_line
from landing.reports.rules.narration import tell
from landing.reports.status import status_of
from landing.wiring import loop_of


@click.command()
@click.option("--once", is_flag=True, help="Work until nothing can move, then exit.")
@json_option
@click.pass_obj
def run(context: Context, once: bool, as_json: bool) -> None:
    """Run the lane: merge, verify, move trunk, and plan deploys. --json ends with the status."""
    loop = loop_of(context.lane, once)
    with on_stop_signals(loop.stop), loop:
        loop.start()
        if not once:
            click.echo("The lane is running. Ctrl-C stops it.", err=True)
        loop.run(show_progress)
    if as_json:
        emit(status_of(context.lane))


def show_progress(recorded: Recorded) -> None:
    if text := tell(recorded.event):
        when = click.style(f"{recorded.at.astimezone():%H:%M:%S}", dim=True)
        who = click.style(f"{recorded.stream:<14}", fg=_COLOURS.get(recorded.event.type))
        click.echo(f"{when} {who} {one_line(text)}", err=True)


_COLOURS = {"landing-landed": "green", "landing-rejected": "red", "landing-held": "yellow"}
