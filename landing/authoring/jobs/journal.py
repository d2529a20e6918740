"""A job's stream, as its pipeline uses it.

A pipeline is run from its top each time. Whatever it has recorded is handed back to it, so it must
decide by nothing but its input, its answers and the results of its steps.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from eventstore import Event, Frozen, Writer
from landing.authoring.jobs import texts
from landing.authoring.jobs.tree import Tree
from landing.authoring.rules.record import JobStoppedError, Record
from landing.checks.slots import StoppedError
from landing.git.repository import PINS
from landing.lane.authoring import folder_of, get_job
from landing.lane.context import Lane
from landing.model import authoring as events
from landing.model.authoring import JobStopped, JobSummary, Packed, job_stream
from landing.model.events import Submitted
from landing.submit.commands import record, with_paths
from landing.submit.rules.proposals import digest_of

_Value = TypeVar("_Value", bound=Frozen)
Progress = Callable[[str], object]


class Journal:
    def __init__(self, lane: Lane, job: JobSummary, history: Record, trunk: str) -> None:
        self.lane, self.job, self.record, self.trunk = lane, job, history, trunk
        self.settings = lane.policy_at(trunk).author
        """Today's, so that a budget can be raised or an author changed in mid-job."""
        self.folder = folder_of(lane, job.id)
        self.stop = threading.Event()
        self.progress: Progress = lambda line: None
        self.is_resumed = False
        """It was stopped by something other than a question, so the world may have changed."""

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    def input(self, kind: type[_Value]) -> _Value:
        return kind.model_validate(self.unpack(self.record.started.input))

    def tree(self, commit: str) -> Tree:
        return Tree(self.lane, commit, pins_of(self.job.id))

    def stage(self, name: str) -> None:
        if name not in self.record.stages:
            self.append(events.StageEntered(stage=name))
            self.progress(f"== {name}")

    def step(self, key: str, kind: type[_Value], work: Callable[[], _Value]) -> _Value:
        """Do something once. A replay gets its result, and skips all that it asked and noted."""
        if key in self.record.steps:
            return kind.model_validate(self.unpack(self.record.steps[key]))
        result = work()
        with self.writing() as writer:
            self.add(writer, events.StepFinished(key=key, result=texts.pack(writer, result)))
        return result

    def note(self, section: str, line: str, detail: str = "") -> None:
        """Tell whoever watches, and the report. The same line is noted only once."""
        if (section, line := " ".join(line.split())) not in self.record.notes:
            with self.writing() as writer:
                packed = texts.pack(writer, detail)
                self.add(writer, events.NoteMade(section=section, line=line, detail=packed))
            self.progress(line)

    def keep(self, commit: str) -> None:
        """However the job ends, its branch will have this."""
        if commit not in self.record.kept:
            self.append(events.WorkKept(commit=commit))

    def approval(self, subject: str, text: str) -> str:
        """Go on only once this very text is approved, and return by whom."""
        digest = digest_of(f"{subject}\n{text}".encode(errors="surrogatepass"))
        if digest not in self.record.approvals:
            with self.writing() as writer:
                packed = texts.pack(writer, text)
                self.add(writer, events.ApprovalAsked(subject=subject, digest=digest, text=packed))
        if digest not in self.record.approvers and self.settings.gates == "auto":
            self.append(events.ApprovalGiven(digest=digest, by="policy"))
        if digest not in self.record.approvers:
            job = self.job.id
            how = f"An operator reads it, and runs `landing job approve {job}`."
            raise JobStoppedError("waiting", "approval", f"The {subject} needs approval.", how)
        return self.record.approvers[digest]

    def submit(self, commit: str, said: str = "") -> None:
        """End in one ordinary landing. `said` opens the job's last message."""
        self.keep(commit)
        started, branch = self.record.started, branch_for(self.lane, self.job)
        self.lane.repository.pin(PINS, commit)
        submitted = Submitted(
            commit=commit,
            trunk=self.trunk,
            title=started.title,
            branch=branch,
            agent=started.agent,
            by_agent=started.by_agent,
        )
        submitted = with_paths(self.lane, submitted)
        with self.writing() as writer:
            ending = done(record(writer, submitted).id)
            self.add(writer, ending.but(branch=branch, message=f"{said} {ending.message}".strip()))

    def append(self, event: Event) -> None:
        with self.writing() as writer:
            self.add(writer, event)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """Raises StoppedError if the job was cancelled, or is driven from another machine."""
        with self.lane.store.write() as writer:
            if self.is_lost(get_job(writer, self.job.id)):
                self.stop.set()
                raise StoppedError
            yield writer
            self.job = get_job(writer, self.job.id)

    def add(self, writer: Writer, event: Event) -> None:
        writer.append(job_stream(self.job.id), [event])
        self.record.apply(event)

    def is_lost(self, latest: JobSummary) -> bool:
        return latest.has_ended or latest.drives != self.job.drives

    def unpack(self, packed: Packed) -> Any:
        with self.lane.store.read() as reader:
            return texts.unpack(reader, packed)


def done(landing: int) -> JobStopped:
    message, next_step = f"It is submitted as landing {landing}.", f"Run `landing wait {landing}`."
    return JobStopped(state="done", message=message, next=next_step, landing=landing)


def pins_of(job_id: int) -> str:
    return f"refs/landing/jobs/{job_id}"


def branch_for(lane: Lane, job: JobSummary) -> str | None:
    """Put the work so far on a new branch. One that has the name and other work is left alone."""
    if job.cause or job.pipeline == "live":
        return None  # Nobody asked for it, or its work is in a checkout.
    name = f"landing-job-{job.id}"
    if lane.repository.commit_of(f"refs/heads/{name}") not in (None, job.commit):
        name += f"-{job.commit[:12]}"
    if lane.repository.commit_of(f"refs/heads/{name}") is None:
        lane.repository.git.run("update-ref", f"refs/heads/{name}", job.commit, "")
    return name
