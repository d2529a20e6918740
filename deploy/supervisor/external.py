"""The steps of a restart, for a supervisor that takes them by command."""

import time
from dataclasses import dataclass

from deploy.log import Ledger
from deploy.model import decisions
from deploy.model import events as ev
from deploy.model.errors import DeployRefusedError, FaultError
from deploy.model.folders import Site, Source
from deploy.model.problems import allowance
from deploy.model.state import Deploy
from deploy.releases import locks, retention, shared_state
from deploy.releases.build import build
from deploy.releases.release import Release


@dataclass(frozen=True)
class Outside:
    site: Site
    source: Source
    ledger: Ledger

    def claim(self, wait: float) -> Deploy | None:
        """Claim the pending restart. One that is claimed and unfinished is given again."""
        deadline = time.monotonic() + wait
        self._be_alone()
        while self.ledger.until(lambda slot: bool(slot.open), deadline - time.monotonic()):
            self._be_alone()
            self.ledger.decide(decisions.claim)
            if (slot := self.ledger.slot()).busy:
                return slot.open
        return None

    def build(self, id: int) -> Deploy:
        """Build the release, once. If that fails, so has the deploy."""
        self._be_alone()
        deploy = self.ledger.deploy(id)
        decisions.begin_build(deploy)
        patience = allowance(self.ledger.slot(), deploy.but(step="building"))
        if (lock := locks.acquire(self.site, "build", patience)) is None:
            raise DeployRefusedError("deploy-busy", "Another build is running.", "Try again later.")
        with lock:
            try:
                self._build(id, lock.fileno())
            except FaultError as error:
                self.report(id, "failed", error.fault)
        return self.ledger.deploy(id)

    def report(self, id: int, word: decisions.Report, fault: ev.Fault) -> Deploy:
        self._be_alone()
        self.ledger.decide_on(id, lambda slot, now: decisions.report(slot, now, word, fault))
        slot, deploy = self.ledger.slot(), self.ledger.deploy(id)
        retention.point_current_at(self.site, slot.live_release)
        if not slot.busy:
            retention.prune(self.site, slot, deploy.settings.keep)
        return deploy

    def _build(self, id: int, lock: int) -> None:
        begun = self.ledger.decide_on(id, lambda _, now: decisions.begin_build(now))
        release, live = Release.made_by(self.site, self.ledger.deploy(id)), self.ledger.slot().live
        if begun:
            build(release, self.source, lock)
        if release.deploy.state == "claimed":
            shared_state.link(release, Release.of(self.site, live) if live else None)
        built = ev.ReleaseBuilt(deploy=id, release=release.name)
        self.ledger.decide_on(id, lambda _, now: [built] if decisions.begin_build(now) else [])

    def _be_alone(self) -> None:
        if locks.supervisor_is_up(self.site):
            raise DeployRefusedError(
                "supervisor-running",
                "`landing supervise` is running, and takes the deploy steps itself.",
                "Stop it before you use another supervisor.",
            )
