"""The built-in supervisor. One runs for each lane, and it runs one process."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Self

from deploy.log import DeployLog
from deploy.model import blame, decisions
from deploy.model import events as ev
from deploy.model.deploys import Deploy, Live
from deploy.model.errors import CancelledError, DeployRefusedError, FaultError
from deploy.model.folders import Folders
from deploy.model.state import DeployState
from deploy.releases import locks, retention, retreat, stall
from deploy.releases.build import in_view_of_the_disk
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime.masking import mask
from deploy.runtime.steps import Flag
from deploy.supervisor.ahead import Ahead
from deploy.supervisor.respawn import Respawner, exited, ready
from deploy.supervisor.restart import Restart
from deploy.supervisor.service import Service
from eventstore import StoreError

_REST = 0.1


class Supervisor:
    """Holds the lock while it is entered, and leaves no process behind."""

    def __init__(
        self,
        folders: Folders,
        source: Source,
        log: DeployLog,
        stopping: Flag,
        now: Callable[[], datetime],
    ) -> None:
        self._folders = folders
        self._source = source
        self._log = log
        self._stopping = stopping
        self._now = now
        self._service = Service(folders)
        self._respawner = Respawner(folders, source, log, self._service, stopping)
        self.ahead = Ahead(folders, source)
        self._stall: ev.Fault | None = None
        self._must_resume = self._old_has_run = False

    def __enter__(self) -> Self:
        # `status` holds the lock for an instant when it looks for a supervisor.
        if (lock := locks.acquire(self._folders, "supervisor", patience=0.5)) is None:
            raise DeployRefusedError(
                "supervisor-running",
                "Another supervisor is running for this lane.",
                "Use that one, or stop it first.",
            )
        self._lock = lock
        try:
            self._take_over(self._log.state())
        except BaseException:
            lock.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._service.stop_own()
            self.ahead.drop()
            self._service.listener.hold(None)

    def tick(self, may_claim: Callable[[DeployState], bool]) -> bool:
        """Take one step. False if there was none to take. Whatever it raises, a process runs."""
        try:
            if self._stall and self._must_resume:
                self._resume(self._stall.detail)
            moved = self._step(self._log.state(), may_claim)
        except CancelledError:
            return True
        except Exception as error:
            self._ride_out(error)
            raise
        if self._stall:
            self._stall = None
            stall.note(self._folders, None)
        return moved

    def rest(self, seconds: float = _REST) -> None:
        """Pass a moment, but not a moment of the process being down."""
        self._service.wait(seconds, self._stopping)

    def _step(self, state: DeployState, may_claim: Callable[[DeployState], bool]) -> bool:
        deploy = state.open if state.open and state.open.settings.supervised else None
        if deploy and state.busy:
            if not deploy.blocked:
                self._restart(state, deploy)
            return not deploy.blocked
        if state.retreat and state.live and not state.busy:
            self._retreat(state.live, state.retreat)
        elif verdict := blame.judge(state, self._now(), self._respawner.served(state)):
            self._log.append_to(state, verdict)
            self._respawner.forget()
        elif deploy and may_claim(state):
            self._log.decide(decisions.claim)
        else:
            return self._respawner.tend(state)
        return True

    def _restart(self, state: DeployState, deploy: Deploy) -> None:
        parts = (self._folders, self._source, self._log, self._service, self._respawner)
        Restart(*parts, self.ahead, self._stopping, self._now, state, deploy).step()
        if not self._log.known.busy:
            retention.prune(self._folders, self._log.known, deploy.settings.keep)

    def _retreat(self, live: Live, begun: ev.RetreatBegun) -> None:
        self.ahead.drop()  # The release to return to may need building.
        left = Release.of(self._folders, live)
        stop = self._service.stop_own  # Another owner's process ends with its `restart`.
        with locks.held(self._folders, "hot"):
            if self._log.state().retreat != begun:
                return
            maker = self._log.deploy(begun.to)
            try:
                self._log.record(
                    *retreat.perform(self._source, begun, left, maker, stop, self._stopping)
                )
            except FaultError:
                if begun.verdict:
                    raise
                self._log.record(ev.SearchEnded(outcome="outside-cause"))
        self._respawner.forget()
        running = self._service.release
        if begun.verdict and running and running.commit == left.commit:  # It read the undone files.
            self._respawner.replace(Release(self._folders, maker, begun.commit))

    def _ride_out(self, error: Exception) -> None:
        """Keep a release running with no help from the store, and say why where `status` looks."""
        fault = ev.Fault(reason="host-error", detail=mask(str(error)))
        self._stall = in_view_of_the_disk(fault, self._folders.home)
        stall.note(self._folders, self._stall)
        state = self._log.known
        live = decisions.stand_in(state)
        with suppress(Exception):
            self._respawner.tend(state.but(live=live, reload_owed=None))
        running, deploy = self._service.release, state.open
        self._old_has_run |= bool(running and deploy and running.deploy.id != deploy.id)
        self._must_resume |= self._old_has_run or isinstance(error, StoreError)

    def _resume(self, why: str) -> None:
        """No step is taken again, least of all a stop, until something could be recorded."""
        running = self._service.release
        up = [ready(running, self._service)] if running else []
        self._log.decide(lambda state: [*decisions.resume(state, why, self._old_has_run), *up])
        self._must_resume = self._old_has_run = False

    def _take_over(self, state: DeployState) -> None:
        """The last supervisor's guardian is ending its process, and is given the time to."""
        stall.note(self._folders, None)
        self.ahead.drop()
        deploys = [state.open, *(live.deploy for live in (state.live, state.previous) if live)]
        grace = max((each.settings.stop_timeout for each in deploys if each), default=0)
        if state.live and state.health.ready_since:
            self._inherit(state, state.live)
        self._service.outlive_predecessor(grace)
        if not state.busy:
            retention.point_current_at(self._folders, state.live_release)

    def _inherit(self, state: DeployState, live: Live) -> None:
        """Another owner's process has gone on running. Our own has not."""
        release = Release(self._folders, live.deploy, state.health.commit or live.commit)
        if release.settings.restart:
            self._service.adopt(release)
            return
        fault = ev.Fault(reason="interrupted", detail="It ended with its supervisor.")
        with suppress(StoreError):
            self._log.record(exited(release, fault, "excused", uptime=0))
