"""Gives each fact to the test that was running, and notes what tests leave to later ones.

The heap is compared at the end of each *segment*: one test or, in a large heap, a few of a file.
"""

from __future__ import annotations

import sys
from _thread import _count as thread_count
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from os.path import dirname, isfile, join
from types import ModuleType

from . import children, files, imports, inotify, journal, probes, programs
from .heap import Gain, Heap, Node
from .journal import END, work
from .leftovers import EVERYONE, Leftover, Segment, is_wiped, leftover_of
from .settings import Settings
from .sharing import Handle, Sharing, Work, module_of

SESSION = "session:"
"""The time outside any test file, which counts for all of them."""


class Ledger:
    def __init__(self) -> None:
        self.heap = Heap(imports.loaded)
        self.together: set[str] = set()
        """Test files whose tests hand state to one another."""
        self._file, self._subject, self._now = "", SESSION, 0
        self._tests: dict[str, set[str]] = defaultdict(set)
        self._readers: list[Work] = []
        self._states: dict[Leftover, list[Work]] = defaultdict(list)
        self._times: dict[str, int] = {}
        self._segment, self._settings = Segment(), Settings()
        self._members: list[str] = []
        self._gains: list[Gain] = []
        """Those of the last segment, until the next test is set up."""
        self._cache_hits: dict[Node, int] = {}
        self._open_calls: Counter[str] = Counter()
        self._children: set[str] = set()
        self._lasting: set[str] = set()
        self._born: dict[str, set[str]] = {}
        self._threads = thread_count()
        self.heap.watch_environment(EVERYONE)
        inotify.watch()

    def watch_loaded_modules(self) -> None:
        for name, fact in list(imports.loaded.items()):
            if isinstance(sys.modules.get(name), ModuleType):
                self.heap.watch_module(sys.modules[name], fact)

    def switch(self, file: str, name: str | None = None) -> None:
        """What happens next belongs to this test, to its file's collection, or to the session."""
        subject = f"test:{file}::{name}" if name is not None else f"collect:{file}"
        subject = subject if file else SESSION
        if subject == self._subject:
            return
        self._close()
        is_long = len(self._members) >= self.heap.stride or self._segment.is_long
        if is_long or file != self._file or not self._subject.startswith("test:"):
            self._end_segment()
        self._file, self._subject = file, subject
        if file:
            self._tests[file].update([subject] if name is not None else ())

    def forget_what_is_wiped(self) -> None:
        """Call it once a test is set up. State that its fixtures have emptied goes no further."""
        gains, self._gains, last = self._gains, [], self._now - 1
        since = set(journal.log) if gains else set()
        wiped = {leftover_of(gain) for gain in gains if is_wiped(gain, since)}
        kept = (leftover_of(gain) for gain in gains if wiped and not is_wiped(gain, since))
        for state in wiped.difference(kept) & self._states.keys():
            works = self._states[state]
            while works and works[-1].when == last:
                gone = works.pop()
                if len(gone.within) > 1:  # the tests of one segment may still have shared it
                    work[f"segment:{last}"].add(gone.subject)

    def graph(self) -> dict[str, set[str]]:
        """Every subject's facts. Nothing more can be recorded afterwards."""
        self._close()
        if self._subject == SESSION:
            self._set_ending_apart()
        self._end_segment()
        self._adopt_children()
        local = {fact for fact in work if journal.is_conftest(fact) and not self._has_hooks(fact)}
        for stretch in work[SESSION]:
            work[stretch] -= local
        for file, tests in self._tests.items():
            collection = f"collect:{file}"
            work.setdefault(collection, set()).update([SESSION, *_by_position(file)])
            work[f"file:{file}"] = {collection, f"source:{file}"}
            work[f"together:{file}"] = {*tests, f"source:{file}"}
            for test in tests:
                work[test].update([collection, *[f"together:{file}"] * (file in self.together)])
        _add_modules()
        shared = (s for s in work if s.startswith(("load:", "fixture:", "child:")))
        dated = [Work(subject, self._times.get(subject, self._now)) for subject in shared]
        Sharing(self._states, self.heap.variables).link([*self._readers, *dated])
        return dict(work)

    def _set_ending_apart(self) -> None:
        """Any run has the session's end. So one test is enough for the files that it looks at, and
        the tests that leave some state are enough for that state."""
        ending = work[self._readers.pop().subject]
        if test := min(chain.from_iterable(self._tests.values()), default=None):
            looks = {fact for fact in ending if fact.startswith(("borrow:", "list:", "stat:"))}
            work[test] |= looks
            ending -= looks

    def _close(self) -> None:
        programs.look()
        facts, log = journal.take()
        caches = self._caches_hit()
        subject = f"{SESSION}{self._now}" if self._subject == SESSION else self._subject
        own = work.setdefault(subject, set())
        own.update(facts, (cache.owner for cache in caches), [f"segment:{self._now}"])
        if self._subject == SESSION:
            work.setdefault(SESSION, set()).add(subject)
        else:
            own.update(self._lasting, self._open_calls, self._children)
        hits = frozenset(handle for cache in caches for handle in _handles(cache))
        self._readers.append(Work(subject, self._now, hits))
        self._members.append(subject)
        self._segment.extend(facts, log)
        while files.written:
            path, writer = files.written.popitem()
            if isfile(path):
                work.setdefault(f"wrote:{path}", set()).add(writer or subject)
        self._note_unfinished(facts, log)

    def _note_unfinished(self, facts: set[str], log: list[str]) -> None:
        """Threads, tasks and generators that go on into later tests report no new start there."""
        if len(log) < journal.LOG_LIMIT and probes.marks_ends():
            counts = Counter(log)
            counts.update(self._open_calls)
            calls = (fact for fact in {*facts, *self._open_calls} if fact.startswith("ran:"))
            self._open_calls = +Counter({f: counts[f] - counts[END + f] for f in calls})
        elif thread_count() > self._threads:
            self._lasting.add(self._subject)
        self._lasting |= imports.lasting
        self._children = _running(self._children | _children_in(facts))
        self._threads = thread_count()

    def _end_segment(self) -> None:
        segment, shared = self._segment, work.setdefault(f"segment:{self._now}", set())
        made: dict[int, Work] = {}
        self._gains = self.heap.gains()
        for state, works in segment.leftovers(self._gains).items():
            for facts in works:
                made[id(facts)] = made.get(id(facts)) or self._work(facts)
                self._states[state].append(made[id(facts)])
            self._note_left(_keys(state), works)
            is_own = state.owner == f"load:{self._file}" or state.owner.startswith("fixture:")
            if is_own and self._subject.startswith("test:") and segment.mentions(state):
                self.together.add(self._file)
        for name, setters in self._settings.changes():
            if facts := segment.work_of_setting(setters):
                subject = f"setting:{name}.{self._now}"
                work[subject] = {*facts, f"by:{self._file}"}
                self._lasting.add(subject)
                shared.update([subject] if self._file else ())
                self._note_left([f":*{name}"], [facts])
        if self.heap.is_full:
            shared.add("blind:its modules hold too many objects to watch")
        while journal.credited:
            self._times[journal.credited.pop()] = self._now
        for child in children.with_journals():
            self._born.setdefault(child, shared)
        self._segment, self._members, self._now = Segment(), [], self._now + 1

    def _work(self, facts: set[str]) -> Work:
        subject = f"work:{len(self._readers)}"
        work[subject] = {*facts, f"by:{self._file}"}
        self._readers.append(Work(subject, self._now, within=tuple(self._members)))
        return self._readers[-1]

    def _note_left(self, keys: list[str], works: list[set[str]]) -> None:
        makers = set()
        for facts in works:
            # Where no code named the state, any other test would have left it just as well.
            bystander = f"ran:{self._file}:" if facts is self._segment.facts else ()
            code = (f for f in facts if f.startswith(("ran:", "top:", "load:")))
            makers |= {f.replace("load:", "top:", 1) for f in code if not f.startswith(bystander)}
        for key in keys:
            work.setdefault(f"left:{key}", set()).update(makers)

    def _caches_hit(self) -> list[Node]:
        """A hit in an `lru_cache` runs no Python code, whatever name it is called by."""
        counts = {cache: cache.value.cache_info().hits for cache in self.heap.caches}
        hit = [cache for cache in counts if counts[cache] != self._cache_hits.get(cache, 0)]
        self._cache_hits = counts
        return hit

    def _adopt_children(self) -> None:
        claimed = _children_in(set().union(*work.values()))
        pending = claimed | self._born.keys()
        while pending:
            child = pending.pop()
            work[child] = children.facts_of(_pid_of(child))
            grandchildren = _children_in(work[child])
            claimed |= grandchildren
            pending |= grandchildren - work.keys()
        for child in self._born.keys() - claimed:  # started by a shell or by C code
            self._born[child].add(child)

    def _has_hooks(self, conftest: str) -> bool:
        """Hooks reach beyond the conftest's own folder."""
        names = self.heap.variables.get(conftest, {})
        return any(name.startswith("pytest_") and callable(names[name]) for name in list(names))


def _add_modules() -> None:
    """A function rests on its module. Everyone has a setting, so that rests on no more of it."""
    paths = {fact: module_of(fact) for fact in set().union(*work.values())}
    for subject, facts in work.items():
        kind = "top" if subject.startswith("setting:") else "load"
        if not subject.startswith("left:"):
            facts.update([f"{kind}:{path}" for path in set(map(paths.__getitem__, facts)) if path])


def _keys(state: Leftover) -> list[str]:
    kind, _, path = state.owner.partition(":")
    if state.owner == EVERYONE and state.variable:
        return [f":*{state.variable}"]  # libraries read the environment too
    names = [*filter(None, [state.variable]), *(f".{name}" for name in state.names)]
    return [f"{path if kind == 'load' else ''}:{name}" for name in names]


def _handles(cache: Node) -> Iterator[Handle]:
    for name in filter(None, (node.name for node in cache.lineage())):
        yield from (("", name), (cache.owner, name))


def _by_position(test: str) -> Iterator[str]:
    """pytest loads these for a test because of where it lies, or would if they existed."""
    yield f"load:{test}" if f"load:{test}" in work else f"whole:{test}"
    folder = test
    while folder:
        folder = dirname(folder)
        for path in (join(folder, "conftest.py"), join(folder, "__init__.py")):
            yield f"load:{path}" if f"load:{path}" in work else f"stat:{path}"


def _children_in(facts: set[str]) -> set[str]:
    return {fact for fact in facts if fact.startswith("child:")}


def _running(started: set[str]) -> set[str]:
    """A pool or a server that no fixture owns may serve any later test."""
    running = {child for child in started if programs.is_alive(_pid_of(child))}
    for subject, facts in list(work.items()) if running else ():
        if subject.startswith("fixture:"):
            running -= facts
    return running


def _pid_of(child: str) -> int:
    return int(child[len("child:") :])
