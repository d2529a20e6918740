"""Run the lane in a process that is killed outright at a chosen moment."""

import itertools
import multiprocessing
import os
import signal
import threading
from contextlib import contextmanager

import landing.checks.local.executor  # noqa: F401  Here, so that each forked lane starts warm.
from eventstore import Store
from landing.git import trunk
from landing.git.gateway import Git
from landing.wiring import loop_of, open_lane

_ACTS = ("update-ref", "read-tree", "push")


def run_and_die(project, *, at_boundary=None, after_seconds=None):
    """Return whether the lane was killed before it had finished."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    lane = forks.Process(target=_run, args=(project.path, at_boundary, after_seconds))
    lane.start()
    lane.join()
    assert lane.exitcode in (0, -signal.SIGKILL)
    return lane.exitcode != 0


def _run(path, at_boundary, after_seconds):
    os.setsid()
    passed = itertools.count(1)

    def die():
        os.killpg(0, signal.SIGKILL)

    def boundary():
        if next(passed) == at_boundary:
            die()

    write, start, say = Store.write, Git.start, trunk._say

    @contextmanager
    def write_between_boundaries(store):
        with write(store) as writer:
            yield writer
            boundary()  # written, and not committed
        boundary()

    @contextmanager
    def start_before_a_boundary(self, command, *arguments):
        with start(self, command, *arguments) as process:
            yield process
        if command in _ACTS:
            boundary()

    def say_before_a_boundary(*arguments, **options):
        say(*arguments, **options)
        boundary()

    Store.write, Git.start = write_between_boundaries, start_before_a_boundary
    trunk._say = say_before_a_boundary
    if after_seconds is not None:
        timer = threading.Timer(after_seconds, die)
        timer.daemon = True
        timer.start()
    with open_lane(path) as lane, loop_of(lane, once=True) as loop:
        loop.run()
