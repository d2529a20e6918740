"""`landing live`."""

import threading
from pathlib import Path

import click

from landing.authoring.live import commands, probe, roots
from landing.authoring.live.commands import LiveStatus
from landing.authoring.live.rules.variants import MOST_VARIANTS
from landing.entrypoints.cli.agents.landings import agent_option, timeout_option
from landing.entrypoints.cli.authoring import print_job, run_job
from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.signals import on_stop_signals
from landing.entrypoints.terminal import emit, json_option, one_line, report, say
from landing.errors import RefusedError

_job = click.argument("job_id", metavar="JOB", type=click.IntRange(0, 2**62))


class _Live(click.Group):
    """Whatever names no subcommand is for `start`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_ours = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_ours else ["start", *args])


@click.group(cls=_Live, subcommand_metavar="[TARGET] --url DEV_SERVER | COMMAND")
def live() -> None:
    """Compare variants of an element in the running page, and accept one.

    `landing live --url http://localhost:5173` puts a bar in the dev server's pages, and stays in
    the foreground. TARGET is the app's folder, if that is not the nearest.
    """


@live.command()
@click.argument("target", type=click.Path(path_type=Path), required=False)
@click.option("--url", metavar="DEV_SERVER", help="The address that the dev server prints.")
@json_option
@click.pass_obj
def start(context: Context, target: Path | None, url: str | None, as_json: bool) -> None:
    """Put the bar in the app's pages, until it is stopped. This is the default."""
    from landing.authoring.live.helper import helper_for

    lane, stopping = context.lane, threading.Event()
    folder = lane.caller.directory / (target or "")
    if first := roots.running(roots.state_of(lane)):
        if target and roots.resolve(lane, folder).app != first.roots.app:
            message = f"`landing live` runs already, for {first.roots.app}."
            raise RefusedError("other-app", message, "Run `landing live stop` first.")
        return _report(commands.status(lane), as_json, "It is already running")
    if url is None:
        raise click.UsageError("Missing option '--url'.")
    url, found = probe.checked(url), roots.resolve(lane, folder)
    lane.trunk_with_policy()
    with on_stop_signals(stopping.set), helper_for(lane, found, url, stopping, _tell) as helper:
        _report(commands.status(lane), as_json, "Running" if helper else "It is already running")
        if helper:
            _tell(f"Open {url}, and press Alt+L to pick an element. Ctrl-C stops.")
            helper.run()
    return None


@live.command()
@click.argument("place", metavar="FILE:LINE")
@click.argument("instruction")
@click.option("--count", default=3, type=click.IntRange(1, MOST_VARIANTS), show_default=True)
@agent_option
@json_option
@click.pass_obj
def ask(
    context: Context, place: str, instruction: str, count: int, agent: str | None, as_json: bool
) -> int:
    """Ask for variants of the element on a line. Exits as `landing job` does."""
    return run_job(commands.ask(context.lane, place, instruction, count, agent), as_json)


@live.command()
@_job
@click.argument("variant", type=int)
@click.option("--set", "settings", multiple=True, metavar="ID=VALUE", help="Tune a parameter.")
@click.option("--submit", is_flag=True, help="Also queue this change, and no other.")
@json_option
@click.pass_obj
def accept(
    context: Context,
    job_id: int,
    variant: int,
    settings: tuple[str, ...],
    submit: bool,
    as_json: bool,
) -> int:
    """Write a variant into the source. They count from 1."""
    if odd := [each for each in settings if "=" not in each]:
        raise click.UsageError(f"--set takes ID=VALUE, and {odd[0]} is not that.")
    values = dict(each.split("=", 1) for each in settings)
    return run_job(commands.accept(context.lane, job_id, variant, values, submit), as_json)


@live.command()
@_job
@json_option
@click.pass_obj
def discard(context: Context, job_id: int, as_json: bool) -> int:
    """Cancel a job, and leave the source as it was."""
    return print_job(commands.discard(context.lane, job_id), as_json)


@live.command()
@timeout_option
@json_option
@click.pass_obj
def wait(context: Context, timeout: float | None, as_json: bool) -> int:
    """Wait for a request that is yours to answer. Exits 3 with its job, or 4 if none came."""
    if view := commands.wait(context.lane, timeout):
        return print_job(view, as_json)
    report(None, "No request came.", as_json)
    return 4


@live.command()
@json_option
@click.pass_obj
def status(context: Context, as_json: bool) -> None:
    """Show the roots, whether a browser is attached, and the open jobs."""
    _report(commands.status(context.lane), as_json, "Running")


@live.command()
@json_option
@click.pass_obj
def stop(context: Context, as_json: bool) -> None:
    """End it, and take all that it put in out of the checkout. Open jobs stay open."""
    _report(commands.stop(context.lane), as_json, "Another has started")


def _tell(line: str) -> None:
    say(one_line(line), err=True)


def _report(view: LiveStatus, as_json: bool, opening: str) -> None:
    if as_json:
        return emit(view)
    lines = ["`landing live` is not running.", *view.notes]
    if found := view.roots:
        lines = [
            f"{opening}, as process {view.pid}, for {view.url}.",
            f"  App:     {found.app} ({found.framework})",
            f"  Context: {found.context or 'no PRODUCT.md or DESIGN.md'}",
            f"  Browser: {'attached' if view.attached else 'none yet'}",
        ]
    if problem := view.problem:
        lines += [f"{problem['code']}: {problem['message']}", f"Next: {problem['next']}"]
    for job in view.jobs:
        states = "".join(f", {n} {each.state}" for n, each in enumerate(job.variants, 1))
        lines.append(f"Job {job.id} {job.state} ({job.reason or 'author'}{states}): {job.title}")
    return say("\n".join(map(one_line, lines)))
