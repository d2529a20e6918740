"""Finding authoring jobs. This is all that `status` knows of them."""

from pathlib import Path

from eventstore import Reader, locks
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.model.authoring import JOBS, JobSummary

_LATEST = 5


def folder_of(lane: Lane, job_id: int) -> Path:
    return lane.manifest.home / "jobs" / str(job_id)


def get_job(reader: Reader, job_id: int) -> JobSummary:
    if (job := reader.get(JOBS, job_id)) is None:
        raise SetupError("unknown-job", f"There is no job {job_id}.", "Run `landing job list`.")
    return job


def as_it_stands(lane: Lane, job: JobSummary) -> JobSummary:
    """The log cannot tell that a job's process was killed. Its lock can."""
    if job.state != "working" or locks.is_taken(folder_of(lane, job.id) / "lock"):
        return job
    message = "It was interrupted, and nothing on this machine drives it."
    return job.but(message=message, next=f"Run `landing job resume {job.id}`.")


def list_jobs(
    lane: Lane, agent: str | None = None, ended: int | None = _LATEST
) -> list[JobSummary]:
    """The open jobs and the latest that have ended, newest first."""
    with lane.store.read() as reader:
        jobs = reader.find(JOBS, "open", descending=True)
        jobs += reader.find(JOBS, "ended", limit=ended, descending=True)
    return [as_it_stands(lane, job) for job in jobs if agent in (None, job.agent)]
