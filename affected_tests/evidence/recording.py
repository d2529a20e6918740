"""Record one pytest run. The result is plain text, so it can travel from another machine."""

import base64
import json
import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from affected_tests.evidence.startup._landing_recorder import INSIDE, INTO, ROOT

_STARTUP = Path(__file__).with_name("startup")
_TROUBLE = re.compile(
    r"_landing_recorder|unmarshallable|numba|dynamo|co_consts|co_code|co_names|\bdis\.py"
    r"|_Lookup\b|RecursionError|LANDING_RECORD|evidence/startup|frozen importlib.*in __import__"
)


@dataclass(frozen=True)
class Recording:
    python: tuple[int, int]
    """The version of the Python that ran the tests."""
    facts: Mapping[str, frozenset[str]]
    """What each test file was seen to use. Only files whose every test ran are here."""

    def encode(self) -> str:
        every = sorted(set().union(*self.facts.values()))
        number = {fact: index for index, fact in enumerate(every)}
        tests = {test: sorted(map(number.__getitem__, facts)) for test, facts in self.facts.items()}
        document = json.dumps([self.python, every, tests], separators=(",", ":"))
        return base64.b64encode(zlib.compress(document.encode())).decode()

    @classmethod
    def decode(cls, text: str) -> Self | None:
        """None if the text is damaged."""
        try:
            (major, minor), every, tests = json.loads(zlib.decompress(base64.b64decode(text)))
            facts = {test: frozenset(every[n] for n in numbers) for test, numbers in tests.items()}
        except (ValueError, TypeError, LookupError, AttributeError, zlib.error):
            return None
        return cls((major, minor), facts)


class Recorder:
    """Run pytest with `environment(...)` in the tree at `root`; if it passes, keep `finish()`."""

    def __init__(self, root: Path, temp: Path | None = None) -> None:
        self._root = os.path.abspath(root)
        self._scratch = tempfile.TemporaryDirectory(
            prefix="record-", dir=temp, ignore_cleanup_errors=True
        )
        self._folder = Path(self._scratch.name)
        for name in ("records", "children", "code"):
            (self._folder / name).mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def environment(self, plain: Mapping[str, str]) -> dict[str, str]:
        path = os.pathsep.join(filter(None, [str(_STARTUP), plain.get("PYTHONPATH")]))
        kept = {name: value for name, value in plain.items() if name != INSIDE}
        return kept | {"PYTHONPATH": path, INTO: str(self._folder), ROOT: self._root}

    def finish(self) -> str | None:
        """The encoded recording, or None unless every pytest process wrote its part."""
        try:
            parts = [json.loads(file.read_bytes()) for file in (self._folder / "records").iterdir()]
            return _merge(parts).encode() if parts else None
        except (OSError, ValueError, TypeError, LookupError):
            return None

    def suspected(self, output: str) -> bool:
        """Whether a failed run's output suggests that recording may be what broke it."""
        return _TROUBLE.search(output) is not None


def _merge(parts: list[dict[str, Any]]) -> Recording:
    """Under xdist every worker collects each file, and runs some of its tests."""
    facts: dict[str, set[str]] = {}
    collected: Counter[str] = Counter()
    finished: Counter[str] = Counter()
    for part in parts:
        for test, seen in part["tests"].items():
            facts.setdefault(test, set()).update(seen["facts"])
            collected[test] = max(collected[test], seen["collected"])
            finished[test] += seen["finished"]
    session = facts.pop("")
    complete = {
        test: frozenset(used | session)
        for test, used in facts.items()
        if finished[test] >= collected[test]
    }
    major, minor = min(part["python"] for part in parts)
    return Recording((major, minor), complete)
