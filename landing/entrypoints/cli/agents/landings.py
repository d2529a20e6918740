"""The commands that an agent uses."""

from collections.abc import Callable
from functools import wraps
from typing import BinaryIO

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, printable, say
from landing.git.repository import Revision
from landing.lane import lookup
from landing.lane.context import Lane
from landing.model.views import LandingView
from landing.reports import status
from landing.reports.logs import PAGE
from landing.reports.logs import logs as read_logs
from landing.submit import commands

_FAILED, _HELD, _UNDER_WAY = 1, 3, 4

landing_id = click.argument("landing", metavar="ID", type=int)
agent_option = click.option("--agent", metavar="NAME", help="Who is asking, for `status --agent`.")
after_option = click.option(
    "--after", type=int, metavar="ID", help="Land only once this landing has."
)
priority_option = click.option("--priority", default=0, metavar="N", help="Higher goes sooner.")
timeout_option = click.option(
    "--timeout", type=click.FloatRange(min=0), metavar="S", help="Stop waiting after S seconds."
)
holds_option = click.option(
    "--through-holds", is_flag=True, help="Go on waiting while a hold can lift by itself."
)
proposal_option = click.option(
    "--proposal", type=click.File("rb"), metavar="FILE|-", help="A proposal, in place of REF."
)


def proposed(lane: Lane, file: BinaryIO | None) -> Revision | None:
    """The commit for `--proposal`, if that is given."""
    if file is None:
        return None
    from landing.submit.proposals import as_revision
    from landing.submit.rules.proposals import LARGEST_PROPOSAL

    if click.get_current_context().params["ref"] is not None:
        raise click.UsageError("Give REF or --proposal, not both.")
    return as_revision(lane, file.read(LARGEST_PROPOSAL + 1))


def answer(view: LandingView, as_json: bool) -> None:
    if as_json:
        emit(view)
    else:
        from landing.entrypoints.cli import render

        render.brief(view)


def waitable(request: Callable[..., LandingView]) -> Callable[..., int]:
    """Make a command of a request to the lane. It prints the landing, or first waits for it."""

    @click.option("--wait", is_flag=True, help="Then wait, and exit as `wait` does.")
    @timeout_option
    @holds_option
    @json_option
    @wraps(request)
    def command(
        wait: bool, timeout: float | None, through_holds: bool, as_json: bool, **given: object
    ) -> int:
        lane = click.get_current_context().obj.lane
        view = request(lane, **given)
        if wait or through_holds:
            return _wait(lane, view, timeout, through_holds, as_json)
        answer(view, as_json)
        return 0

    return command


def _wait(
    lane: Lane, view: LandingView, timeout: float | None, through_holds: bool, as_json: bool
) -> int:
    if not view.done and not lane.store.has_leader():
        say(f"Waiting for landing {view.id}, though no lane is running yet.", err=True)
    view = status.wait(lane, view.id, timeout, through_holds).but(warnings=view.warnings)
    answer(view, as_json)
    if view.done:
        return 0 if view.succeeded else _FAILED
    return _HELD if view.state == "held" else _UNDER_WAY


@click.command()
@click.argument("ref", required=False)
@proposal_option
@json_option
@click.pass_obj
def plan(context: Context, ref: str | None, proposal: BinaryIO | None, as_json: bool) -> None:
    """Show what REF, or HEAD, would have to prove, and how it would deploy. Nothing is recorded."""
    from landing.reports.plan import plan_of

    change = proposed(context.lane, proposal) or ("HEAD" if ref is None else ref)
    view = plan_of(context.lane, change)
    if as_json:
        emit(view)
    else:
        from landing.entrypoints.cli import render

        render.plans(view.verification, view.deploy)


@click.command()
@click.argument("ref", default="HEAD")
@agent_option
@after_option
@priority_option
@waitable
def submit(
    lane: Lane, ref: str, agent: str | None, after: int | None, priority: int
) -> LandingView:
    """Queue the commit that REF names now. The same commit again gives the same landing."""
    return commands.submit(lane, ref, agent=agent, after=after, priority=priority)


@click.command()
@landing_id
@timeout_option
@holds_option
@json_option
@click.pass_obj
def wait(
    context: Context, landing: int, timeout: float | None, through_holds: bool, as_json: bool
) -> int:
    """Wait for a landing. Exits 0 if it succeeded, 1 if it failed, 3 if held, 4 if under way."""
    return _wait(context.lane, lookup.show(context.lane, landing), timeout, through_holds, as_json)


@click.command()
@landing_id
@json_option
@click.pass_obj
def show(context: Context, landing: int, as_json: bool) -> None:
    """Tell a landing's story, with the path behind each decision."""
    if as_json:
        emit(lookup.show(context.lane, landing))
    else:
        from landing.entrypoints.cli import render
        from landing.reports.story import story

        render.story(story(context.lane, landing))


@click.command()
@landing_id
@click.option("--check", metavar="NAME", help="Only this check.")
@click.option("--offset", type=int, default=0, help="The byte to start at.")
@click.option("--limit", type=int, default=PAGE, show_default=True, help="The most bytes to give.")
@json_option
@click.pass_obj
def logs(
    context: Context, landing: int, check: str | None, offset: int, limit: int, as_json: bool
) -> None:
    """Print the output of a landing's checks, failed ones first, and of its deploy."""
    page = read_logs(context.lane, landing, check=check, offset=offset, limit=limit)
    if as_json:
        emit(page)
        return
    click.echo(printable(page.text), nl=False)
    if page.size == 0:
        say(f"Nothing has run for landing {landing}.", err=True)
    elif page.next_offset is not None:
        left = page.size - page.next_offset
        say(f"\n{left} more bytes: add --offset {page.next_offset}", err=True)


@click.command()
@landing_id
@json_option
@click.pass_obj
def cancel(context: Context, landing: int, as_json: bool) -> None:
    """Take a landing out of the queue, and end its checks."""
    answer(commands.cancel(context.lane, landing), as_json)


@click.command()
@landing_id
@waitable
def retry(lane: Lane, landing: int) -> LandingView:
    """Try a held, rejected or rolled-back landing again."""
    return commands.retry(lane, landing)


@click.command()
@landing_id
@agent_option
@waitable
def revert(lane: Lane, landing: int, agent: str | None) -> LandingView:
    """Queue a landing that undoes this one."""
    from landing.submit.reverts import submit_revert

    return submit_revert(lane, [landing], agent=agent)
