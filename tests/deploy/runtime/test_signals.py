"""Signals reach the program behind any launcher, and its children get their turn afterwards."""

import json
import os
import signal
import sys

import pytest

from deploy.runtime import process
from tests.support.project import until

AGENT = """
import signal, subprocess, sys, time

def finish(*_):
    print("agent got TERM")
    time.sleep(0.1)  # Time for a signal that is sent too early to arrive.
    worker.stdin.write(b"the job\\n")
    worker.stdout.readline()
    sys.exit()

if sys.argv[1:] == ["worker"]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("worker got TERM"))
    signal.signal(signal.SIGHUP, lambda *_: print("worker got HUP", file=sys.stderr))
    print()
    print("worker finished", input(), file=sys.stderr)
    print()
else:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    worker = subprocess.Popen([sys.executable, __file__, "worker"], **pipes)
    worker.stdout.readline()
    signal.signal(signal.SIGTERM, finish)
    signal.signal(signal.SIGHUP, lambda *_: print("agent got HUP"))
    print("ready")
while True:
    time.sleep(1)
"""
PYTHON = sys.executable
RUN = f"{PYTHON} agent.py"
LAUNCHERS = {
    "none": (PYTHON, "agent.py"),
    "sh": RUN,
    "a list": f"cd . && {RUN}; echo the next command",
    "a pipe": f"{RUN} | cat",
    "a helper beside it": f"sleep 300 & {RUN}",
    "in the background": f"{RUN} & wait",
    "a script with a trap": ("bash", "-c", f"trap true EXIT TERM HUP; {RUN}; true"),
    "a script that forwards": f"trap 'kill $!; wait' TERM; {RUN} & wait",
    "a program": (PYTHON, "-c", f"import subprocess; subprocess.run({RUN!r}, shell=True)"),
    "timeout": f"timeout 600 {RUN}",
    "npm": ("npm", "start", "--silent"),
    "uv": ("uv", "run", "--no-project", "--python", PYTHON, "sh", "-c", RUN),
}


@pytest.fixture
def here(tmp_path):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONUNBUFFERED": "1"}
    offline = {"NPM_CONFIG_UPDATE_NOTIFIER": "false", "UV_OFFLINE": "1"}
    return {"cwd": tmp_path, "env": env | offline, "log": tmp_path / "log"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.needs(n)] * (n in ("npm", "uv"))) for n in LAUNCHERS],
)
def test_the_agent_gets_each_signal_once_and_its_worker_comes_after(here, tmp_path, name):
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "package.json").write_text(json.dumps({"scripts": {"start": RUN}}))
    with process.start(LAUNCHERS[name], **here) as tree:
        until(lambda: "ready\n" in process.tail(here["log"]))

        assert tree.signal(signal.SIGHUP)
        until(lambda: "agent got HUP\n" in process.tail(here["log"]))
        assert tree.poll() is None
        assert not tree.stop(grace=60).killed

    assert process.tail(here["log"]).splitlines() == [
        "ready",
        "agent got HUP",
        "agent got TERM",
        "worker finished the job",
        "worker got TERM",
    ]


def test_an_agent_that_is_a_shell_script_gets_its_signals(here):
    script = 'trap "echo reloaded" HUP; trap "echo bye; exit" TERM; echo ready; '
    with process.start(script + "while :; do sleep 0.05; done", **here) as tree:
        until(lambda: "ready\n" in process.tail(here["log"]))
        tree.signal(signal.SIGHUP)
        until(lambda: "reloaded" in process.tail(here["log"]))

        assert not tree.stop(grace=60).killed

    assert process.tail(here["log"]).endswith("bye\n")


def test_children_get_their_turn_when_the_agent_uses_up_the_grace(here):
    child = "trap 'echo tidied; exit' TERM; echo ready; sleep 300 & wait"
    agent = (
        "import signal, subprocess; signal.signal(signal.SIGTERM, lambda *_: None); "
        f"subprocess.run({child!r}, shell=True)"
    )
    with process.start((PYTHON, "-c", agent), **here) as tree:
        until(lambda: "ready\n" in process.tail(here["log"]))

        assert tree.stop(grace=1).killed

    assert "tidied" in process.tail(here["log"])
