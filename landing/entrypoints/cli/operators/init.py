"""`landing init`."""

from pathlib import Path

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, say
from landing.onboarding.init import Options
from landing.wiring import initialise_lane


@click.command()
@click.option("--trunk", metavar="BRANCH", help="The branch that changes land on.")
@click.option(
    "--home",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where the store, logs and releases live. Default: your state directory.",
)
@click.option("--store", metavar="URL", help="A database for the log. Default: SQLite, in home.")
@click.option("--remote", metavar="NAME", help="Land on this remote's branch.")
@click.option("--broker", metavar="URL", help="Run checks on `landing worker`s, through Redis.")
@json_option
@click.pass_obj
def init(
    context: Context,
    trunk: str | None,
    home: Path | None,
    store: str | None,
    remote: str | None,
    broker: str | None,
    as_json: bool,
) -> None:
    """Give this repository a lane, and draft a landing.toml if it has none."""
    view = initialise_lane(context.named, Options(trunk, home, store, remote, broker))
    if as_json:
        emit(view)
        return
    trunk = f"{view.remote}/{view.trunk}" if view.remote else view.trunk
    say(f"{view.repository} has a lane. Trunk is {trunk}; its home is {view.home}.")
    if view.policy == "drafted":
        say("\nDrafted landing.toml, on these guesses:")
        say("\n".join(f"  - {guess}" for guess in view.guesses))
    say(f"\nNext: {view.next}")
