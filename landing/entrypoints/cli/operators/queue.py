"""The commands that an operator uses from day to day."""

import click

from landing.entrypoints.cli.agents.landings import answer, landing_id, waitable
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, one_line, report
from landing.lane.context import Lane
from landing.model.views import LandingView
from landing.reports import status
from landing.submit import commands


@click.command()
@click.option(
    "--after", type=click.IntRange(0, 2**62), default=0, metavar="N", help="Start past N."
)
@click.option("--follow", is_flag=True, help="Go on printing events as they happen.")
@json_option
@click.pass_obj
def events(context: Context, after: int, follow: bool, as_json: bool) -> None:
    """Print the log, one JSON object a line."""
    for event in status.events(context.lane, after, follow):
        emit(event)


@click.command()
@landing_id
@json_option
@click.pass_obj
def approve(context: Context, landing: int, as_json: bool) -> None:
    """Let a landing go on that a guard has held, as for a protected path or weakened tests."""
    answer(commands.approve(context.lane, landing), as_json)


@click.command()
@landing_id
@click.option("--reason", required=True, metavar="TEXT", help="Why. It is shown with the landing.")
@waitable
def override(lane: Lane, landing: int, reason: str) -> LandingView:
    """Land, with no check and no approval, a landing that a check or a guard has stopped."""
    return commands.override(lane, landing, reason)


@click.command()
@landing_id
@click.option("--reason", metavar="TEXT", help="What the agent is told.")
@json_option
@click.pass_obj
def reject(context: Context, landing: int, reason: str | None, as_json: bool) -> None:
    """Turn down a landing that has not landed."""
    answer(commands.reject(context.lane, landing, reason), as_json)


@click.command()
@json_option
@click.pass_obj
def pause(context: Context, as_json: bool) -> None:
    """Start no candidate, and keep trunk where it is. Submissions still queue."""
    commands.set_paused(context.lane, True)
    report({"paused": True}, "Paused. `landing resume` ends the pause.", as_json)


@click.command()
@json_option
@click.pass_obj
def resume(context: Context, as_json: bool) -> None:
    """End a pause."""
    commands.set_paused(context.lane, False)
    report({"paused": False}, "Resumed.", as_json)


@click.command()
@json_option
@click.pass_obj
def flaky(context: Context, as_json: bool) -> None:
    """List the tests that have failed and then passed, the most frequent first."""
    tests = status.flaky_tests(context.lane)
    lines = [one_line(f"{each.times:4}  {each.id}  ({each.check})") for each in tests]
    report(tests, "\n".join(lines) or "No test has failed and then passed.", as_json)


@click.command()
@json_option
@click.pass_obj
def rebuild(context: Context, as_json: bool) -> None:
    """Make every view again from the log."""
    from landing.authoring.jobs.drive import write_reports

    context.lane.require_operator("rebuild the views")
    count = context.lane.store.rebuild()
    write_reports(context.lane)
    report({"events": count}, f"Rebuilt every view from {count} events.", as_json)
