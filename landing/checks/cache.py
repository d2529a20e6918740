"""What earlier jobs proved and how long they took. Losing any of it costs only time."""

import hashlib
import os
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from eventstore import Frozen, codec
from landing.checks.rules import saves_little
from landing.model.jobs import Job, Result
from landing.model.scores import Sample
from landing.model.verification import PlannedCheck
from landing.policy.tables import Policy

_Kept = TypeVar("_Kept", bound=Frozen)


class Pass(Frozen):
    subjects: frozenset[str]
    """The test files, or the files of a `{file}` check."""
    started: float
    logs: tuple[str, ...]


class _Passes(Frozen):
    passes: tuple[Pass, ...] = ()


class Prechecked(Frozen):
    """How a check passed for one change, whatever a later plan would choose for it."""

    check: PlannedCheck | None = None
    logs: tuple[str, ...] = ()


class _Samples(Frozen):
    samples: tuple[Sample, ...] = ()


class Timings(Frozen):
    seconds: float = 0
    tests: dict[str, float] = {}
    start: float | None = None
    """The least that a run has taken beyond its tests."""
    has_threshold: bool = False
    """The suite is judged as a whole, so it gains nothing by running in shards."""
    in_vain: int = 0
    """For how many runs in a row the selection has saved little."""


class Collected(Frozen):
    """What a runner has shown of its suite, under one set of settings."""

    others: frozenset[str] = frozenset()
    """Files in which it ran tests that it was not asked for."""
    has_more: bool = False
    """It has taken up such a file, or has held the suite to a threshold."""
    seen: tuple[str, ...] = ()
    """Digests of the latest environments and lists of files in which it has collected."""


class ResultCache:
    """Only passes are kept: a failure deserves a fresh look, and no verdict is no result."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @staticmethod
    def key(job: Job, tree: str, policy: Policy, environment: str) -> str:
        return digest(tree, policy, environment, job.check.name)

    def find(self, key: str, subjects: Collection[str], since: float = 0) -> Pass | None:
        """A pass that covers these subjects, from a run that began no earlier than `since`."""
        passes = reversed(self._read(key, _Passes).passes)
        return next((p for p in passes if p.subjects >= {*subjects} and p.started >= since), None)

    def add(self, key: str, passed: Pass) -> None:
        self._write(key, _Passes(passes=(*self._read(key, _Passes).passes[-7:], passed)))

    def prechecked(self, key: str) -> Prechecked:
        return self._read(key, Prechecked)

    def set_prechecked(self, key: str, passed: Prechecked) -> None:
        self._write(key, passed)

    def timings(self, check: str) -> Timings:
        return self._read(digest(check), Timings)

    def time(self, job: Job, result: Result) -> None:
        check, known = job.check.name, self.timings(job.check.name)
        whole = {test: took for test, took in result.durations.items() if test not in job.spared}
        start = max(0, result.seconds - sum(result.durations.values()))
        timings = known.but(
            seconds=result.seconds,
            tests=known.tests | whole,
            start=start if known.start is None else min(start, known.start),
            has_threshold=bool(result.extent and result.extent.has_threshold),
        )
        self._write(digest(check), timings)

    def count_in_vain(self, job: Job) -> int:
        """Count a run that is about to begin."""
        known = self.timings(job.check.name)
        count = known.in_vain + 1 if saves_little(job, known.tests) else 0
        self._write(digest(job.check.name), known.but(in_vain=count))
        return count

    def collected(self, key: str) -> Collected:
        return self._read(key, Collected)

    def set_collected(self, key: str, collected: Collected) -> None:
        self._write(key, collected)

    def samples(self, key: str) -> tuple[Sample, ...]:
        return self._read(key, _Samples).samples

    def set_samples(self, key: str, samples: Collection[Sample]) -> None:
        self._write(key, _Samples(samples=tuple(samples)))

    def prune(self, older_than: float) -> None:
        for file in self._folder.glob("*"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - older_than:
                    file.unlink()

    def _read(self, name: str, kind: type[_Kept]) -> _Kept:
        try:
            return codec.loads(kind, (self._folder / name).read_bytes())
        except (OSError, ValueError):
            return kind()

    def _write(self, name: str, value: Frozen) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as aside:
                aside.write(codec.dumps(value))
            os.replace(aside.name, self._folder / name)


def digest(*parts: object) -> str:
    return hashlib.sha256(codec.dumps(parts).encode()).hexdigest()
