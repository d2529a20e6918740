"""Turning any error into a cause, a next step and an exit code."""

import click

from landing.entrypoints.terminal import emit, say

REFUSED, WRONG_CALL = 1, 2


def explain(error: Exception, as_json: bool) -> int:
    if isinstance(error, click.ClickException):
        command = (
            error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else ""
        )
        code, message = "usage", error.format_message()
        next_step, exit_code = f"Run `{command or 'landing'} --help`.", WRONG_CALL
    else:
        from landing.errors import RefusedError
        from landing.lane.errors import as_lane_error

        known = as_lane_error(error)
        code, message, next_step = known.code, known.message, known.next
        exit_code = REFUSED if isinstance(known, RefusedError) else WRONG_CALL
    if as_json:
        emit({"error": {"code": code, "message": message, "next": next_step}})
    else:
        say(f"Error ({code}): {message}\nNext: {next_step}", err=True)
    return exit_code
