"""Running a scored check: on the candidate, and on trunk where a verdict needs that."""

import math
import time
from dataclasses import replace
from statistics import fmean

from landing.checks.cache import digest
from landing.checks.run import Dispatcher, Run, RunContext
from landing.evals.rules import marks
from landing.evals.rules.gauge import Gauge
from landing.model.candidates import CANDIDATES
from landing.model.events import landing_stream
from landing.model.jobs import Job, Result
from landing.model.scores import Sample, Score
from landing.model.verification import applies
from landing.policy.classify import classify

_FOR_NOISE = 10
"""How many of trunk's measurements tell how much runs differ."""


class ScoredCheck:
    judges_a_change = False

    def run(self, dispatcher: Dispatcher, job: Job, context: RunContext) -> Run:
        scoring, began = _Scoring(dispatcher, job, context), time.monotonic()
        try:
            result = scoring.judge()
        except _NoScoreError as error:
            result = error.result
        result = result.but(seconds=time.monotonic() - began)
        return Run(job, result, tuple(scoring.logs), cached=not scoring.logs)


class _NoScoreError(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class _Scoring:
    def __init__(self, dispatcher: Dispatcher, job: Job, context: RunContext) -> None:
        assert job.check.score is not None
        self._dispatcher, self._lane, self._job = dispatcher, dispatcher.lane, job
        self._context = replace(context, since=math.inf)  # An earlier pass holds no score.
        self._scale, self._base = marks.scale_of(job.check), context.merges[0].base
        with self._lane.store.read() as reader:
            self._mark = marks.mark_of(reader, self._scale)
            candidate = reader.get(CANDIDATES, context.candidate)
            alone = candidate.landings if candidate and len(candidate.landings) == 1 else ()
            story = [event for each in alone for event in reader.stream(landing_stream(each))]
        self._accepted = marks.accepted(story, self._scale)
        history = [point.samples for point in self._mark.points[-_FOR_NOISE:]]
        self._gauge = Gauge(job.check.score, self._mark.value, history)
        self._trunk: list[Sample] = []
        """The runs of the base that were made for this verdict."""
        self._reproduce = ""
        self.logs: list[str] = []

    def judge(self) -> Result:
        commit, cache, key = self._job.commit, self._dispatcher.cache, self._key()
        own = list(cache.samples(key)) if key else []
        if not own or self._for_the_landing().is_low(_scores(own)):  # That deserves a fresh look.
            own = self._round(commit)
        # A check that the candidate's own policy brings may mean nothing on trunk.
        has_trunk = not self._context.label
        if has_trunk and not self._knows_trunk():
            self._survey()
        gauge = self._for_the_landing()
        was_low = gauge.is_low(_scores(own))
        self._settle(commit, own, gauge)
        if key:
            cache.set_samples(key, own)
        is_close = len(own) > gauge.settings.runs
        needs_trunk = has_trunk and (was_low or gauge.is_low(_scores(own)))
        trunk = self._compare(gauge.settings.runs if is_close else 1) if needs_trunk else []
        score = self._score(_scores(own), trunk)
        self._record(commit, own)
        if score.passes:
            return Result(outcome="pass", score=score)
        worse = () if score.verdict == "trunk-low" else gauge.worse_cases(own, self._trunk)
        return Result(
            outcome="fail",
            detail=gauge.complaint(score),
            failures=worse,
            reproduce=self._reproduce,
            score=score,
        )

    def _for_the_landing(self) -> Gauge:
        return self._gauge if self._accepted is None else replace(self._gauge, mark=self._accepted)

    def _score(self, own: list[float], trunk: list[float]) -> Score:
        score = Score(
            verdict=self._for_the_landing().verdict(own, trunk),
            mean=round(fmean(own), 12),
            samples=tuple(own),
            scale=self._scale,
            mark=self._gauge.mark,
            new_mark=self._gauge.mark_after(own),
            trunk=round(fmean(trunk), 12) if trunk else None,
        )
        if score.passes and self._accepted is not None and self._gauge.is_low(own):
            return score.but(
                verdict="accepted", new_mark=replace(self._gauge, mark=None).mark_after(own)
            )
        return score

    def _knows_trunk(self) -> bool:
        """Not so after an override, a revert or an outside commit that the check would run for."""
        repository, points = self._lane.repository, self._mark.points
        if self._mark.value is None or not points or not repository.commit_of(points[-1].commit):
            return False
        since = repository.changes(points[-1].commit, self._base)
        return not applies(self._job.check, classify(since, self._context.policy.paths))

    def _survey(self) -> None:
        """Measure trunk. If twice it has no score, the candidate may be what gives it one."""
        for _ in range(2):
            try:
                self._settle(self._base, self._trunk, self._gauge)
            except _NoScoreError as error:
                if error.result.outcome == "unavailable" or self._trunk:
                    raise _on_trunk(error) from None
            else:
                self._record(self._base, self._trunk)
                self._gauge = replace(
                    self._gauge, mark=self._gauge.mark_after(_scores(self._trunk))
                )
                return

    def _compare(self, runs: int) -> list[float]:
        """Trunk's scores. Those on record stand if fresh runs agree, since a model can change."""
        if self._trunk:
            return _scores(self._trunk)
        kept = self._mark.points[-1].samples if self._knows_trunk() else ()
        try:
            self._trunk = [self._sample(self._base) for _ in range(runs)]
            if kept and self._gauge.is_low(kept) == self._gauge.is_low(_scores(self._trunk)):
                return [*kept, *_scores(self._trunk)]
            self._settle(self._base, self._trunk, self._gauge)
        except _NoScoreError as error:
            raise _on_trunk(error) from None
        self._record(self._base, self._trunk)
        return _scores(self._trunk)

    def _settle(self, commit: str, samples: list[Sample], gauge: Gauge) -> None:
        while len(samples) % gauge.settings.runs or gauge.wants_more(_scores(samples)):
            samples.append(self._sample(commit))

    def _round(self, commit: str) -> list[Sample]:
        return [self._sample(commit) for _ in range(self._gauge.settings.runs)]

    def _sample(self, commit: str) -> Sample:
        is_own = commit == self._job.commit
        context = replace(self._context, on_base=not is_own)
        run = self._dispatcher.run(self._job.but(commit=commit), context)
        self.logs += run.logs if is_own else ()
        if run.result.sample is None:
            raise _NoScoreError(run.result)
        self._reproduce = run.result.reproduce
        return run.result.sample

    def _record(self, commit: str, samples: list[Sample]) -> None:
        """Only what is on trunk counts. A candidate's score is recorded when trunk moves to it."""
        lane, scores = self._lane, _scores(samples)
        if not lane.repository.contains(lane.trunk.cached(), commit):
            return
        with lane.store.write() as writer:
            mark = marks.mark_of(writer, self._scale)
            scored = marks.TrunkScored(
                check=self._job.check.name,
                scale=self._scale,
                commit=commit,
                landings=(),
                samples=tuple(scores),
                mark=replace(self._gauge, mark=mark.value).mark_after(scores),
            )
            if mark.resets == self._mark.resets:
                writer.append(marks.STREAM, [scored])

    def _key(self) -> str | None:
        job, tree = self._job, self._lane.repository.tree_of(self._job.commit)
        environment = self._lane.executor.environment(job)
        return environment and digest(self._scale, self._mark.resets, tree, job.setup, environment)


def _scores(samples: list[Sample]) -> list[float]:
    return [sample.score for sample in samples]


def _on_trunk(error: _NoScoreError) -> _NoScoreError:
    detail = f"Trunk has no score to compare with: {error.result.detail}"
    return _NoScoreError(Result(outcome="unavailable", detail=detail))
