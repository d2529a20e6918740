"""A claimed restart, one recorded step at a time. Any step but the migration can be taken again."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from deploy.log import DeployLog
from deploy.model import blame
from deploy.model import events as ev
from deploy.model.deploys import Deploy
from deploy.model.errors import CancelledError, FaultError, host_faults
from deploy.model.folders import Folders
from deploy.model.health import CRASH_LOOP
from deploy.model.state import DeployState
from deploy.releases import locks, retention, shared_state, written
from deploy.releases.build import build, discard, in_view_of_the_disk, is_built, rebuild
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime.steps import Flag, spelled
from deploy.supervisor import waits
from deploy.supervisor.ahead import Ahead
from deploy.supervisor.respawn import Respawner, exited, ready
from deploy.supervisor.service import ExitedError, Service
from eventstore import Event


class _Interruption:
    """Set when the supervisor is stopping, or an operator has asked for a rollback."""

    def __init__(self, log: DeployLog, stopping: Flag) -> None:
        self._log, self._stopping = log, stopping
        self._looked, self._rollback = time.monotonic(), False

    def is_set(self) -> bool:
        if not self._rollback and time.monotonic() - self._looked > 0.2:
            with suppress(Exception):  # The step goes on, whatever is wrong with the store.
                deploy = self._log.state().open
                self._rollback = not deploy or bool(deploy.fault)
            self._looked = time.monotonic()
        return self._rollback or self._stopping.is_set()


@dataclass(frozen=True)
class Restart:
    folders: Folders
    source: Source
    log: DeployLog
    service: Service
    respawner: Respawner
    ahead: Ahead
    stopping: Flag
    now: Callable[[], datetime]
    state: DeployState
    deploy: Deploy

    def step(self) -> None:
        if self.deploy.fault:
            self._roll_back()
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
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(self._build_new)
            while wait([job], timeout=0.1).not_done:  # The old process may crash meanwhile.
                if self._old and is_built(self._old) and not self.stopping.is_set():
                    with suppress(Exception):
                        self.respawner.tend(self.log.known)
            job.result()
        self._advance(ev.ReleaseBuilt(deploy=self.deploy.id, release=self._new.name))

    def _build_new(self) -> None:
        assembled = self.ahead.take(self._new, self._cancel)
        with locks.held(self.folders, "build") as lock:
            try:
                build(self._new, self.source, lock.fileno(), self._cancel, assembled=assembled)
            except FaultError as error:
                if error.fault.reason == "build-failed" and not self._old_builds(lock.fileno()):
                    detail = f"{error} The live commit does not build either."
                    raise FaultError("host-error", detail, error.fault.output) from error
                raise

    def _old_builds(self, lock: int) -> bool:
        """That the old process runs does not show that a registry, say, is up."""
        if self._old is None:
            return True
        control = Release(self.folders, self._old.deploy.but(id=self.deploy.id), self._old.commit)
        try:
            build(control, self.source, lock, self._cancel)
        except FaultError:
            return False
        discard(control)
        return True

    def _drain(self) -> None:
        cut_off = self._old is not None and waits.drain(self.service, self._old, self._cancel)
        self._advance(ev.Drained(deploy=self.deploy.id, cut_off=cut_off))

    def _stop(self) -> None:
        killed = self._stop_old()
        if self.deploy.settings.command or self.deploy.settings.stop:
            self.service.expect_silence(self._new, self._cancel)
        shared_state.link(self._new, self._old)  # Only now has nobody a hand in the state to adopt.
        if self._old:
            written.keep_aside(self._old, self._new, self.source)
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
            if ended.lost or self.stopping.is_set():  # Then its outcome is unknown.
                raise CancelledError
            detail = f"The migration `{spelled(settings.migrate)}` {ended.describe()}."
            raise FaultError("migrate-failed", detail, self._new.output("migrate"))
        self.log.record_for_certain(ev.MigrationFinished(deploy=self.deploy.id), self.now())

    def _start(self) -> None:
        if not self.service.runs(self._new):
            self._despite_doubtful_exits(lambda: self.respawner.launch(self._new, self._cancel))
        begun = ev.ProbationBegun(
            deploy=self.deploy.id, release=self._new.name, landings=self.deploy.landings
        )
        self._advance(begun, ready(self._new, self.service))
        self.respawner.forget()

    def _watch(self) -> None:
        def serve_probation() -> None:
            if not self.service.runs(self._new):
                self.respawner.launch(self._new, self._cancel)
                self._advance(ready(self._new, self.service))
            waits.probation(self.service, self._new, self._cancel)

        self._despite_doubtful_exits(serve_probation)
        self._advance(
            ev.WentLive(
                deploy=self.deploy.id, release=self._new.name, landings=self.deploy.landings
            )
        )

    def _despite_doubtful_exits(self, attempt: Callable[[], None]) -> None:
        """Only a loop of those is a fault. The loss of our own guardian never is."""
        exits = 0
        while True:
            try:
                attempt()
                return
            except ExitedError as error:
                self.service.stop_own()
                kind = error.kind()
                if kind == "failed":
                    raise
                exits += kind == "doubtful"
                if exits == CRASH_LOOP:
                    detail = f"{error} It was restarted, and ended {exits} times in a row."
                    raise FaultError("crashed", detail, error.fault.output) from error
                self._advance(self._exit(error.fault))

    def _exit(self, fault: ev.Fault) -> Event:
        """The restart answers for it, so it does not count against what is live afterwards."""
        return exited(self._new, fault.but(output=""), "excused", self.service.uptime)

    def _give_up(self, fault: ev.Fault) -> None:
        ended = [self._exit(fault)] if fault.reason in ("crashed", "not-ready") else []
        fault = in_view_of_the_disk(fault, self.folders.home)
        self._advance(blame.turn_round(self.state, self.deploy, fault), *ended)

    def _roll_back(self) -> None:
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
            self.deploy.id, lambda state, now: blame.fail_restart(state, now, trouble, self.now())
        )

    def _undo(self) -> None:
        try:
            self.service.stop(self._new, self.stopping)
        finally:
            self.source.workspace.withdraw()
            with host_faults("switching back"):
                retention.point_current_at(self.folders, self._old.name if self._old else None)
        written.keep_aside(self._new, self._old, self.source)
        if self.deploy.snapshot:
            aside = shared_state.restore_snapshot(self._new)
            self.log.record(ev.SnapshotRestored(deploy=self.deploy.id, aside=str(aside)))

    def _start_old(self) -> None:
        if self._old is None:
            return
        if not self._old.settings.supervised:
            raise FaultError("host-error", f"Only its own supervisor can start {self._old.name}.")
        try:
            rebuild(self._old, self.source, self.stopping)
            self.respawner.launch(self._old, self.stopping)
        except FaultError as error:
            detail = f"Release {self._old.name} did not come back. {error.fault.detail}"
            raise FaultError(error.fault.reason, detail) from error
        self.log.record(ready(self._old, self.service))
