"""Changed paths to test files, through a reverse graph of Python imports."""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from affected_tests.globs import matcher
from affected_tests.selection import Selection, Settings
from affected_tests.trees import Tree, changed_paths

if TYPE_CHECKING:
    import networkx

_DEFAULTS = Settings()
_is_test = matcher(["**/test_*.py", "**/*_test.py"])


class Selector:
    """Answers many questions about one pair of trees from one graph."""

    def __init__(self, base: Tree, head: Tree, cache: Path | None = None) -> None:
        self._base, self._head = base, head

    def tests(self, settings: Settings = _DEFAULTS) -> tuple[str, ...]:
        folder = PurePosixPath(settings.cwd)
        found = filter(_is_test, self._head.files()) if settings.runner in (None, "pytest") else ()
        return tuple(sorted(test for test in found if PurePosixPath(test).is_relative_to(folder)))

    def select(
        self, changed: Iterable[str] | None = None, settings: Settings = _DEFAULTS
    ) -> Selection:
        import networkx

        paths = changed_paths(self._base, self._head) if changed is None else sorted(changed)
        tests = self.tests(settings)
        is_foundation, is_guard = matcher(settings.foundations), matcher(settings.guards)
        for path in paths:
            if is_foundation(path) or path not in self._graph:
                everything: dict[str, tuple[str, ...]] = {test: (path, test) for test in tests}
                return Selection(True, f"{path} may affect any test", tests, everything, len(tests))
        why: dict[str, tuple[str, ...]] = {}
        if paths:
            chains = networkx.multi_source_dijkstra_path(self._graph, set(paths))
            why = {test: (paths[0], test) for test in tests if is_guard(test)}
            why |= {test: tuple(chains[test]) for test in tests if test in chains}
        return Selection(False, None, tuple(sorted(why)), why, len(tests))

    def reached_by(self, test: str) -> tuple[str, ...]:
        import networkx

        return tuple(file for _, file in networkx.bfs_edges(self._graph, test, reverse=True))

    @cached_property
    def _graph(self) -> "networkx.DiGraph[str]":
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(
            path for path in {*self._base.files(), *self._head.files()} if path.endswith(".py")
        )
        for path, source in self._head.read([p for p in graph if p in self._head.files()]):
            graph.add_edges_from((file, path) for file in _loaded(path, source) if file in graph)
        return graph


def select(
    base: Tree,
    head: Tree,
    changed: Iterable[str] | None = None,
    settings: Settings = _DEFAULTS,
    cache: Path | None = None,
) -> Selection:
    """Select the tests that the change from `base` to `head` may affect."""
    return Selector(base, head, cache).select(changed, settings)


def _loaded(path: str, source: bytes) -> Iterator[str]:
    folders = PurePosixPath(path).parents
    yield from (str(folder / "conftest.py") for folder in folders)
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
                for root in (*folders, PurePosixPath("src")):
                    for depth in range(1, len(parts) + 1):
                        module = root.joinpath(*parts[:depth])
                        yield from (f"{module}.py", f"{module}/__init__.py")
