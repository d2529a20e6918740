"""Selects tests from evidence, and asks the graph wherever evidence cannot speak."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.changes import carried, concerned, impact_of
from affected_tests.evidence.contents import Contents, parts_of
from affected_tests.evidence.impact import Cause, Impact
from affected_tests.evidence.recording import Recording
from affected_tests.evidence.startup._landing_recorder import FAILED, STALE, UNWATCHED
from affected_tests.evidence.surprises import surprised
from affected_tests.globs import matcher
from affected_tests.paths import name_of, parent, stem_of
from affected_tests.places import is_named_as_test
from affected_tests.selection import Selection, Settings
from affected_tests.selector import Selector
from affected_tests.trees import Tree, changed_paths

_DEFAULTS = Settings()
_UNTOUCHED = "nothing that it used has changed"


@dataclass(frozen=True)
class Grounds:
    """Who decided whether a test file runs, and why."""

    by: Literal["evidence", "graph"]
    reason: str

    def __str__(self) -> str:
        return f"{self.by}: {self.reason}"


@dataclass(frozen=True)
class Explained:
    selection: Selection
    grounds: Mapping[str, Grounds]
    """For every test file in scope, whether it is selected or left out."""
    left_out: tuple[str, ...]
    """Test files that the graph alone would select."""
    spared: Mapping[str, tuple[str, ...]]
    """For a file, the tests in it that need not run. If it is not selected, it is still to be
    collected, since that imports a changed module."""
    ids: tuple[str, ...]
    """The selected test functions. A file's name stands for all of its tests."""
    together: tuple[str, ...]
    """Selected files that share state which the change concerns."""


_Picks = dict[str, tuple[tuple[str, ...], Grounds]]


class EvidenceSelector:
    """Answers many questions about one pair of trees from one body of evidence."""

    def __init__(
        self,
        evidence: Evidence | None,
        graph: Selector,
        base: Tree,
        head: Tree,
        is_built: bool = False,
        tolerates: bool = False,
    ) -> None:
        """With None, evidence is not in use, and the graph decides alone.

        `is_built` means that before each run, some step may make files out of any of the code.
        If the check `tolerates` known failures, a test that failed is left out like any other.
        """
        self._is_off, self._is_built, self._tolerates = evidence is None, is_built, tolerates
        self._graph, self._base, self._head = graph, base, head
        self._before, self.after = Contents(base), Contents(head)
        self.evidence = carried(evidence or Evidence(), self._before)
        """As it holds in the base."""
        self.after.remember(self.evidence.modules.values())
        before, after = (c.grounds(self.evidence.fingerprints) for c in (self._before, self.after))
        self._differing = {
            fact: {path for path, _ in before[fact] ^ after[fact]}
            for fact in before
            if before[fact] != after[fact]
        }

    def select(
        self,
        changed: Iterable[str] | None = None,
        settings: Settings = _DEFAULTS,
        known_escapes: Mapping[str, Collection[str]] | None = None,
    ) -> Explained:
        """`known_escapes` gives, for a test file, paths that are known to matter to it."""
        paths = changed_paths(self._base, self._head) if changed is None else sorted(changed)
        tests, wide = self._graph.tests(settings), self._graph.select(paths, settings)
        unseen = self._graph.select(self._unseen(paths, settings), settings)
        impact, doubts = self._impact(paths), self._doubts(tests, paths)
        causes = concerned(self.evidence, impact)

        whole = _from_known_escapes(known_escapes or {}, paths, tests)
        whole |= _from_graph(unseen, unseen.tests, unseen.reason or "no recorded run saw {path}")
        whole |= _from_graph(wide, filter(matcher(settings.guards), wide.tests), "it is a guard")
        whole |= _from_graph(wide, {*wide.tests} - {*tests}, "a plugin of the runner inspects it")
        picks, chosen, grounds = dict(whole), set(), {}
        for file in tests:
            subjects = self._subjects(file)
            doubted = [each for each in subjects if each in doubts]
            grounds[file] = _left_out(doubts[doubted[0]] if doubted else None)
            if doubted and file in wide.why:
                picks[file] = wide.why[file], Grounds("graph", doubts[doubted[0]])
                chosen.update(doubted)
            if hit := [each for each in subjects if each in causes]:
                picks[file] = _explain(causes[hit[0]], file)
                chosen.update(hit)
            chosen.update(subjects if file in whole else ())
        importers = self._importers(impact, paths, tests, picks, chosen)

        grounds |= {test: each for test, (_, each) in picks.items()}
        why = {test: chain for test, (chain, _) in sorted(picks.items())}
        spared = {file: self.spared(file, chosen) for file in sorted({*why, *importers})}
        spared = {file: names for file, names in spared.items() if names or file not in why}
        decisive = wide if any(each.by == "graph" for _, each in picks.values()) else unseen
        is_all = decisive.all and len(why) == wide.total and not spared
        return Explained(
            Selection(is_all, decisive.reason, tuple(why), why, wide.total),
            grounds,
            left_out=tuple(test for test in wide.tests if test not in why),
            spared=spared,
            ids=tuple(each for file in why for each in self._ids(file, spared.get(file))),
            together=tuple(why) if impact.shares_state else self._sharing(causes, why),
        )

    def surprises(self, recording: Recording) -> set[str]:
        """The tests that a recorded run of the head shows to be concerned after all."""
        impact = self._impact(changed_paths(self._base, self._head))
        return surprised(self.evidence, impact, recording)

    def spared(self, file: str, chosen: Collection[str]) -> tuple[str, ...]:
        known = self.evidence.tests.get(file, ())
        return tuple(parts_of(test)[2] for test in known if test not in chosen)

    def _subjects(self, file: str) -> list[str]:
        return [*self.evidence.tests.get(file, ()), f"file:{file}"]

    def _impact(self, paths: list[str]) -> Impact:
        others = {}
        for fact, differing in self._differing.items():
            beneath = tuple(f"{folder}/" for folder in differing)
            if cause := next((p for p in paths if p in differing or p.startswith(beneath)), None):
                others[fact] = cause
        return impact_of(self.evidence, self.after, others, self._before, set(paths))

    def _doubts(self, files: Iterable[str], paths: list[str]) -> dict[str, str]:
        """For each test or file, why evidence cannot leave it out."""
        # A program may have looked for a file without opening it, or be built from the code.
        come_or_gone = (self._base.files().keys() ^ self._head.files().keys()).intersection(paths)
        has_assets = not all(path.endswith(".py") for path in come_or_gone)
        kinds = ("blind:", "program:") if has_assets or self._is_built else "blind:"
        blind = sorted(fact for fact in self.evidence.facts if fact.startswith(kinds))
        reasons = {STALE: "its evidence is stale"}
        reasons |= {} if self._tolerates else {FAILED: "it failed when it last ran"}
        reasons |= {fact: f"its evidence is blind, as {parts_of(fact)[1]}" for fact in blind}
        unknown = (each for file in files if (each := f"file:{file}") not in self.evidence.uses)
        lack = "evidence is not in use" if self._is_off else "it has no evidence"
        return self.evidence.resting_on(reasons) | dict.fromkeys(unknown, lack)

    def _unseen(self, paths: list[str], settings: Settings) -> list[str]:
        """The changed paths whose effect evidence does not cover."""
        if not self.evidence.uses:
            return []
        foundations = set(self._graph.foundations(paths, settings))
        return [path for path in paths if path in foundations or not self._is_covered(path)]

    def _is_covered(self, path: str) -> bool:
        seen, is_new = self.evidence.facts, path not in self._base.files()
        if is_new and is_named_as_test(path) and name_of(path) in map(name_of, self._base.files()):
            return False  # pytest may refuse two test files of one name
        if path.endswith(".py"):
            is_loaded = f"load:{path}" in seen or f"whole:{path}" in seen
            is_cosmetic = not is_loaded and self._before.meaning(path) == self.after.meaning(path)
            return is_loaded or is_cosmetic or self._is_idle(path)
        if f"borrow:{path}" in seen:
            return False  # the library may have kept it for later tests
        if f"open:{path}" in seen or (is_new and f"list:{parent(path)}" in seen):
            return True
        return (is_new or self._was_never_opened(path)) and self._is_idle(path)

    def _was_never_opened(self, path: str) -> bool:
        """Not by C code either. The kernel reports a link by its target."""
        is_watched = self._before.way_to(path) == [path] and UNWATCHED not in path.split("/")
        return is_watched and self.evidence.facts.isdisjoint(["touch:*", f"touch:{path}"])

    def _is_idle(self, path: str) -> bool:
        """Whether it follows, from no run's having used this file, that none needs it."""
        if self._is_built:
            return False
        parts = path.removesuffix(".py").split("/")
        for depth, part in enumerate(() if is_named_as_test(path) else parts, 1):
            package = "/".join(parts[:depth])
            if f"load:{package}/__init__.py" in self.evidence.facts:
                return True  # its package is used in place
            if f"name:{part}" in self.evidence.facts and not self._is_used_namespace(package):
                return False  # tests may import an installed copy
        return True

    def _is_used_namespace(self, folder: str) -> bool:
        loaded = (path for path in self.evidence.modules if parent(path) == folder)
        is_namespace = f"{folder}/__init__.py" not in self._base.files()
        return is_namespace and not all(map(is_named_as_test, loaded))

    def _importers(
        self,
        impact: Impact,
        paths: list[str],
        files: Collection[str],
        picks: _Picks,
        chosen: set[str],
    ) -> set[str]:
        """Files to collect, so that each redefined module is imported. May choose a test for it."""
        # What compiles here may not under the project's older Python.
        is_older = self.evidence.python < sys.version_info[:2]
        edited = self.evidence.modules.keys() & paths if is_older else set()
        importers: set[str] = set()
        for path in sorted(impact.redefined | edited):
            fact = {f"load:{path}": None}
            collectors = self.evidence.resting_on(fact, by_collection=True)
            able = [file for file in files if f"file:{file}" in collectors]
            if able and {*picks, *importers}.isdisjoint(able):
                importers.add(min(able, key=lambda file: stem_of(path) not in file))
            if able or not chosen.isdisjoint(loaders := self.evidence.resting_on(fact)):
                continue
            tests = (t for file in files for t in self._subjects(file) if t in loaders)
            if test := min(tests, key=lambda each: len(self.evidence.uses[each]), default=None):
                cause = Cause(path, f"one test must import {path}")
                picks.setdefault(parts_of(test)[1], _explain(cause, parts_of(test)[1]))
                chosen.add(test)
        return importers

    def _ids(self, file: str, spared: Collection[str] | None) -> list[str]:
        if spared is None:
            return [file]
        known = {parts_of(test)[2] for test in self.evidence.tests[file]}
        defined = (each.name.split(".") for each in self.after.outline(file).definitions)
        written = {"::".join(parts) for parts in defined if parts[-1].startswith("test")}
        names = {_function(name) for name in known.difference(spared)}
        names |= written - {_function(name) for name in known}
        return [f"{file}::{name}" for name in sorted(names)]

    def _sharing(self, causes: Collection[str], files: Collection[str]) -> tuple[str, ...]:
        """The files that leave or find some state whose making is concerned."""
        shared = [each for each in causes if each.startswith(("work:", "setting:"))]
        writers = (f for each in shared for f in self.evidence.uses[each] if f.startswith("by:"))
        readers = self.evidence.resting_on(dict.fromkeys(shared))
        involved = {parts_of(each)[1] for each in (*writers, *readers)}
        return tuple(file for file in files if file in involved)


def _function(name: str) -> str:
    """Parameters are left out: they may be many, and may hold secrets."""
    return name.partition("[")[0]


def _from_graph(selection: Selection, tests: Iterable[str], reason: str) -> _Picks:
    chains = {test: selection.why.get(test, (test,)) for test in tests}
    return {
        test: (chain, Grounds("graph", reason.replace("{path}", chain[0])))
        for test, chain in chains.items()
    }


def _from_known_escapes(
    known_escapes: Mapping[str, Collection[str]], paths: list[str], tests: Collection[str]
) -> _Picks:
    picks: _Picks = {}
    for test in known_escapes.keys() & tests:
        if path := min(set(paths).intersection(known_escapes[test]), default=None):
            reason = f"an audit found that a change to {path} broke it"
            picks[test] = (path, test)[path == test :], Grounds("evidence", reason)
    return picks


def _explain(cause: Cause, test: str) -> tuple[tuple[str, ...], Grounds]:
    if cause.path == test:
        return (test,), Grounds("evidence", "it changed")
    return (cause.path, test), Grounds("evidence", cause.reason)


def _left_out(doubt: str | None) -> Grounds:
    if doubt:
        return Grounds("graph", f"{doubt}, and no change reaches it")
    return Grounds("evidence", _UNTOUCHED)
