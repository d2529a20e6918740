"""The gap in service during a restart and after a crash, and the restarts that a burst costs.

    python -m ops.bench.restarts [--rounds N]

A real `landing run` and `landing supervise` deploy a small server. Each gap is paired with that of
the same server stopped and started with no supervisor; the difference is the supervisor's share.
"""

import argparse
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

from landing.reports.status import status_of
from landing.rollout.commands import history
from landing.submit.commands import submit
from ops.bench.support import LANDING, Scratch, print_table, resident

BUDGET, BURST, MOST_RESTARTS = 0.3, 20, 2
BURSTS = ((30, 0.5), (1, 0), (1, 0.5))
"""Probation, and the seconds between submissions. The first has the default probation."""
SERVER = """\
import http.server, os, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"%d" % os.getpid())

http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
POLICY = """\
[python]
interpreter = {python}

[deploy]
command = ["python", "server.py", "{port}"]
ready = {{ http = "http://127.0.0.1:{port}/" }}
probation = {probation}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def until(condition: Callable[[], Any], pause: float) -> Any:
    deadline = time.monotonic() + 300
    while not (value := condition()):
        if time.monotonic() > deadline:
            sys.exit("Gave up after waiting for five minutes.")
        time.sleep(pause)
    return value


def pid_at(port: int) -> int | None:
    with suppress(OSError, ValueError), socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return int(link.makefile("rb").read().rpartition(b"\n")[2])
    return None


def gap(port: int, cause: Callable[[int], object]) -> float:
    """Seconds from the death of the process on a port to the first answer of the next one."""
    old = until(lambda: pid_at(port), 0.01)
    with socket.create_connection(("127.0.0.1", port), 300) as link, ThreadPoolExecutor() as pool:
        caused = pool.submit(cause, old)
        with suppress(ConnectionResetError):
            link.recv(1)  # It ends when the process does.
        died = time.perf_counter()
        until(lambda: pid_at(port) not in (None, old), 0.002)
        seconds = time.perf_counter() - died
        caused.result()
    return seconds


class Bare:
    """The server with nothing around it."""

    def __init__(self) -> None:
        self.port = free_port()
        self._start()

    def restart(self, _: int) -> None:
        self.stop()
        self._start()

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def _start(self) -> None:
        command = [sys.executable, "-c", SERVER, str(self.port)]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)


class Agent:
    """The server in a repository with a lane."""

    def __init__(self, folder: Path, probation: float) -> None:
        self.port, self._changes = free_port(), itertools.count(1)
        policy = POLICY.format(
            python=json.dumps(sys.executable), port=self.port, probation=probation
        )
        self.scratch = Scratch(folder, {"server.py": SERVER, "landing.toml": policy})
        self.lane = self.scratch.init()

    def submit(self) -> None:
        """A core change of its own, on top of trunk."""
        name = f"change_{next(self._changes)}"
        self.scratch.branches({name: {f"{name}.py": ""}})
        submit(self.lane, name)

    def settle(self) -> None:
        def quiet() -> bool:
            status = status_of(self.lane)
            return bool(status.live and not status.deploy and all(x.done for x in status.landings))

        until(quiet, 0.2)


@contextmanager
def running(probation: float) -> Iterator[Agent]:
    with ExitStack() as stack:
        agent = Agent(Path(stack.enter_context(tempfile.TemporaryDirectory())), probation)
        stack.enter_context(agent.lane)
        stack.enter_context(resident(agent.scratch))
        command = [LANDING, "-C", str(agent.scratch.path), "supervise"]
        supervisor = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(supervisor.terminate)
        agent.settle()
        yield agent


def crash(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)


def measure_gaps(rounds: int) -> dict[str, list[tuple[float, float]]]:
    """For each kind of gap: pairs of seconds, supervised and bare."""
    pairs: dict[str, list[tuple[float, float]]] = {}
    bare = Bare()

    def measure(name: str, agent: Agent, cause: Callable[[int], object]) -> None:
        alone = gap(bare.port, bare.restart)  # First, as the lane is busy after a rollback.
        pairs.setdefault(name, []).append((gap(agent.port, cause), alone))

    try:
        with running(probation=3) as agent:
            for _ in range(rounds):
                measure("restart", agent, lambda _: agent.submit())
                agent.settle()
                measure("crash after probation", agent, crash)
                gap(agent.port, lambda _: agent.submit())
                time.sleep(0.5)  # It answers a moment before the supervisor has seen that it does.
                measure("crash in probation, rolled back", agent, crash)
                agent.settle()
        return pairs
    finally:
        bare.stop()


def measure_burst(probation: float, apart: float) -> int:
    with running(probation) as agent:
        began = time.monotonic()
        for number in range(BURST):
            time.sleep(max(0, began + number * apart - time.monotonic()))
            agent.submit()
        agent.settle()
        if [each.state for each in status_of(agent.lane).landings] != ["running"] * BURST:
            sys.exit("Not every landing of the burst is running.")
        restarts = [each for each in history(agent.lane) if each.state != "superseded"]
        return len(restarts) - 1  # The first release is not the burst's.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="of each kind of gap")
    rounds = parser.parse_args().rounds

    rows, met = [], True
    for name, pairs in measure_gaps(rounds).items():
        ours, bare = (median(each) for each in zip(*pairs, strict=True))
        shares = [supervised - alone for supervised, alone in pairs]
        met &= median(shares) < BUDGET
        times = (f"{each * 1000:.0f}" for each in (ours, bare, median(shares), max(shares)))
        rows.append([name, *times, f"{ours / bare:.2f}"])
    print_table(["Median, ms", "Gap", "Bare", "Share", "Worst share", "Gap / bare"], rows)

    bursts = [(*setting, measure_burst(*setting)) for setting in BURSTS]
    print()
    print_table(["Probation, s", "Seconds apart", f"Restarts for {BURST} landings"], bursts)
    return 0 if met and all(burst[-1] <= MOST_RESTARTS for burst in bursts) else 1


if __name__ == "__main__":
    sys.exit(main())
