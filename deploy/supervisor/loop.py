"""The built-in supervisor. One runs for each lane, and it runs one process."""

from collections.abc import Callable
from contextlib import suppress
from typing import Self

from deploy.log import Ledger
from deploy.model import decisions
from deploy.model.errors import CancelledError, DeployRefusedError
from deploy.model.folders import Site, Source
from deploy.model.state import Deploy, Slot
from deploy.releases import locks, retention
from deploy.runtime.process import Flag
from deploy.supervisor.respawn import Keeper
from deploy.supervisor.restart import Restart
from deploy.supervisor.service import Service
from eventstore import StoreError

_REST = 0.1


class Supervisor:
    """Holds the lock while it is entered, and leaves no process behind."""

    def __init__(self, site: Site, source: Source, ledger: Ledger, stopping: Flag) -> None:
        self._site = site
        self._source = source
        self._ledger = ledger
        self._stopping = stopping
        self._service = Service(site)
        self._keeper = Keeper(site, ledger, self._service, stopping)
        self.slot = Slot()
        """As of the last tick."""

    def __enter__(self) -> Self:
        # `status` holds the lock for an instant when it looks for a supervisor.
        if (lock := locks.acquire(self._site, "supervisor", patience=0.5)) is None:
            raise DeployRefusedError(
                "supervisor-running",
                "Another supervisor is running for this lane.",
                "Use that one, or stop it first.",
            )
        self._lock = lock
        try:
            self._take_over(self._ledger.slot())
        except BaseException:
            lock.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._service.stop_own()

    def tick(self, may_claim: Callable[[Slot], bool]) -> bool:
        """Take one step. False if there was none to take."""
        try:
            self.slot = self._ledger.slot()
        except StoreError:
            if not self.slot.busy:  # A store that is away must not keep the agent down.
                with suppress(CancelledError):
                    self._keeper.tend(self.slot)
            raise
        with suppress(CancelledError):
            return self._step(self.slot, may_claim)
        return True

    def rest(self, seconds: float = _REST) -> None:
        """Pass a moment, but not a moment of the process being down."""
        self._service.wait(seconds, self._stopping)

    def _step(self, slot: Slot, may_claim: Callable[[Slot], bool]) -> bool:
        deploy = slot.open
        if deploy is None or not deploy.settings.supervised or not (slot.busy or may_claim(slot)):
            return self._keeper.tend(slot)
        if deploy.blocked:
            return False
        try:
            if slot.busy:
                self._restart(slot, deploy)
            else:
                self._ledger.decide(decisions.claim)
        except StoreError:
            if not deploy.reached("drained"):
                self._keeper.tend(slot)
            raise
        return True

    def _restart(self, slot: Slot, deploy: Deploy) -> None:
        parts = (self._site, self._source, self._ledger, self._service, self._keeper)
        Restart(*parts, self._stopping, slot, deploy).step()
        may_have_ended = deploy.fault or deploy.state == "probation"
        if may_have_ended and not (after := self._ledger.slot()).busy:
            self.slot = after
            retention.prune(self._site, after, deploy.settings.keep)

    def _take_over(self, slot: Slot) -> None:
        """The last supervisor's guardian is ending its process, and is given the time to."""
        deploys = [slot.open, *(live.deploy for live in (slot.live, slot.previous) if live)]
        grace = max((each.settings.stop_timeout for each in deploys if each), default=0)
        self._service.outlive_predecessor(grace)
        if not slot.busy:
            retention.point_current_at(self._site, slot.live_release)
