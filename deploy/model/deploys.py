"""One restart, and the release that it makes."""

from datetime import datetime
from typing import Literal, get_args

from deploy.model import events as ev
from deploy.model.events import Fault, Step
from deploy.model.spec import DeploySettings, ReleaseSpec
from eventstore import Frozen, Recorded

DeployStatus = Literal["pending", "claimed", "probation", "live", "failed", "superseded"]


class Deploy(Frozen):
    """One restart."""

    id: int
    state: DeployStatus = "pending"
    target: str
    landings: tuple[int, ...]
    because: tuple[str, ...]
    forced_by: tuple[int, ...]
    spec: ReleaseSpec
    planned: datetime
    updated: datetime
    step: Step | None = None
    release: str | None = None
    cut_off: bool = False
    blocked: bool = False
    """Until an operator says how the migration ended."""
    fault: Fault | None = None
    """Set from the moment that it starts to roll back."""
    returned_to: str | None = None
    """The release that was live once it had failed."""
    return_failed: str | None = None
    snapshot: bool = False
    """Whether there is a snapshot that a rollback has yet to restore."""
    aside: str | None = None
    blamed: tuple[int, ...] = ()
    """The landings that were found to have made its process fail."""

    @property
    def settings(self) -> DeploySettings:
        return self.spec.settings

    def reached(self, step: Step) -> bool:
        order = get_args(Step)
        return self.step is not None and order.index(self.step) >= order.index(step)


class Live(Frozen):
    """A release, and the commit that its hot layer has been brought to."""

    release: str
    commit: str
    deploy: Deploy
    """The restart that made it."""
    skipped: tuple[int, ...] = ()
    """The landings that reached it later, by a skip."""


def evolve_deploy(deploy: Deploy | None, recorded: Recorded) -> Deploy | None:
    event, at = recorded.event, recorded.at
    if isinstance(event, ev.RestartPlanned):
        fields = {name: value for name, value in event if name != "deploy"}
        return Deploy(id=event.deploy, planned=at, updated=at, **fields)
    return deploy and _advance(deploy, event).but(updated=at)


def _advance(deploy: Deploy, event: object) -> Deploy:
    match event:
        case ev.RestartSuperseded():
            return deploy.but(state="superseded")
        case ev.RestartClaimed():
            return deploy.but(state="claimed", step="claimed")
        case ev.BuildBegun():
            return deploy.but(step="building")
        case ev.ReleaseBuilt():
            return deploy.but(step="built", release=event.release, snapshot=False)
        case ev.Drained():
            return deploy.but(step="drained", cut_off=event.cut_off)
        case ev.OldReleaseStopped():
            return deploy.but(step="stopped")
        case ev.SnapshotTaken():
            return deploy.but(step="saved", snapshot=True)
        case ev.MigrationBegun():
            return deploy.but(step="migrating")
        case ev.MigrationLost():
            return deploy.but(blocked=True)
        case ev.MigrationResolved(outcome="not-started"):
            return deploy.but(step="saved", blocked=False)
        case ev.MigrationFinished() | ev.MigrationResolved():
            return deploy.but(step="migrated", blocked=False)
        case ev.ProbationBegun():
            return deploy.but(state="probation", step="ready")
        case ev.WentLive():
            return deploy.but(state="live")
        case ev.RollbackBegun():
            return deploy.but(fault=event.fault, snapshot=deploy.snapshot and not event.keep_state)
        case ev.SnapshotRestored():
            return deploy.but(snapshot=False, aside=event.aside)
        case ev.RestartFailed():
            failed = deploy.but(state="failed", fault=event.fault)
            return failed.but(returned_to=event.returned_to, return_failed=event.return_failed)
        case ev.Blamed():
            return deploy.but(blamed=deploy.blamed + event.blamed)
    return deploy


def returned_to(begun: ev.RetreatBegun, event: ev.Retreated, at: datetime) -> Live:
    deploy = Deploy(
        id=begun.to,
        state="live",
        target=event.target,
        landings=(),
        because=(),
        forced_by=(),
        spec=event.spec,
        planned=at,
        updated=at,
        step="ready",
        release=event.release,
    )
    return Live(release=event.release, commit=begun.commit, deploy=deploy)
