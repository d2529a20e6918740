"""Changed paths to test files, with the chain that leads to each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from affected_tests import foundations, places
from affected_tests.errors import SelectionError
from affected_tests.globs import matcher
from affected_tests.languages import LANGUAGES
from affected_tests.languages.language import Language, Resolver
from affected_tests.paths import ancestors, join, parent, within
from affected_tests.project import Project
from affected_tests.selection import Selection, Settings
from affected_tests.trees import Tree, changed_paths

if TYPE_CHECKING:
    from affected_tests.graph import Graph

RUNNERS = tuple(runner for language in LANGUAGES for runner in language.runners)
_DEFAULTS = Settings()


class Selector:
    """Answers many questions about one pair of trees from one graph.

    `cache` is a folder for parse results, which any number of selectors may share. With
    `processes` above 1, many unparsed files are shared out by forking: have no other thread then.
    """

    def __init__(
        self, base: Tree, head: Tree, cache: Path | None = None, *, processes: int = 1
    ) -> None:
        self._base, self._head, self._cache, self._processes = base, head, cache, processes
        self._tests: dict[tuple[str | None, str], tuple[str, ...]] = {}

    def tests(self, settings: Settings = _DEFAULTS) -> tuple[str, ...]:
        """Every test file of the head that is in scope, sorted."""
        scope = settings.runner, join(settings.cwd)
        if scope not in self._tests:
            self._tests[scope] = tuple(sorted(set(self._discover(*scope))))
        return self._tests[scope]

    def select(
        self, changed: Iterable[str] | None = None, settings: Settings = _DEFAULTS
    ) -> Selection:
        """Select for the `changed` paths. By default, for all that differ between the trees."""
        paths = changed_paths(self._base, self._head) if changed is None else sorted(set(changed))
        tests = self.tests(settings)
        scope = settings.runner, join(settings.cwd)
        # An inspected file is chosen like a test, but what it imports is not tested for that.
        if inspected := {f for it in self._asked(scope[0]) for f in it.inspected(*scope)}:
            tests = tuple(sorted({*tests, *inspected}))
        if not paths:
            return Selection(False, None, (), {}, len(tests))
        for path, reason in foundations.among(paths, self._base, self._head, settings.foundations):
            return _everything(tests, path, reason)
        scopes = dict(self._scopes(paths))
        for path in (path for path, folder in scopes.items() if not folder):
            return _everything(tests, path, f"nothing shows which code uses {path}")
        return self._narrowed(paths, scopes, tests, settings)

    def foundations(
        self, changed: Iterable[str], settings: Settings = _DEFAULTS
    ) -> tuple[str, ...]:
        """Those of the `changed` paths that select every test, whatever refers to them."""
        found = foundations.among(set(changed), self._base, self._head, settings.foundations)
        return tuple(sorted(path for path, _ in found))

    def reached_by(self, test: str) -> tuple[str, ...]:
        """The files that `test` may load or read, nearest first."""
        return tuple(self._graph.needed_by(test))

    def dependents(
        self, changed: Collection[str], among: Collection[str]
    ) -> dict[str, tuple[str, ...]]:
        """Those of `among` that changed or refer to what did, each with its chain."""
        chains = self._graph.chains(dict.fromkeys(changed, ()), among) if changed and among else {}
        return {path: chain.files for path, chain in chains.items()}

    def imports(self, path: str) -> tuple[str, ...]:
        """The files that `path` itself surely loads, sorted."""
        return tuple(sorted(self._graph.used_by(path)))

    def _narrowed(
        self,
        paths: Sequence[str],
        scopes: Mapping[str, str],
        tests: tuple[str, ...],
        settings: Settings,
    ) -> Selection:
        code = self._project.code
        inside = {f: code.intersection(self._project.beneath(f)) for f in set(scopes.values())}
        users = {path: inside[scopes[path]] if path in scopes else () for path in paths}
        chains = self._graph.chains(users, tests)
        why = {test: chain.files for test, chain in chains.items()}
        is_guard = matcher(settings.guards)
        edited_code = next((path for path in paths if path in code), None)
        for test in tests:
            if places.is_unreadable_test(test):
                why.setdefault(test, (paths[0], test))
            elif edited_code and is_guard(test):
                why.setdefault(test, (edited_code, test))
        reason = _widening(scopes, {chain.doubt for chain in chains.values() if chain.doubt})
        return Selection(False, reason, tuple(sorted(why)), dict(sorted(why.items())), len(tests))

    def _scopes(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """For each file that references do not account for, the folder whose code may use it."""
        for path in paths:
            # A foundation gets this far only for a version bump.
            is_harmless = places.is_paperwork(path) or foundations.is_built_in(path, self._head)
            if not is_harmless and (folder := self._scope(path)) is not None:
                yield path, folder

    def _scope(self, path: str) -> str | None:
        nearest = next((folder for folder in ancestors(path) if folder in self._bounds), "")
        tests = places.test_folder(path)
        among_tests = tests is not None and within(nearest, tests)
        is_served = places.is_found_by_frameworks(path) and not path.endswith(".py")
        is_asset = path not in self._project.code
        if path in self._graph.reached:  # a framework may still find it for the code around it
            return nearest if is_asset and is_served and nearest and not among_tests else None
        if is_asset:
            return tests if among_tests else nearest
        # Code that no test is known to load is data in these places.
        return nearest if (among_tests or is_served) and not places.is_named_as_test(path) else None

    def _asked(self, runner: str | None) -> list[Resolver]:
        if runner is not None and runner not in RUNNERS:
            raise SelectionError(
                "unknown-runner", f"{runner!r} is no runner.", f"Use one of: {', '.join(RUNNERS)}."
            )
        return [it for by, it in self._resolvers.items() if runner in (None, *by.runners)]

    def _discover(self, runner: str | None, cwd: str) -> Iterator[str]:
        for resolver in self._asked(runner):
            yield from resolver.tests(runner, cwd)
        if runner is None:
            present = self._project.present
            yield from (t for t in filter(places.is_unreadable_test, present) if within(t, cwd))

    @cached_property
    def _project(self) -> Project:
        parsers = {suffix: language.parse for language in LANGUAGES for suffix in language.suffixes}
        return Project(self._base, self._head, parsers, self._cache, self._processes)

    @cached_property
    def _resolvers(self) -> dict[Language, Resolver]:
        return {language: language.resolver(self._project) for language in LANGUAGES}

    @cached_property
    def _graph(self) -> "Graph":
        from affected_tests.linking import build_graph  # networkx is slow to import

        tests = filterfalse(self._project.is_product_with_examples, self.tests())
        return build_graph(self._project, self._resolvers, set(tests), self._cache)

    @cached_property
    def _bounds(self) -> set[str]:
        """Where widening may stop: at a folder with tested code, or at a project of its own."""
        tested = {parent(path) for path in self._graph.reached & self._project.code}
        return self._project.homes | {up for it in tested for up in ancestors(f"{it}/")}


def select(
    base: Tree,
    head: Tree,
    changed: Iterable[str] | None = None,
    settings: Settings = _DEFAULTS,
    cache: Path | None = None,
) -> Selection:
    """Select the tests that the change from `base` to `head` may affect."""
    return Selector(base, head, cache).select(changed, settings)


def _everything(tests: tuple[str, ...], path: str, reason: str) -> Selection:
    return Selection(True, reason, tests, {test: (path, test) for test in tests}, len(tests))


def _widening(scopes: Mapping[str, str], loaders: Collection[str]) -> str | None:
    causes = [f"any code in {folder}/ may use {path}" for path, folder in scopes.items()]
    causes += (f"{path} loads code by a name that cannot be resolved" for path in sorted(loaders))
    more = [f"and {len(causes) - 3} more"] if len(causes) > 3 else []
    return "; ".join(causes[:3] + more) or None
