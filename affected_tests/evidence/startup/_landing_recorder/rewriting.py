"""Probes the modules that pytest compiles itself: tests, conftests and plugins."""

from __future__ import annotations

from . import imports, probes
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
    inserted: set[str | None] = set()

    def _read_pyc(source: Any, *rest: Any) -> Any:
        return None if in_tree(absolute(source)) else read(source, *rest)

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
            stat, code = compile_file(source, *rest)
            return stat, probes.ready(code, path) if path in inserted else code
        finally:
            inserted.discard(path)

    def _write_pyc(state: Any, code: Any, *rest: Any) -> Any:
        return not probes.is_probed(code) and write(state, code, *rest)

    for step, ours in zip(_STEPS, (_read_pyc, with_probes, _rewrite_test, _write_pyc)):
        setattr(rewrite, step, ours)
