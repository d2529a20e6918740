"""`landing status`."""

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option
from landing.lane.context import Lane
from landing.reports.status import status_of


@click.command()
@click.option("--agent", metavar="NAME", help="Only this agent's landings.")
@click.option("--watch", is_flag=True, help="Keep the view up to date, until Ctrl-C.")
@click.option("--brief", is_flag=True, help="Answer with JSON of under 2 KB, for a model to read.")
@json_option
@click.pass_obj
def status(context: Context, agent: str | None, watch: bool, brief: bool, as_json: bool) -> None:
    """Show trunk, what is live, what needs a person, and the open and latest landings."""
    if watch and (as_json or brief):
        raise click.UsageError("--watch is for people. Programs can use `landing events --follow`.")
    if brief:
        from landing.reports.rules.brief import brief_of

        emit(brief_of(status_of(context.lane, agent)))
    elif as_json:
        emit(status_of(context.lane, agent))
    elif watch:
        _watch(context.lane, agent)
    else:
        from landing.entrypoints.cli import render

        render.console().print(render.status(status_of(context.lane, agent), context.lane.now()))


def _watch(lane: Lane, agent: str | None) -> None:
    from rich.live import Live

    from landing.entrypoints.cli import render

    with Live(console=render.console(), auto_refresh=False) as live:
        while True:
            with lane.store.read() as reader:
                position = reader.position()
            live.update(render.status(status_of(lane, agent), lane.now()), refresh=True)
            lane.store.wait(position, timeout=1)
