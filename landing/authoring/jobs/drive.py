"""Driving a job: holding its lock, and running its pipeline until it next stops."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import BinaryIO

from deploy.runtime.files import remove
from eventstore import Event, Reader, StoreError, locks
from landing.authoring.authors.caller import CallerAuthor
from landing.authoring.authors.command import CommandAuthor, end_traced
from landing.authoring.authors.model import ModelAuthor
from landing.authoring.authors.protocol import Author
from landing.authoring.jobs import texts
from landing.authoring.jobs.asking import Asker, request_of
from landing.authoring.jobs.journal import Journal, Progress, branch_for, pins_of
from landing.authoring.prompts import Prompts, extra_rules
from landing.authoring.rules import record as rules
from landing.authoring.rules.record import Approval, JobStoppedError, JobView, Record
from landing.authoring.rules.report import report_of
from landing.checks.slots import StoppedError
from landing.errors import RefusedError
from landing.lane.authoring import as_it_stands, folder_of, get_job, list_jobs
from landing.lane.context import Lane
from landing.model.authoring import JOBS, JobResumed, JobStarted, JobSummary, job_stream

Pipeline = Callable[[Journal, Asker], None]
"""Ends its job, or raises JobStoppedError."""
Decide = Callable[[JobSummary, Record], Sequence[Event]]

_LOOK_EVERY = 0.5


class Drive:
    """The sole right to run one job. `run` gives it up."""

    def __init__(self, journal: Journal, lock: BinaryIO, pipeline: Pipeline, prompts: Prompts):
        self._journal, self._lock, self._pipeline, self._prompts = journal, lock, pipeline, prompts
        self.job_id = journal.job.id

    def run(
        self, progress: Progress = lambda line: None, is_stopping: Callable[[], bool] = bool
    ) -> JobView:
        journal, over = self._journal, threading.Event()
        lane, job_id, journal.progress = journal.lane, journal.job.id, progress
        watcher = threading.Thread(target=self._watch, args=(over, is_stopping), name="job")
        with self._lock:
            watcher.start()
            try:
                with suppress(StoppedError):
                    self._run_pipeline()
            finally:
                over.set()
                watcher.join()
            tidy(lane, job_id)
        return show(lane, job_id)

    def _run_pipeline(self) -> None:
        journal = self._journal
        if journal.job.has_ended:
            return
        try:
            with closing(self._author()) as author:
                self._pipeline(journal, Asker(journal, author, self._prompts))
        except JobStoppedError as stop:
            has_failed = stop.event.state == "failed"
            branch = branch_for(journal.lane, journal.job) if has_failed else None
            journal.append(stop.event.but(branch=branch))

    def _author(self) -> Author:
        journal = self._journal
        if journal.settings.model:
            return ModelAuthor(journal.settings, journal.stop)
        if journal.settings.command:
            return CommandAuthor(journal.lane, journal.trunk, journal.logs, journal.stop)
        return CallerAuthor()

    def _watch(self, over: threading.Event, is_stopping: Callable[[], bool]) -> None:
        journal = self._journal
        while not over.wait(_LOOK_EVERY):
            with suppress(StoreError), journal.lane.store.read() as reader:
                if journal.is_lost(get_job(reader, journal.job.id)):
                    journal.stop.set()
            if is_stopping():
                journal.stop.set()


def start(lane: Lane, started: JobStarted, pipeline: Pipeline) -> Drive:
    """The baseline in `started` is trunk, and its `input` is yet to be packed."""
    prompts = Prompts(lane.repository.git, started.commit, os.environ)
    with ExitStack() as unless_all_is_well:
        with lane.store.write() as writer:
            last = writer.find(JOBS, "all", limit=1, descending=True)
            job_id = last[0].id + 1 if last else 1
            remove(folder_of(lane, job_id))  # what a job of a log since restored may have left
            lock = unless_all_is_well.enter_context(_lock(lane, job_id))
            packed = texts.pack(writer, started.input)
            started = started.but(input=packed, extra_rules=extra_rules(os.environ))
            writer.append(job_stream(job_id), [started], expected=0)
            job = get_job(writer, job_id)
        lane.repository.pin(pins_of(job_id), started.commit)
        journal = Journal(lane, job, Record([started]), started.commit)
        unless_all_is_well.pop_all()
    return Drive(journal, lock, pipeline, prompts)


def take(lane: Lane, job_id: int, pipeline: Pipeline, decide: Decide | None = None) -> Drive:
    """Take up a job that has stopped. `decide` gives what sets it going, unless it is resumed."""
    with lane.store.read() as reader:
        # A stop is recorded first, and its driver then tidies up before it lets go.
        patience = 1 if get_job(reader, job_id).state == "working" else 20
    with ExitStack() as unless_all_is_well:
        lock = unless_all_is_well.enter_context(_lock(lane, job_id, patience))
        _end_leftovers(lane, job_id)
        trunk = lane.trunk_with_policy()[0] if decide else lane.trunk.fetch()
        with lane.store.read() as reader:
            job, record = get_job(reader, job_id), record_of(reader, job_id)
        journal = Journal(lane, job, record, trunk)
        journal.is_resumed = decide is None or job.state != "waiting"
        prompts = Prompts(lane.repository.git, trunk, {**record.started.extra_rules, **os.environ})
        news = decide(job, record) if decide else ()
        with suppress(StoppedError), journal.writing() as writer:
            for event in (JobResumed(), *news):
                journal.add(writer, event)
        unless_all_is_well.pop_all()
    return Drive(journal, lock, pipeline, prompts)


def cancel(lane: Lane, job_id: int) -> JobView:
    """Whoever drives the job notices, and ends what it has running."""
    with lane.store.write() as writer:
        if (job := get_job(writer, job_id)).state != "cancelled":
            event = rules.cancel(job).but(branch=branch_for(lane, job))
            writer.append(job_stream(job_id), [event])
    with suppress(RefusedError), _lock(lane, job_id):
        _end_leftovers(lane, job_id)
        tidy(lane, job_id)
    return show(lane, job_id)


def show(lane: Lane, job_id: int) -> JobView:
    with lane.store.read() as reader:
        job, record = get_job(reader, job_id), record_of(reader, job_id)
        named = record.stopped.requests if record.stopped else ()
        requests = tuple(request_of(reader, job_id, record.requests[each]) for each in named)
        approval = None
        if job.reason == "approval" and (asked := record.pending):
            text = texts.unpack(reader, asked.text)
            approval = Approval(subject=asked.subject, digest=asked.digest, text=text)
    report_file = str(folder_of(lane, job_id) / "report.md")
    summary = vars(as_it_stands(lane, job))
    variants = tuple(record.comparison.variants)
    return JobView(
        **summary, requests=requests, approval=approval, report=report_file, variants=variants
    )


def report(lane: Lane, job_id: int) -> str:
    with lane.store.read() as reader:
        job = get_job(reader, job_id)
        return report_of(job, record_of(reader, job_id), partial(texts.unpack, reader))


def write_reports(lane: Lane) -> None:
    for job in list_jobs(lane, ended=None):
        _write_report(lane, job.id)


def _write_report(lane: Lane, job_id: int) -> None:
    (folder := folder_of(lane, job_id)).mkdir(parents=True, exist_ok=True)
    (folder / "report.md").write_text(report(lane, job_id), "utf-8", "backslashreplace")


def tidy(lane: Lane, job_id: int) -> None:
    _write_report(lane, job_id)
    with lane.store.read() as reader:
        has_ended = get_job(reader, job_id).has_ended
    if has_ended:
        lane.repository.unpin(pins := pins_of(job_id), lane.repository.pinned(pins))


def record_of(reader: Reader, job_id: int) -> Record:
    return Record(each.event for each in reader.stream(job_stream(job_id)))


def _lock(lane: Lane, job_id: int, patience: float = 1) -> BinaryIO:
    (folder := folder_of(lane, job_id)).joinpath("receipts").mkdir(parents=True, exist_ok=True)
    if lock := locks.take(folder / "lock", patience=patience):
        return lock
    how = f"Try again when `landing job show {job_id}` says that it has stopped."
    raise RefusedError("job-busy", f"Another process is driving job {job_id}.", how)


def _end_leftovers(lane: Lane, job_id: int) -> None:
    for trace in (folder_of(lane, job_id) / "receipts").glob("*.trace"):
        if not end_traced(trace):
            message = f"A command that job {job_id} started cannot be ended. {trace} names it."
            raise RefusedError("command-survives", message, "End it, and try again.")
