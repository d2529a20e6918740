"""Probes the modules that pytest compiles itself: tests, conftests and plugins."""

from __future__ import annotations

from _io import FileIO

from . import imports, probes
from .journal import uncollected
from .places import absolute, in_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STEPS = ("_read_pyc", "rewrite_asserts", "_rewrite_test", "_write_pyc")


def watch(rewrite: Any) -> None:
    imports.watch_loader(rewrite.AssertionRewritingHook)
    if not all(hasattr(rewrite, step) for step in _STEPS):
        return  # another pytest: its modules run without probes, and so count as a whole
    read, rewrite_asserts, compile_file, write = (getattr(rewrite, step) for step in _STEPS)
    version = str(getattr(rewrite, "PYTEST_TAG", "pytest"))
    inserted: set[str | None] = set()

    def _read_pyc(source: Any, *rest: Any) -> Any:
        path = in_tree(absolute(source))
        if not path:
            return read(source, *rest)
        code = probes.kept(_text(source), str(source), version)
        return code and probes.ready(code, path)

    def with_probes(module: Any, source: bytes, filename: Any = None, *rest: Any) -> None:
        rewrite_asserts(module, source, filename, *rest)
        path = in_tree(absolute(filename)) if filename else None
        if path and path in inserted and probes.can_probe(source):
            probes.insert(module, path)
        else:
            inserted.discard(path)

    def _rewrite_test(source: Any, *rest: Any) -> Any:
        __tracebackhide__ = True
        path = in_tree(absolute(source))
        if not path:
            return compile_file(source, *rest)
        inserted.add(path)
        try:
            with uncollected():
                stat, code = compile_file(source, *rest)
            if path not in inserted:
                return stat, code
            probes.keep(code, _text(source), str(source), version)
            return stat, probes.ready(code, path)
        finally:
            inserted.discard(path)

    def _write_pyc(state: Any, code: Any, *rest: Any) -> Any:
        return not probes.is_probed(code) and write(state, code, *rest)

    for step, ours in zip(_STEPS, (_read_pyc, with_probes, _rewrite_test, _write_pyc)):
        setattr(rewrite, step, ours)


def _text(source: Any) -> bytes:
    with FileIO(str(source)) as file:
        return file.readall()
