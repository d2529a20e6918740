"""What `status` should say about deploys. Every wait shows its reason here."""

from collections.abc import Iterator
from datetime import datetime

from deploy.model.state import Deploy, DeployState, FailedDeploy
from deploy.model.text import listed
from eventstore import Frozen

CRASH_LOOP = 3
"""This many quick exits in a row make a loop."""


class Problem(Frozen):
    """Something that needs a person."""

    code: str
    message: str
    next: str


def problems(
    state: DeployState, now: datetime, supervised: bool, revert: str | None
) -> list[Problem]:
    """`supervised`: the built-in supervisor is up. `revert`: why the revert cannot land."""
    return [
        *(_of_restart(state, state.open, now, supervised) if state.open else ()),
        *(_of_failure(state.failure, revert) if state.failure else ()),
        *_of_process(state, now, supervised),
        *_of_hot_layer(state),
    ]


def allowance(state: DeployState, deploy: Deploy) -> float:
    """How long a supervisor may take over the step that the deploy is at."""
    new = deploy.settings
    old = state.live.deploy.settings if state.live else new
    if deploy.step == "building" and not deploy.fault:
        return new.build_timeout * (len(new.build) + len(deploy.spec.setup) + 1)
    if deploy.state == "probation" and not deploy.fault:
        return new.probation + new.start_timeout
    return (old.drain.timeout if old.drain else 0) + old.stop_timeout + new.start_timeout


def _of_restart(
    state: DeployState, deploy: Deploy, now: datetime, supervised: bool
) -> Iterator[Problem]:
    silence = (now - deploy.updated).total_seconds()
    if deploy.blocked:
        yield Problem(
            code="migration-unknown",
            message=f"The supervisor died during the migration of deploy {deploy.id}. "
            "Its outcome is unknown, so nothing is started.",
            next=f"Look at the state, then run `landing deploy resolve {deploy.id} "
            "completed|not-started --evidence TEXT`.",
        )
    elif supervised and not deploy.settings.supervised:
        yield Problem(
            code="supervisor-silent",
            message=f"Deploy {deploy.id} has no `command` or `restart`, "
            "so `landing supervise` leaves it.",
            next="Stop `landing supervise`, and start your own supervisor.",
        )
    elif not supervised and silence > allowance(state, deploy):
        stage = "rolling back" if deploy.fault else deploy.state
        yield Problem(
            code="supervisor-silent",
            message=f"Deploy {deploy.id} is {stage}, "
            f"with no word from a supervisor for {silence:.0f} s.",
            next="Start `landing supervise`, or your own supervisor. It takes up the same step.",
        )


def _of_failure(failure: FailedDeploy, revert: str | None) -> Iterator[Problem]:
    failed = f"Deploy {failure.deploy} failed. {failure.fault.detail}"
    if failure.waived:
        return
    if failure.retry_at:
        yield Problem(
            code=failure.fault.reason,
            message=f"{failed} Nothing is reverted.",
            next=f"Remove the cause. The lane tries again at {failure.retry_at:%H:%M:%S} UTC, "
            "or at once after `landing deploy request`.",
        )
    elif why := failure.refusal or revert or (not failure.blamed and "There is nothing to revert."):
        yield Problem(
            code="revert-blocked",
            message=f"{failed} {why}",
            next="Land a fix that changes a core or ui path, or run `landing deploy request` "
            "to try trunk as it is.",
        )


def _of_process(state: DeployState, now: datetime, supervised: bool) -> Iterator[Problem]:
    health, logs = state.health, "Read `landing deploy logs`."
    if health.return_failed:
        yield Problem(
            code="rollback-failed",
            message=f"The rollback did not end well. {health.return_failed}",
            next=logs,
        )
    if state.live and health.exits >= CRASH_LOOP and not health.is_steady(now):
        yield Problem(
            code="crash-loop",
            message=f"Release {state.live.release} has gone down {health.exits} times in a row. "
            f"{health.last_exit}",
            next=f"{logs} Land a fix, or run `landing deploy rollback`.",
        )
    was_ours = health.pid is not None or health.exits > 0
    if state.live and state.live.deploy.settings.command and was_ours and not supervised:
        yield Problem(
            code="supervisor-stopped",
            message=f"Release {state.live.release} is not running, as its supervisor has stopped.",
            next="Run `landing supervise`.",
        )


def _of_hot_layer(state: DeployState) -> Iterator[Problem]:
    if state.reload_error:
        yield Problem(
            code="reload-failed",
            message=f"Hot files are published but not reloaded. {state.reload_error}",
            next="The next hot change tries again. To restart now, run `landing deploy request`.",
        )
    if skip := state.kept_aside:
        yield Problem(
            code="files-kept-aside",
            message=f"Somebody had changed the live release's {listed(skip.kept_aside)}. "
            f"Their content is now in {skip.aside}.",
            next="To keep such a change, commit and submit it.",
        )
