"""`landing read`."""

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, one_line, printable, say
from landing.reports import files


@click.command()
@click.argument("path", default=".")
@json_option
@click.pass_obj
def read(context: Context, path: str, as_json: bool) -> None:
    """Print a file of trunk and its digest, or list a folder. PATH starts at the root.

    Only --json gives the exact text: without it, control characters are spelled out.
    """
    view = files.read(context.lane, path)
    if as_json:
        emit(view)
        return
    for entry in view.entries or ():
        click.echo(one_line(entry.path) + "/" * (entry.kind == "folder"))
    click.echo(printable(view.content or ""), nl=False)
    for note in filter(None, [view.message, view.digest and f"Digest: {view.digest}"]):
        say(note, err=True)
