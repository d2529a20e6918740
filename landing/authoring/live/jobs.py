"""The live jobs in the store, as their preview needs them."""

from dataclasses import dataclass
from pathlib import Path

from eventstore import Reader
from landing.authoring.jobs import texts
from landing.authoring.jobs.drive import record_of
from landing.authoring.live.rules.records import PIPELINE, Preview, Wish
from landing.authoring.rules.comparison import Comparison
from landing.errors import SetupError
from landing.lane.authoring import get_job
from landing.model.authoring import JOBS, JobSummary


@dataclass(frozen=True)
class LiveJob:
    job: JobSummary
    wish: Wish
    comparison: Comparison
    preview: Preview | None

    @property
    def is_accepting(self) -> bool:
        due = self.comparison.due
        return not self.job.has_ended and due is not None and due.action == "accept"


def offer_of(wish: Wish, comparison: Comparison) -> str:
    """What a job says of a revision. Whether it renders is for a browser to say."""
    errors = comparison.published.errors if comparison.published else ()
    sound, broken = errors.count(None), [at for at, error in enumerate(errors, 1) if error]
    said = f"Published {sound} variant{'s' * (sound != 1)} of {wish.target.where}."
    return " ".join([said, *(f"Variant {number} does not compile." for number in broken)])


def get_live(reader: Reader, job_id: int) -> LiveJob:
    if (job := get_job(reader, job_id)).pipeline != PIPELINE:
        message = f"Job {job_id} is a {job.pipeline}, and has no variants."
        raise SetupError("not-live", message, "Run `landing live status`.")
    record = record_of(reader, job_id)
    wish = Wish.model_validate(texts.unpack(reader, record.started.input))
    published = record.comparison.published
    preview = Preview.model_validate(texts.unpack(reader, published.preview)) if published else None
    return LiveJob(job, wish, record.comparison, preview)


def open_ids(reader: Reader) -> list[int]:
    """Newest first."""
    jobs = reader.find(JOBS, "open", descending=True)
    return [job.id for job in jobs if job.pipeline == PIPELINE]


def on_show(reader: Reader, app: Path) -> LiveJob | None:
    """A page compares one job at a time: the newest that is open."""
    jobs = (get_live(reader, job_id) for job_id in open_ids(reader))
    return next((each for each in jobs if each.wish.roots.app == app), None)
