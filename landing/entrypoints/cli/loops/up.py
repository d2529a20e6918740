"""`landing up`."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import click

from landing.entrypoints.cli import deploy
from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.loops.run import show_progress
from landing.entrypoints.cli.operators.serve import announce, web_options
from landing.entrypoints.cli.signals import on_stop_signals
from landing.entrypoints.http.server import WebServer
from landing.entrypoints.terminal import say
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.loop import Loop
from landing.rollout.supervise import run_supervisor
from landing.wiring import loop_of

_LOOK_EVERY = 2.0
_NOTHING_TO_SUPERVISE = {
    "no-deploy": "The policy has no [deploy] table, so there is no process to supervise.",
    "no-command": "[deploy] has no command, so restarts are left to your own supervisor.",
}


@click.command()
@web_options
@click.pass_obj
def up(context: Context, host: str, port: int, private: bool, as_json: bool) -> None:
    """Run the lane, the supervisor and the page. Ctrl-C stops all three, and the agent."""
    lane = context.lane
    loop = loop_of(lane)
    with on_stop_signals(loop.stop), loop:
        loop.start()
        with WebServer(lane, host, port, private) as web, _supervisor_beside(lane, loop):
            web.serving.add_done_callback(lambda _: loop.stop())
            announce(lane, web, as_json)
            say("The lane is running. Ctrl-C stops it.", err=True)
            loop.run(show_progress)


@contextmanager
def _supervisor_beside(lane: Lane, loop: Loop) -> Iterator[None]:
    """If the supervisor fails, the lane stops too, and the failure is the command's."""
    stopping = threading.Event()
    with ThreadPoolExecutor(1, "supervisor") as thread:
        running = thread.submit(_supervise_when_asked, lane, stopping)
        running.add_done_callback(lambda _: loop.stop())
        try:
            yield
        finally:
            stopping.set()
    running.result()


def _supervise_when_asked(lane: Lane, stopping: threading.Event) -> None:
    """A policy that gains a process later gets its supervisor then."""
    said = None
    while not stopping.is_set():
        try:
            run_supervisor(lane, stopping, deploy.show_progress, narrate=False)
        except SetupError as error:
            why = _NOTHING_TO_SUPERVISE.get(error.code, f"The supervisor waits. {error.message}")
            if why != said:
                deploy.show_progress(why)
            said = why
            stopping.wait(_LOOK_EVERY)
