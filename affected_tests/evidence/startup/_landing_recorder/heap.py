"""Finds what tests left behind in the objects that the project's modules keep alive."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import lru_cache, partial
from gc import get_referents, is_tracked
from itertools import chain
from operator import is_
from os import environ
from re import Pattern
from sys import intern
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any, NamedTuple

from .journal import work
from .places import STANDARD, owner_of

LIMIT = 1_000_000
LruCache = type(lru_cache(len))
_GROUP = 128
_WATCHED_PER_TEST = 5000
_LARGEST_FIXTURE = 2000
_MOST_ALIASES = 20
_LEAVES = {
    *(str, bytes, int, float, bool, complex, type(None), CodeType, FrameType, Pattern),
    *(BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType),
}
# Packages, modules and classes whose objects change by use, and hold no result of the project's.
_NOISY = {
    *("_pytest", "pluggy", "hypothesis", "logging", "loguru", "typing", "_abc", "asyncio"),
    *("_asyncio", "_io", "unittest.mock", "types.GenericAlias", "types.UnionType"),
}
# click and unittest note these on the project's commands and classes. They hold no test's work.
_NOTES = {"_help_option", "tearDown_exceptions"}
# Their objects keep no state that the garbage collector does not show.
_TRANSPARENT = {"builtins", "collections", "datetime", "decimal", "pathlib", "types", "uuid"}


class Node:
    """A watched object, and the way to it from a module or a fixture."""

    __slots__ = (
        "aliases",
        "held",
        "is_common",
        "is_namespace",
        "name",
        "owner",
        "parent",
        "seen",
        "value",
    )

    def __init__(self, value: Any, name: str | None, parent: Node | None, owner: str) -> None:
        self.value, self.name, self.parent, self.owner = value, name, parent, owner
        self.aliases: tuple[str, ...] = ()
        self.is_namespace = False
        self.is_common = False  # it can be reached without its owner
        self.held: list[Any] = []
        self.seen: dict[str, Any] = {}

    def lineage(self) -> Iterator[Node]:
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent


class Gain(NamedTuple):
    holder: Node
    name: str | None
    value: Any
    inner_names: frozenset[str]
    """The attributes of the objects that are new with it."""


class Heap:
    def __init__(self, modules: Mapping[str, str]) -> None:
        self.caches: list[Node] = []
        self.variables: dict[str, dict[str, Any]] = {}
        self._modules = modules
        self._nodes: dict[int, Node] = {}
        self._tuples: dict[int, object] = {}
        self._watched: list[Node] = []
        self._mirrors: list[tuple[dict[Any, Any], Callable[[], dict[Any, Any]]]] = []
        self._groups: dict[int, tuple[list[Any], list[Any]]] = {}

    @property
    def is_full(self) -> bool:
        return len(self._nodes) > LIMIT

    @property
    def stride(self) -> int:
        """After how many tests it is worth comparing again."""
        return 1 + len(self._watched) // _WATCHED_PER_TEST

    def shows_all_of(self, value: object) -> bool:
        """Whether it is only data and objects of the project, with no connection or the like."""
        queue, seen = [value], set()
        for each in queue:
            kind = type(each)
            is_code = issubclass(kind, (type, FunctionType, ModuleType))
            if kind in _LEAVES or is_code or id(each) in seen:
                continue
            seen.add(id(each))
            module = _module_of(kind)
            if module.startswith("_pytest"):
                continue
            is_known = module.partition(".")[0] in _TRANSPARENT or module in self._modules
            if not is_known or len(seen) > _LARGEST_FIXTURE:
                return False
            queue += get_referents(each)
        return True

    def watch_module(self, module: ModuleType, owner: str) -> None:
        namespace = object.__getattribute__(module, "__dict__")
        self.variables[owner] = namespace
        if id(namespace) not in self._nodes:
            node = Node(namespace, None, None, owner)
            node.is_namespace = True
            self._explore(node)

    def watch_environment(self, owner: str) -> None:
        node = Node(self._mirror(_environment), None, None, owner)
        node.is_namespace = True
        self._explore(node)

    def watch(self, value: object, name: str, owner: str) -> None:
        for node in self._unknown([(name, value)], None, owner):
            self._explore(node)

    def gains(self) -> list[Gain]:
        """The values that watched objects have gained since the last call."""
        found = []
        for mirror, read in self._mirrors:
            now = read()
            mirror.clear()
            mirror.update(now)
        for start in range(0, len(self._watched), _GROUP):
            nodes = self._watched[start : start + _GROUP]
            if start not in self._groups or len(self._groups[start][0]) != len(nodes):
                held = list(chain.from_iterable(node.held for node in nodes))
                self._groups[start] = [node.value for node in nodes], held
            values, held = self._groups[start]
            if not same(get_referents(*values), held):
                del self._groups[start]
                found += [change for node in nodes for change in self._changes(node)]
        return [Gain(*each, self._adopt(*each)) for each in found]

    def _adopt(self, holder: Node, name: str | None, value: Any) -> frozenset[str]:
        new = self._unknown([(name, value)], holder, holder.owner)
        return frozenset(
            name for first in new for node in self._explore(first) for name in node.seen
        )

    def _mirror(self, read: Callable[[], dict[Any, Any]]) -> dict[Any, Any]:
        """A dictionary that follows state which the garbage collector does not show."""
        self._mirrors.append((read(), read))
        return self._mirrors[-1][0]

    def _changes(self, node: Node) -> list[tuple[Node, str | None, Any]]:
        before, seen = node.held, node.seen
        if same(get_referents(node.value), before):
            return []
        members = _look(node)
        known = set(map(id, before))
        if type(node.value) is defaultdict:  # its keys say nothing: merely looking adds one
            values = [value for value in list(node.value.values()) if id(value) not in known]
            return [(node, None, value) for value in values]
        gains = [
            (node, name, value)
            for name, value in members
            if (id(value) not in known if name is None else seen.get(name, seen) is not value)
        ]
        if node.is_namespace:  # a name that is gone is a change too
            return gains + [(node, name, True) for name in seen.keys() - node.seen.keys()]
        is_altered = type(node.value) is list or len(node.held) != len(before)
        if type(node.value) is dict:  # one of its values may now stand under another key too
            is_altered = sorted(map(id, node.held)) != sorted(map(id, before))
        return gains or ([(node, None, True)] if is_altered else [])

    def _explore(self, first: Node) -> list[Node]:
        self._nodes[id(first.value)] = first
        queue = [first]
        for node in queue:  # breadth first, so that each object is known by its shortest way
            if self.is_full:
                break
            kind = type(node.value)
            namespace = self._namespace(node.value)
            if namespace is not None and id(namespace) not in self._nodes:
                inner = self._nodes[id(namespace)] = Node(namespace, None, node, node.owner)
                inner.is_namespace = True
                queue.append(inner)
            if kind is FunctionType:
                members: Iterable[tuple[str | None, Any]] = _kept_by(node.value)
            elif issubclass(kind, type):
                members = ()
            elif kind is ContextVar:
                members = [(None, self._mirror(partial(_context_value, node.value)))]
            elif _module_of(kind) == "sqlite3" and kind.__name__ == "Connection":
                members = [(None, self._mirror(partial(_rows_changed, node.value)))]
            else:
                members = _look(node)
                if kind is not frozenset:
                    self._watched.append(node)
                if kind is LruCache:
                    self.caches.append(node)
            queue += self._unknown(members, node, node.owner)
        return queue

    def _unknown(
        self, members: Iterable[tuple[str | None, Any]], parent: Node | None, owner: str
    ) -> Iterator[Node]:
        pending = list(members)
        for name, value in pending:
            if type(value) in _LEAVES:
                continue
            if type(value) is tuple:  # there are many, and none can change: look through it
                if is_tracked(value) and id(value) not in self._tuples:
                    self._tuples[id(value)] = value
                    pending += [(name, item) for item in value]
                continue
            node = self._nodes.get(id(value))
            if node is None and self._is_worth_watching(value):
                node = self._nodes[id(value)] = Node(value, name, parent, owner)
                yield node
            elif node:
                if name and name != node.name and len(node.aliases) < _MOST_ALIASES:
                    node.aliases = (*{*node.aliases, name},)
                if node.owner != owner and node.owner not in work.get(owner, ()):
                    node.is_common = True

    def _is_worth_watching(self, value: Any) -> bool:
        kind = type(value)
        if issubclass(kind, type):
            return _module_of(value) in self._modules
        if kind is LruCache and type(value.__wrapped__) is FunctionType:
            function = value.__wrapped__  # the standard library's own caches hold no work of ours
            is_its_own = function.__globals__.get(function.__name__) is value
            return not (is_its_own and owner_of(function.__code__.co_filename) == STANDARD)
        if kind is dict:
            return "__builtins__" not in value and "__spec__" not in value
        return not _is_opaque(id(kind), kind)

    def _namespace(self, value: Any) -> dict[str, Any] | None:
        if issubclass(type(value), type):
            return get_referents(type.__dict__["__dict__"].__get__(value))[0]  # type: ignore[no-any-return]
        descriptor = _layout(type(value)).get("__dict__")
        return descriptor.__get__(value) if descriptor else None


def _environment() -> dict[str, str]:
    # Interned, since a change is told by identity.
    return {name: intern(value) for name, value in environ.copy().items()}


def _context_value(variable: ContextVar[Any]) -> dict[int, Any]:
    return {0: variable.get(None)}


def _rows_changed(connection: Any) -> dict[int, str]:
    try:
        return {0: intern(str(connection.total_changes))}
    except Exception:  # it is closed
        return {}


def same(now: list[Any], before: list[Any]) -> bool:
    return len(now) == len(before) and all(map(is_, now, before))


def _look(node: Node) -> list[tuple[str | None, Any]]:
    """Note what the object holds now, and return that with its names. Runs none of its code."""
    node.held = get_referents(node.value)
    if node.is_namespace:
        node.seen = {k: v for k, v in dict.copy(node.value).items() if _is_variable(k)}
        return list(node.seen.items())
    if type(node.value) in (list, dict, set):
        return [(None, value) for value in node.held]
    node.seen, named = {}, {id(type(node.value))}
    for name, descriptor in _layout(type(node.value)).items():
        try:
            value = descriptor.__get__(node.value)
        except AttributeError:
            continue
        named.add(id(value))
        if name != "__dict__":
            node.seen[name] = value
    return [*node.seen.items(), *((None, v) for v in node.held if id(v) not in named)]


def _is_variable(name: object) -> bool:
    if type(name) is not str or name in _NOTES:
        return False
    return name == "__wrapped__" or not name[:2] == name[-2:] == "__"


def _kept_by(function: FunctionType) -> Iterator[tuple[str | None, Any]]:
    code, defaults = function.__code__, function.__defaults__ or ()
    yield from zip(code.co_freevars, function.__closure__ or ())
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(defaults))
    yield from (function.__kwdefaults__ or {}).items()


def _module_of(kind: type) -> str:
    try:
        return str(type.__dict__["__module__"].__get__(kind))
    except AttributeError:
        return ""


_opaque: dict[int, tuple[type, bool]] = {}
_layouts: dict[int, tuple[type, dict[str, Any]]] = {}


def _is_opaque(key: int, kind: type) -> bool:
    if key not in _opaque:
        module, name = _module_of(kind), type.__dict__["__name__"].__get__(kind)
        is_noisy = not _NOISY.isdisjoint([module.partition(".")[0], module, f"{module}.{name}"])
        _opaque[key] = kind, is_noisy or issubclass(kind, ModuleType)
    return _opaque[key][1]


def _layout(kind: type) -> dict[str, Any]:
    """The real descriptors of a class's slots and `__dict__`: a proxy may fake the attributes."""
    if id(kind) not in _layouts:
        found = {}
        for base in type.__dict__["__mro__"].__get__(kind) or ():  # None until first used
            members = type.__dict__["__dict__"].__get__(base)
            for name, member in members.items():
                is_slot = type(member) is MemberDescriptorType and "__slots__" in members
                is_real = type(member) in (MemberDescriptorType, GetSetDescriptorType)
                # A class that was made from another's namespace has descriptors that do not fit it.
                if is_real and member.__objclass__ is base and (is_slot or name == "__dict__"):
                    found[name] = member
        _layouts[id(kind)] = kind, found
    return _layouts[id(kind)][1]
