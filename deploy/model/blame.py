"""What follows when the built-in supervisor sees a failure. Nobody is blamed without proof."""

from datetime import datetime, timedelta

from deploy.model import decisions, trail
from deploy.model import events as ev
from deploy.model.deploys import Deploy, Live
from deploy.model.health import CRASH_LOOP, hold_after, lifetime
from deploy.model.planner import withdraw
from deploy.model.search import Search
from deploy.model.state import DeployState
from eventstore import Event


def turn_round(state: DeployState, deploy: Deploy, fault: ev.Fault) -> Event:
    """The trial of a late failure keeps the state, as the first return from it did."""
    late = state.search is not None and state.search.first.late
    keep_state = late and not deploy.settings.migrate
    return ev.RollbackBegun(deploy=deploy.id, fault=fault, keep_state=keep_state)


def fail_restart(
    state: DeployState, deploy: Deploy, return_failed: str | None, now: datetime
) -> list[Event]:
    """The restart has been rolled back. If its content may be the cause, a search takes over."""
    fault, old = deploy.fault, state.fallback(deploy)
    assert fault is not None
    failed = decisions.fail(state, deploy, fault, return_failed)
    if fault.is_blameless or fault.reason == "by-operator":
        return [failed]
    failed = failed.but(blamed=(), spared=(*failed.blamed, *failed.spared))
    if old is None or old.commit == deploy.target:  # There is nothing to compare it with.
        return [failed]
    served = lifetime([each for each in state.health.exits if each.release == deploy.release])
    trial = ev.TrialFailed(
        deploy=deploy.id,
        commit=deploy.target,
        fault=fault,
        hold=hold_after(served),
        since=now - timedelta(seconds=old.deploy.settings.watch),
        late=False,
    )
    return [failed.but(suspected=True), trial]


def judge(state: DeployState, now: datetime, served: float) -> list[Event]:
    """The next step, given the seconds for which the process is known to have served."""
    live, search = state.live, state.search
    if live is None or state.busy or state.skip or state.retreat:
        return []
    if search is None:
        recovered = state.trouble is not None and served >= state.trouble.hold
        return [ev.Recovered()] if recovered else _suspect(state, live, now)
    if state.health.has_failed(times=1):
        return _step_back(state, live, search)
    if search.passed or served < search.hold:
        return []
    if live.commit == search.bad:
        return [ev.SearchEnded(outcome="acquitted")]
    if search.culprit:
        return [_verdict(search, search.culprit, live)]
    brought = state.trail[-1].landings if search.is_ahead(live.commit) else ()
    return [ev.TrialPassed(commit=live.commit, landings=brought)]


def _verdict(search: Search, culprit: ev.Suspect, live: Live) -> Event:
    # With no snapshot, a later change may have migrated the state past what this one can read.
    overtaken = search.bad != search.first.commit and not live.deploy.settings.snapshot
    unproven = overtaken and search.fault.reason == "migrate-failed"
    blamed = () if culprit.landing is None or unproven else (culprit.landing,)
    return ev.Blamed(
        deploy=search.deploy,
        blamed=blamed,
        fault=search.fault,
        target=search.first.commit,
        culprit=culprit,
    )


def _suspect(state: DeployState, live: Live, now: datetime) -> list[Event]:
    """Begin a search, if the process cannot be kept healthy and something went live lately."""
    health, trouble = state.health, state.trouble
    if not (state.trail and live.deploy.settings.watch and health.has_failed(times=CRASH_LOOP)):
        return []
    trial, last = _failure_of(state, live), health.evidence[-1]
    is_current = last.at >= state.trail[-1].at and (now - last.at).total_seconds() < trial.hold + 60
    if not is_current or (trouble and now < trouble.search_again_at):
        return []
    if len(state.trail) == 1 or state.trail[-1].at < trial.since:
        return []
    return [*withdraw(state), trial, _back(state, trial.since, 1)]


def _step_back(state: DeployState, live: Live, search: Search) -> list[Event]:
    trial = _failure_of(state, live)
    # The process may be older than its trial, or have waited long for the next one.
    longest = search.hold * (4 if state.health.commit == live.commit else 1)
    trial = trial.but(hold=min(trial.hold, longest))
    if search.is_ahead(live.commit):
        return [*withdraw(state), trial, _back(state, state.trail[-1].at, 1)]
    return [*withdraw(state), trial, _back(state, search.first.since, search.stride)]


def _back(state: DeployState, since: datetime, steps: int) -> Event:
    if room := trail.furthest_back(state.trail, since):
        return trail.retreat(state.trail, min(steps, room))
    barred = len(state.trail) > 1 and state.trail[-1].at >= since
    return ev.SearchEnded(outcome="migration" if barred else "outside-cause")


def _failure_of(state: DeployState, live: Live) -> ev.TrialFailed:
    evidence, fault = state.health.evidence, state.health.fault
    assert fault is not None
    watch = timedelta(seconds=live.deploy.settings.watch)
    return ev.TrialFailed(
        deploy=live.deploy.id,
        commit=live.commit,
        fault=fault,
        hold=hold_after(lifetime(evidence)),
        since=evidence[-CRASH_LOOP:][0].at - watch,
        late=True,
    )
