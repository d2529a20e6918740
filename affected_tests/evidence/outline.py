"""Splits a module's meaning into its function bodies and all the rest."""

import ast
import hashlib
import warnings
from typing import NamedTuple

from affected_tests.evidence.startup._landing_recorder.functions import functions, split_docstring


class Outline(NamedTuple):
    """Digests of syntax trees, so comments and formatting leave them as they are."""

    frame: str
    """All that shows without calling a function: signatures, decorators and docstrings too."""
    bodies: dict[str, str]


def outline(source: bytes) -> Outline:
    """Source that this Python cannot compile is all frame, byte for byte."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
            compile(module, "", "exec", dont_inherit=True)  # some errors show only now
        bodies = _cut_out_bodies(module)
        return Outline(digest(ast.dump(module)), bodies)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Outline(digest(source), {})


def digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=12).hexdigest()


def _cut_out_bodies(module: ast.Module) -> dict[str, str]:
    bodies: dict[str, str] = {}
    for name, function in list(functions(module)):
        docstring, body = split_docstring(function.body)
        block = ast.Module(body, [])
        bodies[name] = digest((bodies.get(name), ast.dump(block)))
        # Calling a generator runs none of its body, so being one belongs to the frame.
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(block))
        function.body = [*docstring, ast.Expr(ast.Constant(yields))]
    return bodies
