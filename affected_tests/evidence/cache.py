"""Keeps evidence between runs. Losing or damaging it costs time, never safety."""

import json
import os
import tempfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from itertools import compress
from operator import or_
from pathlib import Path

from affected_tests.evidence.contents import Contents
from affected_tests.evidence.outline import Outline, digest
from affected_tests.evidence.recording import Recording
from affected_tests.trees import Tree

_FORMAT = 1
_RECORDS_PER_TEST = 6  # trunk's, and those of candidates that passed but have not landed
_SETTINGS_KEPT = 12


@dataclass(frozen=True)
class Evidence:
    """What test files used when they passed, in one environment with one set of settings.

    A record names no commit. It holds in any tree in which all that the test file used is as it
    was, so it outlives the landings that do not concern it.
    """

    table: tuple[tuple[str, str], ...] = ()
    """Facts, each with the fingerprint that it had."""
    records: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each test file, newest first: sets of rows of the table, as bit masks."""
    outlines: Mapping[str, Outline] = field(default_factory=dict)
    python: tuple[int, int] = (0, 0)

    def holding_in(self, contents: Contents) -> dict[str, frozenset[str]]:
        """The facts of each test file that has a record which holds in these contents."""
        facts = [fact for fact, _ in self.table]
        now = contents.fingerprints(facts)
        stale = _mask(row for row, (fact, then) in enumerate(self.table) if now[fact] != then)
        holding = {}
        for test, records in self.records.items():
            if rows := reduce(or_, (record for record in records if not record & stale), 0):
                holding[test] = frozenset(compress(facts, _bits(rows)))
        return holding

    def learning(self, recording: Recording, tree: Tree) -> "Evidence":
        """Add a recording of a run that passed in `tree`."""
        outlines, files = dict(self.outlines), tree.files()
        now = Contents(tree, outlines).fingerprints(set().union(*recording.facts.values()))
        rows = {entry: row for row, entry in enumerate(dict.fromkeys([*self.table, *now.items()]))}
        records = dict(self.records)
        for test, facts in recording.facts.items():
            record = _mask(rows[fact, now[fact]] for fact in facts)
            older = (each for each in records.get(test, ()) if each != record)
            records[test] = (record, *older)[:_RECORDS_PER_TEST]
        current = set(files.values())
        outlines = {content: each for content, each in outlines.items() if content in current}
        return Evidence(tuple(rows), records, outlines, recording.python)._compacted(files)

    def _compacted(self, files: Collection[str]) -> "Evidence":
        """Once half of the table is of no use, drop that half, and the tests that are gone."""
        kept = {test: records for test, records in self.records.items() if test in files}
        used = reduce(or_, (record for records in kept.values() for record in records), 0)
        if 2 * used.bit_count() >= len(self.table):
            return self
        wanted = _bits(used)
        records = {
            test: tuple(
                _mask(row for row, bit in enumerate(compress(_bits(record), wanted)) if bit)
                for record in records
            )
            for test, records in kept.items()
        }
        return Evidence(tuple(compress(self.table, wanted)), records, self.outlines, self.python)


class EvidenceCache:
    """`settings` stands for all outside the tree that a run depends on."""

    def __init__(self, folder: Path, settings: str) -> None:
        self._key = digest((_FORMAT, settings))
        self._file = folder / self._key

    def read(self) -> Evidence:
        try:
            key, table, records, outlines, (major, minor) = json.loads(
                zlib.decompress(self._file.read_bytes())  # zlib checks a sum
            )
            evidence = Evidence(
                tuple((fact, fingerprint) for fact, fingerprint in table),
                {test: tuple(int(mask, 16) for mask in masks) for test, masks in records.items()},
                {content: Outline(*each) for content, each in outlines.items()},
                (major, minor),
            )
        except (OSError, ValueError, TypeError, AttributeError, zlib.error):
            return Evidence()
        return evidence if key == self._key else Evidence()

    def write(self, evidence: Evidence) -> bool:
        """Say whether it could be kept. Of two writers at once, the later one wins whole."""
        records = {test: list(map(hex, masks)) for test, masks in evidence.records.items()}
        document = [self._key, evidence.table, records, evidence.outlines, evidence.python]
        folder = self._file.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as aside:
                aside.write(zlib.compress(json.dumps(document).encode()))
            os.replace(aside.name, self._file)
        except OSError:
            return False
        with suppress(OSError):
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-_SETTINGS_KEPT]:
                old.unlink()
        return True


def _mask(rows: Iterable[int]) -> int:
    chosen = set(rows)
    digits = ("01"[row in chosen] for row in range(max(chosen, default=0), -1, -1))
    return int("".join(digits), 2)


def _bits(mask: int) -> list[bool]:
    return [digit == "1" for digit in reversed(f"{mask:b}")]
