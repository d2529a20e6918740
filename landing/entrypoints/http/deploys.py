"""/api/deploys: the history, and the steps of an outside supervisor."""

import time
from typing import Annotated

from fastapi import APIRouter, Query

from deploy.log import DeployLog
from deploy.runtime.process import LOG_LIMIT
from landing.entrypoints.http import bodies
from landing.entrypoints.http.access import (
    ForDeployers,
    ForOperators,
    ForSupervisors,
    TheAccess,
    ToRead,
)
from landing.entrypoints.http.replies import Reply
from landing.rollout import commands, undo
from landing.rollout.rules.views import DeployLogsView, DeployView, UndoView

router = APIRouter(prefix="/api/deploys", tags=["deploys"])


@router.get("", response_model=list[DeployView])
def history(lane: ToRead, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Reply:
    """The latest restarts, oldest first. A skipped deploy is not one."""
    return Reply(commands.history(lane, limit))


@router.get("/{id:int}", response_model=DeployView)
def show_deploy(lane: ToRead, id: int) -> Reply:
    return Reply(commands.view_of(lane, DeployLog(lane.store).deploy(id)))


@router.get("/{id}/logs", response_model=DeployLogsView)
def deploy_logs(
    lane: ToRead, id: int, limit: Annotated[int, Query(ge=1, le=LOG_LIMIT)] = 16384
) -> Reply:
    return Reply(commands.logs(lane, id, limit))


@router.post("/next", response_model=DeployView | None)
def claim(
    lane: ForSupervisors, access: TheAccess, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> Reply:
    """Claim the pending restart, or get an unfinished claim again. Null if there is none."""
    deadline = time.monotonic() + wait
    while True:  # in slices, so that a waiting supervisor cannot keep the server from stopping
        deploy = commands.claim(lane, min(0.5, max(0, deadline - time.monotonic())))
        if deploy or access.closing() or time.monotonic() >= deadline:
            return Reply(deploy)


@router.post("/{id}/release", response_model=DeployView)
def release(lane: ForSupervisors, id: int) -> Reply:
    """Build a claimed restart's release. The answer comes when the build ends."""
    return Reply(commands.release(lane, id))


@router.post("/{id}/report", response_model=DeployView)
def report(lane: ForSupervisors, id: int, body: bodies.Report) -> Reply:
    return Reply(commands.report(lane, id, body.report, body.detail, body.output))


@router.post("/request", response_model=DeployView | None)
def request_restart(lane: ForDeployers) -> Reply:
    """Ask for a restart into trunk. Null if it is noted, and must wait for another."""
    return Reply(commands.request(lane))


@router.post("/rollback", response_model=DeployView | UndoView)
def roll_back(lane: ForDeployers, body: bodies.Rollback | None = None) -> Reply:
    """Return to the previous release. A dry run answers with what that would do."""
    body = body or bodies.Rollback()
    if body.dry_run:
        return Reply(undo.preview_rollback(lane, body.keep_state))
    return Reply(undo.roll_back(lane, body.keep_state, body.seen))


@router.post("/undo", response_model=UndoView)
def undo_latest(lane: ForOperators, body: bodies.Undo | None = None) -> Reply:
    """Take back the latest change that went live, and keep the state."""
    body = body or bodies.Undo()
    return Reply(undo.undo(lane, body.dry_run, body.seen))


@router.post("/{id}/resolve", response_model=DeployView)
def resolve(lane: ForOperators, id: int, body: bodies.Resolution) -> Reply:
    """Say how a migration ended that the supervisor did not live to see the end of."""
    return Reply(commands.resolve(lane, id, body.outcome, body.evidence))
