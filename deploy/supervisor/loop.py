"""The built-in supervisor. One runs for each lane, and it runs one process."""

from collections.abc import Callable
from contextlib import suppress
from typing import Self

from deploy.log import DeployLog
from deploy.model import decisions
from deploy.model.errors import CancelledError, DeployRefusedError
from deploy.model.folders import Folders, Source
from deploy.model.state import Deploy, DeployState
from deploy.releases import locks, retention
from deploy.runtime.steps import Flag
from deploy.supervisor.respawn import Respawner
from deploy.supervisor.restart import Restart
from deploy.supervisor.service import Service
from eventstore import StoreError

_REST = 0.1


class Supervisor:
    """Holds the lock while it is entered, and leaves no process behind."""

    def __init__(self, folders: Folders, source: Source, log: DeployLog, stopping: Flag) -> None:
        self._folders = folders
        self._source = source
        self._log = log
        self._stopping = stopping
        self._service = Service(folders)
        self._respawner = Respawner(folders, log, self._service, stopping)
        self.state = DeployState()
        """As of the last tick."""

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

    def tick(self, may_claim: Callable[[DeployState], bool]) -> bool:
        """Take one step. False if there was none to take."""
        try:
            self.state = self._log.state()
        except Exception:
            if not self.state.busy:  # A store that is away or damaged must not keep the agent down.
                with suppress(CancelledError):
                    self._respawner.tend(self.state)
            raise
        with suppress(CancelledError):
            return self._step(self.state, may_claim)
        return True

    def rest(self, seconds: float = _REST) -> None:
        """Pass a moment, but not a moment of the process being down."""
        self._service.wait(seconds, self._stopping)

    def _step(self, state: DeployState, may_claim: Callable[[DeployState], bool]) -> bool:
        deploy = state.open
        if deploy is None or not deploy.settings.supervised or not (state.busy or may_claim(state)):
            return self._respawner.tend(state)
        if deploy.blocked:
            return False
        try:
            if state.busy:
                self._restart(state, deploy)
            else:
                self._log.decide(decisions.claim)
        except StoreError:
            if not deploy.reached("drained"):
                self._respawner.tend(state)
            raise
        return True

    def _restart(self, state: DeployState, deploy: Deploy) -> None:
        parts = (self._folders, self._source, self._log, self._service, self._respawner)
        Restart(*parts, self._stopping, state, deploy).step()
        may_have_ended = deploy.fault or deploy.state == "probation"
        if may_have_ended and not (after := self._log.state()).busy:
            self.state = after
            retention.prune(self._folders, after, deploy.settings.keep)

    def _take_over(self, state: DeployState) -> None:
        """The last supervisor's guardian is ending its process, and is given the time to."""
        deploys = [state.open, *(live.deploy for live in (state.live, state.previous) if live)]
        grace = max((each.settings.stop_timeout for each in deploys if each), default=0)
        self._service.outlive_predecessor(grace)
        if not state.busy:
            retention.point_current_at(self._folders, state.live_release)
