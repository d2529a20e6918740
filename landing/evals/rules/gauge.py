"""Judging noisy scores: when to measure again, what they amount to, and when the mark may rise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from landing.model.jobs import Failure
from landing.model.scores import Sample, Score, ScoreVerdict
from landing.policy.tables import Scoring

MOST_ROUNDS = 3
Scores = Sequence[float]


@dataclass(frozen=True)
class Gauge:
    settings: Scoring
    mark: float | None
    history: Sequence[Scores] = ()
    """Earlier measurements, each of one commit. They tell how much runs differ."""

    def wants_more(self, scores: Scores) -> bool:
        """Whether another round of runs is worth its cost."""
        runs, tolerance = self.settings.runs, self.settings.tolerance
        if not runs <= len(scores) < MOST_ROUNDS * runs:
            return len(scores) < runs
        room = self._room(fmean(scores))
        if len(scores) == runs:
            is_exact = runs > 1 and not self._doubt(scores)
            if -tolerance <= room < 0 or (self._rises(scores) and not is_exact):
                return True
        return abs(room) < self._doubt(scores)

    def is_low(self, scores: Scores) -> bool:
        return self._room(fmean(scores)) < 0

    def verdict(self, scores: Scores, trunk: Scores) -> ScoreVerdict:
        """`trunk` is needed only for a low score, and is empty if trunk has no such check."""
        mean, minimum = fmean(scores), self.settings.minimum
        if not self.is_low(scores):
            return "kept"
        is_allowed = minimum is None or self._gain(mean, minimum) >= 0
        if trunk:
            loss, doubt = self._gain(fmean(trunk), mean), self._doubt(scores)
            is_near = -self._room(mean) <= min(doubt, self.settings.tolerance)
            if is_allowed and is_near and loss <= math.hypot(doubt, self._doubt(trunk)):
                return "noise"
            if self.is_low(trunk) and loss <= self.settings.tolerance:
                return "trunk-low"
        return "drop" if is_allowed else "minimum"

    def mark_after(self, scores: Scores) -> float:
        """The first round may have been lucky, so the later ones must bear a rise out."""
        rounds = (scores[: self.settings.runs], scores[self.settings.runs :])
        level = min((fmean(each) for each in rounds if each), key=lambda mean: self._gain(mean, 0))
        if self.mark is None or (self._rises(scores) and self._gain(level, self.mark) > 0):
            return round(level, 12)
        return self.mark

    def worse_cases(self, own: Sequence[Sample], trunk: Sequence[Sample]) -> tuple[Failure, ...]:
        """The largest loss first."""
        ours, theirs = _by_case(own), _by_case(trunk)
        gains = {name: self._gain(ours[name], theirs[name]) for name in ours if name in theirs}
        return tuple(
            Failure(id=name, message=f"{ours[name]:.4g}, and {theirs[name]:.4g} on trunk")
            for name in sorted(gains, key=gains.__getitem__)
            if gains[name] < 0
        )

    def complaint(self, score: Score) -> str:
        runs = f"{len(score.samples)} run{'s' * (len(score.samples) > 1)}"
        trunk = "" if score.trunk is None else f", and trunk {score.trunk:.4g}"
        minimum, tolerance = self.settings.minimum, self.settings.tolerance
        limits = [] if minimum is None else [f"The minimum is {minimum:g}."]
        if score.mark is not None:
            limits.append(f"The mark is {score.mark:.4g}, with a tolerance of {tolerance:g}.")
        return " ".join([f"It scores {score.mean:.4g} in {runs}{trunk}.", *limits])

    def _gain(self, score: float, over: float) -> float:
        return _less(over, score) if self.settings.lower_is_better else _less(score, over)

    def _room(self, mean: float) -> float:
        """How much worse it could be, and pass."""
        limits = ((self.mark, self.settings.tolerance), (self.settings.minimum, 0))
        sign = -1 if self.settings.lower_is_better else 1
        rooms = (self._gain(mean, at - sign * slack) for at, slack in limits if at is not None)
        return min(rooms, default=math.inf)

    def _rises(self, scores: Scores) -> bool:
        return self.mark is None or self._gain(fmean(scores), self.mark) > self._doubt(scores)

    def _doubt(self, scores: Scores) -> float:
        """Two standard errors of their mean, from the pooled spread of all measurements."""
        groups = [(each, fmean(each)) for each in (*self.history, scores)]
        squares = sum(_less(score, mean) ** 2 for each, mean in groups for score in each)
        freedom = sum(len(each) - 1 for each, _ in groups)
        return round(2 * math.sqrt(squares / max(freedom, 1) / len(scores)), 12)


def _less(one: float, other: float) -> float:
    """Without the error of floats, which grows with their size: 0.85 is just 0.05 below 0.9."""
    is_same = math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12)
    return 0 if is_same else round(one - other, 12)


def _by_case(samples: Sequence[Sample]) -> Mapping[str, float]:
    names = dict.fromkeys(name for each in samples for name in each.cases)
    return {name: fmean(s.cases[name] for s in samples if name in s.cases) for name in names}
