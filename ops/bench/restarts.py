"""The gap in service during a restart and after a crash, and the restarts that a burst costs.

    python ops/bench/restarts.py [--rounds N] [--probation S]

A real `landing run` and `landing supervise` deploy a small server. Each gap is paired with that of
the same server stopped and started with no supervisor; the difference is the supervisor's share.
"""

import argparse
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

BUDGET, BURST, MOST_RESTARTS = 0.3, 20, 2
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


class Lane:
    def __init__(self, folder: Path, probation: float) -> None:
        self.port, self._path, self._changes = free_port(), folder / "agent", 0
        self._path.mkdir()
        self._git("init", "-b", "main")
        policy = POLICY.format(
            python=json.dumps(sys.executable), port=self.port, probation=probation
        )
        self._commit({"server.py": SERVER, "landing.toml": policy})
        self.ask("init", "--home", str(folder / "home"))
        self._git("checkout", "--detach")

    def command(self, *arguments: str) -> list[str]:
        return [sys.executable, "-m", "landing_launcher", "-C", str(self._path), *arguments]

    def ask(self, *arguments: str) -> Any:
        return json.loads(subprocess.check_output(self.command(*arguments, "--json")))

    def submit(self) -> None:
        """A core change of its own, on top of trunk."""
        self._changes += 1
        self._git("checkout", "-b", f"change-{self._changes}", "main")
        self._commit({f"module_{self._changes}.py": ""})
        self.ask("submit")

    def settle(self) -> None:
        def quiet() -> bool:
            status = self.ask("status")
            busy = status["deploy"] or not all(each["done"] for each in status["landings"])
            return bool(status["live"]) and not busy

        until(quiet, 0.5)

    def _commit(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self._path / name).write_text(text)
        self._git("add", ".")
        self._git("commit", "-m", "Change")

    def _git(self, *arguments: str) -> None:
        settings = ("user.name=Bench", "user.email=bench@example.invalid", "commit.gpgsign=false")
        options = [word for setting in settings for word in ("-c", setting)]
        subprocess.run(
            ["git", *options, *arguments], cwd=self._path, check=True, capture_output=True
        )


@contextmanager
def running(probation: float) -> Iterator[Lane]:
    with ExitStack() as stack:
        lane = Lane(Path(stack.enter_context(tempfile.TemporaryDirectory())), probation)
        for loop in ("run", "supervise"):
            process = subprocess.Popen(lane.command(loop), stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
        lane.settle()
        yield lane


def crash(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)


def measure_gaps(rounds: int) -> dict[str, list[tuple[float, float]]]:
    """For each kind of gap: pairs of seconds, supervised and bare."""
    pairs: dict[str, list[tuple[float, float]]] = {}
    bare = Bare()

    def measure(name: str, lane: Lane, cause: Callable[[int], object]) -> None:
        pair = gap(lane.port, cause), gap(bare.port, bare.restart)
        pairs.setdefault(name, []).append(pair)

    try:
        with running(probation=3) as lane:
            for _ in range(rounds):
                measure("restart", lane, lambda _: lane.submit())
                lane.settle()
                measure("crash after probation", lane, crash)
                gap(lane.port, lambda _: lane.submit())
                time.sleep(0.5)  # It answers a moment before the supervisor has seen that it does.
                measure("crash in probation, rolled back", lane, crash)
                lane.settle()
        return pairs
    finally:
        bare.stop()


def measure_burst(probation: float) -> tuple[int, float]:
    """The restarts that it cost, and the seconds over which the landings came."""
    with running(probation) as lane:
        began = time.monotonic()
        for _ in range(BURST):
            lane.submit()
        seconds = time.monotonic() - began
        lane.settle()
        if [each["state"] for each in lane.ask("status")["landings"]] != ["running"] * BURST:
            sys.exit("Not every landing of the burst is running.")
        restarts = [each for each in lane.ask("deploy", "history") if each["state"] != "superseded"]
        return len(restarts) - 1, seconds  # The first release is not the burst's.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="of each kind of gap")
    parser.add_argument("--probation", type=float, default=30, help="during the burst")
    options = parser.parse_args()

    met = True
    print(f"{'median ms':<32}{'gap':>6}{'bare':>6}{'ratio':>7}{'share':>7}{'worst share':>13}")
    for name, pairs in (measure_gaps(options.rounds) if options.rounds else {}).items():
        ours, bare = (median(each) for each in zip(*pairs, strict=True))
        shares = [supervised - alone for supervised, alone in pairs]
        met &= median(shares) < BUDGET
        print(
            f"{name:<32}{ours * 1000:>6.0f}{bare * 1000:>6.0f}{ours / bare:>7.2f}"
            f"{median(shares) * 1000:>7.0f}{max(shares) * 1000:>13.0f}"
        )
    restarts, seconds = measure_burst(options.probation)
    print(
        f"{BURST} core landings over {seconds:.0f} s, with {options.probation:g} s of probation: "
        f"{restarts} restarts"
    )
    return 0 if met and restarts <= MOST_RESTARTS else 1


if __name__ == "__main__":
    sys.exit(main())
