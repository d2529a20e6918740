"""Compiles the project's modules with a probe at the start and the end of each function.

Tracing would slow every instruction before Python 3.12, and competes with coverage. Probed code
is kept under a name that Python never loads, and adds no name to any namespace.
"""

from __future__ import annotations

import marshal
import sys
from _imp import source_hash
from _io import FileIO
from contextlib import suppress
from os import getpid, mkdir, rename
from types import CodeType

from .journal import END, FOLDER, PROBE, TREE, uncollected
from .places import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast

_FORMAT = 1
"""Raise it when the probes change."""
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
    code = kept(source, filename)
    if code is None:
        try:
            with uncollected():
                code = _compile(source, filename, path)
        except (SyntaxError, ValueError, RecursionError):
            return None
        keep(code, source, filename)
    return ready(code, path)


def kept(source: bytes, filename: str, variant: str = "") -> CodeType | None:
    """What an earlier process made of this very source."""
    file, stamp = _place(source, filename, variant)
    with suppress(OSError, ValueError, EOFError), FileIO(file) as opened:
        if opened.read(len(stamp)) == stamp:
            return marshal.loads(opened.readall())  # type: ignore[no-any-return]
    return None


def keep(code: CodeType, source: bytes, filename: str, variant: str = "") -> None:
    file, stamp = _place(source, filename, variant)
    draft = f"{file}.{getpid()}"
    with suppress(OSError):
        mkdir(file.rpartition("/")[0])
    with suppress(OSError):
        with FileIO(draft, "w") as opened:
            opened.write(stamp + marshal.dumps(code))
        rename(draft, file)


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


def _place(source: bytes, filename: str, variant: str) -> tuple[str, bytes]:
    """Beside Python's own bytecode where that may be written, and else with this run."""
    made_by = f"{_FORMAT} {sys.version} {sys.flags.optimize} {marks_ends()} {variant}"
    stamp = source_hash(0, f"{made_by} {TREE!r} {filename!r}".encode() + source)
    if sys.dont_write_bytecode or sys.pycache_prefix:
        return f"{FOLDER}/code/{stamp.hex()}", stamp
    folder, _, name = absolute(filename).rpartition("/")
    tag = f"{sys.implementation.cache_tag}-landing{'-pytest' if variant else ''}"
    return f"{folder}/__pycache__/{name.rpartition('.')[0] or name}.{tag}.pyc", stamp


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
