"""`landing refactor` and `landing job`."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import BinaryIO, Literal

import click

from landing.authoring import commands
from landing.authoring.jobs import drive
from landing.authoring.jobs.drive import Drive
from landing.authoring.refactor.rules.spec import LARGEST_SPEC
from landing.authoring.rules.record import JobView
from landing.authoring.rules.report import figures
from landing.authoring.rules.requests import LARGEST_ANSWER
from landing.checks.slots import StoppedError
from landing.entrypoints.cli.agents.landings import agent_option
from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.signals import on_stop_signals
from landing.entrypoints.terminal import emit, json_option, one_line, report, say
from landing.lane.authoring import list_jobs
from landing.lane.context import Lane
from landing.model.authoring import JobSummary

_EXIT = {"done": 0, "failed": 1, "cancelled": 1, "waiting": 3, "blocked": 3, "working": 4}
_NO_JOBS = "No jobs yet. `landing refactor`, `generate` and `live` start them."
_Number = click.IntRange(0, 2**62)

job_id = click.argument("job_id", metavar="ID", type=_Number)
request_id = click.argument("request", type=_Number)


def _driving(take: Callable[..., Drive]) -> Callable[..., int]:
    """Make a command of what sets a job going. It runs the job until that next stops."""

    @json_option
    @wraps(take)
    def command(as_json: bool, **given: object) -> int:
        return run_job(take(click.get_current_context().obj.lane, **given), as_json)

    return command


@click.command()
@click.argument("spec", type=click.File("rb"))
@agent_option
@json_option
@click.pass_obj
def refactor(context: Context, spec: BinaryIO, agent: str | None, as_json: bool) -> int:
    """Have the policy's author change many files and keep their behaviour. SPEC is TOML:

    \b
    goal = "Replace os.path with pathlib"
    scope = ["src/**"]
    tests = ["tests/test_paths.py"]   # that it may create or strengthen
    writeback = ["AGENTS.md"]         # where its lessons go
    cheap = [["python", "-m", "py_compile", "{file}"]]
    differential = [["python", "tools/dump.py"]]

    Only `goal` and `scope` are needed. It ends in one landing. Exits as `landing job` does.
    """
    content, stop = spec.read(LARGEST_SPEC + 1), threading.Event()
    try:
        with on_stop_signals(stop.set):
            going = commands.refactor(context.lane, content, agent, _progress, stop)
    except StoppedError:
        raise click.Abort from None
    return run_job(going, as_json)


@click.group()
def job() -> None:
    """A job runs in the command that starts, answers, approves or resumes it, until it stops.

    Exits 0 if it is done, 1 if it failed or is cancelled, 3 if it waits or is blocked, and 4 if it
    is working.
    """


@job.command("list")
@agent_option
@json_option
@click.pass_obj
def list_(context: Context, agent: str | None, as_json: bool) -> None:
    """List the jobs: the open ones, and then those that have ended."""
    jobs = list_jobs(context.lane, agent, ended=None)
    lines = (one_line(f"{each.id:4}  {_state(each):28}  {each.title}") for each in jobs)
    report(jobs, "\n".join(lines) or _NO_JOBS, as_json)


@job.command()
@job_id
@json_option
@click.pass_obj
def show(context: Context, job_id: int, as_json: bool) -> int:
    """Show a job, with what it waits for. The JSON has its requests in full."""
    return print_job(drive.show(context.lane, job_id), as_json)


@job.command()
@job_id
@_driving
def resume(lane: Lane, job_id: int) -> Drive:
    """Go on after a kill or a block. Nothing that is answered is asked again."""
    return commands.resume(lane, job_id)


@job.command()
@job_id
@json_option
@click.pass_obj
def cancel(context: Context, job_id: int, as_json: bool) -> int:
    """End a job, and keep its work so far on a branch."""
    return print_job(drive.cancel(context.lane, job_id), as_json)


@job.command()
@job_id
@click.option("--digest", help="Approve only if this is still the approval's digest.")
@_driving
def approve(lane: Lane, job_id: int, digest: str | None) -> Drive:
    """Approve the text that `show` gives. For operators."""
    return commands.approve(lane, job_id, digest)


@job.command()
@job_id
@request_id
@click.argument("file", type=click.File("rb"), metavar="FILE|-")
@_driving
def answer(lane: Lane, job_id: int, request: int, file: BinaryIO) -> Drive:
    """Answer a request, with JSON that fits its schema."""
    return commands.answer(lane, job_id, request, file.read(LARGEST_ANSWER + 1))


@job.command()
@job_id
@request_id
@click.argument("outcome", type=click.Choice(["completed", "not-started"]))
@click.option("--evidence", required=True, metavar="TEXT", help="How you know.")
@click.option("--answer", "file", type=click.File("rb"), help="With `completed`: what it answered.")
@_driving
def resolve(
    lane: Lane,
    job_id: int,
    request: int,
    outcome: Literal["completed", "not-started"],
    evidence: str,
    file: BinaryIO | None,
) -> Drive:
    """Say what became of a request that a kill left unanswered. For operators."""
    content = file.read(LARGEST_ANSWER + 1) if file else None
    return commands.resolve(lane, job_id, request, outcome, evidence, content)


def run_job(going: Drive, as_json: bool) -> int:
    stop = threading.Event()
    with on_stop_signals(stop.set):
        view = going.run(_progress, stop.is_set)
    return print_job(view, as_json)


def _progress(line: str) -> None:
    say(one_line(line), err=True)


def print_job(view: JobView, as_json: bool) -> int:
    if as_json:
        emit(view)
        return _EXIT[view.state]
    stage = f", at {view.stage}" if view.stage and view.state != "done" else ""
    say(one_line(f"Job {view.id} {_state(view)}{stage}: {view.title}"))
    if view.approval:
        say(f"\n{view.approval.text.rstrip()}\n")
    say(view.message)
    for each in view.requests:
        refused = f" The last answer was refused, {each.problem}" if each.problem else ""
        say(one_line(f"  Request {each.id}: {each.kind}.{refused}"))
    if view.requests:
        say(f"`landing job show {view.id} --json` has them in full.")
    for number, variant in enumerate(view.variants if view.state == "waiting" else (), 1):
        say(one_line(f"  Variant {number}: {variant.state}. {variant.error or ''}".rstrip()))
    if view.branch:
        say(f"Branch: {view.branch}")
    say(f"Report: {view.report} ({figures(view.metrics)})")
    if view.next:
        say(f"Next: {view.next}")
    return _EXIT[view.state]


def _state(view: JobSummary) -> str:
    return f"{view.state} ({view.reason})" if view.reason else view.state
