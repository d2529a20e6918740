"""Works out which facts went into state that outlived a test, and who can see that state.

The heap says what changed and under which names. The log says what ran inside the functions
that write to those names. Where no such function ran, all that the segment did counts.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from . import imports, journal, probes, usage
from .heap import Gain, LruCache, Node
from .journal import BEGIN, END

EVERYONE = "everyone:"
"""The owner of state that any test can reach."""
_CALLS = ("ran:", BEGIN)
_FEW_CALLS = 200
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_CONTAINER_METHODS = ("__init__", "__setitem__", "__getitem__", "setdefault", "update")


class Leftover(NamedTuple):
    owner: str
    """The `load:` or `fixture:` fact of what keeps the state alive."""
    names: frozenset[str]
    """Attributes and variables on the way to it. Code that reads one of these may see it."""
    variable: str | None
    """The module's variable at which that way starts."""


class Segment:
    """An unbroken stretch of one test file's collection or run.

    Many pieces of state have the same work behind them, so its sets are shared: never alter one.
    """

    def __init__(self) -> None:
        self.facts: set[str] = set()
        self._log: list[str] = []
        self._is_complete = probes.marks_ends()
        self._users: dict[str, list[str]] = {}
        self._methods: dict[str, list[str]] = defaultdict(list)
        self._work: dict[object, set[str]] = {}
        self._followed = 0

    @property
    def is_long(self) -> bool:
        return len(self._log) >= journal.LOG_LIMIT

    def extend(self, facts: set[str], log: list[str]) -> None:
        self.facts |= facts
        self._log += log
        self._is_complete &= len(log) < journal.LOG_LIMIT

    def leftovers(self, gains: list[Gain]) -> dict[Leftover, list[set[str]]]:
        found: dict[Leftover, dict[int, set[str]]] = defaultdict(dict)
        for fact in self.facts & probes.calls.keys() if gains else ():
            self._methods[_short_name(fact)].append(fact)
        explained = set()
        for gain in gains:
            if not self._may_hold_work(gain):
                if gain.name:
                    found.setdefault(leftover_of(gain), {})
                continue
            works = [self._later_work(name) for name in gain.inner_names]
            if gain.name and issubclass(type(gain.value), ModuleType):
                works.append(_lazy_module(gain.holder, gain.value))
            elif (lazily := _lazy_finder(gain)) in self.facts:
                works.append(self._work_of([lazily], "__getattr__"))
            elif (id(gain.holder), gain.name) not in explained:
                explained.add((id(gain.holder), gain.name))
                works += self._work_behind(gain.holder, gain.name)
            if any(works):
                found[leftover_of(gain)].update((id(work), work) for work in works if work)
        return {state: list(works.values()) for state, works in found.items()}

    def mentions(self, state: Leftover) -> bool:
        """Whether a function of the project names the state. The runner keeps notes of its own."""
        names = filter(None, (state.variable, *state.names))
        return any(fact.startswith("ran:") for name in names for fact in self._using(name))

    def work_of_setting(self, setters: list[str]) -> set[str]:
        """What ran in the code that uses one of these names, and before that in its caller."""
        writers = frozenset(fact for name in setters for fact in self._using_all(name))
        if writers and (not self._is_complete or any(f.startswith("whole:") for f in writers)):
            return self.facts
        facts = set(writers)
        for start, end in self._spans(writers):
            caller = self._caller_of(start)
            is_called = caller is not None and self._log[start].startswith("ran:")
            facts.update(self._log[caller if is_called else start : end])
        facts |= {fact.replace("load:", "top:", 1) for fact in writers}
        return {fact for fact in facts if not fact.startswith((BEGIN, END, "load:"))}

    def _may_hold_work(self, gain: Gain) -> bool:
        """A reset does not, nor the empty value that a `defaultdict` makes for a mere look."""
        if gain.name and (gain.value is None or gain.value is False):
            return bool(self._methods.get(gain.name) or self._filling(gain.name))
        if type(gain.holder.value) is defaultdict and type(gain.value) in (set, list, dict):
            return bool(gain.value)
        return True

    def _work_behind(self, node: Node, bound: str | None) -> list[set[str]]:
        if bound:
            writers = [fact for fact in self._using(bound) if usage.assigns(fact, bound)]
            writers += self._methods.get(bound, ())  # as `cached_property` does
            if any(fact.startswith("ran:") for fact in writers):
                return [self._work_of(writers, bound)]
        for holder in node.lineage():
            cached = _cached_function(holder.value)
            if cached in self.facts:
                return [self._work_of([cached], _short_name(cached))]
            users = {name: self._using(name) for name in (holder.name, *holder.aliases) if name}
            has_run = any(fact.startswith("ran:") for facts in users.values() for fact in facts)
            if has_run and not self._is_inside_a_container(holder):
                return [self._work_of(facts, name) for name, facts in users.items()]
        return [self.facts]

    def _later_work(self, name: str) -> set[str]:
        """What a new object worked out for one of its attributes, after it was made."""
        if name not in self._work:
            writers = [f for f in self._filling(name) if not usage.serves_its_caller(f, name)]
            writers += self._methods.get(name, ())
            writers = [fact for fact in writers if _short_name(fact) not in _CONSTRUCTORS]
            self._work[name] = self._work_of(writers, name) if writers else set()
        return self._work[name]

    def _is_inside_a_container(self, holder: Node) -> bool:
        """A home-made mapping has many users. This one's are those who use its own name."""
        namespace = holder.parent
        container = namespace.parent if namespace and namespace.is_namespace else None
        if not (holder.name and container and container.name):
            return False
        return (
            hasattr(type(container.value), "__setitem__")
            and any(self._filling(container.name))
            and all(_short_name(fact) in _CONTAINER_METHODS for fact in self._filling(holder.name))
        )

    def _filling(self, name: str) -> list[str]:
        return [fact for fact in self._using(name) if usage.fills(fact, name)]

    def _using_all(self, dotted: str) -> set[str]:
        return set.intersection(*(set(self._using(name)) for name in dotted.split(".")))

    def _using(self, name: str) -> list[str]:
        if name not in self._users:
            likely = [fact for fact, names in self._names if name in names]
            self._users[name] = [fact for fact in likely if name in usage.names_in(fact)]
        return self._users[name]

    def _work_of(self, writers: list[str], name: str) -> set[str]:
        unprobed = (fact for fact in writers if fact.startswith("whole:"))
        if not self._is_complete or any(usage.fills(fact, name) for fact in unprobed):
            return self.facts
        writers = [fact for fact in writers if not fact.startswith("whole:")]
        servants = frozenset(fact for fact in writers if usage.serves_its_caller(fact, name))
        # Whoever stores into what one of them returns is a writer too.
        getters = {_short_name(fact) for fact in writers if fact.startswith("ran:")}
        takers = (f for getter in getters for f in self._using(getter) if usage.alters(f, getter))
        key = frozenset((*writers, *takers)), servants
        if key not in self._work:
            self._work[key] = self._during(*key)
        return self._work[key]

    def _during(self, writers: frozenset[str], servants: frozenset[str]) -> set[str]:
        """All that happened while one of `writers`, or the caller of a servant, was running."""
        calls = sum(self._counts[fact] for fact in writers)
        if min(calls, self._followed) > _FEW_CALLS and self._followed > len(self._log) // 4:
            return self.facts  # following each call would take longer than the tests did
        self._followed += calls
        work = set(writers)
        for start, end in (*self._spans(writers), *self._callers_spans(servants)):
            work.update(self._log[start:end], self._import_around(start))
        return {fact for fact in work if not fact.startswith((BEGIN, END))}

    def _import_around(self, index: int) -> list[str]:
        """The top level that was running: a class or a decorator there may have asked for it."""
        starts, running = self._imports
        return running[bisect_right(starts, index)]

    @cached_property
    def _imports(self) -> tuple[list[int], list[list[str]]]:
        """Where imports begin or end, and the innermost one before, between and after these."""
        marks = (f for f in self._counts if f.startswith((f"{BEGIN}load:", f"{END}{BEGIN}load:")))
        places = list(self._positions(marks))
        stack: list[str] = []
        running: list[list[str]] = [[]]
        for mark in map(self._log.__getitem__, places):
            top = "top:" + mark.partition(":")[2]
            stack = stack[:-1] if mark.startswith(END) else [*stack, top]
            running.append(stack[-1:])
        return places, running

    @cached_property
    def _names(self) -> list[tuple[str, frozenset[str]]]:
        found = ((fact, usage.names_at_most(fact) or usage.names_in(fact)) for fact in self.facts)
        return [(fact, names) for fact, names in found if names]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self._log)

    @cached_property
    def _spelled(self) -> tuple[dict[str, str], str]:
        """The log with one character for each fact, which can be searched ten times as fast."""
        letters = {fact: chr(number) for number, fact in enumerate(self._counts)}
        return letters, "".join(map(letters.__getitem__, self._log))

    def _positions(self, facts: Iterable[str]) -> Iterable[int]:
        letters, text = self._spelled
        wanted = "".join(re.escape(letters[fact]) for fact in facts if fact in letters)
        return (match.start() for match in re.finditer(f"[{wanted}]", text)) if wanted else ()

    def _spans(self, writers: frozenset[str]) -> Iterator[tuple[int, int]]:
        steps = {fact if fact.startswith(_CALLS) else BEGIN + fact: 1 for fact in writers}
        steps.update({END + fact: -1 for fact in steps})
        depth = start = 0
        for index in self._positions(steps):
            start = start if depth else index
            depth = max(0, depth + steps[self._log[index]])
            if not depth:
                yield start, index
        if depth:
            yield start, len(self._log)

    def _callers_spans(self, servants: frozenset[str]) -> Iterator[tuple[int, int]]:
        """For each call of a servant, the call that it was made in. With none: everything."""
        reached = 0
        for index in self._positions(servants):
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


def leftover_of(gain: Gain) -> Leftover:
    node, name = gain.holder, gain.name
    *way, root = node.lineage()
    names = [name, *(holder.name for holder in way)]
    first = names.pop() if root.is_namespace else root.name
    aliases = (alias for holder in (*way, root) for alias in holder.aliases)
    is_common = any(holder.is_common for holder in (*way, root))
    if is_common or not root.is_namespace:
        owner = EVERYONE if is_common else node.owner
        return Leftover(owner, frozenset(filter(None, (first, *names, *aliases))), None)
    return Leftover(node.owner, frozenset(filter(None, (*names, *aliases))), first)


def is_wiped(gain: Gain, since: Iterable[str]) -> bool:
    """Whether its place is empty now, and the code that has run `since` did not look first."""
    now = gain.holder.value
    if gain.name and gain.holder.is_namespace:
        now = dict.get(now, gain.name)
    if now is not None and (type(now) not in (list, dict, set, defaultdict, deque) or now):
        return False
    name = gain.name or gain.holder.name or ""
    users = [fact for fact in since if name in usage.names_in(fact)]
    return bool(users) and all(usage.only_wipes(fact, name) for fact in users)


def _lazy_module(node: Node, module: ModuleType) -> set[str]:
    """Every import binds a submodule in its package. That is shared work only in a lazy one."""
    name = object.__getattribute__(module, "__dict__").get("__name__", "")
    is_submodule = node.parent is None and name.rpartition(".")[0] == node.value.get("__name__")
    if name not in imports.loaded or (is_submodule and "__getattr__" not in node.value):
        return set()
    return {imports.loaded[name]}


def _lazy_finder(gain: Gain) -> str:
    """For a class or function that a module now keeps under its own name: what looks those up."""
    is_code = type(gain.value) is FunctionType or issubclass(type(gain.value), type)
    if gain.holder.parent is None and is_code and gain.value.__name__ == gain.name:
        return f"ran:{gain.holder.owner.partition(':')[2]}:__getattr__"
    return ""


def _cached_function(value: Any) -> str:
    function = value.__wrapped__ if type(value) is LruCache else None
    return probes.fact_of(function.__code__) or "" if type(function) is FunctionType else ""


def _short_name(fact: str) -> str:
    return fact.rpartition(":")[2].rpartition(".")[2]
