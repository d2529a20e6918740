"""`landing worker`."""

import hashlib
import logging
import os
import socket
from pathlib import Path

import click
import platformdirs

from deploy.runtime.masking import mask
from landing.checks.workers import address
from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.signals import on_stop_signals
from landing.lane.context import operator_only
from landing.wiring import is_agent

_FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)


@click.command()
@click.option(
    "--broker",
    metavar="URL",
    envvar="LANDING_BROKER",
    help="The lane's Redis. Default: LANDING_BROKER, else that of the lane here.",
)
@click.option(
    "--source",
    metavar="URL",
    envvar="LANDING_SOURCE",
    help="The git URL of the lane's repository. Default: LANDING_SOURCE, else the lane here.",
)
@click.option(
    "--checkout",
    type=click.Path(path_type=Path, exists=True, file_okay=False, resolve_path=True),
    help="A clone on this machine, whose Python environment and submodules the checks use.",
)
@click.option("--home", type=_FOLDER, help="Where its trees and caches go.")
@click.option("--name", help="What `status` calls it. Default: the host's name.")
@click.option("--slots", type=click.IntRange(1, 256), help="Checks at once. Default: one a core.")
@click.pass_obj
def worker(
    context: Context,
    broker: str | None,
    source: str | None,
    checkout: Path | None,
    home: Path | None,
    name: str | None,
    slots: int | None,
) -> None:
    """Run checks for a lane, here or on another machine. Ctrl-C lets running checks finish."""
    if is_agent():
        raise operator_only("run a worker")
    if source is None:
        manifest = context.lane.manifest
        broker, source = broker or manifest.broker, str(manifest.repository)
        checkout = checkout or manifest.checkout
    elif os.path.exists(source):
        source = os.path.abspath(source)
    if broker is None:
        raise click.UsageError("No broker is known. Give --broker, or set LANDING_BROKER.")
    address.checked(broker)

    from landing.checks.workers.worker import Settings, Worker

    name = name or socket.gethostname()
    home = home or _default_home(source, name)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("landing").setLevel(logging.INFO)
    slots = slots or len(os.sched_getaffinity(0))
    running = Worker(Settings(broker, source, home, name, slots, checkout))
    with on_stop_signals(running.stop):
        running.serve()


def _default_home(source: str, name: str) -> Path:
    digest = hashlib.sha256(os.fsencode(f"{mask(source)}\0{name}")).hexdigest()
    return platformdirs.user_state_path("landing-lane") / f"worker-{digest[:12]}"
