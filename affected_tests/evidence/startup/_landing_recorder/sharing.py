"""Links whatever read some state to the work that went into that state before."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Tuple

from . import usage
from .journal import work
from .leftovers import EVERYONE, Leftover

Handle = Tuple[str, str]
"""What code reads state by: a module and its variable, or "" and an attribute."""


class Work(NamedTuple):
    subject: str
    when: int
    """The number of the segment. Work can only draw on state that was there by then."""
    hits: frozenset[Handle] = frozenset()
    """State that it is known to have read, whatever names its functions use."""
    within: tuple[str, ...] = ()
    """The subjects in whose course it was done. It can reach what they can."""


class Sharing:
    def __init__(
        self, states: Mapping[Leftover, list[Work]], variables: Mapping[str, dict[str, Any]]
    ) -> None:
        self._variables = variables
        self._kept: dict[Handle, dict[str, list[Work]]] = defaultdict(lambda: defaultdict(list))
        self._by_name: dict[str, set[Handle]] = defaultdict(set)
        for state, works in states.items():
            handles = [("", name) for name in state.names]
            for handle in handles + ([(state.owner, state.variable)] if state.variable else []):
                self._kept[handle][state.owner] += works
                self._by_name[handle[1]].add(handle)
        owners = {state.owner for state in states} - {EVERYONE}
        self._bits = {owner: 1 << number for number, owner in enumerate(owners)}
        self._versions: dict[tuple[Handle, str], tuple[list[int], list[str]]] = {}

    def link(self, readers: Iterable[Work]) -> None:
        reach = self._owners_in_reach()
        ran = {fact for fact in set().union(*work.values()) if not fact.startswith("load:")}
        reads = {fact: found for fact in ran if (found := self._read_in(fact))}
        for reader in readers:
            facts, owners = work[reader.subject], reach[reader.subject]
            for subject in reader.within:
                owners |= reach[subject]
            handles = {*reader.hits, *self._read_at_import(reader.subject)}
            handles.update(*(reads[fact] for fact in reads.keys() & facts))
            for handle in handles:
                for owner in self._kept.get(handle, ()):
                    if owner == EVERYONE or owners & self._bits[owner]:
                        facts.update(self._version(handle, owner, reader.when))

    def _owners_in_reach(self) -> dict[str, int]:
        """For each subject, the owners of state that it rests on, as bits."""
        subjects = set(work)
        inner = {subject: facts & subjects for subject, facts in work.items()}
        reach = {subject: self._bits.get(subject, 0) for subject in work}
        has_grown = True
        while has_grown:
            has_grown = False
            for subject, parts in inner.items():
                before = owners = reach[subject]
                for part in parts:
                    owners |= reach[part]
                reach[subject], has_grown = owners, has_grown or owners != before
        return reach

    def _version(self, handle: Handle, owner: str, when: int) -> list[str]:
        """The subject, if there is one yet, that stands for all the work in the state by then."""
        if (handle, owner) not in self._versions:
            works = sorted({(each.when, each.subject) for each in self._kept[handle][owner]})
            names = [f"state:{len(self._versions)}.{number}" for number in range(len(works))]
            for number, (_, subject) in enumerate(works):
                work[names[number]] = {subject, *names[max(0, number - 1) : number]}
            self._versions[handle, owner] = [time for time, _ in works], names
        times, names = self._versions[handle, owner]
        count = bisect_right(times, when)
        return names[max(0, count - 1) : count]

    def _read_at_import(self, module: str) -> list[Handle]:
        """A module's top level reads once, when it is loaded."""
        if not module.startswith("load:") or not self._by_name.keys() & usage.names_at_most(module):
            return []  # spares the slower look
        return [handle for handle in self._read_in(module) if handle[0] != module]

    def _read_in(self, fact: str) -> list[Handle]:
        names = self._by_name.keys() & usage.names_in(fact)
        handles = (handle for name in names for handle in self._by_name[name])
        return [each for each in handles if self._may_read(fact, *each)]

    def _may_read(self, fact: str, module: str, name: str) -> bool:
        if not fact.startswith("ran:"):
            return True
        ways = usage.ways_of_reading(fact, name)
        if not module:
            return bool(ways)
        if usage.AS_GLOBAL in ways:  # another module may mean something else by that name
            here = self._variables.get(f"load:{module_of(fact)}", {})
            if name not in here or here[name] is self._variables.get(module, {}).get(name):
                return True
        return usage.OTHERWISE in ways


def module_of(fact: str) -> str:
    """The path of the module whose code ran, or ""."""
    kind, _, subject = fact.partition(":")
    if kind == "ran":
        return subject.rpartition(":")[0]
    return subject if kind == "whole" and f"load:{subject}" in work else ""
