"""What the lane has saved on its latest landings: time, tests and restarts."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from deploy.model.deploys import Deploy
from eventstore import Frozen
from landing.model.candidates import Candidate
from landing.model.landing import Landing
from landing.reports.rules.totals import Totals, tests_of
from landing.rollout.rules.views import has_stopped


class TimeToLand(Frozen):
    landing: int
    seconds: float
    """From the first submission to trunk, holds and retries included."""


class TestFiles(Frozen):
    """One candidate's. The landings of a batch share it, so it counts once."""

    landings: tuple[int, ...]
    chosen: int
    avoided: int


class WayLive(Frozen):
    landing: int
    by: Literal["skip", "restart", "shared-restart"]
    restarts: int = 0
    """Failed ones and trials too. One that is shared counts for the first landing to force it."""
    failed: bool = False
    """It was rolled back, which takes a restart even if its deploy was skipped."""


class FiguresView(Frozen):
    """Each series is in the order in which the landings reached trunk."""

    time_to_land: tuple[TimeToLand, ...]
    median_seconds: float | None
    p90_seconds: float | None
    tests: tuple[TestFiles, ...]
    deploys: tuple[WayLive, ...]
    totals: Totals


def figures_of(
    landings: Iterable[Landing],
    candidates: Iterable[Candidate],
    deploys: Iterable[Deploy],
    totals: Totals,
) -> FiguresView:
    dated = [(each.landed_at, each) for each in landings if each.landed_at]
    dated.sort(key=lambda pair: (pair[0], pair[1].id))
    times = [
        TimeToLand(landing=each.id, seconds=max(0, (at - each.submitted_at).total_seconds()))
        for at, each in dated
    ]
    seconds = sorted(each.seconds for each in times)
    return FiguresView(
        time_to_land=tuple(times),
        median_seconds=_quantile(seconds, 0.5),
        p90_seconds=_quantile(seconds, 0.9),
        tests=tuple(_tests(candidates)),
        deploys=tuple(_ways_live((each for _, each in dated), deploys)),
        totals=totals,
    )


def _quantile(ordered: Sequence[float], share: float) -> float | None:
    return ordered[math.ceil(share * len(ordered)) - 1] if ordered else None


def _tests(candidates: Iterable[Candidate]) -> Iterable[TestFiles]:
    for candidate in sorted(candidates, key=lambda each: each.id):
        chosen, avoided = tests_of(candidate.verification)
        if candidate.verification.verdict == "pass" and chosen + avoided:
            yield TestFiles(landings=candidate.landings, chosen=chosen, avoided=avoided)


def _ways_live(landings: Iterable[Landing], deploys: Iterable[Deploy]) -> Iterable[WayLive]:
    """The lane's own reverts are left out: with no failed restart, there would be none."""
    costs = Counter(
        min(d.forced_by or d.landings) for d in deploys if d.landings and has_stopped(d)
    )
    for landing in (each for each in landings if not each.rollback):
        plan, failed = landing.deploy, _cost_a_restart(landing)
        if restarts := max(costs[landing.id], int(failed)):
            yield WayLive(landing=landing.id, by="restart", restarts=restarts, failed=failed)
        elif plan and plan.action == "skip":
            yield WayLive(landing=landing.id, by="skip")
        elif plan and plan.release:
            yield WayLive(landing=landing.id, by="shared-restart")


def _cost_a_restart(landing: Landing) -> bool:
    """Whether the process was restarted to be rid of it. A failed build stops nothing."""
    if landing.state != "rolled-back" or not landing.failure or landing.reason == "build-failed":
        return False
    return landing.reason != "by-operator" or any(p.kind in ("core", "ui") for p in landing.paths)
