"""Follows shared work: from what a test file did itself to all that it benefited from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from . import journal, usage
from .leftovers import Leftover

_STAND_INS = ("child:", "fixture:", "wrote:", "started:")
_LAST = 1 << 60


class Work(NamedTuple):
    when: int
    """The number of the segment. Work can only draw on state that was there by then."""
    facts: set[str]
    hits: frozenset[Leftover] = frozenset()
    """State that it is known to have read, whatever names it used."""


class Sharing:
    def __init__(
        self,
        states: Mapping[Leftover, list[Work]],
        variables: Mapping[str, dict[str, Any]],
        times: Mapping[str, int],
    ) -> None:
        self._states, self._variables = states, variables
        self._behind = {
            fact: Work(times.get(fact, _LAST), facts) for fact, facts in journal.work.items()
        }
        self._by_name = defaultdict(set)
        for state in states:
            for name in filter(None, {*state.names, state.variable}):
                self._by_name[name].add(state)
        self._read_by_fact: dict[str, list[Leftover]] = {}
        self._read_by_work: dict[int, tuple[Work, set[Leftover]]] = {}
        for fact, work in self._behind.items():
            if fact.startswith("load:"):  # a module's top level reads once, when it is loaded
                self._behind[fact] = work._replace(hits=frozenset(self._read_at_import(fact)))

    def closure(self, own: Iterable[Work]) -> set[str]:
        facts: set[str] = set()
        read_at: dict[Leftover, int] = {}
        pending, used = list(own), set()
        while pending:
            self._absorb(pending, facts, read_at)
            for state, when in read_at.items():
                for work in self._states.get(state, ()) if state.owner in facts else ():
                    if work.when <= when and id(work) not in used:
                        used.add(id(work))
                        pending.append(work)
        return {fact for fact in facts if not fact.startswith(_STAND_INS)}

    def _absorb(self, pending: list[Work], facts: set[str], read_at: dict[Leftover, int]) -> None:
        while pending:
            work = pending.pop()
            fresh = work.facts - facts
            fresh |= set(filter(None, map(self._module_of, fresh))) - facts
            facts |= fresh
            pending += [self._behind[fact] for fact in fresh if fact in self._behind]
            for state in self._read_by(work):
                read_at[state] = max(read_at.get(state, 0), work.when)

    def _module_of(self, fact: str) -> str:
        kind, _, subject = fact.partition(":")
        if kind == "ran":
            return f"load:{subject.rpartition(':')[0]}"
        return f"load:{subject}" if kind == "whole" and f"load:{subject}" in self._behind else ""

    def _read_by(self, work: Work) -> set[Leftover]:
        if id(work) not in self._read_by_work:
            states = set(work.hits)
            for fact in work.facts if self._by_name else ():
                if not fact.startswith("load:"):
                    states.update(self._read_in(fact))
            self._read_by_work[id(work)] = work, states
        return self._read_by_work[id(work)][1]

    def _read_at_import(self, module: str) -> list[Leftover]:
        if not self._by_name.keys() & usage.names_at_most(module):
            return []  # spares the slower look
        return [state for state in self._read_in(module) if state.owner != module]

    def _read_in(self, fact: str) -> list[Leftover]:
        if fact not in self._read_by_fact:
            self._read_by_fact[fact] = [
                state
                for name in self._by_name.keys() & usage.names_in(fact)
                for state in self._by_name[name]
                if self._may_read(fact, name, state)
            ]
        return self._read_by_fact[fact]

    def _may_read(self, fact: str, name: str, state: Leftover) -> bool:
        if not fact.startswith("ran:"):
            return True
        ways = usage.ways_of_reading(fact, name)
        if name in state.names:
            return bool(ways)
        if usage.AS_GLOBAL in ways:  # another module may mean something else by that name
            here = self._variables.get(self._module_of(fact), {})
            if name not in here or here[name] is self._variables.get(state.owner, {}).get(name):
                return True
        return usage.OTHERWISE in ways
