"""Works out which facts went into state that outlived a test file, and who can see that state.

The heap says what changed and under which names. The log says what ran inside the functions
that write to those names. Where no such function ran, all that the test file did counts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import compress, count
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from . import imports, journal, probes, usage
from .heap import LruCache, Node
from .journal import BEGIN, END

_CALLS = ("ran:", BEGIN)
_CONTAINER_METHODS = ("__init__", "__setitem__", "__getitem__", "setdefault", "update")


class Leftover(NamedTuple):
    owner: str
    """The `load:` or `fixture:` fact of what keeps the state alive."""
    names: frozenset[str]
    """Code that uses one of these may see it."""


class Segment:
    """An unbroken stretch of one test file's collection or run."""

    def __init__(self, facts: set[str], log: list[str]) -> None:
        self.facts = facts
        self._log = log
        self._is_complete = len(log) < journal.LOG_LIMIT and probes.marks_ends()
        self._users: dict[str, list[str]] = {}
        self._work: dict[tuple[frozenset[str], frozenset[str]], set[str]] = {}

    def leftovers(
        self, changes: Iterable[tuple[Node, str | None, Any]]
    ) -> dict[Leftover, set[str]]:
        found: dict[Leftover, set[str]] = {}
        done = set()
        for node, name, value in changes:
            if name and (value is None or value is False):
                continue  # a reset holds no work
            if (id(node), name) in done:
                continue
            done.add((id(node), name))
            if name and issubclass(type(value), ModuleType):
                work = _lazy_module(node, value)
            else:
                work = self._work_behind(node, name)
            if work:
                found.setdefault(leftover(node, name), set()).update(work)
        return found

    def unfinished(self, has_new_threads: bool) -> set[str]:
        """Threads, tasks and generators that go on into later files report no new start there."""
        if not self._is_complete:
            return self.facts if has_new_threads else set()
        counts = Counter(self._log)
        return {f for f in self.facts if f.startswith("ran:") and counts[f] > counts[END + f]}

    def _work_behind(self, node: Node, bound: str | None) -> set[str]:
        if bound:
            writers = [fact for fact in self._using(bound) if usage.assigns(fact, bound)]
            # `cached_property` and its like store a result under the function's own name.
            writers += [f for f in self.facts if f.startswith("ran:") and f.endswith(f".{bound}")]
            if any(fact.startswith("ran:") for fact in writers):
                return self._work_of(writers, bound)
        for holder in node.lineage():
            cached = _cached_function(holder.value)
            if cached in self.facts:
                return self._work_of([cached], "")
            users = {name: self._using(name) for name in (holder.name, *holder.aliases) if name}
            if self._is_inside_a_container(holder):
                continue
            if any(fact.startswith("ran:") for facts in users.values() for fact in facts):
                return set().union(*(self._work_of(facts, name) for name, facts in users.items()))
        return self.facts

    def _is_inside_a_container(self, holder: Node) -> bool:
        """A home-made mapping has many users. This one's are those who use its own name."""
        if holder.parent is None or not holder.parent.is_namespace or not holder.parent.parent:
            return False
        container = holder.parent.parent
        if not container.name or not hasattr(type(container.value), "__setitem__"):
            return False
        fillers = [
            fact for fact in self._using(holder.name or "") if usage.fills(fact, holder.name)
        ]
        return any(
            usage.fills(fact, container.name) for fact in self._using(container.name)
        ) and all(fact.rpartition(".")[2] in _CONTAINER_METHODS for fact in fillers)

    def _using(self, name: str) -> list[str]:
        if name not in self._users:
            self._users[name] = [fact for fact in self.facts if name in usage.names_in(fact)]
        return self._users[name]

    def _work_of(self, writers: list[str], name: str) -> set[str]:
        unprobed = (fact for fact in writers if fact.startswith("whole:"))
        if not self._is_complete or any(usage.fills(fact, name) for fact in unprobed):
            return self.facts
        writers = [fact for fact in writers if not fact.startswith("whole:")]
        servants = frozenset(fact for fact in writers if usage.serves_its_caller(fact, name))
        key = frozenset(writers), servants
        if key not in self._work:
            self._work[key] = self._during(*key)
        return self._work[key]

    def _during(self, writers: frozenset[str], servants: frozenset[str]) -> set[str]:
        """All that happened while one of `writers`, or the caller of a servant, was running."""
        callers = self._callers(servants) if servants else set()
        if None in callers:
            return self.facts  # test code, which has no probes
        starts = {fact for fact in writers | callers if fact}
        steps = {fact if fact.startswith(_CALLS) else BEGIN + fact: 1 for fact in starts}
        steps.update({END + fact: -1 for fact in steps})
        work, depth, start = set(writers), 0, 0
        for index in compress(count(), map(steps.__contains__, self._log)):
            start = start if depth else index
            depth = max(0, depth + steps[self._log[index]])
            if not depth:
                work.update(self._log[start:index])
        work.update(self._log[start:] if depth else ())
        return {fact for fact in work if not fact.startswith((BEGIN, END))}

    def _callers(self, servants: frozenset[str]) -> set[str | None]:
        stack: list[str] = []
        callers: set[str | None] = set()
        for fact in self._log:
            if fact in servants:
                callers.add(stack[-1] if stack else None)
            if fact.startswith(END):
                _drop_last(stack, fact[len(END) :])
            elif fact.startswith(_CALLS):
                stack.append(fact)
        return callers


def leftover(node: Node, name: str | None) -> Leftover:
    names = {each for holder in node.lineage() for each in (holder.name, *holder.aliases)}
    return Leftover(node.owner, frozenset(filter(None, {name, *names})))


def _lazy_module(node: Node, module: ModuleType) -> set[str]:
    """Every import binds a submodule in its package. That is shared work only in a lazy one."""
    name = object.__getattribute__(module, "__dict__").get("__name__", "")
    is_submodule = node.parent is None and name.rpartition(".")[0] == node.value.get("__name__")
    if name not in imports.loaded or (is_submodule and "__getattr__" not in node.value):
        return set()
    return {imports.loaded[name]}


def _cached_function(value: Any) -> str:
    function = value.__wrapped__ if type(value) is LruCache else None
    return probes.fact_of(function.__code__) or "" if type(function) is FunctionType else ""


def _drop_last(stack: list[str], fact: str) -> None:
    for index in range(len(stack) - 1, -1, -1):
        if stack[index] == fact:
            del stack[index]
            return
