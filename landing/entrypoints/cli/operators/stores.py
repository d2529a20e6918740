"""`landing backup` and `landing move-store`."""

from pathlib import Path

import click

from landing.admin import backups
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import json_option, report
from landing.wiring import create_store


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@json_option
@click.pass_obj
def backup(context: Context, file: Path, as_json: bool) -> None:
    """Write a consistent copy of the log to FILE. The lane may go on running."""
    count = backups.back_up(context.lane, file)
    report({"file": file, "events": count}, f"Wrote {count} events to {file}.", as_json)


@click.command()
@click.argument("url")
@json_option
@click.pass_obj
def move_store(context: Context, url: str, as_json: bool) -> None:
    """Move the whole log to the empty database at URL, and use that from now on."""
    count = backups.move_store(context.lane, url, create_store)
    report({"events": count}, f"Moved {count} events. The old store is sealed.", as_json)
