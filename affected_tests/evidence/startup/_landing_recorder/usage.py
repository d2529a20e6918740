"""Which names does a piece of code use, and how does it treat one that holds shared state?"""

from __future__ import annotations

import ast
import dis
from _io import FileIO
from collections.abc import Iterator
from functools import lru_cache
from inspect import CO_NEWLOCALS
from types import CodeType

from . import probes
from .functions import functions
from .journal import TREE

_MUTATORS = {
    "add",
    "append",
    "appendleft",
    "extend",
    "insert",
    "put",
    "set",
    "setdefault",
    "update",
}
_ADDERS = ("add", "append")
_USES = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
AS_GLOBAL, AS_OWN, OTHERWISE = range(3)
_DECISIONS = (ast.If, ast.IfExp, ast.Try, ast.BoolOp)
_names: dict[str, frozenset[str]] = {}
_names_at_most: dict[str, frozenset[str]] = {}


def names_in(fact: str) -> frozenset[str]:
    """The variables, attributes and name-like strings in the code that `fact` stands for."""
    if fact not in _names:
        if fact in probes.calls:
            _names[fact] = frozenset(n for code in probes.calls[fact] for n in _used(code))
        elif fact not in probes.code_of:
            return frozenset()
        elif fact.startswith("whole:"):
            _names[fact] = frozenset(_used(probes.code_of[fact]))
        else:
            _names[fact] = frozenset(_used_at_import(probes.code_of[fact]))
    return _names[fact]


def names_at_most(module: str) -> frozenset[str]:
    """For a module: quicker than `names_in`, and never fewer."""
    if module in probes.code_of and module not in _names_at_most:
        _names_at_most[module] = frozenset(_used(probes.code_of[module]))
    return _names_at_most.get(module, frozenset())


@lru_cache(maxsize=None)
def ways_of_reading(fact: str, name: str) -> frozenset[int]:
    """How a function that mentions `name` may read it. Only adding to it is no reading."""
    nodes = [node for function in _definitions(fact) for node in _nodes(function)]
    calls = (node.value for node in nodes if isinstance(node, ast.Expr))
    methods = (call.func for call in calls if isinstance(call, ast.Call))
    added_to = {m.value for m in methods if isinstance(m, ast.Attribute) and m.attr in _ADDERS}
    ways = set() if nodes else {OTHERWISE}
    for node in nodes:
        if _called(node) == name and node not in added_to:
            holder = node.value if isinstance(node, ast.Attribute) else None
            is_own = _called(holder) in ("self", "cls")
            ways.add(AS_GLOBAL if holder is None else AS_OWN if is_own else OTHERWISE)
        elif (isinstance(node, ast.alias) and name in node.name.split(".")) or (
            isinstance(node, ast.Constant) and node.value == name
        ):
            ways.add(OTHERWISE)
    return frozenset(ways)


@lru_cache(maxsize=None)
def only_wipes(fact: str, name: str) -> bool:
    """Whether the function uses `name` only to assign to it, or to call its `clear`."""
    nodes = [node for function in _definitions(fact) for node in _nodes(function)]
    wipes = {n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr == "clear"}
    wipes.update(each for node in nodes if isinstance(node, ast.Assign) for each in node.targets)
    uses = {node for node in nodes if _called(node) == name}
    return bool(uses) and uses <= wipes


@lru_cache(maxsize=None)
def assigns(fact: str, name: str) -> bool:
    """Whether the function may bind a variable or an attribute of this name."""
    return any(
        (_called(node) == name and isinstance(node.ctx, ast.Store))  # type: ignore[attr-defined]
        or (isinstance(node, ast.Constant) and node.value == name)
        for function in _definitions(fact)
        for node in _nodes(function)
    )


@lru_cache(maxsize=None)
def alters(fact: str, name: str) -> bool:
    return any(any(_stored_in(function, name)) for function in _definitions(fact))


@lru_cache(maxsize=None)
def fills(fact: str, name: str) -> bool:
    """Whether the code may store more than a constant in `name`."""
    return any(
        isinstance(part, (ast.Call, ast.Name))
        for function in _definitions(fact)
        for value in _stored_in(function, name)
        for part in ast.walk(value)
    )


@lru_cache(maxsize=None)
def serves_its_caller(fact: str, name: str) -> bool:
    """Whether the value that ends up in `name` may have been worked out by the caller."""
    return any(_serves_its_caller(function, name) for function in _definitions(fact))


def _serves_its_caller(function: ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> bool:
    nodes = _nodes(function)
    given = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    given -= {"self", "cls", name}
    stored = [value for node in nodes for value in _stored(node, name)]
    if not stored:  # it may hand the container to someone who fills it
        return any(isinstance(node, ast.Return) and _called(node.value) == name for node in nodes)
    if any(isinstance(node, _DECISIONS) for node in nodes):  # a memo: its arguments are the key
        return any(_called(value) in given for value in stored)
    return bool(given)


def _stored_in(function: ast.AST, name: str) -> Iterator[ast.AST]:
    """The values stored under `name`, or into a local variable that was taken from it."""
    nodes = _nodes(function)
    aliases = set()
    for node in nodes:
        yield from _stored(node, name)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            source = node.value.func if isinstance(node.value, ast.Call) else node.value
            aliases |= {node.targets[0].id} if _called(source) == name else set()
    for node in nodes if aliases else ():
        if not (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)):
            yield from (value for alias in aliases for value in _stored(node, alias))


def _stored(node: ast.AST, name: str) -> list[ast.AST]:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in _MUTATORS and _is_within(node.func.value, name):
            return [*node.args[-1:], *(keyword.value for keyword in node.keywords)]
    elif isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)) and node.value:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if any(_is_within(target, name) for target in targets):
            return [node.value]
    return []


def _is_within(target: ast.AST, name: str) -> bool:
    return any(_called(node) == name for node in ast.walk(target))


def _called(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else None


@lru_cache(maxsize=None)
def _nodes(function: ast.AST) -> list[ast.AST]:
    return [node for node in ast.walk(function) if not isinstance(node, ast.expr_context)]


def _definitions(fact: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    kind, _, subject = fact.partition(":")
    if kind == "whole":
        return [function for named in _parsed(subject).values() for function in named]
    path, _, name = subject.rpartition(":")
    return _parsed(path).get(name, []) if kind == "ran" else []


@lru_cache(maxsize=None)
def _parsed(path: str) -> dict[str, list[ast.FunctionDef | ast.AsyncFunctionDef]]:
    found: dict[str, list[ast.FunctionDef | ast.AsyncFunctionDef]] = {}
    try:
        with FileIO(f"{TREE}/{path}") as file:
            module = ast.parse(file.readall())
    except (OSError, SyntaxError, ValueError):
        return found  # a test made this module, and has removed it
    _mangle(module)
    for name, function in functions(module):
        found.setdefault(name, []).append(function)
    return found


def _mangle(module: ast.Module) -> None:
    """Spell `self.__x` as the heap and the bytecode do, by the innermost class."""
    for owner in reversed([node for node in ast.walk(module) if isinstance(node, ast.ClassDef)]):
        for node in ast.walk(owner):
            if isinstance(node, ast.Attribute) and node.attr[:2] == "__" != node.attr[-2:]:
                node.attr = f"_{owner.name.lstrip('_')}{node.attr}"


def _used(code: CodeType) -> Iterator[str]:
    yield from (*code.co_names, *code.co_freevars)
    yield from code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and not probes.fact_of(constant):
            yield from _used(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            yield constant


def _used_at_import(code: CodeType) -> Iterator[str]:
    """Defining or re-exporting a name is no use of it."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in _USES:
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and not probes.fact_of(constant):
            is_class_body = not constant.co_flags & CO_NEWLOCALS
            yield from _used_at_import(constant) if is_class_body else _used(constant)
