"""What a caller asks for, and the answer."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    guards: tuple[str, ...] = ()
    """Globs of tests that scan the repository, and so run on any change of code."""
    foundations: tuple[str, ...] = ()
    """Globs of files whose change selects every test. They add to the built-in list."""
    runner: str | None = None
    """Only the test files of "pytest", "vitest" or "jest". None means every runner's."""
    cwd: str = ""
    """Only the test files that the runner finds when it is started in this folder."""


@dataclass(frozen=True)
class Selection:
    all: bool
    """The change cannot be narrowed down, so every test in scope is selected."""
    reason: str | None
    """Why the selection is wider than references alone would make it, if it is."""
    tests: tuple[str, ...]
    """Sorted test files of the head tree. They are listed even when `all` is true."""
    why: Mapping[str, tuple[str, ...]]
    """For each test, the shortest chain of files from a changed one to the test."""
    total: int
    """How many test files are in scope."""
