"""Credits facts to test files, and shared work to every test file that benefits from it."""

from __future__ import annotations

import os
import sys
from _thread import _count as thread_count
from collections import defaultdict
from os import kill, listdir

from . import children, files, imports, journal, usage
from .heap import Heap
from .leftovers import Leftover, Segment, leftover

SESSION = ""
"""Stands for the time outside any test file, which counts for all of them."""


class Ledger:
    def __init__(self) -> None:
        self.heap = Heap(imports.loaded)
        self._current = SESSION
        self._facts: dict[str, set[str]] = defaultdict(set)
        self._shared: dict[Leftover, set[str]] = defaultdict(set)
        self._hits: dict[str, set[Leftover]] = defaultdict(set)
        self._cache_counts: dict[int, object] = {}
        self._lasting: set[str] = set()
        self._born: dict[str, set[str]] = defaultdict(set)
        self._journals: set[str] = set()
        self._threads = thread_count()
        imports.after_load.append(self.heap.watch_module)
        for name, fact in list(imports.loaded.items()):
            if name in sys.modules:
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
        session = self._facts[SESSION]
        conftests = {fact for fact in journal.work if fact.endswith("conftest.py")}
        everyone = (session - conftests) | set(filter(_has_hooks, conftests))
        readers = self._readers()
        found = {SESSION: self._closure(everyone, self._hits[SESSION], readers)}
        for test in self._facts.keys() - {SESSION}:
            start = (self._facts[test] - conftests) | everyone | _by_position(test)
            hits = self._hits[test] | self._hits[SESSION]
            found[test] = self._closure(start, hits, readers)
        return found

    def _close(self) -> None:
        facts, log = journal.take()
        segment = Segment(facts, log)
        self._facts[self._current] |= facts | self._lasting
        for state, work in segment.leftovers(self.heap.changes()).items():
            self._shared[state] |= work
        if self.heap.is_full:
            self._facts[self._current].add("blind:its modules hold too many objects to watch")
        for fact in files.written:
            journal.work[fact] = facts
        files.written.clear()
        self._note_cache_hits()
        self._note_new_children()
        self._lasting |= segment.unfinished(thread_count() > self._threads)
        self._lasting |= imports.lasting | self._running_children(facts)
        self._threads = thread_count()
        journal.take()  # our own doings

    def _note_cache_hits(self) -> None:
        """A hit in an `lru_cache` runs no Python code, whatever name it is called by."""
        for index, node in enumerate(self.heap.caches):
            hits = node.value.cache_info().hits
            if hits != self._cache_counts.get(index, 0):
                self._hits[self._current].add(leftover(node, None))
            self._cache_counts[index] = hits

    def _note_new_children(self) -> None:
        journals = set(listdir(f"{journal.FOLDER}/children"))
        self._born[self._current] |= journals - self._journals
        self._journals = journals

    def _running_children(self, facts: set[str]) -> set[str]:
        """A pool or a server that no fixture owns may serve any later test."""
        running = {f for f in facts if f.startswith("child:") and _is_alive(f[len("child:") :])}
        for subject, work in list(journal.work.items()) if running else ():
            if subject.startswith("fixture:"):
                running -= work
        return running

    def _adopt_children(self) -> None:
        pending = {f for facts in (*self._facts.values(), *journal.work.values()) for f in facts}
        pending |= {f"child:{pid}" for pid in self._journals}
        while pending:
            fact = pending.pop()
            if fact.startswith("child:") and fact not in journal.work:
                journal.work[fact] = children.journal_of(fact[len("child:") :])
                pending |= journal.work[fact]
        claimed = {f for facts in (*self._facts.values(), *journal.work.values()) for f in facts}
        for test, pids in self._born.items():  # started by a shell or by C code
            self._facts[test] |= {f"child:{pid}" for pid in pids} - claimed

    def _readers(self) -> dict[str, set[Leftover]]:
        """For each piece of code, the shared state that it may read."""
        by_name = defaultdict(set)
        for state in self._shared:
            for name in state.names:
                by_name[name].add(state)
        every = set().union(*self._facts.values(), *journal.work.values()) if by_name else ()
        return {
            fact: {
                state for name in by_name.keys() & usage.names_in(fact) for state in by_name[name]
            }
            for fact in every
        }

    def _closure(
        self, start: set[str], hits: set[Leftover], readers: dict[str, set[Leftover]]
    ) -> set[str]:
        facts: set[str] = set()
        used: set[Leftover] = set()
        fresh, visible = start, set(hits)
        while fresh:
            facts |= fresh
            implied: set[str] = set()
            for fact in fresh:
                implied.update(journal.work.get(fact, ()), _implied_by(fact))
                visible.update(readers.get(fact, ()))
            for state in [state for state in visible - used if state.owner in facts]:
                used.add(state)
                implied.update(self._shared.get(state, ()))
            fresh = implied - facts
        return {fact for fact in facts if not fact.startswith(_STAND_INS)}


_STAND_INS = ("child:", "fixture:", "wrote:", "started:")


def _implied_by(fact: str) -> tuple[str, ...]:
    kind, _, subject = fact.partition(":")
    if kind == "ran":
        return (f"load:{subject.rpartition(':')[0]}",)
    if kind == "whole" and f"load:{subject}" in journal.work:
        return (f"load:{subject}",)
    return ()


def _by_position(test: str) -> set[str]:
    """pytest loads these for a test because of where it lies, or would if they existed."""
    facts = {f"whole:{test}"}
    folder = test
    while folder:
        folder = os.path.dirname(folder)
        for name in ("conftest.py", "__init__.py"):
            path = os.path.join(folder, name)
            facts.add(f"load:{path}" if f"load:{path}" in journal.work else f"stat:{path}")
    return facts


def _has_hooks(conftest: str) -> bool:
    """Hooks reach beyond the conftest's own folder."""
    names = usage.names_in(conftest.replace("load:", "whole:", 1))
    return any(name.startswith("pytest_") for name in names)


def _is_alive(pid: str) -> bool:
    try:
        kill(int(pid), 0)  # signal 0 only asks
    except OSError:
        return False
    return True
