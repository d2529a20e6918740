"""What a runner has shown of its suite in earlier runs, so that a plan need not start it."""

from affected_tests import Tree
from affected_tests.foundations import is_built_in
from affected_tests.paths import name_of
from landing.checks.cache import Collected, ResultCache, digest
from landing.lane.context import Lane
from landing.model.jobs import Job, Result

_MOST_SEEN = 20


class Collections:
    """For one check in one tree. It is shared by all trees with the same settings."""

    def __init__(self, lane: Lane, job: Job, tree: Tree) -> None:
        self._lane, self._job, self._files = lane, job, tree.files()
        self._cache = ResultCache(lane.manifest.cache / "results")
        settings = [
            (path, content)
            for path, content in sorted(self._files.items())
            if name_of(path) == "conftest.py" or is_built_in(path, tree)
        ]
        self._key = digest(job.check, ascii(settings))
        self._known = self._cache.collected(self._key)

    @property
    def others(self) -> set[str]:
        """Files in which the runner has run tests that nobody chose."""
        return self._files.keys() & self._known.others

    @property
    def may_have_more(self) -> bool:
        """False once the runner has shown, for these files, that it runs only what is chosen."""
        return self._known.has_more or self._situation() not in self._known.seen

    def learn(self, result: Result) -> None:
        """It only ever adds, so a candidate that hides a test cannot hide it from the next."""
        if (extent := result.extent) is None:
            return
        known, fails_as_a_whole = self._known, result.outcome == "fail" and not result.failures
        is_more = extent.found_more or extent.has_threshold or fails_as_a_whole
        learnt = Collected(
            others=known.others | (result.durations.keys() - {*self._job.tests, *self._job.spared}),
            has_more=known.has_more or is_more,
            seen=tuple(dict.fromkeys([self._situation(), *known.seen]))[:_MOST_SEEN],
        )
        self._cache.set_collected(self._key, learnt)

    def _situation(self) -> str:
        return digest(self._lane.executor.environment(self._job), ascii(sorted(self._files)))
