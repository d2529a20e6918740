"""`landing doctor`."""

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.failures import REFUSED
from landing.entrypoints.terminal import emit, json_option, one_line, say
from landing.onboarding.doctor import examine
from landing.onboarding.rules.findings import DoctorView, Finding
from landing.policy.tables import Check

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_INDENT = " " * 9


@click.command()
@click.option("--quick", is_flag=True, help="Run only a few test files of each suite.")
@click.option("--check", "only", multiple=True, metavar="NAME", help="Run only this check.")
@json_option
@click.pass_obj
def doctor(context: Context, quick: bool, only: tuple[str, ...], as_json: bool) -> int:
    """Test the manifest, git, the store, the live release, the policy and each check on trunk.

    Exits 1 if it finds a problem. Warnings alone leave the exit code at 0.
    """
    found = []
    for finding in examine(lambda: context.lane, only, quick, _announce):
        found.append(finding)
        if not as_json:
            _print(finding)
    view = DoctorView.of(found)
    if as_json:
        emit(view)
    else:
        say(f"\n{_count(view, 'problem').capitalize()}, {_count(view, 'warning')}.")
    return 0 if view.ok else REFUSED


def _announce(check: Check) -> None:
    say(f"{_INDENT}Running {one_line(check.name)} on trunk...", err=True)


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
