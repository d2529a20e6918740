"""`landing doctor`."""

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.failures import REFUSED
from landing.entrypoints.terminal import emit, json_option, one_line, say
from landing.onboarding.doctor import examine
from landing.onboarding.doctor_deploy import TrialOptions
from landing.onboarding.rules.findings import DoctorView, Finding

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_INDENT = " " * 9


@click.command()
@click.option("--quick", is_flag=True, help="Run only a few test files of each suite.")
@click.option("--check", "only", multiple=True, metavar="NAME", help="Run only this check.")
@click.option(
    "--deploy",
    is_flag=True,
    help="Also start the agent once, in a throwaway release, with your keys. Implies --quick.",
)
@click.option("--write", is_flag=True, help="With --deploy: put the findings in landing.toml.")
@click.option(
    "--watch",
    type=click.IntRange(0, 3600),
    default=5,
    metavar="SECONDS",
    help="With --deploy: how long to watch the agent once it is up. Default: 5.",
)
@json_option
@click.pass_obj
def doctor(
    context: Context,
    quick: bool,
    only: tuple[str, ...],
    deploy: bool,
    write: bool,
    watch: int,
    as_json: bool,
) -> int:
    """Test the manifest, git, the store, the live release, the policy and each check on trunk.

    Exits 1 if it finds a problem. Warnings alone leave the exit code at 0.
    """
    if write and not deploy:
        raise click.UsageError("--write goes with --deploy.")
    found, trial = [], TrialOptions(watch, write) if deploy else None
    for finding in examine(lambda: context.lane, only, quick or deploy, _announce, trial):
        found.append(finding)
        if not as_json:
            _print(finding)
    view = DoctorView.of(found)
    if as_json:
        emit(view)
    else:
        say(f"\n{_count(view, 'problem').capitalize()}, {_count(view, 'warning')}.")
        say(f"Next: {view.next}")
    return 0 if view.ok else REFUSED


def _announce(progress: str) -> None:
    say(_INDENT + one_line(progress), err=True)


def _print(finding: Finding) -> None:
    outcome = click.style(finding.outcome.ljust(len(_INDENT)), _COLOURS[finding.outcome])
    click.echo(outcome + one_line(f"{finding.subject}: {finding.message}"))
    if finding.next:
        say(f"{_INDENT}Next: {one_line(finding.next)}")
        if finding.log:
            say(f"{_INDENT}Log: {one_line(finding.log)}")


def _count(view: DoctorView, outcome: str) -> str:
    count = sum(finding.outcome == outcome for finding in view.findings)
    return f"{count or 'no'} {outcome}{'s' * (count != 1)}"
