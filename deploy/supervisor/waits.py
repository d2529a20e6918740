"""A restart's two waits: for the old process to be idle, and for the new one to prove itself."""

import time

from deploy.model.errors import FaultError, check
from deploy.releases.release import Release
from deploy.runtime.steps import Flag
from deploy.supervisor import probes
from deploy.supervisor.service import ExitedError, Service

_DRAIN_PAUSE = 0.1


def drain(service: Service, old: Release, cancel: Flag) -> bool:
    """Repeat the drain hook until it succeeds. True if the deadline cuts work off."""
    hook = old.settings.drain
    if hook is None or (old.settings.command and service.release is None):
        return False
    began, why = time.monotonic(), None
    while (left := began + hook.timeout - time.monotonic()) > 0:
        if hook.run:
            why = probes.ask_command(old, hook.run, left, cancel)
        elif hook.http:
            why = probes.ask_http("POST", hook.http, left, cancel, service.has_ended)
        pause = min(max((time.monotonic() - began) / 20, _DRAIN_PAUSE), 2, left)
        if why is None or service.wait(pause, cancel):
            return False
        check(cancel)
    if hook.on_timeout == "postpone":
        detail = f"The old process was still busy after {hook.timeout:g} s: {why}."
        raise FaultError("drain-timeout", detail)
    return True


def probe_rhythm(release: Release) -> tuple[float, int]:
    """The pause between probes, and how many failed ones in a row are a failure."""
    ready = release.settings.ready
    return (ready.interval, ready.failures) if ready else (1.0, 1)


def probation(service: Service, new: Release, cancel: Flag) -> None:
    """Return once the process has lived through probation and its latest probe has passed."""
    interval, allowed = probe_rhythm(new)
    end, failures = time.monotonic() + new.settings.probation, 0
    while True:
        left = max(end - time.monotonic(), 0)
        ended = service.wait(interval if failures else min(interval, left), cancel)
        why = None if ended else service.probe(new, cancel)
        ended = ended or service.wait(0, cancel)
        check(cancel)  # First, since a machine that shuts down sends TERM to the process too.
        if ended:
            raise ExitedError(new, ended, "during probation")
        failures = failures + 1 if why else 0
        if failures >= allowed:
            detail = f"The process stopped answering during probation: {why}."
            raise FaultError("not-ready", detail, new.output("process"))
        if not failures and time.monotonic() >= end:
            return
