"""Sharing a long run of tests between slots."""

from collections.abc import Mapping, Sequence
from statistics import median

from landing.model.jobs import Result

SHORTEST_SHARD = 2.0
"""Seconds of tests below which starting another runner costs more than it saves."""
_WORST_FIRST = ("unavailable", "broken", "fail", "pass", "empty")


def shard(tests: Sequence[str], seconds: Mapping[str, float], slots: int) -> list[tuple[str, ...]]:
    """Deal the longest test files first, each to the shard that has the least to do."""
    known = [seconds[test] for test in tests if test in seconds]
    typical = median(known) if known else 0.0
    cost = {test: seconds.get(test, typical) for test in tests}
    count = max(1, min(slots, len(tests), int(sum(cost.values()) / SHORTEST_SHARD)))
    shards: list[list[str]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for test in sorted(tests, key=cost.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shards[lightest].append(test)
        loads[lightest] += cost[test]
    return [tuple(sorted(each)) for each in shards if each] or [()]


def combine(results: Sequence[Result]) -> Result:
    """One result for a job that ran in parts: the worst of them, with every failure."""
    worst = min(results, key=lambda result: _WORST_FIRST.index(result.outcome))
    return worst.but(
        failures=tuple(failure for result in results for failure in result.failures),
        passed=sum(result.passed for result in results),
        implicated=tuple(path for result in results for path in result.implicated),
        durations={test: time for result in results for test, time in result.durations.items()},
        seconds=max(result.seconds for result in results),
    )
