"""What a supervisor or an operator may do to a restart. Each function refuses, or gives events."""

from datetime import datetime
from typing import Literal, get_args

from deploy.model import events as ev
from deploy.model.errors import DeployRefusedError
from deploy.model.events import Fault, HostFault
from deploy.model.planner import withdraw
from deploy.model.state import Deploy, DeployState
from eventstore import Event

Report = Literal["ready", "live", "failed"]


def claim(state: DeployState) -> list[Event]:
    return [ev.RestartClaimed(deploy=state.open.id)] if state.open and not state.busy else []


def may_gather(state: DeployState, now: datetime) -> bool:
    """Whether the pending restart follows another so closely that it should wait for company."""
    pending, last = state.open, state.live.deploy if state.live else None
    urgent = state.requested or state.health.exits > 0
    if pending is None or state.busy or urgent or last is None or not last.landings:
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
    blamed = () if fault.reason in get_args(HostFault) else deploy.forced_by
    skipped = state.live.skipped if state.live and deploy.reached("ready") else ()
    return ev.RestartFailed(
        deploy=deploy.id,
        fault=fault,
        blamed=blamed,
        spared=tuple(each for each in (*deploy.landings, *skipped) if each not in blamed),
        return_failed=return_failed,
    )


def roll_back(state: DeployState, keep_state: bool) -> list[Event]:
    """Undo the restart that is under way, or else the one that made the live release."""
    deploy = state.open if state.busy else state.live.deploy if state.live else None
    if deploy and deploy.fault:
        return []
    if deploy and deploy.step == "migrating":
        raise _migrating(deploy)
    if deploy is None or state.fallback(deploy) is None:
        raise DeployRefusedError(
            "no-previous-release",
            "There is no earlier release to return to.",
            "Undo a landing with `landing revert ID`.",
        )
    if state.skip or (state.failure and state.failure.revert_is_due):
        raise DeployRefusedError(
            "deploy-busy",
            "The lane has yet to finish the last deploy.",
            "Let `landing run` finish it, then try again.",
        )
    fault = Fault(reason="by-operator", detail="An operator rolled it back.")
    return [
        *withdraw(state),
        ev.RollbackBegun(deploy=deploy.id, fault=fault, keep_state=keep_state),
    ]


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
