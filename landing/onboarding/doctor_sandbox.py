"""Proving the sandbox's walls, by a job that tries each of them on things of our own."""

import os
import socket
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from deploy.runtime.sandbox import CURE
from landing.checks.run import Dispatcher, RunContext
from landing.lane.context import Lane
from landing.model.jobs import job_for
from landing.onboarding.rules.findings import Finding, problem, sound, warning
from landing.policy.tables import POLICY_FILE, Check, Policy

_PROBE = """
found=
can() { found="$found, $1"; }
[ -e "$1" ] && can "see the lane's home"
[ -e "$2" ] && can "see the checkout"
[ -e "$3" ] && can "see your home"
[ -w /etc ] || [ -w /usr ] && can "write to the system"
[ -e "/proc/$4" ] && kill -0 "$4" && can "signal the lane"
timeout 2 git ls-remote "git://127.0.0.1:$5/" >/dev/null 2>&1
[ -z "$found" ] || { echo "A check can${found#,}."; exit 1; }
"""


def of_sandbox(lane: Lane, policy: Policy, trunk: str) -> Iterator[Finding]:
    if policy.sandbox is None:
        return
    manifest = lane.manifest
    for path in (*policy.sandbox.read, *policy.sandbox.write):
        if not (manifest.folder / os.path.expanduser(path)).exists():
            message = f"[sandbox] names {path}, which is not there, and so is passed over."
            yield warning("sandbox", "sandbox-path-missing", message, "Make it, or correct it.")
    log = manifest.logs / "doctor" / "sandbox.log"
    log.unlink(missing_ok=True)
    with (
        tempfile.NamedTemporaryFile(dir=manifest.home) as in_the_lane,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        own = [manifest.folder / POLICY_FILE, manifest.repository / "HEAD"]
        targets = (in_the_lane.name, _first(own), _first(Path.home().glob(".*")))
        given = map(str, (*targets, os.getpid(), listener.getsockname()[1]))
        probe = Check(name="sandbox", run=("/bin/sh", "-c", _PROBE, "sh", *given), timeout=60)
        job = job_for(policy, probe, trunk).but(setup=(), interpreter=None)
        result = Dispatcher(lane).execute(job, log, RunContext(policy))
        breaches = [result.excerpt] * (result.outcome == "fail")
        breaches += ["A check can reach this machine's loopback."] * _was_called(listener)
    if breaches:
        next_step = "Narrow `read` and `write` in [sandbox], and see which `bwrap` is on PATH."
        yield problem("sandbox", "sandbox-leaks", " ".join(breaches), next_step).but(log=str(log))
    elif result.outcome != "pass":
        yield problem("sandbox", "sandbox-unavailable", result.detail, CURE).but(log=str(log))
    else:
        held = "the lane's home, the checkout, your home, our processes or this machine's loopback"
        yield sound("sandbox", f"A trial check could not reach {held}.")


def _first(paths: Iterable[Path]) -> str:
    return next((str(path) for path in paths if os.path.isfile(path)), "")


def _was_called(listener: socket.socket) -> bool:
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
