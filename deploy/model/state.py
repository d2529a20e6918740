"""The state of deploys, folded from their events."""

from datetime import datetime, timedelta
from typing import Literal, get_args

from deploy.model import events as ev
from deploy.model.events import Fault, HostFault, Step
from deploy.model.spec import DeploySettings, ReleaseSpec
from eventstore import Frozen, Projection, Reader, Recorded

DeployStatus = Literal["pending", "claimed", "probation", "live", "failed", "superseded"]

STEADY = 30.0
"""Seconds that a process must stay up for its next exit to count as a first one."""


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


class FailedDeploy(Frozen):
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


class DeployState(Frozen):
    """What is live, and the one restart or skip that is under way."""

    live: Live | None = None
    previous: Live | None = None
    """Where a rollback of `live` returns to."""
    open: Deploy | None = None
    skip: ev.SkipBegun | None = None
    skipped_to: str | None = None
    """Before any release: the last trunk commit that needed none."""
    requested: bool = False
    """A restart is owed, whatever the paths say."""
    failure: FailedDeploy | None = None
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


def evolve_state(state: DeployState | None, recorded: Recorded) -> DeployState:
    state = state or DeployState()
    if isinstance(recorded.event, ev.DeployEvent):
        return _after_restart_event(state, recorded)
    return _after_process_event(_after_skip_event(state, recorded.event), recorded)


def _after_restart_event(state: DeployState, recorded: Recorded) -> DeployState:
    event = recorded.event
    match event:
        case ev.RevertRequested() if state.failure:
            return state.but(failure=state.failure.but(revert=event.landing, refusal=event.refusal))
        case ev.FailureCleared():
            return state.but(failure=None)
        case ev.RollbackBegun() if state.open is None and state.live:
            state = state.but(open=state.live.deploy)
    deploy = evolve_deploy(state.open, recorded)
    if deploy is None:
        return state
    match event:
        case ev.RestartPlanned():
            return state.but(open=deploy, last_id=deploy.id, failure=None)
        case ev.RestartSuperseded():
            return state.but(open=None)
        case ev.RestartClaimed():
            return state.but(open=deploy, requested=False)
        case ev.ProbationBegun():
            live = Live(release=event.release, commit=deploy.target, deploy=deploy)
            # Nothing that was known of the old process holds for this one.
            return DeployState(open=deploy, live=live, previous=state.live).but(
                requested=state.requested, last_id=state.last_id
            )
        case ev.WentLive() if state.live:
            return state.but(open=None, live=state.live.but(deploy=deploy), setbacks=0)
        case ev.RestartFailed():
            return _after_failure(state, deploy, event, recorded.at)
    return state.but(open=deploy)


def _after_failure(
    state: DeployState, deploy: Deploy, event: ev.RestartFailed, at: datetime
) -> DeployState:
    blameless = event.fault.reason in get_args(HostFault)
    pause = timedelta(seconds=min(30 * 2 ** min(state.setbacks, 7), 3600))
    failure = FailedDeploy(
        deploy=deploy.id,
        target=deploy.target,
        fault=event.fault,
        blamed=event.blamed,
        retry_at=at + pause if blameless else None,
    )
    return state.but(
        open=None,
        live=state.fallback(deploy),
        previous=None if deploy.reached("ready") else state.previous,
        failure=failure,
        requested=state.requested or (blameless and not deploy.because),
        setbacks=state.setbacks + 1 if blameless else 0,
        health=state.health.but(return_failed=event.return_failed),
    )


def _after_skip_event(state: DeployState, event: object) -> DeployState:
    match event:
        case ev.RestartRequested(by="operator") if state.failure:
            return state.but(requested=True, failure=state.failure.but(waived=True))
        case ev.RestartRequested():
            return state.but(requested=True)
        case ev.SkipBegun():
            return state.but(skip=event)
        case ev.SkipAbandoned():
            return state.but(skip=None)
        case ev.SkipFinished() if state.live:
            live = state.live.but(commit=event.target, skipped=state.live.skipped + event.landings)
            return state.but(skip=None, live=live, kept_aside=event if event.kept_aside else None)
        case ev.SkipFinished():
            return state.but(skip=None, skipped_to=event.target)
    return state


def _after_process_event(state: DeployState, recorded: Recorded) -> DeployState:
    event = recorded.event
    match event:
        case ev.ReloadOwed():
            return state.but(reload_owed=event.commit)
        case ev.Reloaded() | ev.ReloadFailed():
            owed = None if state.reload_owed == event.commit else state.reload_owed
            error = event.detail if isinstance(event, ev.ReloadFailed) else None
            return state.but(reload_owed=owed, reload_error=error)
        case ev.ProcessReady():
            switched = state.open is not None and state.open.reached("drained")
            afresh = switched or state.health.is_steady(recorded.at)
            health = Health() if afresh else state.health.but(return_failed=None)
            state = state.but(health=health.but(pid=event.pid, ready_since=recorded.at))
            # A process that was started before a skip may have read the older files.
            stale = not switched and state.live is not None and state.live.commit != event.commit
            return state if stale else state.but(reload_owed=None, reload_error=None)
        case ev.ProcessExited():
            exits = 1 if event.uptime >= STEADY else state.health.exits + 1
            down = state.health.but(pid=None, ready_since=None, exits=exits, last_exit=event.detail)
            return state.but(health=down)
    return state


DEPLOY_STATE = Projection(
    "deploy-slot",
    DeployState,
    keys=lambda recorded: ["slot"] if recorded.stream == ev.STREAM else [],
    evolve=evolve_state,
    version=2,
)
DEPLOYS = Projection(
    "deploys",
    Deploy,
    keys=lambda each: [each.event.deploy] if isinstance(each.event, ev.DeployEvent) else [],
    evolve=evolve_deploy,
    tags=lambda deploy: ["all", *(f"landing:{landing}" for landing in deploy.landings)],
    rank=lambda deploy: deploy.id,
)
PROJECTIONS = (DEPLOY_STATE, DEPLOYS)


def read_state(reader: Reader) -> DeployState:
    return reader.get(DEPLOY_STATE, "slot") or DeployState()
