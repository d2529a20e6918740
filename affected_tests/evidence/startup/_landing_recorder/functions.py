"""Names a module's functions. The recorder and the selection must agree on these."""

from __future__ import annotations

import ast
from collections.abc import Iterator

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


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


def split_docstring(body: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    value = body[0].value if isinstance(body[0], ast.Expr) else None
    length = int(isinstance(value, ast.Constant) and isinstance(value.value, str))
    return body[:length], body[length:]
