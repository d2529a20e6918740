"""Compiles the project's modules with a probe at the start and the end of each function.

Tracing would slow every instruction before Python 3.12, and competes with coverage. Probed code
is never written to `__pycache__`, and adds no name to any namespace.
"""

from __future__ import annotations

import marshal
import sys
from _imp import source_hash
from _io import FileIO
from contextlib import suppress
from os import getpid, rename
from types import CodeType

from .journal import END, FOLDER, PROBE, uncollected

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast

_PLACEHOLDER = "\0probe"
# These read or store bytecode, which probes would upset.
_READS_BYTECODE = (b"numba", b"torch.compile", b"torch.jit", b"co_code", b"co_consts", b"marshal.")

code_of: dict[str, CodeType] = {}
"""The top-level code of each `load:` and `whole:` fact."""
calls: dict[str, list[CodeType]] = {}
"""The code of each `ran:` fact."""
_probed: dict[int, CodeType] = {}


def compile_probed(source: bytes, filename: str, path: str) -> CodeType | None:
    """Return the module's code, or None where the usual loader must do the job."""
    if not can_probe(source):
        return None
    identity = f"{sys.version} {sys.flags.optimize} {filename!r}".encode() + source
    kept = f"{FOLDER}/code/{source_hash(0, identity).hex()}"
    try:
        with FileIO(kept) as file:
            code = marshal.loads(file.readall())
    except (OSError, ValueError, EOFError):
        try:
            with uncollected():
                code = _compile(source, filename, path)
        except (SyntaxError, ValueError, RecursionError):
            return None
        _keep(code, kept)
    return ready(code, path)


def can_probe(source: bytes) -> bool:
    return not any(word in source for word in _READS_BYTECODE)


def ready(code: CodeType, path: str) -> CodeType:
    """Connect the probes in a module's compiled code."""
    code = code_of[f"load:{path}"] = _bind(code)
    _probed[id(code)] = code
    return code


def is_probed(code: CodeType) -> bool:
    return id(code) in _probed


def fact_of(code: CodeType) -> str | None:
    """The `ran:` fact that this function's probe reports, if it has one."""
    constants = code.co_consts
    for index, constant in enumerate(constants[:-1]):
        if constant is PROBE:
            return str(constants[index + 1])
    return None


def marks_ends() -> bool:
    # Before 3.10 every instruction has a line, so a `finally` would show in coverage reports.
    return sys.hexversion >= 0x030A0000 or "coverage" not in sys.modules


def _keep(code: CodeType, kept: str) -> None:
    """Spare the run's other processes the work of compiling."""
    draft = f"{kept}.{getpid()}"
    with suppress(OSError):
        with FileIO(draft, "w") as file:
            file.write(marshal.dumps(code))
        rename(draft, kept)


def _bind(code: CodeType) -> CodeType:
    constants = list(code.co_consts)
    for index, constant in enumerate(constants):
        if isinstance(constant, CodeType):
            constants[index] = _bind(constant)
        elif isinstance(constant, str) and constant == _PLACEHOLDER:
            constants[index] = PROBE
    code = code.replace(co_consts=tuple(constants))
    fact = fact_of(code)
    if fact:
        calls.setdefault(fact, []).append(code)
    return code


def _compile(source: bytes, filename: str, path: str) -> CodeType:
    import ast

    module = ast.parse(source, filename)
    insert(module, path)
    return compile(module, filename, "exec", dont_inherit=True)


def insert(module: ast.Module, path: str) -> None:
    import ast

    from .functions import functions, split_docstring

    for name, function in list(functions(module)):
        fact = f"ran:{path}:{name}"
        docstring, body = split_docstring(function.body)
        line = _first_line(function, body)
        if not body:
            body = [_call("log", END + fact, line)]
        elif marks_ends():
            body = [ast.Try(body, [], [], [_call("log", END + fact, line)], **_at(line))]
        function.body = [*docstring, _call("saw", fact, line), _call("log", fact, line), *body]


def _first_line(function: ast.FunctionDef | ast.AsyncFunctionDef, body: list[ast.stmt]) -> int:
    """A line on which a probe leaves coverage as it was."""
    if sys.hexversion >= 0x030A0000:
        return -1
    running = [node for node in body if type(node).__name__ not in ("Global", "Nonlocal")]
    return running[0].lineno if running else function.body[-1].lineno


def _call(method: str, fact: str, line: int) -> ast.stmt:
    import ast

    at = _at(line)
    probe = ast.Attribute(ast.Constant(_PLACEHOLDER, None, **at), method, ast.Load(), **at)
    return ast.Expr(ast.Call(probe, [ast.Constant(fact, None, **at)], [], **at), **at)


def _at(line: int) -> ast._Attributes[int]:
    column = min(line, 0)
    return {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}
