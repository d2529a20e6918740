"""What is known of a repository, and of the machine that will check it."""

import configparser
import json
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from affected_tests.documents import table
from affected_tests.globs import matcher
from affected_tests.paths import name_of, suffix_of
from landing.policy.tables import RunnerName

SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
CODE = (".py", *SCRIPTS)
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_ASIDE = ("node_modules", "vendor", "docs", "doc", "examples", "tests", "test", "fixtures")
_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}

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
class Sources:
    """A commit's files, and how they refer to each other."""

    files: Collection[str]
    text: Callable[[str], str]
    """A file's text; empty if there is no such file."""
    tests: Callable[[RunnerName, str], Sequence[str]]
    """The test files that a runner finds from a folder."""
    imports: Callable[[str], Collection[str]]
    """The files that one surely loads or reads itself."""
    reached_by: Callable[[str], Collection[str]]
    """The files that a test may load or read."""

    @cached_property
    def nameable(self) -> list[str]:
        """The files whose names a glob can spell."""
        plain = (path for path in self.files if path.isprintable() and not {*"*?\\"} & {*path})
        return sorted(path for path in plain if not path.startswith("!"))

    def called(self, name: str) -> list[str]:
        return [path for path in self.nameable if name_of(path) == name]

    def matching(self, *globs: str) -> list[str]:
        return list(filter(matcher(globs), self.nameable))

    def document(self, path: str) -> dict[str, Any]:
        """A file of settings, in the format that its name gives. One that is damaged is empty."""
        try:
            return table(_PARSERS.get(suffix_of(path), _ini)(self.text(path)))
        except (ValueError, RecursionError, yaml.YAMLError, configparser.Error):
            return {}


@dataclass(frozen=True)
class Survey(Sources):
    ignored: Sequence[str]
    """What the checkout holds and git ignores. Folders end with a slash."""
    on_path: Callable[[str], bool]
    interpreters: Sequence[Interpreter]
    """Those that the project may be meant for, the likeliest first."""
    spare: Interpreter
    """The lane's own, which has pytest."""
    no_sandbox: str | None = None
    """Why none can start here."""


def _ini(text: str) -> object:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
