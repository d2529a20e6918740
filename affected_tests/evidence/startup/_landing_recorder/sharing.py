"""Follows shared work: from what a test file did itself to all that it benefited from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Tuple

from . import journal, usage
from .leftovers import Leftover

Handle = Tuple[str, str]
"""What code reads state by: a module and its variable, or "" and an attribute."""

_STAND_INS = ("child:", "fixture:", "wrote:", "started:")
_LAST = 1 << 60


class Work(NamedTuple):
    when: int
    """The number of the segment. Work can only draw on state that was there by then."""
    facts: set[str]
    hits: frozenset[Handle] = frozenset()
    """State that it is known to have read, whatever names its functions use."""


class Sharing:
    def __init__(
        self,
        states: Mapping[Leftover, list[Work]],
        variables: Mapping[str, dict[str, Any]],
        times: Mapping[str, int],
    ) -> None:
        self._variables = variables
        self._kept: dict[Handle, dict[str, dict[int, Work]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        self._by_name: dict[str, set[Handle]] = defaultdict(set)
        for state, works in states.items():
            self._index(state, works)
        self._read_by_fact: dict[str, list[Handle]] = {}
        self._read_by_work: dict[int, tuple[Work, set[Handle]]] = {}
        self._behind = {
            fact: Work(times.get(fact, _LAST), facts, frozenset(self._read_at_import(fact)))
            for fact, facts in journal.work.items()
        }

    def closure(self, own: Iterable[Work]) -> set[str]:
        facts: set[str] = set()
        read_at: dict[Handle, int] = {}
        pending, used = list(own), set()
        while pending:
            self._absorb(pending, facts, read_at)
            for work in self._visible(read_at, facts):
                if id(work) not in used:
                    used.add(id(work))
                    pending.append(work)
        return {fact for fact in facts if not fact.startswith(_STAND_INS)}

    def _index(self, state: Leftover, works: list[Work]) -> None:
        handles = [("", name) for name in state.names]
        for handle in handles + ([(state.owner, state.variable)] if state.variable else []):
            self._kept[handle][state.owner].update((id(work), work) for work in works)
            self._by_name[handle[1]].add(handle)

    def _visible(self, read_at: dict[Handle, int], facts: set[str]) -> Iterator[Work]:
        for handle, when in read_at.items():
            for owner, works in self._kept.get(handle, {}).items():
                if owner in facts:
                    yield from (work for work in works.values() if work.when <= when)

    def _absorb(self, pending: list[Work], facts: set[str], read_at: dict[Handle, int]) -> None:
        while pending:
            work = pending.pop()
            fresh = work.facts - facts
            fresh |= set(filter(None, map(_module_of, fresh))) - facts
            facts |= fresh
            pending += [self._behind[fact] for fact in fresh if fact in self._behind]
            for handle in self._read_by(work):
                if read_at.get(handle, -1) < work.when:
                    read_at[handle] = work.when

    def _read_by(self, work: Work) -> set[Handle]:
        if id(work) not in self._read_by_work:
            handles = set(work.hits)
            for fact in work.facts if self._by_name else ():
                if not fact.startswith("load:"):
                    handles.update(self._read_in(fact))
            self._read_by_work[id(work)] = work, handles
        return self._read_by_work[id(work)][1]

    def _read_at_import(self, module: str) -> list[Handle]:
        """A module's top level reads once, when it is loaded."""
        if not module.startswith("load:") or not self._by_name.keys() & usage.names_at_most(module):
            return []  # spares the slower look
        return [handle for handle in self._read_in(module) if handle[0] != module]

    def _read_in(self, fact: str) -> list[Handle]:
        if fact not in self._read_by_fact:
            names = self._by_name.keys() & usage.names_in(fact)
            handles = (handle for name in names for handle in self._by_name[name])
            self._read_by_fact[fact] = [each for each in handles if self._may_read(fact, *each)]
        return self._read_by_fact[fact]

    def _may_read(self, fact: str, module: str, name: str) -> bool:
        if not fact.startswith("ran:"):
            return True
        ways = usage.ways_of_reading(fact, name)
        if not module:
            return bool(ways)
        if usage.AS_GLOBAL in ways:  # another module may mean something else by that name
            here = self._variables.get(_module_of(fact), {})
            if name not in here or here[name] is self._variables.get(module, {}).get(name):
                return True
        return usage.OTHERWISE in ways


def _module_of(fact: str) -> str:
    kind, _, subject = fact.partition(":")
    if kind == "ran":
        return f"load:{subject.rpartition(':')[0]}"
    return f"load:{subject}" if kind == "whole" and f"load:{subject}" in journal.work else ""
