"""Between restarts: probes the live release, keeps it up with back-off, and passes on reloads."""

import time
from contextlib import suppress

from deploy.log import DeployLog
from deploy.model import events as ev
from deploy.model.errors import FaultError, check
from deploy.model.folders import Folders
from deploy.model.health import CRASH_LOOP, STEADY, is_by_design
from deploy.model.state import DeployState
from deploy.releases.build import in_view_of_the_disk, is_built, rebuild
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime.steps import Flag
from deploy.supervisor import waits
from deploy.supervisor.service import ExitedError, Service

_SIGNAL_SETTLES = 0.2


def back_off(exits: int) -> float:
    """Seconds to wait after this many quick exits in a row. The first costs no wait."""
    return 0.0 if exits <= 1 else min(0.25 * 2.0 ** min(exits - 2, 10), 30.0)


class Respawner:
    """It acts first and records afterwards, so that no store can keep the process down."""

    def __init__(
        self, folders: Folders, source: Source, log: DeployLog, service: Service, stopping: Flag
    ) -> None:
        self._folders = folders
        self._source = source
        self._log = log
        self._service = service
        self._stopping = stopping
        self._probed = self._answered = 0.0
        self._tended: str | None = None
        self.forget()

    def forget(self) -> None:
        """Something else is live, and starts with a clean record."""
        self._exits = self._unanswered = 0
        self._not_before = 0.0
        self._blamed_edits = False

    def served(self, state: DeployState) -> float:
        """The seconds from when the process was ready to the last probe that it passed."""
        if self._service.release is None or self._unanswered or self._is_outdated(state):
            return 0
        return self._answered - self._service.ready_at

    def tend(self, state: DeployState) -> bool:
        """Do one thing that the live process needs. False if it needs nothing."""
        if state.live is None or not state.live.deploy.settings.supervised:
            return False
        live, running = Release.of(self._folders, state.live), self._service.release
        if self._tended != live.commit:  # A skip may have brought the cure.
            self._tended, self._exits, self._not_before = live.commit, 0, 0.0
        if running is None:
            if time.monotonic() < self._not_before:
                return False
            self._start(live)
        elif ended := self._service.wait(0, self._stopping):
            self._went_down(running, ExitedError(running, ended))
        elif not (is_built(live) or state.busy) or self._is_outdated(state):
            self.replace(live)
        elif state.reload_owed and (hook := live.settings.reload) and hook.signal:
            self._reload(hook.signal, state.reload_owed)
        else:
            return self._probe(running)
        return True

    def replace(self, live: Release) -> None:
        """Start afresh a process that has done no wrong."""
        with suppress(FaultError):
            waits.drain(self._service, live, self._stopping)
        self._start(live)

    def launch(self, release: Release, cancel: Flag) -> None:
        """Start a process, in its workspace if it has one, and return once it is ready."""
        self._service.stop_own()
        self._source.workspace.enter(release)
        self._service.start(release, cancel)
        self._source.workspace.settle()

    def _is_outdated(self, state: DeployState) -> bool:
        """Hot files are on trial only in a process that has started with them."""
        running, live, search = self._service.release, state.live, state.search
        on_trial = running and live and search and search.is_ahead(live.commit)
        return bool(on_trial and running and live and running.commit != live.commit)

    def _start(self, release: Release) -> None:
        self._unanswered = 0
        try:
            rebuild(release, self._source, self._stopping)
            self.launch(release, self._stopping)
        except FaultError as error:
            self._went_down(release, error)
        else:
            self._log.record(ready(release, self._service))

    def _probe(self, running: Release) -> bool:
        interval, allowed = waits.probe_rhythm(running)
        if time.monotonic() < self._probed + interval:
            return False
        why = self._service.probe(running, self._stopping)
        self._probed = time.monotonic()
        self._unanswered = self._unanswered + 1 if why else 0
        if why is None:
            self._answered = self._probed
        # A process that has ended meanwhile is told of by its exit.
        if self._unanswered < allowed or self._service.wait(0, self._stopping):
            return False
        detail = f"The process stopped answering: {why}."
        self._went_down(running, FaultError("not-ready", detail, running.output("process")))
        return True

    def _went_down(self, release: Release, error: FaultError) -> None:
        check(self._stopping)  # A machine that shuts down sends TERM to the process too.
        was_ready = self._service.release is not None
        uptime = self._service.uptime if was_ready else 0
        self._service.stop_own()
        self._exits = 1 if uptime >= STEADY else self._exits + 1
        self._blamed_edits &= uptime < STEADY
        self._not_before = time.monotonic() + back_off(self._exits)
        fault = in_view_of_the_disk(error.fault, self._folders.home)
        by_design = is_by_design(uptime, has_news=release.commit != self._tended)
        kind = error.kind(by_design) if isinstance(error, ExitedError) else "failed"
        kind = "host" if fault.is_blameless else kind
        is_broken = kind in ("failed", "doubtful") and (self._exits >= CRASH_LOOP or not was_ready)
        # Its own unchecked edits are the first suspects, but only once in a row.
        if is_broken and self._source.workspace.withdraw() and not self._blamed_edits:
            kind, self._blamed_edits, self._not_before = "excused", True, 0.0
            fault = fault.but(detail=f"{fault.detail} Its edits are taken out until they land.")
        self._log.record(exited(release, fault, kind, uptime))

    def _reload(self, signal: str, commit: str) -> None:
        sent = self._service.signal(signal)
        if sent and self._service.wait(_SIGNAL_SETTLES, self._stopping) is None:
            self._log.record(ev.Reloaded(commit=commit))
        else:
            detail = "The process did not outlive the reload signal."
            self._log.record(ev.ReloadFailed(commit=commit, detail=detail))


def ready(release: Release, service: Service) -> ev.ProcessReady:
    return ev.ProcessReady(release=release.name, commit=release.commit, pid=service.pid)


def exited(release: Release, fault: ev.Fault, kind: ev.ExitKind, uptime: float) -> ev.ProcessExited:
    return ev.ProcessExited(release=release.name, uptime=uptime, kind=kind, **dict(fault))
