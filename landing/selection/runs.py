"""Runs a job of tests, learns from it, and runs more of them if a part was not enough."""

import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

from affected_tests import Tree
from affected_tests.evidence.cache import Evidence, EvidenceCache
from affected_tests.evidence.changes import learning
from affected_tests.evidence.choice import EvidenceSelector
from affected_tests.evidence.contents import Contents, parts_of
from affected_tests.evidence.recording import Recording
from affected_tests.evidence.startup._landing_recorder import FAILED
from landing.model.jobs import Job, Result, is_as_expected, may_have_bailed

_writing = threading.Lock()


class RecordedRun:
    def __init__(
        self,
        job: Job,
        tree: Tree,
        execute: Callable[[Job], Result],
        find_cache: Callable[[], EvidenceCache | None],
        find_selector: Callable[[], EvidenceSelector],
    ) -> None:
        """The selector is the one that chose the job's tests."""
        self._job, self._tree, self._execute = job, tree, execute
        self._find_cache, self._find_selector = find_cache, find_selector
        self._cache = find_cache()

    def run(self) -> tuple[Job, Result, int]:
        """The job that decided, its result, and how many test files gained evidence."""
        job, seconds = self._job, 0.0
        left: dict[str, tuple[str, ...]] = {}
        while True:
            result = self._execute(job.but(record=True))
            recording, seconds = Recording.decode(result.recording or ""), seconds + result.seconds
            wider = self._with_neighbours(job, result) or self._with_readers(job, result, recording)
            if wider is None:
                break
            job = wider
            # State that shows only while some tests are left out must not widen every later run.
            uses = recording.uses if recording and is_as_expected(job, result) else {}
            left |= {subject: uses[subject] for subject in uses if subject.startswith("left:")}
        if recording:
            recording = replace(recording, uses={**left, **recording.uses})
        count = self._learn(job, result, recording) if recording else 0
        return job, result.but(seconds=seconds, recording=None), count

    def _with_neighbours(self, job: Job, result: Result) -> Job | None:
        """A test may fail only because those before it were left out, or came in another order."""
        new = (each for each in result.failures if each.id not in job.known)
        failed = {each.id: each.test for each in new if "::" in each.id}
        files = tuple(sorted(filter(None, {*failed.values()})))
        whole = {file: self._failing(file) for file in files if file in job.spared}
        spared = {
            file: names
            for file, names in (job.spared | whole).items()
            if names or file not in whole
        }
        if not failed or (spared == job.spared and not (job.bail and job.first)):
            return None
        wider = job.but(tests=tuple(sorted({*job.tests, *files})), spared=spared, first=())
        if files == wider.tests:
            return wider
        alone = self._execute(wider.but(tests=files, left_out=None, record=False))
        return None if failed.keys() <= {each.id for each in alone.failures} else wider

    def _with_readers(self, job: Job, result: Result, recording: Recording | None) -> Job | None:
        may_land = result.outcome == "pass" or (result.failures and job.check.tolerates)
        if not (job.since and may_land) or job.is_whole:
            return None
        if recording is None:
            return job.whole()
        concerned = self._selector.surprises(recording) - self._failed
        concerned = {test for test in concerned if parts_of(test)[1] in self._tree.files()}
        missing = {test for test in concerned if self._was_left_out(job, test)}
        if not missing and not (concerned and job.bail and job.first):
            return None
        spared = dict(job.spared)
        for file in {parts_of(test)[1] for test in missing}:
            names = spared.get(file, ()) if file in job.tests else self._selector.spared(file, ())
            spared[file] = tuple(name for name in names if f"test:{file}::{name}" not in missing)
        tests = {*job.tests, *(parts_of(test)[1] for test in missing)}
        left_out = job.left_out and tuple(file for file in job.left_out if file not in tests)
        spared = {file: names for file, names in spared.items() if names or file not in tests}
        return job.but(tests=tuple(sorted(tests)), left_out=left_out, spared=spared, first=())

    @staticmethod
    def _was_left_out(job: Job, test: str) -> bool:
        _, file, name = parts_of(test)
        return file not in job.tests or name in job.spared.get(file, ())

    def _failing(self, file: str) -> tuple[str, ...]:
        """Known failures stay out, for the run on the base would have nothing to excuse them by."""
        names = self._job.spared.get(file, ())
        return tuple(name for name in names if f"test:{file}::{name}" in self._failed)

    def _learn(self, job: Job, result: Result, recording: Recording) -> int:
        cache = self._find_cache()
        if cache is None or cache != self._cache:
            return 0  # A package was installed while it ran.
        if job.since and not is_as_expected(job, result):  # Its readers have yet to be tried.
            uses = {s: facts for s, facts in recording.uses.items() if not s.startswith("left:")}
            recording = replace(recording, uses=uses)
        # The runner may have looked into a file whose tests were left out.
        imported = job.spared.keys() - job.left_out if job.left_out is not None else ()
        ran: dict[str, Collection[str]] = {
            f: job.spared.get(f, ()) for f in (*job.tests, *imported)
        }
        contents = self._selector.after if job.since else Contents(self._tree)
        with _writing:
            is_first = job.since and not cache.has(contents.tree)
            known = self._selector.evidence if is_first else cache.read(contents.tree)
            contents.remember(known.modules.values())
            is_afresh = job.is_whole and not may_have_bailed(job, result)
            learnt = learning(Evidence() if is_afresh else known, recording, contents, ran)
            is_kept = cache.write(learnt)
        failed = {each.test for each in result.failures}
        return sum(f"file:{file}" in recording.uses for file in {*job.tests} - failed) * is_kept

    @cached_property
    def _selector(self) -> EvidenceSelector:
        return self._find_selector()

    @cached_property
    def _failed(self) -> set[str]:
        tolerates = self._job.check.tolerates
        return set(self._selector.evidence.resting_on({FAILED: None})) if tolerates else set()
