"""The reverse-dependency graph: an edge leads from a file to one that needs it.

A link to many files, or a doubtful one, is a node of its own between them. That keeps the edges
few, and lets a search tell sure chains from guesses.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import networkx

from affected_tests.links import Link, Status

Node = str | Link
_START = ""  # no file has this path
_FEW = 8
_SUREST_FIRST = (
    {Status.RESOLVED},
    {Status.RESOLVED, Status.GUESSED},
    {Status.RESOLVED, Status.GUESSED, Status.UNKNOWN},
)


class Chain(NamedTuple):
    files: tuple[str, ...]
    doubt: str | None = None
    """A file of the chain that is there only for a reference that cannot be worked out."""


class Graph:
    def __init__(self, links: Iterable[tuple[str, Iterable[Link]]]) -> None:
        self._graph: networkx.DiGraph[Node] = networkx.DiGraph()
        self._graph.add_node(_START)
        self._read: list[Link] = []
        self._wide: list[Link] = []
        self.reached: set[str] = set()
        """The files that some test surely needs. `close` fills it."""
        self.add(links)

    def add(self, links: Iterable[tuple[str, Iterable[Link]]]) -> None:
        edges: list[tuple[Node, Node]] = []
        hubs = set()
        for path, found in links:
            needed: set[Node] = set()
            for link in found:
                is_plain = link.status is Status.RESOLVED and link.runs and not link.if_idle
                if is_plain and len(link.files) <= _FEW:
                    needed.update(link.files)
                elif link.files or link.if_idle:
                    needed.add(link)
                    hubs.add(link)
            needed.discard(path)
            edges += ((node, path) for node in needed)
        for hub in hubs:
            if hub not in self._graph:
                (self._wide if hub.runs else self._read).append(hub)
                edges += ((file, hub) for file in hub.files if hub.runs)
        self._graph.add_edges_from(edges)

    def close(self, tests: Collection[str]) -> None:
        """Find what the tests surely need, and give the other files to the links that want them."""
        self._graph.add_nodes_from(tests)
        self.reached = {*tests, *self._needed(tests, _SUREST_FIRST[0])}
        for hub in self._wide:
            self._graph.add_edges_from((file, hub) for file in hub.if_idle - self.reached)

    def beside(self, path: str) -> set[str]:
        """The files that surely use `path`, and those that it surely uses."""
        nodes = networkx.all_neighbors(self._graph, path) if path in self._graph else ()
        return {node for node in nodes if isinstance(node, str)}

    def needed_by(self, test: str) -> list[str]:
        return list(self._needed([test], _SUREST_FIRST[-1])) if test in self._graph else []

    def chains(
        self, changed: Mapping[str, Collection[str]], tests: Collection[str]
    ) -> dict[str, Chain]:
        """For each test that a change reaches, the shortest of its surest chains.

        `changed` maps each changed file to more files that are taken to use it.
        """
        readers = defaultdict(list)
        for hub in self._read:
            for path in hub.files.intersection(changed):
                readers[path].append(hub)
        found: dict[str, Chain] = {}
        for allowed in _SUREST_FIRST:
            steps = self._search(changed, readers, allowed)
            found |= {t: _chain(t, steps) for t in tests if t in steps and t not in found}
        return found

    def _search(
        self,
        changed: Mapping[str, Collection[str]],
        readers: Mapping[str, list[Link]],
        allowed: set[Status],
    ) -> dict[str, tuple[str, bool]]:
        """Breadth first. Map each file to the one before it, and whether that step is in doubt."""
        steps = dict.fromkeys(changed, (_START, False))
        queue, opened, users = list(changed), set(), self._graph.succ
        for file in queue:
            onward: list[tuple[str, bool]] = []
            for node in (*users.get(file, ()), *readers.get(file, ())):
                if isinstance(node, str):
                    onward.append((node, False))
                elif node.status in allowed and node not in opened:
                    opened.add(node)
                    onward += ((str(user), node.status is Status.UNKNOWN) for user in users[node])
            if Status.UNKNOWN in allowed:
                onward += ((user, False) for user in changed.get(file, ()))
            for user, in_doubt in sorted(step for step in onward if step[0] not in steps):
                if user not in steps:
                    steps[user] = file, in_doubt
                    queue.append(user)
        return steps

    def _needed(self, tests: Collection[str], allowed: set[Status]) -> Iterator[str]:
        queue: list[Node] = list(tests)
        seen, listed = set(queue), set(tests)
        for node in queue:
            fresh = [n for n in self._graph.pred[node] if n not in seen]
            fresh = [n for n in fresh if isinstance(n, str) or n.status in allowed]
            seen.update(fresh)
            queue += fresh
            is_read = isinstance(node, Link) and not node.runs
            files = node.files if isinstance(node, Link) and is_read else fresh
            for file in sorted(n for n in files if isinstance(n, str) and n not in listed):
                listed.add(file)
                yield file


def _chain(test: str, steps: Mapping[str, tuple[str, bool]]) -> Chain:
    files, doubt, file = [], None, test
    while file != _START:
        files.append(file)
        before, in_doubt = steps[file]
        file, doubt = before, file if in_doubt else doubt
    return Chain(tuple(reversed(files)), doubt)
