"""The steps of a restart, for a supervisor that takes them by command."""

import time
from dataclasses import dataclass

from deploy.log import DeployLog
from deploy.model import decisions
from deploy.model import events as ev
from deploy.model.deploys import Deploy
from deploy.model.errors import DeployRefusedError, FaultError
from deploy.model.folders import Folders
from deploy.model.problems import allowance
from deploy.releases import locks, retention, shared_state, written
from deploy.releases.build import build
from deploy.releases.release import Release
from deploy.releases.source import Source


@dataclass(frozen=True)
class ExternalSupervisor:
    folders: Folders
    source: Source
    log: DeployLog

    def claim(self, wait: float) -> Deploy | None:
        """Claim the pending restart. One that is claimed and unfinished is given again."""
        deadline = time.monotonic() + wait
        self._be_alone()
        while self.log.until(lambda state: bool(state.open), deadline - time.monotonic()):
            self._be_alone()
            self.log.decide(decisions.claim)
            if (state := self.log.state()).busy:
                return state.open
        return None

    def build(self, id: int) -> Deploy:
        """Build the release, once. If that fails, so has the deploy."""
        self._be_alone()
        deploy = self.log.deploy(id)
        decisions.begin_build(deploy)
        patience = allowance(self.log.state(), deploy.but(step="building"))
        if (lock := locks.acquire(self.folders, "build", patience)) is None:
            raise DeployRefusedError("deploy-busy", "Another build is running.", "Try again later.")
        with lock:
            try:
                self._build(id, lock.fileno())
            except FaultError as error:
                self.report(id, "failed", error.fault)
        return self.log.deploy(id)

    def report(self, id: int, word: decisions.Report, fault: ev.Fault) -> Deploy:
        self._be_alone()
        before = self.log.state().live
        self.log.decide_on(id, lambda state, now: decisions.report(state, now, word, fault))
        state, deploy = self.log.state(), self.log.deploy(id)
        new = Release.of(self.folders, state.live) if state.live else None
        if word == "failed":
            self.source.workspace.withdraw()
        if new and (before is None or before.release != new.name):
            self.source.workspace.enter(new)
        if before and before.release != state.live_release:
            written.keep_aside(Release.of(self.folders, before), new, self.source)
        retention.point_current_at(self.folders, state.live_release)
        self.source.workspace.settle()
        if not state.busy:
            retention.prune(self.folders, state, deploy.settings.keep)
        return deploy

    def _build(self, id: int, lock: int) -> None:
        begun = self.log.decide_on(id, lambda _, now: decisions.begin_build(now))
        release, live = Release.made_by(self.folders, self.log.deploy(id)), self.log.state().live
        if begun:
            build(release, self.source, lock)
        if release.deploy.state == "claimed":
            shared_state.link(release, Release.of(self.folders, live) if live else None)
        built = ev.ReleaseBuilt(deploy=id, release=release.name)
        self.log.decide_on(id, lambda _, now: [built] if decisions.begin_build(now) else [])

    def _be_alone(self) -> None:
        if locks.supervisor_is_up(self.folders):
            raise DeployRefusedError(
                "supervisor-running",
                "`landing supervise` is running, and takes the deploy steps itself.",
                "Stop it before you use another supervisor.",
            )
