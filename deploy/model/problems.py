"""What `status` should say about deploys. Every wait shows its reason here."""

from collections.abc import Iterator
from datetime import datetime

from deploy.model.deploys import Deploy
from deploy.model.events import Fault
from deploy.model.search import Trouble
from deploy.model.state import DeployState, FailedDeploy, KeptAside
from deploy.model.text import listed
from eventstore import Frozen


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
        *([_of_setback(state.setback)] if state.setback and state.open else ()),
        *([_of_trouble(state.trouble)] if state.trouble else ()),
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
    what = f"Deploy {failure.deploy}"
    if culprit := failure.culprit:
        what = f"The change from {culprit.before[:12]} to {culprit.commit[:12]}"
    failed = f"{what} failed. {failure.fault.detail}"
    if failure.waived or failure.fault.reason == "interrupted":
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
            next=f"Land a fix that changes {'one of its files, or ' * failure.hot}"
            "a core or ui path, "
            "or run `landing deploy request` "
            "to try trunk as it is.",
        )


def of_stall(fault: Fault) -> Problem:
    return Problem(
        code="disk-full" if fault.reason == "disk-full" else "supervisor-stalled",
        message=f"The supervisor only keeps a process up for now. {fault.detail}",
        next="Remove the cause. It then goes on by itself.",
    )


def _of_setback(fault: Fault) -> Problem:
    message = f"{fault.detail} The restart is being tried again."
    return Problem(code=fault.reason, message=message, next="Remove the cause.")


def _of_trouble(trouble: Trouble) -> Problem:
    if trouble.ended.outcome == "migration":
        return Problem(
            code="migration-in-the-way",
            message=f"{trouble.fault.detail} A recent deploy may be the cause, but going back "
            "would cross its migration.",
            next="Land a fix. Or run `landing deploy undo`, which keeps the state as it is, or "
            "`landing deploy rollback`, which restores the snapshot.",
        )
    return Problem(
        code="outside-cause",
        message=f"{trouble.fault.detail} What ran before fails too, so nobody is blamed.",
        next="Read `landing deploy logs`, and look at the shared state and at the services that "
        "the process needs. The newest code runs again once the cause is gone.",
    )


def _of_process(state: DeployState, now: datetime, supervised: bool) -> Iterator[Problem]:
    health, logs = state.health, "Read `landing deploy logs`."
    if health.return_failed:
        yield Problem(
            code="rollback-failed",
            message=f"The rollback did not end well. {health.return_failed}",
            next=logs,
        )
    if state.live and (loop := health.loop(state.live.release, now)):
        yield Problem(
            code="crash-loop",
            message=f"Release {state.live.release} keeps going down. {loop[-1].detail}",
            next=f"{logs} Land a fix, or run `landing deploy undo`.",
        )
    if state.retreat and not supervised:
        yield Problem(
            code="supervisor-silent",
            message=f"The return to {state.retreat.commit[:12]} is unfinished.",
            next="Start `landing supervise`, or run `landing deploy undo` again if that began it.",
        )
    was_ours = health.pid is not None or bool(health.exits)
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


def of_kept_aside(kept: KeptAside) -> Problem:
    return Problem(
        code="files-kept-aside",
        message=f"Somebody had changed the live release's {listed(kept.files)}. "
        f"Their content is now in {kept.folder}.",
        next="To keep such a change, commit and submit it. Then delete the copy.",
    )
