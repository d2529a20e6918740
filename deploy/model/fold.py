"""How events change the state of deploys."""

from datetime import datetime, timedelta

from deploy.model import events as ev
from deploy.model.deploys import Deploy, Live, evolve_deploy, returned_to
from deploy.model.search import Search, Trouble, after_failure, after_pass
from deploy.model.state import DeployState, FailedDeploy, KeptAside
from deploy.model.trail import LONGEST, Point
from eventstore import Projection, Reader, Recorded

_LONGEST_PAUSE = timedelta(hours=1)


def evolve_state(state: DeployState | None, recorded: Recorded) -> DeployState:
    state, event = state or DeployState(), recorded.event
    if isinstance(event, ev.DeployEvent):
        return _after_restart_event(state, recorded)
    for fold in (_after_skip_event, _after_process_event, _after_search_event):
        state = fold(state, event, recorded.at)
    return state


def _after_restart_event(state: DeployState, recorded: Recorded) -> DeployState:
    event, at = recorded.event, recorded.at
    match event:
        case ev.RevertRequested():
            failure = state.failure and state.failure.but(
                revert=event.landing, refusal=event.refusal
            )
            return state.but(failure=failure)
        case ev.FailureCleared():
            return state.but(failure=None)
        case ev.Blamed():
            return _after_blame(state, event)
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
        case ev.OldReleaseStopped():
            return state.but(open=deploy, health=state.health.stopped())
        case ev.ProbationBegun():
            live = Live(release=event.release, commit=deploy.target, deploy=deploy)
            state = state.but(open=deploy, previous=state.live, setback=None)
            migrated = deploy.settings.migrate is not None
            return _went_live(_reloaded(state), live, event.landings, at, migrated)
        case ev.WentLive() if state.live:
            return state.but(open=None, live=state.live.but(deploy=deploy), setbacks=0)
        case ev.RestartFailed():
            return _after_failure(state, deploy, event, at)
    return state.but(open=deploy)


def _went_live(
    state: DeployState, live: Live, landings: tuple[int, ...], at: datetime, migrated: bool = False
) -> DeployState:
    new = Point(
        deploy=live.deploy.id, commit=live.commit, landings=landings, at=at, migrated=migrated
    )
    if state.search:  # What the process did before is no part of this trial.
        state = state.but(
            search=state.search.but(passed=False), health=state.health.but(unjudged=0)
        )
    return state.but(live=live, trail=(*state.trail, new)[-LONGEST:])


def _reloaded(state: DeployState) -> DeployState:
    return state.but(reload_owed=None, reload_error=None)


def _pause(times: int) -> timedelta:
    return timedelta(seconds=30 * 2 ** min(times, 12))


def _after_failure(
    state: DeployState, deploy: Deploy, event: ev.RestartFailed, at: datetime
) -> DeployState:
    blameless = event.fault.is_blameless
    failure = FailedDeploy(
        deploy=deploy.id,
        target=deploy.target,
        fault=event.fault,
        blamed=event.blamed,
        retry_at=at + min(_pause(state.setbacks), _LONGEST_PAUSE) if blameless else None,
    )
    health = state.health.stopped() if event.return_failed else state.health
    return state.but(
        open=None,
        live=state.fallback(deploy),
        previous=None if deploy.reached("ready") else state.previous,
        trail=tuple(each for each in state.trail if each.deploy != deploy.id),
        search=state.search if blameless or event.suspected else None,
        failure=None if event.suspected else failure,
        requested=state.requested or (blameless and not deploy.because),
        setbacks=state.setbacks + 1 if blameless else 0,
        setback=event.fault if blameless and event.fault.reason != "interrupted" else None,
        health=health.but(return_failed=event.return_failed),
    )


def _after_blame(state: DeployState, event: ev.Blamed) -> DeployState:
    earlier = state.failure
    failure = FailedDeploy(
        deploy=event.deploy,
        target=event.target,
        fault=event.fault,
        blamed=(*(earlier.blamed if earlier and earlier.revert_is_due else ()), *event.blamed),
        retry_at=None,
        culprit=event.culprit,
        after=earlier.revert or earlier.after if earlier else None,
    )
    health = state.health.explained()
    return state.but(failure=failure, search=None, trouble=None, setback=None, health=health)


def _after_skip_event(state: DeployState, event: object, at: datetime) -> DeployState:
    if isinstance(event, ev.SkipFinished | ev.Retreated) and event.aside:
        state = state.but(kept_aside=KeptAside(files=event.kept_aside, folder=event.aside))
    match event:
        case ev.RestartRequested(by="operator"):
            failure = state.failure and state.failure.but(waived=True)
            return state.but(requested=True, failure=failure, search=None)
        case ev.RestartRequested():
            return state.but(requested=True)
        case ev.SkipBegun():
            return state.but(skip=event)
        case ev.SkipAbandoned():
            return state.but(skip=None)
        case ev.SkipFinished() if state.live:
            live = state.live.but(commit=event.target, skipped=state.live.skipped + event.landings)
            return _went_live(state.but(skip=None), live, event.landings, at)
        case ev.SkipFinished():
            return state.but(skip=None, skipped_to=event.target)
        case ev.RetreatBegun():
            return state.but(retreat=event)
        case ev.Retreated() if state.retreat and state.live:
            return _after_retreat(state, state.live, state.retreat, event, at)
        case ev.LandingsGone():
            return state.but(trail=())  # No retreat may bring them back.
    return state


def _after_retreat(
    state: DeployState, left: Live, begun: ev.RetreatBegun, event: ev.Retreated, at: datetime
) -> DeployState:
    if begun.to == left.deploy.id:
        skipped = tuple(each for each in left.skipped if each not in begun.landings)
        state = state.but(live=left.but(commit=begun.commit, skipped=skipped))
    else:
        state = state.but(live=returned_to(begun, event, at), previous=None)
    health = state.health if begun.keeps_process(left.deploy.id) else state.health.stopped()
    trail = state.trail[: -begun.steps]
    return _reloaded(state).but(retreat=None, trail=trail, health=health.but(unjudged=0))


def _after_process_event(state: DeployState, event: object, at: datetime) -> DeployState:
    match event:
        case ev.ReloadOwed():
            return state.but(reload_owed=event.commit)
        case ev.Reloaded() | ev.ReloadFailed():
            owed = None if state.reload_owed == event.commit else state.reload_owed
            error = event.detail if isinstance(event, ev.ReloadFailed) else None
            return state.but(reload_owed=owed, reload_error=error)
        case ev.ProcessReady():
            switched = state.open is not None and state.open.reached("drained")
            up = state.health.but(pid=event.pid, commit=event.commit, ready_since=at)
            state = state.but(health=up.but(return_failed=None))
            # A process that was started before a skip may have read the older files.
            stale = not switched and state.live is not None and state.live.commit != event.commit
            return state if stale else _reloaded(state)
        case ev.ProcessExited():
            return state.but(health=state.health.after(event, at))
    return state


def _after_search_event(state: DeployState, event: object, at: datetime) -> DeployState:
    search = state.search
    match event:
        case ev.TrialFailed(late=False) if search:  # What was live may have failed meanwhile.
            return state.but(search=after_failure(search, event))
        case ev.TrialFailed():
            state = state.but(search=after_failure(search, event))
        case ev.TrialPassed() if search:
            state = _recovered(state).but(search=after_pass(search, event.commit))
        case ev.SuspectsListed() if search:
            return state.but(search=search.but(suspects=event.suspects))
        case ev.SearchEnded(outcome="outside-cause" | "migration") if search:
            state = _after_giving_up(state, search, event, at)
        case ev.SearchEnded():
            state = state.but(search=None, retreat=None)
        case ev.Recovered():
            state = _recovered(state)
        case _:
            return state
    return state.but(health=state.health.but(unjudged=0))


def _recovered(state: DeployState) -> DeployState:
    waited = state.failure is not None and state.failure.fault.reason == "interrupted"
    return state.but(trouble=None, failure=None if waited else state.failure)


def _after_giving_up(
    state: DeployState, search: Search, event: ev.SearchEnded, at: datetime
) -> DeployState:
    """The newest code comes back at once. If it would not even start, it waits for a pause."""
    times, first = state.trouble.times if state.trouble else 0, search.first
    trouble = Trouble(
        ended=event,
        fault=first.fault,
        hold=search.hold,
        times=times + 1,
        search_again_at=at + _pause(times),
    )
    wait = FailedDeploy(
        deploy=first.deploy,
        target=first.commit,
        fault=first.fault.but(reason="interrupted"),
        blamed=(),
        retry_at=at + min(_pause(times), _LONGEST_PAUSE),
    )
    failure = state.failure or (None if first.late else wait)
    return state.but(search=None, retreat=None, trouble=trouble, failure=failure)


DEPLOY_STATE = Projection(
    "deploy-slot",
    DeployState,
    keys=lambda recorded: ["slot"] if recorded.stream == ev.STREAM else [],
    evolve=evolve_state,
    version=6,
)
DEPLOYS = Projection(
    "deploys",
    Deploy,
    keys=lambda each: [each.event.deploy] if isinstance(each.event, ev.DeployEvent) else [],
    evolve=evolve_deploy,
    tags=lambda deploy: [
        "all",
        *(f"landing:{landing}" for landing in {*deploy.landings, *deploy.blamed}),
    ],
    rank=lambda deploy: deploy.id,
    version=3,
)


def read_state(reader: Reader) -> DeployState:
    return reader.get(DEPLOY_STATE, "slot") or DeployState()
