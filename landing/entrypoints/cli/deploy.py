"""`landing supervise`, and `landing deploy ...` for operators and outside supervisors."""

import math
import sys
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import click

from deploy.model.decisions import Report
from deploy.model.text import listed
from deploy.runtime.process import LOG_LIMIT, tail
from landing.entrypoints import terminal
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, one_line, say
from landing.errors import RefusedError
from landing.rollout import commands
from landing.rollout import undo as ways_back
from landing.rollout.rules.views import DeployView, UndoView

deploy_id = click.argument("id", metavar="ID", type=int)
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what it would do.")
_ONLY_THE_LATEST = "`landing deploy undo` takes back only the latest change, and keeps the state."


@click.command()
@json_option
@click.pass_obj
def supervise(context: Context, as_json: bool) -> None:
    """Run the agent: build, restart, watch and roll back. --json ends with the status."""
    from landing.entrypoints.cli.signals import on_stop_signals
    from landing.reports.status import status_of
    from landing.rollout.supervise import run_supervisor

    stopping = threading.Event()
    with on_stop_signals(stopping.set):
        run_supervisor(context.lane, stopping, show_progress)
    if as_json:
        emit(status_of(context.lane))


def show_progress(text: str) -> None:
    when = click.style(f"{datetime.now():%H:%M:%S}", dim=True)
    with suppress(OSError):  # The agent must outlive a closed terminal or a full log.
        click.echo(f"{when} {one_line(text)}", err=True)


@click.group()
def deploy() -> None:
    """Take, build and report on restarts. An outside supervisor needs next, release and report."""


@deploy.command("next")
@click.option("--wait", type=click.FloatRange(min=0), default=0, metavar="S", help="Wait for one.")
@json_option
@click.pass_obj
def claim(context: Context, wait: float, as_json: bool) -> None:
    """Claim the pending restart, or get an unfinished claim again."""
    if math.isnan(wait):
        raise click.BadParameter("it must be a number of seconds.", param_hint="--wait")
    _answer(commands.claim(context.lane, wait), as_json, "No restart is pending.")


@deploy.command()
@deploy_id
@json_option
@click.pass_obj
def release(context: Context, id: int, as_json: bool) -> None:
    """Build a claimed restart's release."""
    _answer(commands.release(context.lane, id), as_json)


@deploy.command()
@deploy_id
@click.argument("word", type=click.Choice(["ready", "live", "failed"]))
@click.option("--detail", metavar="TEXT", help="With failed: what went wrong.")
@click.option(
    "--output",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="With failed: a log, whose end the landings will carry.",
)
@json_option
@click.pass_obj
def report(
    context: Context, id: int, word: Report, detail: str | None, output: Path | None, as_json: bool
) -> None:
    """Say how a restart is going.

    ready starts probation, and live ends it. Report failed once the previous release is back.
    """
    _answer(
        commands.report(context.lane, id, word, detail, tail(output) if output else ""), as_json
    )


@deploy.command()
@click.option("--limit", type=click.IntRange(1, 10**6), default=100, show_default=True, metavar="N")
@json_option
@click.pass_obj
def history(context: Context, limit: int, as_json: bool) -> None:
    """List the latest restarts, oldest first. A skipped deploy is not one."""
    views = commands.history(context.lane, limit)
    if as_json:
        emit(views)
    else:
        say("\n".join(map(_line, views)) or "There has been no restart.")


@deploy.command()
@click.argument("id", metavar="[ID]", type=int, required=False)
@click.option(
    "--bytes", "limit", type=click.IntRange(1, LOG_LIMIT), default=16384, help="Of each log's end."
)
@json_option
@click.pass_obj
def logs(context: Context, id: int | None, limit: int, as_json: bool) -> None:
    """Print the output of a deploy's steps and process. Default: the live release's."""
    view = commands.logs(context.lane, id, limit)
    if as_json:
        emit(view)
    else:
        parts = (f"== deploy {view.id}: {kind} ==\n{text}" for kind, text in view.logs.items())
        say("\n".join(parts) or f"No output of deploy {view.id} is kept.")


@deploy.command()
@json_option
@click.pass_obj
def request(context: Context, as_json: bool) -> None:
    """Ask for a restart into trunk. Content that has failed before is tried again."""
    later = "The restart is noted, and is planned once the deploy or revert under way has ended."
    _answer(commands.request(context.lane), as_json, later)


@deploy.command()
@click.option("--keep-state", is_flag=True, help="Do not restore the snapshot.")
@dry_run_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask on a terminal.")
@json_option
@click.pass_obj
def rollback(context: Context, keep_state: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Return to the previous release. The lane then reverts the landings that forced this one."""
    plan = ways_back.preview_rollback(context.lane, keep_state)
    if dry_run:
        terminal.report(plan, _consequences(plan), as_json)
        return
    if not as_json:
        say(_consequences(plan), err=True)
    if not (yes or as_json) and sys.stdin.isatty():
        if not click.confirm("Roll back?", err=True):
            raise RefusedError("declined", "Nothing was changed.", _ONLY_THE_LATEST)
        if ways_back.preview_rollback(context.lane, keep_state) != plan:
            raise RefusedError("deploy-busy", "More has gone live meanwhile.", "Run it again.")
    _answer(ways_back.roll_back(context.lane, keep_state), as_json)


@deploy.command()
@dry_run_option
@json_option
@click.pass_obj
def undo(context: Context, dry_run: bool, as_json: bool) -> None:
    """Take back the latest change that went live, hot or not, and keep the state."""
    view = ways_back.undo(context.lane, dry_run)
    outcome = "It is undone." if view.done else "Its supervisor has yet to finish the undo."
    terminal.report(view, _consequences(view) + ("" if dry_run else f"\n{outcome}"), as_json)


@deploy.command()
@deploy_id
@click.argument("outcome", type=click.Choice(["completed", "not-started"]))
@click.option("--evidence", required=True, metavar="TEXT", help="How you know. It is recorded.")
@json_option
@click.pass_obj
def resolve(
    context: Context,
    id: int,
    outcome: Literal["completed", "not-started"],
    evidence: str,
    as_json: bool,
) -> None:
    """Say how a migration ended. This is needed if the supervisor died during it."""
    _answer(commands.resolve(context.lane, id, outcome, evidence), as_json)


def _answer(view: DeployView | None, as_json: bool, otherwise: str = "") -> None:
    if as_json:
        emit(view)
    else:
        say("\n".join(map(one_line, _story(view))) if view else otherwise)


def _consequences(view: UndoView) -> str:
    lines = [f"Back to {view.to[:12]}." if view.to else "Back to no release."]
    lines += [f"  reverted on trunk     {id}  {title}" for id, title in view.reverts.items()]
    lines += [f"  kept, and redeployed  {id}  {title}" for id, title in view.returns.items()]
    if view.restores_from:
        paths, then = listed(view.restores), f"{view.restores_from.astimezone():%Y-%m-%d %H:%M}"
        lines.append(f"{paths} goes back to {then}. What was written since is put aside.")
    else:
        migrated = ", though a migration may have changed it" if view.crosses_migration else ""
        lines.append(f"The state stays as it is{migrated}.")
    return "\n".join(map(one_line, lines))


def _story(view: DeployView) -> list[str]:
    state = "has failed" if view.state == "failed" else f"is {view.state}"
    if view.rolling_back:
        state = "is rolling back, which its supervisor has yet to finish"
    elif view.reason == "by-operator":
        state = "is rolled back"
    facts = {
        "target": view.target[:12],
        "landings": ", ".join(map(str, view.landings)),
        "because": listed(view.because) or "it was asked for",
        "release": view.path,
        "failure": view.detail,
        "then": view.aftermath,
        "set aside": view.aside,
    }
    return [f"Deploy {view.id} {state}.", *(f"  {k:<10}{v}" for k, v in facts.items() if v)]


def _line(view: DeployView) -> str:
    why = view.detail or listed(view.because) or "asked for"
    why += f" {view.aftermath}" if view.aftermath else ""
    state = "replaced" if view.state == "live" and not view.is_live else view.state
    landings = listed(view.landings)
    when = f"{view.planned_at.astimezone():%Y-%m-%d %H:%M}"
    carried = f"  (landing{'s' * (len(view.landings) > 1)} {landings})" if landings else ""
    return one_line(f"{view.id:>4}  {when}  {state:<10}  {view.target[:12]}  {why}{carried}")
