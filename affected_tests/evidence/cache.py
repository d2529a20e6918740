"""Keeps evidence between runs. Losing or damaging it costs time, never safety."""

import json
import os
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from affected_tests.evidence.outline import Outline
from affected_tests.evidence.startup._landing_recorder.graph import pack, unpack
from affected_tests.evidence.words import digest

_FORMAT = 7
_TREES_KEPT = 24
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, zlib.error)
_Reason = TypeVar("_Reason")


@dataclass(frozen=True)
class Evidence:
    """What each test uses in one tree, in one environment with one set of settings."""

    uses: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The facts of each subject, as the recorder's package describes them."""
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    """How the tree looks to each fact that is not about a module's names."""
    modules: Mapping[str, Outline] = field(default_factory=dict)
    tree: frozenset[str] = frozenset()
    """As `Contents.tree`."""
    python: tuple[int, int] = (0, 0)

    @cached_property
    def facts(self) -> set[str]:
        return set().union(*self.uses.values())

    @cached_property
    def tests(self) -> dict[str, list[str]]:
        """The subjects of each file's tests."""
        found = defaultdict(list)
        for subject in sorted(each for each in self.uses if each.startswith("test:")):
            found[subject[len("test:") :].partition("::")[0]].append(subject)
        return dict(found)

    def resting_on(
        self, facts: Mapping[str, _Reason], by_collection: bool = False
    ) -> dict[str, _Reason]:
        """These facts and the subjects above them, each with the reason of the nearest one."""
        users = self._collectors if by_collection else self._users
        found, pending = dict(facts), list(facts)
        for fact in pending:
            fresh = [user for user in users.get(fact, ()) if user not in found]
            found.update(dict.fromkeys(fresh, found[fact]))
            pending += fresh
        return found

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        return _inverted({s: facts for s, facts in self.uses.items() if not s.startswith("left:")})

    @cached_property
    def _collectors(self) -> dict[str, list[str]]:
        kinds = ("file:", "collect:", "session:", "load:")
        return _inverted({s: facts for s, facts in self.uses.items() if s.startswith(kinds)})


class EvidenceCache:
    """One file for each tree. `settings` stands for all outside the tree that a run depends on."""

    def __init__(self, folder: Path, settings: str) -> None:
        self._folder, self._key = folder, digest((_FORMAT, sys.version_info[:2], settings))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EvidenceCache) and vars(self) == vars(other)

    def has(self, tree: frozenset[str]) -> bool:
        return self._file(tree).exists()

    def read(self, near: frozenset[str], without: frozenset[str] | None = None) -> Evidence:
        """That of the tree which is most like `near`, but for the tree `without`."""
        found = []
        exact = [self._file(near)] if self.has(near) else []
        for file in exact or sorted(self._folder.glob(f"{self._key}-*")):
            with suppress(*_DAMAGE):
                stream = zlib.decompressobj()  # zlib checks a sum
                tree = frozenset(json.loads(stream.decompress(file.read_bytes())))
                if file == self._file(tree) and (exact or tree != without):
                    found.append((_distance(tree, near), tree, stream.unused_data))
        with suppress(*_DAMAGE):
            _, tree, body = min(found, key=lambda each: each[0])
            packed, fingerprints, modules, (major, minor) = json.loads(zlib.decompress(body))
            outlines = {path: Outline.from_json(each) for path, each in modules.items()}
            return Evidence(unpack(packed), fingerprints, outlines, tree, (major, minor))
        return Evidence()

    def write(self, evidence: Evidence) -> bool:
        """Say whether it could be kept. Of two writers at once, the later one wins whole."""
        body = [pack(evidence.uses), evidence.fingerprints, evidence.modules, evidence.python]
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as aside:
                for document in (sorted(evidence.tree), body):
                    aside.write(zlib.compress(json.dumps(document).encode(), 1))
            os.replace(aside.name, self._file(evidence.tree))
        except OSError:
            return False
        with suppress(OSError):
            for old in sorted(self._folder.iterdir(), key=os.path.getmtime)[:-_TREES_KEPT]:
                old.unlink()
        return True

    def _file(self, tree: frozenset[str]) -> Path:
        return self._folder / f"{self._key}-{digest(sorted(tree))}"


def _distance(one: frozenset[str], other: frozenset[str]) -> tuple[int, int]:
    differing = one ^ other
    return sum(entry.endswith(".py") for entry in differing), len(differing)


def _inverted(uses: Mapping[str, tuple[str, ...]]) -> dict[str, list[str]]:
    users = defaultdict(list)
    for subject, facts in uses.items():
        for fact in facts:
            users[fact].append(subject)
    return users
