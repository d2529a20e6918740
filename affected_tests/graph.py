"""The reverse-dependency graph: an edge leads from a file to one that needs it.

A link to many files, or a doubtful one, is a node of its own, with an edge to each file that has
it. That keeps the edges few, and lets a search tell sure chains from guesses.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import networkx

from affected_tests.links import Link, Status

Node = str | Link
Steps = dict[str, tuple[str, bool] | None]
"""For each file that a search came to: the file before it, and whether that step is in doubt."""

_FEW = 8
_SURE = {Status.RESOLVED}
_SUREST_FIRST = (_SURE, _SURE | {Status.GUESSED}, _SURE | {Status.GUESSED, Status.UNKNOWN})


class Chain(NamedTuple):
    files: tuple[str, ...]
    doubt: str | None = None
    """A file of the chain that is there only for a reference that cannot be worked out."""


class Graph:
    def __init__(self) -> None:
        self._graph: networkx.DiGraph[Node] = networkx.DiGraph()
        self._read_only: list[Link] = []
        self._run_by: dict[str, list[Link]] = defaultdict(list)
        self.reached: set[str] = set()
        """The files that some test surely needs. `close` fills it."""

    def add(self, links: Iterable[tuple[str, Iterable[Link]]]) -> None:
        resolved = Status.RESOLVED  # in Python 3.11, looking up an enum's member is slow
        for path, found in links:
            needed: set[Node] = set()
            for link in found:
                _, status, files, if_idle, runs = link
                if status is resolved and runs and not if_idle and len(files) <= _FEW:
                    needed.update(files)
                elif files or if_idle:
                    needed.add(link)
            needed.discard(path)
            self._graph.add_edges_from([(node, path) for node in needed])

    def edges(self) -> list[Any]:
        """What `add` was given, for JSON. Many links share one large set of files."""
        links = {link: n for n, link in enumerate(it for it in self._graph if isinstance(it, Link))}
        sets = {s: n for n, s in enumerate({s for it in links for s in (it.files, it.if_idle)})}
        return [
            [sorted(files) for files in sets],
            [(it.reference, it.status, sets[it.files], sets[it.if_idle], it.runs) for it in links],
            {
                path: [links[node] if isinstance(node, Link) else node for node in needed]
                for path, needed in self._graph.pred.items()
                if isinstance(path, str)
            },
        ]

    @classmethod
    def of_edges(cls, edges: list[Any]) -> "Graph":
        graph, sets = cls(), [frozenset(files) for files in edges[0]]
        links = [Link(to, Status(how), sets[a], sets[b], runs) for to, how, a, b, runs in edges[1]]
        graph._graph.add_edges_from(
            (links[node] if isinstance(node, int) else node, path)
            for path, needed in edges[2].items()
            for node in needed
        )
        return graph

    def close(self, tests: Collection[str], settings: Collection[str]) -> None:
        """Find what the tests surely need, and give the other files to the links that want them.

        `settings` are assets. Whoever reads one that names an idle file is taken to run that file.
        """
        self._graph.add_nodes_from(tests)
        self.reached = {*tests, *self._needed(tests, _SURE, with_idle=False)}
        named = self._graph.pred
        relays = {
            path
            for path in settings
            if any(isinstance(it, str) and it not in self.reached for it in named.get(path, ()))
        }
        for link in (node for node in self._graph if isinstance(node, Link)):
            if not link.runs:
                self._read_only.append(link)
            run = link.files | (link.if_idle - self.reached) if link.runs else link.files & relays
            for file in run:
                self._run_by[file].append(link)

    def beside(self, path: str) -> set[str]:
        """The files that surely use `path`, and those that it surely uses."""
        nodes = networkx.all_neighbors(self._graph, path) if path in self._graph else ()
        return {node for node in nodes if isinstance(node, str)}

    def used_by(self, path: str) -> set[str]:
        return {node for node in self._graph.pred.get(path, ()) if isinstance(node, str)}

    def needed_by(self, test: str) -> list[str]:
        return list(self._needed([test], _SUREST_FIRST[-1], with_idle=True))

    def chains(
        self, changed: Mapping[str, Collection[str]], tests: Collection[str]
    ) -> dict[str, Chain]:
        """For each test that a change reaches, the shortest of its surest chains.

        `changed` maps each changed file to more files that are taken to use it.
        """
        read_by, paths = defaultdict(list), frozenset(changed)
        for link in self._read_only:
            for path in link.files & paths:
                read_by[path].append(link)
        found: dict[str, Chain] = {}
        for allowed in _SUREST_FIRST:
            if len(found) < len(tests):
                steps = self._search(changed, read_by, allowed)
                found |= {t: _chain(t, steps) for t in tests if t in steps and t not in found}
        return found

    def _search(
        self,
        changed: Mapping[str, Collection[str]],
        read_by: Mapping[str, list[Link]],
        allowed: set[Status],
    ) -> Steps:
        """Breadth first, and in order of name, so that the same change gives the same chains."""
        steps: Steps = dict.fromkeys(changed)
        queue, opened, users = list(changed), set(), self._graph.succ
        for file in queue:
            onward = dict.fromkeys(users.get(file, ()), False)
            for link in (*self._run_by.get(file, ()), *read_by.get(file, ())):
                if link.status in allowed and id(link) not in opened:
                    opened.add(id(link))
                    for user in users[link]:
                        onward[user] = onward.get(user, True) and link.status is Status.UNKNOWN
            if Status.UNKNOWN in allowed:
                onward.update(dict.fromkeys(changed.get(file, ()), False))
            for user in sorted(str(user) for user in onward if user not in steps):
                steps[user] = file, onward[user]
                queue.append(user)
        return steps

    def _needed(
        self, tests: Collection[str], allowed: set[Status], with_idle: bool
    ) -> Iterator[str]:
        queue: list[Node] = list(tests)
        followed, listed, needs = set(queue), set(tests), self._graph.pred
        for node in queue:
            onward: Collection[Node]
            if isinstance(node, str):
                onward = [n for n in needs.get(node, ()) if n not in followed]
            elif node.status not in allowed:
                continue
            else:
                onward = node.files | (node.if_idle - self.reached) if with_idle else node.files
            fresh = sorted(n for n in onward if isinstance(n, str) and n not in listed)
            listed.update(fresh)
            yield from fresh
            if isinstance(node, str) or node.runs:
                queue += (n for n in onward if n not in followed)
                followed.update(onward)


def _chain(test: str, steps: Steps) -> Chain:
    files, doubt = [test], None
    while step := steps[files[-1]]:
        before, in_doubt = step
        doubt = files[-1] if in_doubt else doubt
        files.append(before)
    return Chain(tuple(reversed(files)), doubt)
