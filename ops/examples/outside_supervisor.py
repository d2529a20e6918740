"""An outside supervisor that uses only the `landing deploy` commands.

    cd /srv/agent && python outside_supervisor.py http://127.0.0.1:8080/health python -m agent

It shows the protocol. A real one also restarts a process that crashes after probation.
"""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from typing import Any

HEALTH, *COMMAND = sys.argv[1:]
process: subprocess.Popen[bytes] | None = None


def landing(*arguments: str) -> Any:
    done = subprocess.run(["landing", *arguments, "--json"], stdout=subprocess.PIPE)
    if done.returncode > 1:
        sys.exit(done.stdout.decode())
    return json.loads(done.stdout)


def switch_to(release: dict[str, Any] | None, stop_timeout: float = 10) -> None:
    global process
    if process:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(stop_timeout)
    process = None
    if release:
        process = subprocess.Popen([release["launch"], *COMMAND], start_new_session=True)


def alive() -> bool:
    return process is not None and process.poll() is None


def serves() -> bool:
    try:
        with urllib.request.urlopen(HEALTH, timeout=5):
            return alive()
    except OSError:
        return False


def becomes_ready(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not serves():
        if not alive() or time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def keeps_serving(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while serves():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.05)
    return False


def take(deploy: dict[str, Any]) -> None:
    def report(word: str) -> bool:
        return "error" not in landing("deploy", "report", str(deploy["id"]), word)

    if not deploy["rolling_back"]:
        built = landing("deploy", "release", str(deploy["id"]))
        if "error" in built:
            return  # A failed build has stopped nothing.
        switch_to(built, deploy["stop_timeout"])
        ready = becomes_ready(deploy["start_timeout"]) and report("ready")
        if ready and keeps_serving(deploy["probation"]) and report("live"):
            return
    switch_to(deploy["previous"], deploy["stop_timeout"])
    becomes_ready(deploy["start_timeout"])
    report("failed")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        if live := landing("status")["live"]:
            switch_to(live)
        else:
            landing("deploy", "request")
        while True:
            if deploy := landing("deploy", "next", "--wait", "60"):
                take(deploy if "error" not in deploy else sys.exit(deploy["error"]["message"]))
    finally:
        switch_to(None)


if __name__ == "__main__":
    main()
