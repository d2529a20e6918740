"""What is known of a repository, and of the machine that will check it."""

import json
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from affected_tests.globs import matcher
from landing.policy.tables import RunnerName

SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
CODE = (".py", *SCRIPTS)
_ASIDE = ("node_modules", "vendor", "docs", "doc", "examples", "tests", "test", "fixtures")

is_aside = matcher([f"**/{name}/**" for name in _ASIDE])
"""Whether a path lies where a project keeps things that are not its own running parts."""


@dataclass(frozen=True)
class Interpreter:
    path: str | None
    """As the policy would name it. None for the one that the lane uses by default."""
    place: str
    """What to call it in a sentence."""
    has: Callable[[str], bool]
    """Whether a module is installed."""
    dedicated: bool = False
    """It is a virtual environment in the checkout, so it was made for this project."""


@dataclass(frozen=True)
class Survey:
    files: Collection[str]
    text: Callable[[str], str]
    """A file's text; empty if there is no such file."""
    tests: Callable[[RunnerName, str], Sequence[str]]
    """The test files that a runner finds from a folder."""
    reached_by: Callable[[str], Collection[str]]
    """The files that a test may load or read."""
    on_path: Callable[[str], bool]
    interpreters: Sequence[Interpreter]
    """Those that the project may be meant for, the likeliest first."""
    spare: Interpreter
    """The lane's own, which has pytest."""

    @cached_property
    def nameable(self) -> list[str]:
        """The files whose names a glob can spell."""
        plain = (path for path in self.files if path.isprintable() and not {*"*?\\"} & {*path})
        return sorted(path for path in plain if not path.startswith("!"))

    def called(self, name: str) -> list[str]:
        return [path for path in self.nameable if path.rpartition("/")[2] == name]

    def matching(self, *globs: str) -> list[str]:
        return list(filter(matcher(globs), self.nameable))

    def document(self, path: str) -> dict[str, Any]:
        """A JSON or TOML file. One that cannot be read says nothing."""
        try:
            return table((json.loads if path.endswith(".json") else tomllib.loads)(self.text(path)))
        except (ValueError, RecursionError):
            return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under some keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
