"""Cuts the run into segments, each of one test file, and notes what each leaves to later ones."""

from __future__ import annotations

import sys
from _thread import _count as thread_count
from collections import defaultdict
from collections.abc import Iterator
from os import kill
from os.path import dirname, isfile, join
from types import ModuleType

from . import children, files, imports, journal
from .heap import Heap, Node
from .leftovers import EVERYONE, Leftover, Segment
from .sharing import Handle, Sharing, Work

SESSION = ""
"""Stands for the time outside any test file, which counts for all of them."""


class Ledger:
    def __init__(self) -> None:
        self.heap = Heap(imports.loaded)
        self._current, self._now = SESSION, 0
        self._own: dict[str, list[Work]] = defaultdict(list)
        self._states: dict[Leftover, list[Work]] = defaultdict(list)
        self._times: dict[str, int] = {}
        self._cache_hits: dict[int, int] = {}
        self._lasting: set[str] = set()
        self._born: dict[str, set[str]] = {}
        self._threads = thread_count()
        self.heap.watch_environment(EVERYONE)

    def watch_loaded_modules(self) -> None:
        for name, fact in list(imports.loaded.items()):
            if isinstance(sys.modules.get(name), ModuleType):
                self.heap.watch_module(sys.modules[name], fact)

    def switch(self, test: str) -> None:
        """What happens next belongs to `test`."""
        if test != self._current:
            self._close()
            self._current = test

    def evidence(self) -> dict[str, set[str]]:
        """Each test file's facts, with all the shared work behind them."""
        self._close()
        self._adopt_children()
        local = {f for f in journal.work if journal.is_conftest(f) and not self._has_hooks(f)}
        session = [work._replace(facts=work.facts - local) for work in self._own.pop(SESSION)]
        sharing = Sharing(self._states, self.heap.variables, self._times)
        found = {
            test: sharing.closure([*session, *own, Work(own[-1].when, set(_by_position(test)))])
            for test, own in self._own.items()
            if test.endswith(".py")  # no selection offers the other files that plugins collect
        }
        return {SESSION: sharing.closure(session), **found}

    def _close(self) -> None:
        facts, log = journal.take()
        segment = Segment(facts, log)
        inherited = set() if self._current == SESSION else self._lasting
        caches = self._caches_hit()
        hits = frozenset(handle for cache in caches for handle in _handles(cache))
        own = Work(self._now, facts | inherited | {cache.owner for cache in caches}, hits)
        self._own[self._current].append(own)
        dated: dict[int, Work] = {}
        for state, works in segment.leftovers(self.heap.gains()).items():
            self._states[state] += [dated.setdefault(id(w), Work(self._now, w)) for w in works]
        if self.heap.is_full:
            own.facts.add("blind:its modules hold too many objects to watch")
        while journal.credited:
            self._times[journal.credited.pop()] = self._now
        for child in children.with_journals():
            self._born.setdefault(child, own.facts)
        self._note_written_files(facts)
        self._lasting |= segment.unfinished(thread_count() > self._threads)
        self._lasting |= imports.lasting | _running_children(facts)
        self._now, self._threads = self._now + 1, thread_count()

    def _note_written_files(self, facts: set[str]) -> None:
        while files.written:
            path, subject = files.written.popitem()
            if isfile(path):
                journal.work[f"wrote:{path}"] = {subject} if subject else facts

    def _caches_hit(self) -> list[Node]:
        """A hit in an `lru_cache` runs no Python code, whatever name it is called by."""
        counts = {
            index: node.value.cache_info().hits for index, node in enumerate(self.heap.caches)
        }
        hit = [index for index in counts if counts[index] != self._cache_hits.get(index, 0)]
        self._cache_hits = counts
        return [self.heap.caches[index] for index in hit]

    def _adopt_children(self) -> None:
        own = (work.facts for segments in self._own.values() for work in segments)
        claimed = _children_in(set().union(*own, *journal.work.values()))
        pending = claimed | self._born.keys()
        while pending:
            child = pending.pop()
            journal.work[child] = children.journal_of(child[len("child:") :])
            grandchildren = _children_in(journal.work[child])
            claimed |= grandchildren
            pending |= grandchildren - journal.work.keys()
        for child in self._born.keys() - claimed:  # started by a shell or by C code
            self._born[child].add(child)

    def _has_hooks(self, conftest: str) -> bool:
        """Hooks reach beyond the conftest's own folder."""
        names = self.heap.variables.get(conftest, {})
        return any(name.startswith("pytest_") and callable(names[name]) for name in list(names))


def _handles(cache: Node) -> Iterator[Handle]:
    for name in filter(None, (node.name for node in cache.lineage())):
        yield from (("", name), (cache.owner, name))


def _by_position(test: str) -> Iterator[str]:
    """pytest loads these for a test because of where it lies, or would if they existed."""
    yield from (f"whole:{test}", EVERYONE)
    folder = test
    while folder:
        folder = dirname(folder)
        for path in (join(folder, "conftest.py"), join(folder, "__init__.py")):
            yield f"load:{path}" if f"load:{path}" in journal.work else f"stat:{path}"


def _children_in(facts: set[str]) -> set[str]:
    return {fact for fact in facts if fact.startswith("child:")}


def _running_children(facts: set[str]) -> set[str]:
    """A pool or a server that no fixture owns may serve any later test."""
    running = {child for child in _children_in(facts) if _is_alive(child[len("child:") :])}
    for subject, work in list(journal.work.items()) if running else ():
        if subject.startswith("fixture:"):
            running -= work
    return running


def _is_alive(pid: str) -> bool:
    try:
        kill(int(pid), 0)  # signal 0 only asks
    except OSError:
        return False
    return True
