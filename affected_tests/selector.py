"""Changed paths to test files, with the chain that leads to each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from affected_tests import places
from affected_tests.errors import SelectionError
from affected_tests.globs import matcher
from affected_tests.languages import LANGUAGES
from affected_tests.languages.language import Language, Resolver
from affected_tests.paths import ancestors, join, within
from affected_tests.project import Project
from affected_tests.selection import Selection, Settings
from affected_tests.trees import Tree, changed_paths, submodules
from affected_tests.versions import only_bumps_version

if TYPE_CHECKING:
    from affected_tests.graph import Graph

RUNNERS = tuple(runner for language in LANGUAGES for runner in language.runners)
_DEFAULTS = Settings()
_is_built_in_foundation = matcher(
    [
        *("landing.toml", "**/migrations/**", "**/.gitattributes", ".gitmodules", ".tool-versions"),
        *("**/.env", "**/.env.test*", "**/Cargo.toml", "**/Cargo.lock", "**/go.mod", "**/go.sum"),
        *(pattern for language in LANGUAGES for pattern in language.foundations),
    ]
)


class Selector:
    """Answers many questions about one pair of trees from one graph.

    `cache` is a folder for parse results, which any number of selectors may share.
    """

    def __init__(self, base: Tree, head: Tree, cache: Path | None = None) -> None:
        self._base, self._head, self._cache = base, head, cache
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
        if not paths:
            return Selection(False, None, (), {}, len(tests))
        for path, reason in self._foundations(paths, settings):
            return _everything(tests, path, reason)
        scopes = dict(self._scopes(paths))
        for path in (path for path, folder in scopes.items() if not folder):
            return _everything(tests, path, f"nothing shows which code uses {path}")
        return self._narrowed(paths, scopes, tests, settings)

    def foundations(
        self, changed: Iterable[str], settings: Settings = _DEFAULTS
    ) -> tuple[str, ...]:
        """Those of the `changed` paths that select every test, whatever refers to them."""
        return tuple(path for path, _ in self._foundations(sorted(set(changed)), settings))

    def reached_by(self, test: str) -> tuple[str, ...]:
        """The files that `test` may load or read, nearest first."""
        return tuple(self._graph.needed_by(test))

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
        doubts = [
            *(f"any code in {folder}/ may use {path}" for path, folder in scopes.items()),
            *sorted(
                {f"{c.doubt} loads code by a computed name" for c in chains.values() if c.doubt}
            ),
        ]
        return Selection(
            False, _summary(doubts), tuple(sorted(why)), dict(sorted(why.items())), len(tests)
        )

    def _foundations(self, paths: Sequence[str], settings: Settings) -> Iterator[tuple[str, str]]:
        is_declared = matcher(settings.foundations)
        nested = submodules(self._base) | submodules(self._head)
        for path in paths:
            if is_declared(path) or (_is_built_in_foundation(path) and not self._is_bump(path)):
                yield path, f"{path} is a foundation"
            elif path in nested:
                yield path, f"{path} is a submodule"
            elif places.is_unreadable_code(path):
                yield path, f"{path} is in a language that the selector cannot read"

    def _is_bump(self, path: str) -> bool:
        trees = [tree for tree in (self._base, self._head) if path in tree.files()]
        contents = [content for tree in trees for _, content in tree.read([path])]
        return len(contents) == 2 and only_bumps_version(path, *contents)

    def _scopes(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """For each asset that references do not account for, the folder whose code may use it."""
        for path in paths:
            if path in self._project.code or places.is_paperwork(path):
                continue
            if _is_built_in_foundation(path):  # only its version changed
                continue
            if path not in self._graph.reached or places.is_found_by_frameworks(path):
                nearest = next((f for f in ancestors(path) if f in self._tested_folders), "")
                outermost = places.test_folder(path)
                yield path, outermost if outermost and within(nearest, outermost) else nearest

    def _discover(self, runner: str | None, cwd: str) -> Iterator[str]:
        if runner is not None and runner not in RUNNERS:
            raise SelectionError(
                "unknown-runner", f"{runner!r} is no runner.", f"Use one of: {', '.join(RUNNERS)}."
            )
        for language, resolver in self._resolvers.items():
            if runner is None or runner in language.runners:
                yield from resolver.tests(runner, cwd)
        if runner is None:
            present = self._project.present
            yield from (t for t in filter(places.is_unreadable_test, present) if within(t, cwd))

    @cached_property
    def _project(self) -> Project:
        parsers = {suffix: language.parse for language in LANGUAGES for suffix in language.suffixes}
        return Project(self._base, self._head, parsers, self._cache)

    @cached_property
    def _resolvers(self) -> dict[Language, Resolver]:
        return {language: language.resolver(self._project) for language in LANGUAGES}

    @cached_property
    def _graph(self) -> "Graph":
        from affected_tests.linking import build_graph  # networkx is slow to import

        return build_graph(self._project, self._resolvers, set(self.tests()))

    @cached_property
    def _tested_folders(self) -> set[str]:
        return {up for path in self._graph.reached & self._project.code for up in ancestors(path)}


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


def _summary(doubts: Collection[str]) -> str | None:
    shown = list(doubts)[:3]
    more = [f"and {len(doubts) - len(shown)} more"] if len(doubts) > len(shown) else []
    return "; ".join(shown + more) or None
