"""`landing record`: the whole suite on trunk, now."""

from collections.abc import Iterator
from pathlib import Path

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, one_line, say
from landing.selection import audit
from landing.selection.rules import AuditView


@click.command()
@json_option
@click.pass_obj
def record(context: Context, as_json: bool) -> int:
    """Run the whole suite on trunk, to make or renew the evidence that narrows selection.

    It is also an audit: a failure is traced to the landing that let it in. Exits 1 unless
    every test passed.
    """
    view = audit.record(context.lane, lambda text: say(one_line(text), err=True))
    if as_json:
        emit(view)
    else:
        say("\n".join(map(one_line, _lines(view, context.lane.manifest.logs))))
    return int(bool(view.setup) or any(check.outcome != "pass" for check in view.checks))


def _lines(view: AuditView, logs: Path) -> Iterator[str]:
    if view.setup:
        yield view.setup
    for check in view.checks:
        evidence = f"evidence for {check.recorded} of {check.tests} test files"
        yield f"{check.name}: {check.outcome} on {view.commit[:12]}, {evidence}."
        causes = {each.test: each.landing for each in view.escapes if each.check == check.name}
        for test in check.failing:
            yield f"  {test} fails" + (f" since landing {causes[test]}." if test in causes else ".")
        if check.detail:
            yield f"  {check.detail} See {logs / check.log}"
