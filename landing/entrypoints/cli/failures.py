"""Turning any error into a cause, a next step and an exit code."""

import click

from landing.entrypoints.terminal import emit, say
from landing.errors import LaneError, RefusedError, SetupError

REFUSED, WRONG_CALL = 1, 2


def explain(error: Exception, as_json: bool) -> int:
    known = _known(error)
    if as_json:
        emit(known.document)
    else:
        say(f"Error ({known.code}): {known.message}\nNext: {known.next}", err=True)
    return REFUSED if isinstance(known, RefusedError) else WRONG_CALL


def _known(error: Exception) -> LaneError:
    if isinstance(error, click.ClickException):
        call = error.ctx if isinstance(error, click.UsageError) else None
        command = call.command_path if call else "landing"
        return SetupError("usage", error.format_message(), f"Run `{command} --help`.")
    from landing.lane.errors import as_lane_error

    return as_lane_error(error)
