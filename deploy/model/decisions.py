"""What a supervisor or an operator may do to a restart. Each function refuses, or gives events."""

from datetime import datetime
from typing import Literal

from deploy.model import events as ev
from deploy.model import trail
from deploy.model.deploys import Deploy, Live
from deploy.model.errors import DeployRefusedError
from deploy.model.events import Fault
from deploy.model.planner import withdraw
from deploy.model.state import DeployState
from eventstore import Event

Report = Literal["ready", "live", "failed"]


def claim(state: DeployState) -> list[Event]:
    return [ev.RestartClaimed(deploy=state.open.id)] if state.open and not state.busy else []


def is_urgent(state: DeployState) -> bool:
    """Whether the pending restart must wait for nothing."""
    exits = (each for each in state.health.exits if each.release == state.live_release)
    return bool(state.requested or state.search or any(each.weight for each in exits))


def may_gather(state: DeployState, now: datetime) -> bool:
    """Whether the pending restart follows another so closely that it should wait for company."""
    pending, last = state.open, state.live.deploy if state.live else None
    if pending is None or state.busy or is_urgent(state) or last is None or not last.landings:
        return False
    return (now - last.updated).total_seconds() < pending.settings.gather


def begin_build(deploy: Deploy) -> list[Event]:
    if deploy.state in ("pending", "superseded") or deploy.fault:
        raise _out_of_order(deploy, "built")
    return [] if deploy.release else [ev.BuildBegun(deploy=deploy.id)]


def report(state: DeployState, deploy: Deploy, word: Report, fault: Fault) -> list[Event]:
    """A repeated report is harmless, and one out of order is refused."""
    if deploy.step == "migrating" and deploy.state == "claimed":
        raise _migrating(deploy)
    if word == "failed":
        if deploy.state in ("claimed", "probation") or (deploy.state == "live" and deploy.fault):
            return [fail(state, deploy, deploy.fault or fault)]
        if deploy.state == "failed":
            return []
    elif deploy.release and not deploy.fault:
        step = {"deploy": deploy.id, "release": deploy.release, "landings": deploy.landings}
        match word, deploy.state:
            case "ready", "claimed":
                return [ev.ProbationBegun.model_validate(step)]
            case "live", "probation":
                return [ev.WentLive.model_validate(step)]
            case ("ready", "probation") | (_, "live"):
                return []
    raise _out_of_order(deploy, f"reported {word}")


def fail(
    state: DeployState, deploy: Deploy, fault: Fault, return_failed: str | None = None
) -> ev.RestartFailed:
    """Blame the landings that forced the restart. The rest of what the release held waits again."""
    blamed = () if fault.is_blameless else deploy.forced_by
    skipped = state.live.skipped if state.live and deploy.reached("ready") else ()
    old = state.fallback(deploy)
    return ev.RestartFailed(
        deploy=deploy.id,
        fault=fault,
        blamed=blamed,
        spared=tuple(each for each in (*deploy.landings, *skipped) if each not in blamed),
        return_failed=return_failed,
        returned_to=old.release if old else None,
    )


def roll_back(state: DeployState, keep_state: bool) -> list[Event]:
    """Undo the restart that is under way, or else the one that made the live release."""
    deploy = state.open if state.busy else state.live.deploy if state.live else None
    if deploy and deploy.fault:
        return []
    if deploy and deploy.step == "migrating":
        raise _migrating(deploy)
    if deploy is None or state.fallback(deploy) is None:
        raise nothing_earlier()
    if state.search and not state.busy:
        raise _searching()
    if state.skip or state.retreat or (state.failure and state.failure.revert_is_due):
        raise _unfinished()
    fault = Fault(reason="by-operator", detail="An operator rolled it back.")
    return [
        *withdraw(state),
        ev.RollbackBegun(deploy=deploy.id, fault=fault, keep_state=keep_state),
    ]


def undo(state: DeployState, steps: int, culprit: ev.Suspect) -> list[Event]:
    """Take back the last `steps` things that went live, and have the culprit reverted."""
    deploy, live = state.open if state.busy else None, state.live
    if state.search:
        raise _searching()
    if state.skip or state.retreat or (deploy and deploy.fault):
        raise _unfinished()
    if deploy and deploy.step == "migrating":
        raise _migrating(deploy)
    if live is None or steps >= len(state.trail):
        raise nothing_earlier()
    begun = trail.retreat(state.trail, steps)
    in_probation = deploy is not None and deploy.state == "probation"
    if in_probation or not (live.deploy.settings.supervised or begun.to == live.deploy.id):
        return roll_back(state, keep_state=True)
    verdict = ev.Blamed(
        deploy=live.deploy.id,
        blamed=() if culprit.landing is None else (culprit.landing,),
        fault=Fault(reason="by-operator", detail="An operator undid it."),
        target=live.commit,
        culprit=culprit,
    )
    yields = Fault(reason="interrupted", detail="An operator's undo goes first.")
    turned = [ev.RollbackBegun(deploy=deploy.id, fault=yields)] if deploy else withdraw(state)
    return [*turned, begun.but(verdict=verdict)]


def stand_in(state: DeployState) -> Live | None:
    """What may run while a restart cannot go on. Nothing may, if a migration is unfinished."""
    deploy = state.open
    if deploy and deploy.fault:
        return state.fallback(deploy)
    if deploy and deploy.step == "migrated" and deploy.release:
        return Live(release=deploy.release, commit=deploy.target, deploy=deploy)
    return None if deploy and deploy.step == "migrating" else state.live


def resume(state: DeployState, why: str, old_has_run: bool) -> list[Event]:
    """If the old release has served meanwhile, the stop and the snapshot no longer hold."""
    deploy, resumed = state.open, ev.SupervisorResumed(why=why)
    if not (deploy and deploy.release and old_has_run and deploy.reached("drained")):
        return [resumed]
    if deploy.fault:
        return [resumed, ev.RollbackBegun(deploy=deploy.id, fault=deploy.fault, keep_state=True)]
    return [resumed, ev.ReleaseBuilt(deploy=deploy.id, release=deploy.release)]


def resolve(
    deploy: Deploy, outcome: Literal["completed", "not-started"], evidence: str
) -> list[Event]:
    if not deploy.blocked:
        raise DeployRefusedError(
            "not-blocked",
            f"Deploy {deploy.id} has no migration whose outcome is unknown.",
            "If the supervisor has just died in one, start it again first. See `landing status`.",
        )
    if not evidence.strip():
        raise DeployRefusedError(
            "no-evidence", "The evidence is empty.", "Say what you looked at, and what it showed."
        )
    return [ev.MigrationResolved(deploy=deploy.id, outcome=outcome, evidence=evidence)]


def nothing_earlier() -> DeployRefusedError:
    return DeployRefusedError(
        "no-previous-release",
        "There is no earlier release to return to.",
        "Undo a landing with `landing revert ID`.",
    )


def _unfinished() -> DeployRefusedError:
    return DeployRefusedError(
        "deploy-busy",
        "The lane has yet to finish the last deploy.",
        "Let `landing run` finish it, then try again.",
    )


def _searching() -> DeployRefusedError:
    return DeployRefusedError(
        "deploy-busy",
        "The process has failed, and the lane is already taking changes back to find the cause.",
        "Wait for that, or name the change with `landing revert ID`.",
    )


def _migrating(deploy: Deploy) -> DeployRefusedError:
    return DeployRefusedError(
        "migrating",
        f"The migration of deploy {deploy.id} has begun, and its outcome is not known.",
        "Wait for it, or do as `landing status` says.",
    )


def _out_of_order(deploy: Deploy, action: str) -> DeployRefusedError:
    state: str = deploy.state
    if state in ("pending", "superseded", "failed"):
        step = "landing deploy next"
    elif deploy.fault:
        state, step = "being rolled back", f"landing deploy report {deploy.id} failed"
    elif state == "live":
        step = "landing deploy rollback"
    elif deploy.release:
        step = f"landing deploy report {deploy.id} ready"
    else:
        state, step = "not built yet", f"landing deploy release {deploy.id}"
    return DeployRefusedError(
        "out-of-order",
        f"Deploy {deploy.id} is {state}, so it cannot be {action}.",
        f"Run `{step}`.",
    )
