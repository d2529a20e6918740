"""Record one pytest run. The result is plain text, so it can travel from another machine."""

import base64
import json
import os
import re
import secrets
import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from affected_tests.evidence.startup._landing_recorder import INSIDE, INTO, LOCAL, ROOT, STALE
from affected_tests.evidence.startup._landing_recorder.graph import pack, unpack

_STARTUP = Path(__file__).with_name("startup")
_TROUBLE = re.compile(
    r"_landing_recorder|unmarshallable|numba|dynamo|co_consts|co_code|co_names|\bdis\.py"
    r"|_Lookup\b|RecursionError|LANDING_RECORD|evidence/startup|frozen importlib.*in __import__"
    r"|pickle 'module'"
)


@dataclass(frozen=True)
class Recording:
    python: tuple[int, int]
    """The version of the Python that ran the tests."""
    uses: Mapping[str, tuple[str, ...]]
    """The facts of each subject, as the recorder's package describes them."""

    def encode(self) -> str:
        document = json.dumps([self.python, pack(self.uses)], separators=(",", ":"))
        return base64.b64encode(zlib.compress(document.encode(), 1)).decode()

    @classmethod
    def decode(cls, text: str) -> Self | None:
        """None if the text is damaged."""
        try:
            (major, minor), packed = json.loads(zlib.decompress(base64.b64decode(text)))
            return cls((int(major), int(minor)), unpack(packed))
        except (ValueError, TypeError, LookupError, AttributeError, zlib.error):
            return None


class Recorder:
    """Run pytest with `environment(...)` in the tree at `root`, then keep `finish()`."""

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
        except (OSError, ValueError, TypeError, LookupError, AttributeError):
            return None

    def suspected(self, output: str) -> bool:
        """Whether a failed run's output suggests that recording may be what broke it."""
        return _TROUBLE.search(output) is not None


def _merge(parts: list[dict[str, Any]]) -> Recording:
    """Under xdist every worker collects each file, and runs some of its tests."""
    uses: dict[str, tuple[str, ...]] = {}
    sessions = []
    for part in parts:
        mark, (facts, subjects) = secrets.token_hex(4), part["uses"]
        marked = {_marked(subject, mark): numbers for subject, numbers in subjects.items()}
        for subject, own in unpack([[_marked(fact, mark) for fact in facts], marked]).items():
            uses[subject] = tuple({*uses[subject], *own}) if subject in uses else own
        sessions.append(_marked("session:", mark))
    uses |= {session: (*uses[session], *sessions) for session in sessions}
    uses |= {test: (STALE,) for part in parts for test in part["collected"] if test not in uses}
    major, minor = min(part["python"] for part in parts)
    return Recording((major, minor), uses)


def _marked(fact: str, mark: str) -> str:
    return f"{fact}#{mark}" if fact.startswith(LOCAL) else fact
