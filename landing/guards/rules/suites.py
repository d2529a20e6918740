"""What is known of a test suite on one side of a merge, as far as the merge touches it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

_SETTINGS = re.compile(
    r"\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg|conftest\.py|package\.json"
    r"|(?:vite|vitest|jest)\.(?:.*\.)?(?:config|shared|base|workspace)\.(?:.*\.)?(?:[cm]?[jt]s|json)"
)
_CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?)\Z")
_TESTING = re.compile(r"(?<![a-z])(?:[tT]est|[sS]pecs?(?![a-z]))|Test|Spec(?![a-z])")
_TEST_CODE = re.compile(
    r"(?:.*/)?(?:(?:tests?|__tests__|__mocks__)/.*|(?:test_[^/]*|tests|conftest)\.py)"
    r"|.*(?:_test\.py|\.(?:test|spec)\.[cm]?[jt]sx?)",
    re.DOTALL,
)

Tokens = tuple[str, ...]
"""Source without its comments, layout and choice of quotes."""


class Reach(IntEnum):
    """How surely the tests in a file run."""

    SUPPORT = 0
    """No runner collects it, though a test file may import from it."""
    COLLECTED = 1
    CHECKED = 2
    """A check of the policy collects it."""


@dataclass(frozen=True, order=True)
class Mark:
    """Something that keeps a test from running, or from failing."""

    kind: str
    condition: str = ""
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Case:
    """One test, as written."""

    groups: tuple[str, ...]
    """The classes or `describe` blocks around it."""
    title: str
    line: int
    body: Tokens
    """With its parameters, and without its title."""
    assertions: tuple[Tokens, ...]
    marks: frozenset[Mark] = frozenset()
    """Its own, and those that it gets from its groups, its file and the file's helpers."""
    labels: frozenset[str] = frozenset()
    """Its other pytest marks, by which a setting may leave it out."""
    decorations: frozenset[str] = frozenset()
    """The words in its decorators, which may name a mark or a fixture from another file."""


@dataclass(frozen=True)
class Outline:
    """A test file, or a file that supports tests."""

    cases: tuple[Case, ...] = ()
    helpers: Mapping[str, Tokens] = field(default_factory=dict)
    skippers: Mapping[str, frozenset[Mark]] = field(default_factory=dict)
    """The marks of each helper. Those under "" act on tests that do not ask for them."""
    imports: frozenset[str] = frozenset()
    """The words in its imports."""
    garbled: str = ""
    """The source, if it has a syntax error and so may hold more tests than were found."""
    reach: Reach = Reach.SUPPORT


@dataclass(frozen=True)
class Filters:
    """What a settings file does to the tests within the files that are collected."""

    narrowing: frozenset[str] = frozenset()
    """Gaining one of these runs less."""
    widening: frozenset[str] = frozenset()
    """Losing one of these runs less."""
    labels: frozenset[str] = frozenset()
    """The words by which it may leave out a marked test."""


@dataclass(frozen=True)
class Suite:
    outlines: Mapping[str, Outline]
    filters: Mapping[str, Filters]


@dataclass(frozen=True)
class Source:
    """A file of the code under test."""

    definitions: Mapping[str, Tokens] = field(default_factory=dict)
    """Each function, class, constant, field and parameter, without its name."""
    major: frozenset[str] = frozenset()
    """Those that are not fields or parameters."""
    words: frozenset[str] = frozenset()


def is_settings(path: str) -> bool:
    return _SETTINGS.fullmatch(path.rpartition("/")[2]) is not None


def is_code(path: str) -> bool:
    return _CODE.search(path) is not None


def is_test_code(path: str) -> bool:
    """By convention, whether or not a runner collects it."""
    return _TEST_CODE.fullmatch(path) is not None


def looks_like_testing(path: str) -> bool:
    """Generous, since it only decides whether the runners' settings are worth asking."""
    return is_code(path) and _TESTING.search(path) is not None
