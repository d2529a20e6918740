"""The lane's figures for Prometheus. They come from the log, so a restart resets no counter."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from landing.reports.rules.figures import FiguresView
from landing.reports.rules.status import StatusView

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_WAITING = ("queued", "verifying", "held")
_OPEN = (*_WAITING, "landed", "awaiting-restart", "probation")
_COUNTERS = {
    "submitted": "Landings submitted.",
    "landed": "Landings that reached trunk.",
    "held": "Times that a landing was held.",
    "rejected": "Times that a landing was rejected.",
    "skipped_deploys": "Landings that went live without a restart.",
    "restarts": "Restarts whose release became ready.",
    "failed_restarts": "Restarts that failed or were rolled back.",
    "tests_chosen": "Test files chosen, over all candidates.",
    "tests_avoided": "Test files left out, over all candidates.",
}


def exposition(status: StatusView, figures: FiguresView, now: datetime) -> bytes:
    return generate_latest(_Snapshot(status, figures, now))


@dataclass(frozen=True)
class _Snapshot(Collector):
    status: StatusView
    figures: FiguresView
    now: datetime

    def collect(self) -> Iterator[Metric]:
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(
                f"landing_{name}", meaning, getattr(self.figures.totals, name)
            )
        yield from self._activity()
        yield from self._queue()

    def _activity(self) -> Iterator[Metric]:
        status = self.status
        yield _gauge("lane_running", "1 while a lane runs.", status.lane.running)
        yield _gauge("paused", "1 while the lane is paused.", status.paused)
        yield _gauge("checks_running", "Checks under way.", len(status.lane.checks))
        yield _gauge("workers", "Workers that can run checks.", len(status.lane.workers))
        codes = Counter(problem.code for problem in status.problems)
        yield _gauges("problems", "What needs a person.", "code", codes)

    def _queue(self) -> Iterator[Metric]:
        unfinished = [each for each in self.status.landings if not each.done]
        states: dict[str, float] = dict.fromkeys(_OPEN, 0)
        for landing in unfinished:
            states[landing.state] += 1
        yield _gauges("open", "Landings that are not done.", "state", states)
        oldest = min((x.submitted_at for x in unfinished if x.state in _WAITING), default=self.now)
        age = (self.now - oldest).total_seconds()
        yield _gauge("oldest_waiting_seconds", "Age of the oldest landing short of trunk.", age)
        times = {"median": self.figures.median_seconds, "p90": self.figures.p90_seconds}
        known = {name: seconds for name, seconds in times.items() if seconds is not None}
        yield _gauges("time_to_land_seconds", "Over the latest landings.", "statistic", known)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"landing_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"landing_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
