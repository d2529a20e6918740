"""The two sides of a merge, read only as far as they differ."""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from affected_tests import GitTree, Selector, Settings
from affected_tests.paths import ancestors, join, name_of
from landing.git.repository import Repository
from landing.guards.readers import python, scripts, settings
from landing.guards.readers.sources import source
from landing.guards.readers.syntax import Syntax
from landing.guards.rules.removals import Removals, departed
from landing.guards.rules.suites import (
    Filters,
    Outline,
    Reach,
    Source,
    Suite,
    is_code,
    is_settings,
    is_test_code,
)
from landing.policy.classify import Change
from landing.policy.tables import POLICY_FILE, Check


class Sides:
    def __init__(
        self,
        repository: Repository,
        commits: tuple[str, str],
        changes: Sequence[Change],
        checks: Sequence[Check],
    ) -> None:
        self._repository, self._head = repository, commits[1]
        self._changed = {change.path for change in changes if not change.submodule}
        self._old, self._new = (
            _Side(GitTree(repository.git.directory, c), checks) for c in commits
        )

    def suites(self) -> tuple[Suite, Suite]:
        old, new = self._old, self._new
        moved = {path for path, reach in old.reach.items() if new.reach.get(path) != reach}
        paths = {*filter(self._is_testing, self._changed), *moved}
        naming = settings.naming(old.settings)
        before, after = old.outlines(paths, naming), new.outlines(paths, naming)
        shared = new.outlines(self._support_of(after) - paths, naming)
        return Suite(before | shared, old.filters()), Suite(after | shared, new.filters())

    def removals(self) -> Removals:
        code = {path for path in self._changed if is_code(path) and not self._is_testing(path)}
        names = departed(self._old.sources(code), self._new.sources(code))
        files = self._new.tree.files()
        kept = {name_of(path) for path in files} | set(files.values())
        deleted = frozenset(
            path
            for path, content in self._old.tree.files().items()
            if path not in files and kept.isdisjoint([name_of(path), content])
            if not self._is_testing(path)
        )
        return Removals(names, frozenset(names.keys() - self._mentioned(names)), deleted)

    def _support_of(self, outlines: Mapping[str, Outline]) -> set[str]:
        """The files whose marks and fixtures may skip a test that begins to use them."""
        imported = {word for outline in outlines.values() for word in outline.imports}
        helpers = (path for path in self._new.tree.files() if path not in self._new.reach)
        return {
            *(join(folder, "conftest.py") for path in outlines for folder in ancestors(path)),
            *(p for p in helpers if is_test_code(p) and name_of(p).removesuffix(".py") in imported),
        }

    def _is_testing(self, path: str) -> bool:
        return path in self._old.reach or path in self._new.reach or is_test_code(path)

    def _mentioned(self, names: Collection[str]) -> set[str]:
        """Those of the names that are still somewhere in the code under test."""
        if not names:
            return set()
        options = ("-z", "-o", "-w", "-F", "-I", "--no-color", "--no-line-number", "--no-column")
        patterns = os.fsencode("\n".join(names))
        code = ("*.py", "*.*[jt]s", "*.*[jt]sx")  # git holds each file that it searches
        search = ("grep", *options, "--full-name", "-f", "-", self._head, "--", *code)
        found = self._repository.git.with_patterns().run(*search, stdin=patterns, ok=(0, 1))
        hits = (line.partition(":")[2].rpartition("\0") for line in found.text.split("\n"))
        return {name for path, _, name in hits if is_code(path) and not self._is_testing(path)}


class _Side:
    def __init__(self, tree: GitTree, checks: Sequence[Check]) -> None:
        self.tree, self._checks = tree, checks
        self.settings = dict(self.read(p for p in tree.files() if _is_own_settings(p)))

    @cached_property
    def reach(self) -> dict[str, Reach]:
        """The test files, by the selector's own discovery, which is what decides what runs."""
        names = _Names(self.tree.files(), self.settings)
        selector = Selector(names, names)
        reach = dict.fromkeys(selector.tests(), Reach.COLLECTED)
        for check in (each for each in self._checks if each.takes_tests):
            tests = selector.tests(Settings(runner=check.runner, cwd=check.cwd))
            reach |= dict.fromkeys(tests, Reach.CHECKED)
        return reach

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        return self.tree.read(sorted(self.tree.files().keys() & set(paths)))

    def outlines(self, paths: Iterable[str], naming: python.Naming) -> dict[str, Outline]:
        outlines = {}
        for path, content in self.read(filter(is_code, paths)):
            syntax = Syntax(path, content)
            found = python.outline(syntax, naming) if syntax.is_python else scripts.outline(syntax)
            reach = self.reach.get(path, Reach.SUPPORT)
            outlines[path] = replace(found, reach=reach, cases=found.cases if reach else ())
        return outlines

    def filters(self) -> dict[str, Filters]:
        runs = (check.run for check in self._checks if check.run)
        commands = [run if isinstance(run, str) else shlex.join(run) for run in runs]
        found = {path: settings.filters(path, text) for path, text in self.settings.items()}
        return {**found, POLICY_FILE: settings.of_commands(commands)}

    def sources(self, paths: Iterable[str]) -> dict[str, Source]:
        return {path: source(path, content) for path, content in self.read(paths)}


class _Names:
    """A tree in which all but the settings are empty, so that discovery parses next to nothing."""

    def __init__(self, files: Mapping[str, str], contents: Mapping[str, bytes]) -> None:
        self._files = {path: files[path] if path in contents else "" for path in files}
        self._contents = contents

    def files(self) -> Mapping[str, str]:
        return self._files

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        return ((path, self._contents.get(path, b"")) for path in paths)


def _is_own_settings(path: str) -> bool:
    return is_settings(path) and "node_modules/" not in path
