"""A claimed restart, one recorded step at a time. Any step but the migration can be taken again."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property

from deploy.log import DeployLog
from deploy.model import decisions
from deploy.model import events as ev
from deploy.model.errors import CancelledError, FaultError, check, host_faults
from deploy.model.folders import Folders, Source
from deploy.model.problems import CRASH_LOOP
from deploy.model.state import Deploy, DeployState
from deploy.releases import locks, retention, shared_state
from deploy.releases.build import build, in_view_of_the_disk
from deploy.releases.release import Release
from deploy.runtime.steps import Flag, spelled
from deploy.supervisor import waits
from deploy.supervisor.respawn import Respawner, ready
from deploy.supervisor.service import ExitedError, Service
from eventstore import Event


class _Interruption:
    """Set when the supervisor is stopping, or an operator has asked for a rollback."""

    def __init__(self, log: DeployLog, stopping: Flag) -> None:
        self._log, self._stopping = log, stopping
        self._looked, self._rollback = time.monotonic(), False

    def is_set(self) -> bool:
        if not self._rollback and time.monotonic() - self._looked > 0.2:
            deploy = self._log.state().open
            self._looked, self._rollback = time.monotonic(), not deploy or bool(deploy.fault)
        return self._rollback or self._stopping.is_set()


@dataclass(frozen=True)
class Restart:
    folders: Folders
    source: Source
    log: DeployLog
    service: Service
    respawner: Respawner
    stopping: Flag
    state: DeployState
    deploy: Deploy

    def step(self) -> None:
        if self.deploy.fault:
            self._roll_back(self.deploy.fault)
            return
        try:
            self._next()()
        except FaultError as error:
            self._give_up(error.fault)

    @cached_property
    def _new(self) -> Release:
        return Release.made_by(self.folders, self.deploy)

    @cached_property
    def _old(self) -> Release | None:
        live = self.state.fallback(self.deploy)
        return Release.of(self.folders, live) if live else None

    @cached_property
    def _cancel(self) -> Flag:
        return _Interruption(self.log, self.stopping)

    def _next(self) -> Callable[[], None]:
        settings = self.deploy.settings
        match self.deploy.step:
            case "claimed" | "building":
                return self._build
            case "built":
                return self._drain
            case "drained":
                return self._stop
            case "stopped" if settings.snapshot:
                return self._save
            case "stopped" | "saved" if settings.migrate:
                return self._migrate
            case "migrating":
                return lambda: self.log.record(ev.MigrationLost(deploy=self.deploy.id))
            case "ready":
                return self._watch
        return self._start

    def _advance(self, *events: Event) -> None:
        """Record a step, unless an operator has turned the restart round meanwhile."""
        if not self.log.decide_on(self.deploy.id, lambda _, now: () if now.fault else events):
            raise CancelledError

    def _build(self) -> None:
        self._advance(ev.BuildBegun(deploy=self.deploy.id))
        if (lock := locks.acquire(self.folders, "build", patience=15)) is None:
            raise FaultError("host-error", "An earlier build is still running.")
        with lock, ThreadPoolExecutor(1) as pool:
            job = pool.submit(build, self._new, self.source, lock.fileno(), self._cancel)
            while wait([job], timeout=0.1).not_done:  # The old process may crash meanwhile.
                if not self.stopping.is_set():
                    self.respawner.tend(self.log.state())
            job.result()
        self._advance(ev.ReleaseBuilt(deploy=self.deploy.id, release=self._new.name))

    def _drain(self) -> None:
        cut_off = self._old is not None and waits.drain(self.service, self._old, self._cancel)
        self._advance(ev.Drained(deploy=self.deploy.id, cut_off=cut_off))

    def _stop(self) -> None:
        killed = self._stop_old()
        if self.deploy.settings.command or self.deploy.settings.stop:
            self.service.expect_silence(self._new, self._cancel)
        shared_state.link(self._new, self._old)  # Only now has nobody a hand in the state to adopt.
        self._advance(ev.OldReleaseStopped(deploy=self.deploy.id, killed=killed))

    def _stop_old(self) -> bool:
        """Asked for before each use of the state: another owner may have started it since."""
        told_by = self._old if self._old and not self.deploy.settings.stop else self._new
        return self.service.stop(told_by, self._cancel)

    def _save(self) -> None:
        self._stop_old()
        shared_state.take_snapshot(self._new)
        self._advance(ev.SnapshotTaken(deploy=self.deploy.id))

    def _migrate(self) -> None:
        """Not even a request to stop breaks it off."""
        settings = self.deploy.settings
        assert settings.migrate
        self._stop_old()
        self._advance(ev.MigrationBegun(deploy=self.deploy.id))
        with host_faults("starting the migration"):
            ended = self._new.run(
                settings.migrate,
                "migrate",
                settings.migrate_timeout,
                announce=self.service.announce,
            )
        if not ended.ok:
            check(self.stopping)  # A shutdown may have ended it, and then its outcome is unknown.
            detail = f"The migration `{spelled(settings.migrate)}` {ended.describe()}."
            raise FaultError("migrate-failed", detail, self._new.output("migrate"))
        self.log.record(ev.MigrationFinished(deploy=self.deploy.id))

    def _start(self) -> None:
        self._despite_clean_exits(lambda: self.service.start(self._new, self._cancel))
        begun = ev.ProbationBegun(
            deploy=self.deploy.id, release=self._new.name, landings=self.deploy.landings
        )
        self._advance(begun, ready(self._new, self.service))
        self.respawner.forget()

    def _watch(self) -> None:
        def serve_probation() -> None:
            if self.deploy.settings.command and self.service.release is None:
                self.service.start(self._new, self._cancel)
                self._advance(ready(self._new, self.service))
            waits.probation(self.service, self._new, self._cancel)

        self._despite_clean_exits(serve_probation)
        self._advance(
            ev.WentLive(
                deploy=self.deploy.id, release=self._new.name, landings=self.deploy.landings
            )
        )

    def _despite_clean_exits(self, attempt: Callable[[], None]) -> None:
        """An agent may exit 0 in order to be restarted. Only a loop of that is a fault."""
        for exits in range(1, CRASH_LOOP + 1):
            try:
                attempt()
                return
            except ExitedError as error:
                self.service.stop_own()
                if not error.clean:
                    raise
                if exits == CRASH_LOOP:
                    detail = f"The process exited with 0 and was restarted, {exits} times in a row."
                    raise FaultError("crashed", detail, error.fault.output) from error
                detail = error.fault.detail
                self._advance(ev.ProcessExited(release=self._new.name, detail=detail, uptime=0))

    def _give_up(self, fault: ev.Fault) -> None:
        fault = in_view_of_the_disk(fault, self.folders.home)
        self._advance(ev.RollbackBegun(deploy=self.deploy.id, fault=fault))

    def _roll_back(self, fault: ev.Fault) -> None:
        troubles = []
        if self.deploy.reached("drained"):
            for step in (self._undo, self._start_old):
                try:
                    step()
                except FaultError as error:
                    troubles.append(error.fault.detail)
            self.respawner.forget()
        trouble = " ".join(troubles) or None
        self.log.decide_on(
            self.deploy.id, lambda state, now: [decisions.fail(state, now, fault, trouble)]
        )

    def _undo(self) -> None:
        try:
            self.service.stop(self._new, self.stopping)
        finally:
            with host_faults("switching back"):
                retention.point_current_at(self.folders, self._old.name if self._old else None)
        if self.deploy.snapshot:
            aside = shared_state.restore_snapshot(self._new)
            self.log.record(ev.SnapshotRestored(deploy=self.deploy.id, aside=str(aside)))

    def _start_old(self) -> None:
        if self._old is None:
            return
        if not self._old.settings.supervised:
            raise FaultError("host-error", f"Only its own supervisor can start {self._old.name}.")
        try:
            self.service.start(self._old, self.stopping)
        except FaultError as error:
            detail = f"Release {self._old.name} did not come back. {error.fault.detail}"
            raise FaultError(error.fault.reason, detail) from error
        self.log.record(ready(self._old, self.service))
