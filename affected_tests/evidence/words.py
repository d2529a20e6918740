"""Reads a piece of code into a digest, and the *words* by which it uses names.

name    name(    a variable is passed on, or called
.name   .name(   the same of an attribute; the first also if a string spells it
=name   !name    a variable's value gets a second name, or is altered
^name            an attribute of it, or of a part of it, is set or deleted
*       **       it looks attributes up by computed names, or its module's variables
?name            it does the first of these on a variable
*all    yield    it lists the attributes of something other than `self`, or is a generator
"""

import ast
import hashlib
import re
from collections.abc import Iterator
from typing import Any

ANY_ATTRIBUTE, ANY_VARIABLE, ALL_ATTRIBUTES = "*", "**", "*all"
_SPELLED = re.compile(r"(?:\A|\.)([^\W\d]\w*)")
_LOOKUPS = {"getattr", "hasattr", "setattr", "delattr"}
_REFLECTION = {
    *("__dict__", "__getattribute__", "getmembers", "getattr_static", "attrgetter"),
    *("methodcaller", "eval", "exec"),
}
_NAMESPACES = {"globals", "eval", "exec", "__globals__", "f_globals"}
_MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("popleft", "remove", "reverse", "setdefault", "sort", "update"),
}


def digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=12).hexdigest()


def read(*code: Any) -> tuple[str, set[str]]:
    """Comments and formatting leave both as they are. This is thrice as quick as `ast.dump`."""
    pending, spelled, words, called = list(code), list[object](), set[str](), set()
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is ast.Name:
            spelled.append((node.id, type(node.ctx).__name__))
            words.add(f"{node.id}(" if node in called else node.id)
        elif kind is ast.Constant:
            spelled.append([node.value])
            if isinstance(node.value, str | bytes):
                words.update(f".{name}" for name in _SPELLED.findall(str(node.value)))
        elif kind is list:
            spelled.append(len(node))
            pending += node
        elif isinstance(node, ast.AST):
            spelled.append(kind.__name__)
            pending += [getattr(node, field, None) for field in kind._fields]
            if isinstance(node, ast.Call):
                called.add(node.func)
            if isinstance(node, ast.Attribute):
                words.add(f".{node.attr}(" if node in called else f".{node.attr}")
            if kind in _TELLING:
                words.update(_told_by(node))
        else:
            spelled.append(node)
    names = {
        word.strip(".(") for word in words if word[-1] == "(" or word.startswith((".__", ".f_"))
    }
    words.update([ANY_ATTRIBUTE] if names & _REFLECTION or words & _LOOKUPS else ())
    words.update([ANY_VARIABLE] if names & _NAMESPACES else ())
    return digest(spelled), words


_TELLING = {
    *(ast.Call, ast.Attribute, ast.Subscript, ast.Assign, ast.AnnAssign, ast.AugAssign),
    *(ast.NamedExpr, ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.MatchClass),
}


def _told_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(ast.Name("dir" | "vars"), [value]):
            yield _looked_into(value)
            yield from () if ast.unparse(value) == "self" else [ALL_ATTRIBUTES]
        case ast.Attribute(ast.Name("self"), "__dict__") | ast.Call(ast.Name(), [ast.Name("self")]):
            pass
        case ast.Attribute(_, "__dict__" | "getmembers") | ast.Call(
            ast.Name("getmembers" | "eval" | "exec")
        ):
            yield ALL_ATTRIBUTES
        case ast.Attribute(ctx=ast.Load()) | ast.Subscript(ctx=ast.Load()):
            pass
        case ast.Attribute(value):
            yield from _root(value, "!^")
        case ast.Subscript(value) | ast.AugAssign(value):
            yield from _root(value)
        case ast.Call(ast.Attribute(value, method)) if method in _MUTATORS:
            yield from _root(value)
        case ast.Call(ast.Name(name), [value, key, *_]) if name in _LOOKUPS:
            yield from _root(value, "^") if name in ("setattr", "delattr") else ()
            yield from () if isinstance(key, ast.Constant) else [_looked_into(value)]
        case ast.Global(names):
            yield from (f"!{name}" for name in names)
        case ast.MatchClass(kwd_attrs=names):
            yield from (f".{name}" for name in names)
        case ast.Yield() | ast.YieldFrom():
            yield "yield"
        case ast.Assign() | ast.AnnAssign() | ast.NamedExpr() | ast.Return():
            yield from _aliased(node.value)


def _looked_into(node: ast.expr) -> str:
    return f"?{node.id}" if isinstance(node, ast.Name) else ANY_ATTRIBUTE


def _root(node: ast.expr, signs: str = "!") -> Iterator[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    yield from (sign + node.id for sign in signs) if isinstance(node, ast.Name) else ()


def _aliased(node: ast.expr | None) -> Iterator[str]:
    match node:
        case ast.Name(name):
            yield f"={name}"
        case ast.BoolOp(_, values):
            yield from (word for value in values for word in _aliased(value))
        case ast.IfExp(_, body, orelse):
            yield from (*_aliased(body), *_aliased(orelse))
