"""Where facts go: into memory in a pytest process, straight to a file in its children."""

from __future__ import annotations

import gc
from collections import deque
from contextlib import contextmanager, suppress
from os import O_APPEND, O_CREAT, O_WRONLY, close, environ, getpid, unlink, write
from os import open as open_descriptor

from . import INSIDE, INTO, ROOT

TYPE_CHECKING = False  # `typing` takes longer to import than all of this package
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

BEGIN, END = "in ", "end "
LOG_LIMIT = 4_000_000
FOLDER = environ.get(INTO, "")
TREE = environ.get(ROOT, "")
family = environ.get(INSIDE) or str(getpid())
"""Names the pytest process, which under xdist is one of several, to its descendants."""

work: dict[str, set[str]] = {}
"""For each subject: the facts that count for whoever uses it."""
log: deque[str] = deque(maxlen=LOG_LIMIT)
"""The current test's facts in order, with the end of each call."""
credited: set[str] = set()
"""The subjects of `work` that have grown, for the ledger to date."""

_fresh: set[str] = set()
_segment: set[str] = set()
_open: list[str] = []


class Probe:
    """What probed code calls. Both attributes are C methods, so a probe adds no Python frame."""

    __slots__ = ("log", "saw")
    log: Callable[[str], object]
    saw: Callable[[str], object]

    def __reduce__(self) -> str:
        return "PROBE"  # cloudpickle sends a function's constants along


PROBE = Probe()
PROBE.saw, PROBE.log = _fresh.add, log.append


def note(fact: str) -> None:
    PROBE.saw(fact)
    PROBE.log(fact)


def begin(subject: str) -> None:
    """From now on, credit facts to `subject` too. Threads need not nest their calls."""
    note(subject)
    _credit()
    work.setdefault(subject, set())
    _open.append(subject)
    PROBE.log(BEGIN + subject)


def end(subject: str) -> None:
    _credit()
    with suppress(ValueError):
        _open.remove(subject)
    PROBE.log(END + BEGIN + subject)


@contextmanager
def crediting(subject: str) -> Iterator[None]:
    begin(subject)
    try:
        yield
    finally:
        end(subject)


@contextmanager
def uncollected() -> Iterator[None]:
    """Syntax trees and our notes are many small objects, and none of them is garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def innermost() -> str | None:
    return _open[-1] if _open else None


def is_conftest(fact: str) -> bool:
    return fact.startswith("load:") and fact.endswith((":conftest.py", "/conftest.py"))


def take() -> tuple[set[str], list[str]]:
    """Return the facts and the log since the last call."""
    _credit()
    taken = set(_segment), list(log)
    _segment.clear()
    log.clear()
    return taken


def _credit() -> None:
    facts = set(_fresh)
    _fresh.difference_update(facts)
    subjects = list(_open)
    credited.update(subjects)
    for subject in subjects:
        work[subject] |= facts
    if not any(map(is_conftest, subjects)):
        _segment.update(facts)  # a conftest counts for the tests below it, not for who met it first


class _WriteThrough(dict):  # type: ignore[type-arg]
    """Writes each fact when it is first seen, since a child may be killed at any moment."""

    def __init__(self) -> None:
        self.path = f"{FOLDER}/children/{family}.{getpid()}"
        self.flags = O_WRONLY | O_APPEND | O_CREAT

    def __missing__(self, fact: str) -> None:
        self[fact] = None
        try:
            descriptor = open_descriptor(self.path, self.flags, 0o600)
            try:
                write(descriptor, fact.encode("utf-8", "surrogateescape") + b"\0")
            finally:
                close(descriptor)
        except OSError:
            self.flags = O_WRONLY | O_APPEND
            with suppress(OSError):
                unlink(self.path)  # no journal means "blind"; half of one would mislead


def become_child() -> None:
    PROBE.saw, PROBE.log = _WriteThrough().__getitem__, len
    note("name:site")  # any fact will do to begin the journal


def note_trouble(error: Exception) -> None:
    note(f"blind:the recorder met {type(error).__name__}")


def in_child() -> bool:
    return PROBE.log is len
