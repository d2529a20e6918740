"""The state of deploys, folded from their events."""

from datetime import datetime, timedelta
from typing import Literal, get_args

from deploy.model import events as ev
from deploy.model.events import Fault, Setback, Step
from deploy.model.spec import DeploySettings, ReleaseSpec
from eventstore import Frozen, Projection, Reader, Recorded

State = Literal["pending", "claimed", "probation", "live", "failed", "superseded"]

STEADY = 30.0
"""Seconds that a process must stay up for its next exit to count as a first one."""


class Deploy(Frozen):
    """One restart."""

    id: int
    state: State = "pending"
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
    snapshot: bool = False
    """Whether there is a snapshot that a rollback has yet to restore."""
    aside: str | None = None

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


class Failure(Frozen):
    """A failed restart that the lane has yet to get past."""

    deploy: int
    target: str
    fault: Fault
    blamed: tuple[int, ...]
    retry_at: datetime | None
    """Set only if the content was not at fault."""
    revert: int | None = None
    refusal: str | None = None
    waived: bool = False
    """An operator has asked for a restart all the same."""

    @property
    def revert_is_due(self) -> bool:
        return bool(self.blamed) and self.revert is None and self.refusal is None


class Health(Frozen):
    """What the supervisor last saw of the live release's process."""

    pid: int | None = None
    ready_since: datetime | None = None
    exits: int = 0
    """In a row, with no steady run between them."""
    last_exit: str | None = None
    return_failed: str | None = None

    def is_steady(self, now: datetime) -> bool:
        return self.ready_since is not None and (now - self.ready_since).total_seconds() >= STEADY


class Slot(Frozen):
    """Restarts and skips share one slot."""

    live: Live | None = None
    previous: Live | None = None
    """Where a rollback of `live` returns to."""
    open: Deploy | None = None
    skip: ev.SkipBegun | None = None
    skipped_to: str | None = None
    """Before any release: the last trunk commit that needed none."""
    requested: bool = False
    """A restart is owed, whatever the paths say."""
    failure: Failure | None = None
    setbacks: int = 0
    last_id: int = 0
    health: Health = Health.model_construct()
    reload_owed: str | None = None
    reload_error: str | None = None
    kept_aside: ev.SkipFinished | None = None
    """The last skip, if it found files that somebody had changed."""

    @property
    def busy(self) -> bool:
        """A claimed restart runs to its end before anything else is planned."""
        return self.open is not None and self.open.state != "pending"

    @property
    def live_release(self) -> str | None:
        return self.live.release if self.live else None

    @property
    def needs_first_release(self) -> bool:
        return not (self.live or self.open or self.skip or self.failure)

    @property
    def commits(self) -> set[str]:
        """Those that a later plan or rollback may need."""
        releases = {each.commit for each in (self.live, self.previous) if each}
        return releases | {each.target for each in (self.open, self.failure) if each}

    def fallback(self, deploy: Deploy) -> Live | None:
        """What runs if `deploy` fails."""
        return self.previous if deploy.reached("ready") else self.live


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
            return deploy.but(step="built", release=event.release)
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
            return deploy.but(state="failed", fault=event.fault)
    return deploy


def evolve_slot(slot: Slot | None, recorded: Recorded) -> Slot:
    slot = slot or Slot()
    if isinstance(recorded.event, ev.DeployEvent):
        return _after_restart_event(slot, recorded)
    return _after_process_event(_after_skip_event(slot, recorded.event), recorded)


def _after_restart_event(slot: Slot, recorded: Recorded) -> Slot:
    event = recorded.event
    match event:
        case ev.RevertRequested() if slot.failure:
            return slot.but(failure=slot.failure.but(revert=event.landing, refusal=event.refusal))
        case ev.FailureCleared():
            return slot.but(failure=None)
        case ev.RollbackBegun() if slot.open is None and slot.live:
            slot = slot.but(open=slot.live.deploy)
    deploy = evolve_deploy(slot.open, recorded)
    if deploy is None:
        return slot
    match event:
        case ev.RestartPlanned():
            return slot.but(open=deploy, last_id=deploy.id, failure=None)
        case ev.RestartSuperseded():
            return slot.but(open=None)
        case ev.RestartClaimed():
            return slot.but(open=deploy, requested=False)
        case ev.ProbationBegun():
            live = Live(release=event.release, commit=deploy.target, deploy=deploy)
            # Nothing that was known of the old process holds for this one.
            return Slot(open=deploy, live=live, previous=slot.live).but(
                requested=slot.requested, last_id=slot.last_id
            )
        case ev.WentLive() if slot.live:
            return slot.but(open=None, live=slot.live.but(deploy=deploy), setbacks=0)
        case ev.RestartFailed():
            return _after_failure(slot, deploy, event, recorded.at)
    return slot.but(open=deploy)


def _after_failure(slot: Slot, deploy: Deploy, event: ev.RestartFailed, at: datetime) -> Slot:
    blameless = event.fault.reason in get_args(Setback)
    pause = timedelta(seconds=min(30 * 2 ** min(slot.setbacks, 7), 3600))
    failure = Failure(
        deploy=deploy.id,
        target=deploy.target,
        fault=event.fault,
        blamed=event.blamed,
        retry_at=at + pause if blameless else None,
    )
    return slot.but(
        open=None,
        live=slot.fallback(deploy),
        previous=None if deploy.reached("ready") else slot.previous,
        failure=failure,
        requested=slot.requested or (blameless and not deploy.because),
        setbacks=slot.setbacks + 1 if blameless else 0,
        health=slot.health.but(return_failed=event.return_failed),
    )


def _after_skip_event(slot: Slot, event: object) -> Slot:
    match event:
        case ev.RestartRequested(by="operator") if slot.failure:
            return slot.but(requested=True, failure=slot.failure.but(waived=True))
        case ev.RestartRequested():
            return slot.but(requested=True)
        case ev.SkipBegun():
            return slot.but(skip=event)
        case ev.SkipAbandoned():
            return slot.but(skip=None)
        case ev.SkipFinished() if slot.live:
            live = slot.live.but(commit=event.target, skipped=slot.live.skipped + event.landings)
            return slot.but(skip=None, live=live, kept_aside=event if event.kept_aside else None)
        case ev.SkipFinished():
            return slot.but(skip=None, skipped_to=event.target)
    return slot


def _after_process_event(slot: Slot, recorded: Recorded) -> Slot:
    event = recorded.event
    match event:
        case ev.ReloadOwed():
            return slot.but(reload_owed=event.commit)
        case ev.Reloaded():
            owed = None if slot.reload_owed == event.commit else slot.reload_owed
            return slot.but(reload_owed=owed, reload_error=None)
        case ev.ReloadFailed():
            return slot.but(reload_owed=None, reload_error=event.detail)
        case ev.ProcessReady():
            switched = slot.open is not None and slot.open.reached("drained")
            afresh = switched or slot.health.is_steady(recorded.at)
            health = Health() if afresh else slot.health.but(return_failed=None)
            slot = slot.but(health=health.but(pid=event.pid, ready_since=recorded.at))
            # A process that was started before a skip may have read the older files.
            stale = not switched and slot.live is not None and slot.live.commit != event.commit
            return slot if stale else slot.but(reload_owed=None, reload_error=None)
        case ev.ProcessExited():
            exits = 1 if event.uptime >= STEADY else slot.health.exits + 1
            down = slot.health.but(pid=None, ready_since=None, exits=exits, last_exit=event.detail)
            return slot.but(health=down)
    return slot


SLOT = Projection(
    "deploy-slot",
    Slot,
    keys=lambda recorded: ["slot"] if recorded.stream == ev.STREAM else [],
    evolve=evolve_slot,
)
DEPLOYS = Projection(
    "deploys",
    Deploy,
    keys=lambda each: [each.event.deploy] if isinstance(each.event, ev.DeployEvent) else [],
    evolve=evolve_deploy,
    tags=lambda deploy: ["all", *(f"landing:{landing}" for landing in deploy.landings)],
    rank=lambda deploy: deploy.id,
)
PROJECTIONS = (SLOT, DEPLOYS)


def read_slot(reader: Reader) -> Slot:
    return reader.get(SLOT, "slot") or Slot()
