"""/api/landings and /api/proposals."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import NonNegativeInt

from landing.entrypoints.http import bodies
from landing.entrypoints.http.access import ForAgents, ForOperators, ToRead
from landing.entrypoints.http.replies import Reply
from landing.lane import lookup
from landing.model.views import LandingView, LogsView, PlanView, StoryView
from landing.reports import actions, diffs, logs
from landing.reports.history import PAGE, LandingsPage, StateFilter, page
from landing.reports.story import story
from landing.submit import commands, proposals, reverts

router = APIRouter(prefix="/api", tags=["landings"])
_ANY_OBJECT = {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}


@router.get("/landings", response_model=LandingsPage)
def list_landings(
    lane: ToRead,
    state: StateFilter | None = None,
    agent: str | None = None,
    path: str | None = None,
    q: Annotated[str, Query(max_length=400)] = "",
    before: Annotated[int | None, Query(ge=1, le=2**62)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = PAGE,
    count: bool = False,
) -> Reply:
    """Newest first. Give `next_before` as `before` for the next page.

    `agent` and `path` are exact. `q` finds parts of them, and of the title and branch, in any case.
    """
    return Reply(
        page(
            lane, state=state, agent=agent, path=path, q=q, before=before, limit=limit, count=count
        )
    )


@router.get("/landings/{id}", response_model=LandingView)
def show(lane: ToRead, id: int) -> Reply:
    return Reply(lookup.show(lane, id))


@router.get("/landings/{id}/story", response_model=StoryView)
def show_story(lane: ToRead, id: int) -> Reply:
    return Reply(story(lane, id))


@router.get("/landings/{id}/logs", response_model=LogsView)
def show_logs(
    lane: ToRead,
    id: int,
    check: str | None = None,
    offset: int = 0,
    limit: int = logs.PAGE,
    last_page: bool = False,
) -> Reply:
    return Reply(logs.logs(lane, id, check=check, offset=offset, limit=limit, last_page=last_page))


@router.get("/landings/{id}/diff", response_model=diffs.DiffView)
def show_diff(
    lane: ToRead,
    id: int,
    skip: NonNegativeInt = 0,
    path: str | None = None,
    offset: NonNegativeInt = 0,
) -> Reply:
    return Reply(diffs.diff(lane, id, skip=skip, path=path, offset=offset))


@router.get("/landings/{id}/actions", response_model=list[actions.Action])
def show_actions(lane: ToRead, id: int) -> Reply:
    """What an operator can do about it now."""
    return Reply(actions.actions(lane, id))


@router.post("/landings", response_model=LandingView)
def submit(lane: ForAgents, body: bodies.Submission) -> Reply:
    """The same commit again gives the same landing."""
    return Reply(commands.submit(lane, **body.model_dump()))


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@router.post("/proposals", response_model=LandingView, openapi_extra={"requestBody": _ANY_OBJECT})
def propose(
    lane: ForAgents,
    content: Annotated[bytes, Depends(_raw_body)],
    agent: str | None = None,
    after: int | None = None,
    priority: int = 0,
) -> Reply:
    """The body is the document that `landing propose` reads."""
    return Reply(proposals.propose(lane, content, agent=agent, after=after, priority=priority))


@router.post("/landings/{id}/cancel", response_model=LandingView)
def cancel(lane: ForAgents, id: int) -> Reply:
    return Reply(commands.cancel(lane, id))


@router.post("/landings/{id}/retry", response_model=LandingView)
def retry(lane: ForAgents, id: int) -> Reply:
    return Reply(commands.retry(lane, id))


@router.post("/landings/{id}/revert", response_model=LandingView | PlanView)
def revert(lane: ForAgents, id: int, body: bodies.Revert | None = None) -> Reply:
    """Queue a landing that undoes this one. A dry run answers with that landing's two plans."""
    body = body or bodies.Revert()
    if body.dry_run:
        return Reply(actions.plan_revert(lane, id))
    return Reply(reverts.submit_revert(lane, [id], agent=body.agent))


@router.post("/landings/{id}/approve", response_model=LandingView)
def approve(lane: ForOperators, id: int, body: bodies.Approval | None = None) -> Reply:
    return Reply(commands.approve(lane, id, body.gate if body else None))


@router.post("/landings/{id}/override", response_model=LandingView)
def override(lane: ForOperators, id: int, body: bodies.Override) -> Reply:
    return Reply(commands.override(lane, id, body.reason))


@router.post("/landings/{id}/reject", response_model=LandingView)
def reject(lane: ForOperators, id: int, body: bodies.Rejection | None = None) -> Reply:
    return Reply(commands.reject(lane, id, body.reason if body else None))
