"""What supervisors and operators ask of deploys. Every entrypoint calls these."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from deploy.log import DeployLog
from deploy.model import decisions, events
from deploy.model.deploys import Deploy
from deploy.model.errors import DeployRefusedError, FaultError
from deploy.model.fold import DEPLOYS, read_state
from deploy.model.folders import Log
from deploy.releases import hot
from deploy.releases.release import Release
from deploy.runtime.masking import mask
from deploy.runtime.process import tail
from deploy.supervisor.external import ExternalSupervisor
from landing.errors import RefusedError, SetupError
from landing.lane.context import Lane
from landing.lane.outside import accept
from landing.rollout.plan import folders_of, replan, source_of
from landing.rollout.rules.views import DeployLogsView, DeployView
from landing.rollout.scope import DeploySnapshot

_LONGEST_TEXT = 4096


def claim(lane: Lane, wait: float = 0) -> DeployView | None:
    with operator_step(lane, "claim a deploy"):
        deploy = _external(lane).claim(wait)
    return view_of(lane, deploy) if deploy else None


def release(lane: Lane, deploy_id: int) -> DeployView:
    with operator_step(lane, "build a release"):
        deploy = _external(lane).build(deploy_id)
    if fault := deploy.fault:
        raise RefusedError(
            fault.reason,
            f"{fault.detail}\n{fault.output}".strip(),
            f"Deploy {deploy.id} has failed. Leave the process as it is, and ask for the next one.",
        )
    return view_of(lane, deploy)


def report(
    lane: Lane, deploy_id: int, word: decisions.Report, detail: str | None = None, output: str = ""
) -> DeployView:
    with operator_step(lane, "report on a deploy"):
        secrets = Release.made_by(
            folders_of(lane), DeployLog(lane.store).deploy(deploy_id)
        ).secrets()
        fault = events.Fault(
            reason="reported",
            detail=mask(detail or "The supervisor reported that it failed.", secrets)[
                :_LONGEST_TEXT
            ],
            output=mask(output, secrets)[-_LONGEST_TEXT:],
        )
        return view_of(lane, _external(lane).report(deploy_id, word, fault))


def request(lane: Lane, by: Literal["operator", "supervisor"] = "operator") -> DeployView | None:
    """Ask for a restart into trunk. None if it must wait, for the lane or for another restart."""
    lane.require_operator("ask for a restart")
    if lane.trunk_with_policy()[1].deploy is None:
        raise no_deploy_table()
    if by == "operator":
        accept(lane)
    DeployLog(lane.store).record(events.RestartRequested(by=by))
    while True:
        with lane.store.read() as reader:
            snapshot = DeploySnapshot.read(reader)
        if not snapshot.state.requested or not replan(lane, snapshot):
            state = snapshot.state
            asked_for = state.open and not (state.busy and state.requested)
            return view_of(lane, state.open) if state.open and asked_for else None


def resolve(
    lane: Lane, deploy_id: int, outcome: Literal["completed", "not-started"], evidence: str
) -> DeployView:
    log, evidence = DeployLog(lane.store), evidence[:_LONGEST_TEXT]
    with operator_step(lane, "say how a migration ended"):
        log.decide_on(deploy_id, lambda _, now: decisions.resolve(now, outcome, evidence))
    return view_of(lane, log.deploy(deploy_id))


def history(lane: Lane, limit: int = 100) -> list[DeployView]:
    """The latest restarts, oldest first."""
    with lane.store.read() as reader:
        state, latest = (
            read_state(reader),
            reader.find(DEPLOYS, "all", limit=limit, descending=True),
        )
    return [DeployView.of(folders_of(lane), state, deploy) for deploy in reversed(latest)]


def logs(lane: Lane, deploy_id: int | None, limit: int) -> DeployLogsView:
    """The ends of a deploy's logs. By default: the live release's, or else the latest deploy's."""
    log = DeployLog(lane.store)
    state = log.state()
    if deploy_id is None and not state.last_id:
        raise RefusedError("no-deploy-yet", "Nothing has been deployed.", "Start a supervisor.")
    with _as_lane_errors():
        default = state.live.deploy.id if state.live else state.last_id
        deploy = log.deploy(default if deploy_id is None else deploy_id)
    ends = {kind: tail(folders_of(lane).log(deploy.id, kind), limit) for kind in get_args(Log)}
    secrets = Release.made_by(folders_of(lane), deploy).secrets()
    masked = {kind: mask(end, secrets) for kind, end in ends.items() if end}
    if deploy.fault and deploy.fault.output and (deploy.fault.reason == "reported" or not masked):
        masked["failure"] = deploy.fault.output
    return DeployLogsView(id=deploy.id, logs=masked)


def live_differences(lane: Lane) -> list[str] | None:
    """The paths at which the live release differs from the live commit. None with no release."""
    state = DeployLog(lane.store).state()
    if state.live is None:
        return None
    found = hot.differences(Release.of(folders_of(lane), state.live), source_of(lane))
    under_way = source_of(lane).changed(state.live.commit, state.skip.target) if state.skip else ()
    return sorted(set(found) - set(under_way))


def no_deploy_table() -> SetupError:
    return SetupError(
        "no-deploy",
        "Trunk's landing.toml has no [deploy] table, so the lane deploys nothing.",
        "Add one with a `command`, and land it.",
    )


@contextmanager
def operator_step(lane: Lane, action: str) -> Iterator[None]:
    lane.require_operator(action)
    with _as_lane_errors():
        yield


@contextmanager
def _as_lane_errors() -> Iterator[None]:
    try:
        yield
    except DeployRefusedError as error:
        kind = SetupError if error.code in ("unknown-deploy", "no-evidence") else RefusedError
        raise kind(error.code, error.message, error.next) from error
    except FaultError as error:
        raise RefusedError(
            error.fault.reason, str(error), "Remove the cause, and try again."
        ) from error


def _external(lane: Lane) -> ExternalSupervisor:
    return ExternalSupervisor(folders_of(lane), source_of(lane), DeployLog(lane.store))


def view_of(lane: Lane, deploy: Deploy) -> DeployView:
    return DeployView.of(folders_of(lane), DeployLog(lane.store).state(), deploy)
