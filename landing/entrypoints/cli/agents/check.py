"""`landing check`."""

from typing import BinaryIO

import click

from landing.entrypoints.cli.agents.landings import proposal_option, proposed, timeout_option
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option
from landing.queue import precheck

_EXITS = {"pass": 0, "fail": 1, "none": 3}


@click.command()
@click.argument("ref", required=False)
@proposal_option
@timeout_option
@json_option
@click.pass_obj
def check(
    context: Context,
    ref: str | None,
    proposal: BinaryIO | None,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Run now what a landing of REF would run. With no REF, check your files as they are.

    What passes here does not run again when that content is submitted. Exits 0 if all pass, 1 if
    one fails, and 3 if there is no verdict.
    """
    view = precheck.check(context.lane, proposed(context.lane, proposal) or ref, timeout)
    if as_json:
        emit(view)
    else:
        from landing.entrypoints.cli import render

        render.checked(view)
    return _EXITS[view.verdict]
