"""`landing up`."""

import threading
import time
from collections.abc import Callable, Iterator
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
from landing.lane.errors import as_lane_error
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
    loop, stopping = loop_of(lane), threading.Event()

    def stop() -> None:
        stopping.set()
        loop.stop()

    with on_stop_signals(stop), loop:
        loop.start()
        with WebServer(lane, host, port, private) as web, _supervisor_beside(lane, stop, stopping):
            web.serving.add_done_callback(lambda ended: _tell("The page", ended.exception()))
            announce(lane, web, as_json)
            say("The lane is running. Ctrl-C stops it.", err=True)
            last = None
            while not stopping.is_set():  # The agent ends with this process, so the lane may not.
                try:
                    with loop:
                        loop.run(show_progress)
                except Exception as error:
                    if str(error) != last:
                        _tell("The lane, which keeps trying,", error)
                    loop, last = loop_of(lane), str(error)
                    time.sleep(_LOOK_EVERY)


def _tell(who: str, error: BaseException | None) -> None:
    if isinstance(error, Exception):
        failure = as_lane_error(error)
        deploy.show_progress(f"{who} has failed. {failure.message} {failure.next}")


@contextmanager
def _supervisor_beside(
    lane: Lane, stop: Callable[[], None], stopping: threading.Event
) -> Iterator[None]:
    """If the supervisor cannot start, the lane stops too, and the failure is the command's."""
    with ThreadPoolExecutor(1, "supervisor") as thread:
        running = thread.submit(_supervise_when_asked, lane, stopping)
        running.add_done_callback(lambda _: stop())
        try:
            yield
        finally:
            stop()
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
