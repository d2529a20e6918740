"""Names a module's functions and their branches. The recorder and the selection must agree."""

from __future__ import annotations

import ast
from collections.abc import Iterator

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def functions(
    node: ast.AST, prefix: str = ""
) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    """Yield each function with its dotted name, inner ones first. Names may repeat."""
    for statement in (each for block in _BLOCKS for each in getattr(node, block, ())):
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield from functions(statement, f"{prefix}{statement.name}.")
            yield prefix + statement.name, statement
        elif isinstance(statement, ast.ClassDef):
            yield from functions(statement, f"{prefix}{statement.name}.")
        else:
            yield from functions(statement, prefix)


def branches(block: list[ast.stmt], label: str = "") -> Iterator[tuple[str, list[ast.stmt], int]]:
    """Yield each part of a body that a call may skip: its label, its block, and its start there.

    That is the block of a condition, loop or handler, and what follows any block, which may
    have left early. A label changes only with the code on the way to it. Later and inner ones come
    first, so that the caller may alter each block from that start on.
    """
    for index in reversed(range(len(block))):
        for number, (inner, may_be_skipped) in enumerate(_blocks_of(block[index])):
            yield from branches(inner, f"{label}{index}.{number}.")
            if inner and may_be_skipped:
                yield f"{label}{index}.{number}", inner, 0
        if index and any(_blocks_of(block[index - 1])):
            yield f"{label}{index}", block, index


def _blocks_of(statement: ast.stmt) -> Iterator[tuple[list[ast.stmt], bool]]:
    if hasattr(statement, "cases"):
        yield from ((case.body, True) for case in statement.cases)
    elif hasattr(statement, "body") and not isinstance(statement, _SCOPES):
        yield statement.body, isinstance(statement, (ast.If, ast.For, ast.AsyncFor, ast.While))
        yield getattr(statement, "orelse", []), True
        yield getattr(statement, "finalbody", []), False
        yield from ((handler.body, True) for handler in getattr(statement, "handlers", ()))


def split_docstring(body: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    value = body[0].value if isinstance(body[0], ast.Expr) else None
    length = int(isinstance(value, ast.Constant) and isinstance(value.value, str))
    return body[:length], body[length:]
