"""/api/jobs. A job that is set going here runs in the server, after the reply."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field
from starlette.background import BackgroundTask

from eventstore import Frozen
from landing.authoring import commands
from landing.authoring.jobs import drive
from landing.authoring.rules.record import JobView
from landing.entrypoints.http.access import ForAgents, ForOperators, TheAccess, ToRead
from landing.entrypoints.http.bodies import Body
from landing.entrypoints.http.replies import Reply
from landing.lane.authoring import list_jobs
from landing.model.authoring import JobSummary

router = APIRouter(prefix="/api/jobs", tags=["jobs"])
_Id = Annotated[int, Path(ge=0, le=2**62)]
_LATEST = 100


class JobApproval(Body):
    digest: str | None = Field(None, description="That of the approval which you read.")


class ReportView(Frozen):
    markdown: str


@router.get("", response_model=list[JobSummary])
def job_list(lane: ToRead) -> Reply:
    """The open jobs, and the latest hundred that have ended."""
    return Reply(list_jobs(lane, ended=_LATEST))


@router.get("/{id}", response_model=JobView)
def job_show(lane: ToRead, id: _Id) -> Reply:
    return Reply(drive.show(lane, id))


@router.get("/{id}/report", response_model=ReportView)
def job_report(lane: ToRead, id: _Id) -> Reply:
    return Reply(ReportView(markdown=drive.report(lane, id)))


@router.post("/{id}/approve", response_model=JobView)
def job_approve(
    lane: ForOperators, access: TheAccess, id: _Id, body: JobApproval | None = None
) -> Reply:
    going = commands.approve(lane, id, body.digest if body else None)
    return Reply(
        drive.show(lane, id), background=BackgroundTask(going.run, is_stopping=access.closing)
    )


@router.post("/{id}/resume", response_model=JobView)
def job_resume(lane: ForAgents, access: TheAccess, id: _Id) -> Reply:
    going = commands.resume(lane, id)
    return Reply(
        drive.show(lane, id), background=BackgroundTask(going.run, is_stopping=access.closing)
    )


@router.post("/{id}/cancel", response_model=JobView)
def job_cancel(lane: ForAgents, id: _Id) -> Reply:
    return Reply(drive.cancel(lane, id))
