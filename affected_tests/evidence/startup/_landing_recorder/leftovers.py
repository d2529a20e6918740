"""Works out which facts went into state that outlived a test file, and who can see that state.

The heap says what changed and under which names. The log says what ran inside the functions
that write to those names. Where no such function ran, all that the test file did counts.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from . import imports, journal, probes, usage
from .heap import LruCache, Node
from .journal import BEGIN, END

EVERYONE = "started:"
"""A fact of every test file."""
_CALLS = ("ran:", BEGIN)
_CONTAINER_METHODS = ("__init__", "__setitem__", "__getitem__", "setdefault", "update")


class Leftover(NamedTuple):
    owner: str
    """The `load:` or `fixture:` fact of what keeps the state alive."""
    names: frozenset[str]
    """Attributes and variables on the way to it. Code that reads one of these may see it."""
    variable: str | None
    """The module's variable at which that way starts."""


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
            if name and (value is None or value is False) and not self._is_worked_out(name):
                continue  # a reset holds no work
            if type(node.value) is defaultdict and type(value) in (set, list, dict) and not value:
                continue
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
            writers += self._methods_named(bound)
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

    def _is_worked_out(self, name: str) -> bool:
        return any(self._methods_named(name)) or any(
            usage.fills(f, name) for f in self._using(name)
        )

    def _methods_named(self, name: str) -> list[str]:
        """`cached_property` and its like store a result under the method's own name."""
        return [fact for fact in self.facts if fact.endswith(f".{name}") and fact in probes.calls]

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
        work = set(writers)
        for start, end in (*self._spans(writers), *self._callers_spans(servants)):
            work.update(self._log[start:end])
        return {fact for fact in work if not fact.startswith((BEGIN, END))}

    def _spans(self, writers: frozenset[str]) -> Iterator[tuple[int, int]]:
        steps = {fact if fact.startswith(_CALLS) else BEGIN + fact: 1 for fact in writers}
        steps.update({END + fact: -1 for fact in steps})
        depth = start = 0
        for index in compress(count(), map(steps.__contains__, self._log)):
            start = start if depth else index
            depth = max(0, depth + steps[self._log[index]])
            if not depth:
                yield start, index
        if depth:
            yield start, len(self._log)

    def _callers_spans(self, servants: frozenset[str]) -> Iterator[tuple[int, int]]:
        """For each call of a servant, the call that it was made in. With none: everything."""
        reached = 0
        for index in compress(count(), map(servants.__contains__, self._log) if servants else ()):
            if index >= reached:
                start = self._caller_of(index)
                reached = len(self._log) if start is None else self._end_of(start)
                yield start or 0, reached

    def _caller_of(self, call: int) -> int | None:
        ended: Counter[str] = Counter()
        for index in range(call - 1, -1, -1):
            fact = self._log[index]
            if fact.startswith(END):
                ended[fact[len(END) :]] += 1
            elif ended[fact]:
                ended[fact] -= 1
            elif fact.startswith(_CALLS):
                return index
        return None

    def _end_of(self, call: int) -> int:
        steps = {self._log[call]: 1, END + self._log[call]: -1}
        depth = 0
        for index in range(call, len(self._log)):
            depth += steps.get(self._log[index], 0)
            if not depth:
                return index
        return len(self._log)


def leftover(node: Node, name: str | None) -> Leftover:
    *way, root = node.lineage()
    names = [name, *(holder.name for holder in way)]
    first = names.pop() if root.is_namespace else root.name
    aliases = (alias for holder in (*way, root) for alias in holder.aliases)
    is_common = any(holder.is_common for holder in (*way, root))
    if is_common or not root.is_namespace:
        owner = EVERYONE if is_common else node.owner
        return Leftover(owner, frozenset(filter(None, (first, *names, *aliases))), None)
    return Leftover(node.owner, frozenset(filter(None, (*names, *aliases))), first)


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
