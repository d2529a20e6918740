"""Selects test files from evidence, and asks the graph wherever evidence cannot speak."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.contents import Contents, parts_of
from affected_tests.globs import matcher
from affected_tests.paths import parent
from affected_tests.places import is_named_as_test
from affected_tests.selection import Selection, Settings
from affected_tests.selector import Selector
from affected_tests.trees import Tree, changed_paths

_DEFAULTS = Settings()
# In the order in which they best explain a choice.
_USES = {
    "ran": "it ran {function} in {path}",
    "load": "it loads {path}, which changed outside its function bodies",
    "whole": "it runs {path}",
    "open": "it read {path}",
    "borrow": "it read {path}",
    "config": "pytest read {path}",
    "list": "it listed a folder that holds {path}",
    "stat": "it looked for {path}",
    "name": "it imports a name that {path} could answer to",
}
# Other assets may be read by C code, which the recorder does not see.
_SCRIPTS_AND_PROSE = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".md", ".rst")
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
    spared: tuple[str, ...]
    """Left out, though the graph alone would select them."""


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
    ) -> None:
        """With None, evidence is not in use, and the graph decides alone.

        `is_built` means that before each run, some step may make files out of any of the code.
        """
        self._is_built = is_built
        self._is_off, evidence = evidence is None, evidence or Evidence()
        self._evidence, self._graph, self._base, self._head = evidence, graph, base, head
        outlines = dict(evidence.outlines)
        self._before, self._after = Contents(base, outlines), Contents(head, outlines)
        self._facts = evidence.holding_in(self._before)
        every: set[str] = set().union(*self._facts.values())
        before, after = self._before.grounds(every), self._after.grounds(every)
        self._broken = {
            fact: {path for path, _ in before[fact] ^ after[fact]}
            for fact in every
            if before[fact] != after[fact]
        }
        self._seen = {parts_of(fact)[:2] for fact in every}

    def select(
        self,
        changed: Iterable[str] | None = None,
        settings: Settings = _DEFAULTS,
        known_escapes: Mapping[str, Collection[str]] | None = None,
    ) -> Explained:
        """`known_escapes` gives, for a test file, paths that are known to matter to it."""
        paths = changed_paths(self._base, self._head) if changed is None else sorted(changed)
        tests, wide = self._graph.tests(settings), self._graph.select(paths, settings)
        doubts = {test: doubt for test in tests if (doubt := self._doubt(test))}
        unseen = self._graph.select(self._unseen(paths, settings) if self._facts else (), settings)
        is_guard = matcher(settings.guards)

        picks = _from_known_escapes(known_escapes or {}, paths, tests)
        picks |= _from_graph(unseen, unseen.tests, unseen.reason or "no recorded run saw {path}")
        picks |= _from_graph(wide, filter(is_guard, wide.tests), "it is a guard")
        picks |= _from_graph(wide, {*wide.tests} - {*tests}, "a plugin of the runner inspects it")
        for test in doubts.keys() & wide.tests:
            picks[test] = wide.why.get(test, (test,)), Grounds("graph", doubts[test])
        picks |= self._from_evidence(paths, tests)
        picks |= self._syntax_checks(paths, tests, picks)

        grounds = {test: _left_out(doubts.get(test)) for test in tests}
        grounds |= {test: each for test, (_, each) in picks.items()}
        why = {test: chain for test, (chain, _) in sorted(picks.items())}
        decisive = wide if doubts.keys() & wide.tests else unseen
        is_all = decisive.all and len(why) == wide.total
        selection = Selection(is_all, decisive.reason, tuple(why), why, wide.total)
        return Explained(selection, grounds, tuple(test for test in wide.tests if test not in why))

    def _doubt(self, test: str) -> str | None:
        """Why evidence cannot leave this test file out."""
        if self._is_off:
            return "evidence is not in use"
        if test not in self._facts:
            is_stale = test in self._evidence.records
            return "its evidence is stale" if is_stale else "it has no evidence"
        blind = min((fact for fact in self._facts[test] if fact.startswith("blind:")), default="")
        return f"its evidence is blind, as {parts_of(blind)[1]}" if blind else None

    def _unseen(self, paths: list[str], settings: Settings) -> list[str]:
        """The changed paths whose effect evidence does not cover."""
        self._before.outline_all(paths)
        self._after.outline_all(paths)
        foundations = set(self._graph.foundations(paths, settings))
        return [path for path in paths if path in foundations or not self._is_covered(path)]

    def _is_covered(self, path: str) -> bool:
        if path.endswith(".py"):
            is_cosmetic = self._before.meaning(path) == self._after.meaning(path)
            is_loaded = not self._seen.isdisjoint({("load", path), ("whole", path)})
            return is_cosmetic or is_loaded or self._is_idle(path)
        if ("borrow", path) in self._seen:
            return False  # the library may have kept it for later tests
        is_listed = ("list", parent(path)) in self._seen
        is_found = ("open", path) in self._seen or (is_listed and path not in self._base.files())
        return is_found or (path.endswith(_SCRIPTS_AND_PROSE) and self._is_idle(path))

    def _is_idle(self, path: str) -> bool:
        """Whether it follows, from no run's having used this edited file, that none needs it."""
        if self._is_built or path not in self._base.files() or path not in self._head.files():
            return False
        parts = path.removesuffix(".py").split("/")
        is_installable = path.endswith(".py") and not is_named_as_test(path)
        for depth, part in enumerate(parts if is_installable else (), start=1):
            if ("load", "/".join([*parts[:depth], "__init__.py"])) in self._seen:
                return True  # its package is used in place
            if ("name", part) in self._seen:
                return False  # tests may import an installed copy
        return True

    def _from_evidence(self, paths: list[str], tests: Collection[str]) -> _Picks:
        causes = {}
        for fact, differing in self._broken.items():
            beneath = tuple(f"{folder}/" for folder in differing)
            if cause := next((p for p in paths if p in differing or p.startswith(beneath)), None):
                causes[fact] = cause
        picks: _Picks = {}
        for test in tests:
            if facts := causes.keys() & self._facts.get(test, ()):
                fact = min(facts, key=lambda each: (list(_USES).index(parts_of(each)[0]), each))
                picks[test] = _explain(fact, causes[fact], test)
        return picks

    def _syntax_checks(self, paths: list[str], tests: Collection[str], picks: _Picks) -> _Picks:
        """What compiles here may not under the project's older Python, so someone must load it."""
        extra: _Picks = {}
        for path in paths if self._evidence.python < sys.version_info[:2] else ():
            loaders = [test for test in tests if f"load:{path}" in self._facts.get(test, ())]
            if loaders and {*picks, *extra}.isdisjoint(loaders):
                reason = f"one test must load {path} in the project's older Python"
                extra[loaders[0]] = _chain(path, loaders[0]), Grounds("evidence", reason)
        return extra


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
            picks[test] = _chain(path, test), Grounds("evidence", reason)
    return picks


def _explain(fact: str, path: str, test: str) -> tuple[tuple[str, ...], Grounds]:
    kind, _, function = parts_of(fact)
    reason = "it changed" if path == test else _USES[kind].format(path=path, function=function)
    return _chain(path, test), Grounds("evidence", reason)


def _chain(path: str, test: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((path, test)))


def _left_out(doubt: str | None) -> Grounds:
    if doubt:
        return Grounds("graph", f"{doubt}, and no change reaches it")
    return Grounds("evidence", _UNTOUCHED)
