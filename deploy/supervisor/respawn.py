"""Between restarts: keeps the live release up, with back-off, and passes on reload signals."""

import time
from contextlib import suppress

from deploy.log import DeployLog
from deploy.model import events as ev
from deploy.model.errors import FaultError
from deploy.model.folders import Folders
from deploy.model.state import STEADY, DeployState
from deploy.releases.release import Release
from deploy.runtime.steps import Flag
from deploy.supervisor.service import Service
from eventstore import Event

_SIGNAL_SETTLES = 0.2


def back_off(exits: int) -> float:
    """Seconds to wait after this many quick exits in a row. The first costs no wait."""
    return 0.0 if exits <= 1 else min(0.25 * 2.0 ** min(exits - 2, 10), 30.0)


class Respawner:
    def __init__(self, folders: Folders, log: DeployLog, service: Service, stopping: Flag) -> None:
        self._folders = folders
        self._log = log
        self._service = service
        self._stopping = stopping
        self.forget()

    def forget(self) -> None:
        """Another release is live, and starts with a clean record."""
        self._exits = 0
        self._not_before = 0.0

    def tend(self, state: DeployState) -> bool:
        """Do one thing that the live process needs. False if it needs nothing."""
        if state.live is None or not state.live.deploy.settings.command:
            return False
        release = Release.of(self._folders, state.live)
        if self._service.release is None:
            if time.monotonic() < self._not_before:
                return False
            self._start(release)
        elif ended := self._service.wait(0, self._stopping):
            self._went_down(release, f"It {ended.describe()}.", self._uptime())
        elif state.reload_owed and (hook := release.settings.reload) and hook.signal:
            self._reload(hook.signal, state.reload_owed)
        else:
            return False
        return True

    def _start(self, release: Release) -> None:
        try:
            self._service.start(release, self._stopping)
        except FaultError as error:
            self._went_down(release, error.fault.detail, uptime=0)
        else:
            self._note(ready(release, self._service))

    def _went_down(self, release: Release, detail: str, uptime: float) -> None:
        self._service.stop_own()
        self._exits = 1 if uptime >= STEADY else self._exits + 1
        self._not_before = time.monotonic() + back_off(self._exits)
        self._note(ev.ProcessExited(release=release.name, detail=detail, uptime=uptime))

    def _reload(self, signal: str, commit: str) -> None:
        sent = self._service.signal(signal)
        if sent and self._service.wait(_SIGNAL_SETTLES, self._stopping) is None:
            self._log.record(ev.Reloaded(commit=commit))
        else:
            detail = "The process did not outlive the reload signal."
            self._log.record(ev.ReloadFailed(commit=commit, detail=detail))

    def _uptime(self) -> float:
        return round(time.monotonic() - self._service.started, 3)

    def _note(self, event: Event) -> None:
        with suppress(Exception):  # Nothing that is wrong with the store may keep the agent down.
            self._log.record(event)


def ready(release: Release, service: Service) -> ev.ProcessReady:
    return ev.ProcessReady(release=release.name, commit=release.commit, pid=service.pid)
