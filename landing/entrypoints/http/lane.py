"""The lane as a whole."""

from datetime import datetime

from fastapi import APIRouter, Request, Response

from eventstore import Frozen
from landing.admin.tokens import Role
from landing.entrypoints.http import metrics
from landing.entrypoints.http.access import ForOperators, TheAccess, ToRead
from landing.entrypoints.http.replies import Reply
from landing.evals.commands import ScoresView, scores
from landing.reports import history
from landing.reports.rules.figures import FiguresView
from landing.reports.rules.status import StatusView
from landing.reports.status import status_of
from landing.submit.commands import set_paused

router = APIRouter(tags=["lane"])


class SessionView(Frozen):
    role: Role | None
    may_read: bool
    repository: str | None
    """The name of its folder, for those who may read."""
    now: datetime


class PauseView(Frozen):
    paused: bool


class HealthView(Frozen):
    ok: bool


@router.get("/api/status", response_model=StatusView)
def status(lane: ToRead, agent: str | None = None) -> Reply:
    return Reply(status_of(lane, agent))


@router.get("/api/figures", response_model=FiguresView)
def figures(lane: ToRead) -> Reply:
    """Time to land, tests avoided and restarts avoided, for the latest landings."""
    return Reply(history.figures(lane))


@router.get("/api/scores", response_model=ScoresView)
def marks(lane: ToRead) -> Reply:
    """The mark of each scored check, and trunk's latest scores."""
    return Reply(scores(lane))


@router.get("/api/session", response_model=SessionView)
def session(request: Request, access: TheAccess) -> Reply:
    """What the caller's token allows, if there is one."""
    may_read = access.may_read(request)
    name = access.lane.manifest.folder.name if may_read else None
    role, now = access.role_of(request), access.lane.now()
    return Reply(SessionView(role=role, may_read=may_read, repository=name, now=now))


@router.post("/api/pause", response_model=PauseView)
def pause(lane: ForOperators) -> Reply:
    set_paused(lane, True)
    return Reply(PauseView(paused=True))


@router.post("/api/resume", response_model=PauseView)
def resume(lane: ForOperators) -> Reply:
    set_paused(lane, False)
    return Reply(PauseView(paused=False))


@router.get("/healthz", response_model=HealthView, responses={503: {"model": HealthView}})
def health(lane: ToRead) -> Reply:
    """Whether the server can read its store. It needs no token, so it does not say why not."""
    ok = history.is_readable(lane)
    return Reply(HealthView(ok=ok), 200 if ok else 503)


@router.get("/metrics", response_class=Response)
def prometheus_metrics(lane: ToRead) -> Response:
    text = metrics.exposition(status_of(lane), history.figures(lane), lane.now())
    return Response(text, media_type=metrics.MEDIA_TYPE)
