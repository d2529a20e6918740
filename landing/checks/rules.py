"""Sharing a long run of tests between slots, and knowing when a part of it will not do."""

from collections.abc import Collection, Mapping, Sequence
from statistics import median

from affected_tests.paths import join, suffix_of, within
from affected_tests.places import among_tests
from landing.model.jobs import Extent, Job, Result
from landing.policy.classify import Change
from landing.policy.tables import SandboxSettings

SHORTEST_SHARD = 2.0
"""Seconds of tests below which starting another runner costs more than it saves."""
LONG = 10.0
"""Seconds of tests from which it pays to stop at the first failure."""
_NEARLY_ALL = 0.9
_PATIENCE, _RETRY = 4, 10
_WORST_FIRST = ("unavailable", "broken", "fail", "pass", "empty")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")


def costs(job: Job, seconds: Mapping[str, float]) -> dict[str, float]:
    """The seconds that each of a job's test files is likely to take."""
    known = [seconds[test] for test in job.tests if test in seconds]
    typical = median(known) if known else 0.0
    shares = {test: share for test, share in job.shares.items() if test in job.spared}
    return {t: seconds.get(t, typical) * shares.get(t, 1) for t in job.tests}


def is_long(job: Job, seconds: Mapping[str, float]) -> bool:
    return sum(costs(job, seconds).values()) >= LONG


def saves_little(job: Job, seconds: Mapping[str, float]) -> bool:
    """Whether the job is nearly all of a long suite."""
    chosen, whole = (sum(costs(each, seconds).values()) for each in (job, job.whole()))
    return chosen >= max(LONG, _NEARLY_ALL * whole)


def is_worth_recording(in_vain: int) -> bool:
    """After so many runs in a row that saved little. Recording slows a run, so give it up, but for
    a try now and then."""
    return in_vain <= _PATIENCE or in_vain % _RETRY == 0


def may_try_shards(job: Job, sandbox: SandboxSettings | None) -> bool:
    """Without `parallel`: the sandbox keeps the copies apart, evidence shows which files share
    state, and the failure of a job that bails is never the last word."""
    is_apart = sandbox is not None and not (sandbox.write or job.check.network)
    return is_apart and job.bail and bool(job.since) and not job.is_whole


def shard(
    cost: Mapping[str, float], slots: int, start: float = 0, together: Collection[str] = ()
) -> list[tuple[str, ...]]:
    """Deal the longest test files first, each to the shard that has the least to do.

    Each shard takes `start` seconds to begin. The first gets the files that go `together`.
    """
    worthwhile = int(sum(cost.values()) / max(SHORTEST_SHARD, 2 * start))
    shards: list[list[str]] = [[] for _ in range(max(1, min(slots, len(cost), worthwhile)))]
    loads = [0.0] * len(shards)
    for test in sorted(cost, key=lambda test: (test not in together, -cost[test])):
        chosen = 0 if test in together else loads.index(min(loads))
        shards[chosen].append(test)
        loads[chosen] += cost[test]
    return [tuple(sorted(each)) for each in shards if each] or [()]


def of_files(job: Job, files: Collection[str]) -> Job:
    """The part of a job that lies in some test files."""
    spared = {test: names for test, names in job.spared.items() if test in files}
    return job.but(tests=tuple(sorted(files)), left_out=None, spared=spared)


def covering(job: Job, result: Result) -> Job:
    """The job with every test that failed. A run may widen, and the base must be asked the same."""
    failed = {each.id for each in result.failures}
    files = {each.test for each in result.failures} & {*(job.left_out or ()), *job.spared}
    spared = {
        test: tuple(name for name in names if f"{test}::{name}" not in failed)
        for test, names in job.spared.items()
    }
    return job.but(
        tests=tuple(sorted({*job.tests, *filter(None, files)})),
        left_out=job.left_out and tuple(test for test in job.left_out if test not in files),
        spared=spared,
    )


def in_parts(job: Job, parts: Sequence[tuple[str, ...]]) -> list[Job]:
    """The first part also runs whatever else the runner finds."""
    others = (test for part in parts[1:] for test in part)
    left_out = None if job.left_out is None else (*job.left_out, *others)
    rest = (job.but(tests=part, left_out=None) for part in parts[1:])
    return [job.but(tests=parts[0], left_out=left_out), *rest]


def needs_whole_run(job: Job, result: Result, changes: Sequence[Change]) -> bool:
    """Whether a part of the suite has left open what the plain command would say."""
    extent = result.extent
    if extent is None or extent.is_whole or job.left_out is None:
        return False
    if result.outcome in ("fail", "broken") and not result.failures:
        return True  # No test failed, so something judges the suite as a whole.
    may_land = result.outcome == "pass" or (result.failures and job.check.tolerates)
    if not (may_land and extent.has_threshold):
        return False
    code = (".py",) if job.check.runner == "pytest" else _SCRIPTS
    return job.is_whole or any(
        not each.added if among_tests(each.path) else each.path not in extent.covered
        for each in changes
        if suffix_of(each.path) in code and within(each.path, join(job.check.cwd))
    )


def combine(results: Sequence[Result]) -> Result:
    """One result for a job that ran in parts: the worst of them, with every failure."""
    worst = min(results, key=lambda result: _WORST_FIRST.index(result.outcome))
    extents = [result.extent for result in results if result.extent]
    extent = Extent(
        is_whole=False,
        has_threshold=any(each.has_threshold for each in extents),
        covered=tuple(path for each in extents for path in each.covered),
    )
    return worst.but(
        extent=extent if len(extents) == len(results) else None,
        failures=tuple({each.id: each for result in results for each in result.failures}.values()),
        passed=sum(result.passed for result in results),
        implicated=tuple(path for result in results for path in result.implicated),
        durations={test: time for result in results for test, time in result.durations.items()},
        seconds=max(result.seconds for result in results),
    )
