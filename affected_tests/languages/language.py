"""What a language provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from affected_tests.facts import Facts
from affected_tests.links import Link
from affected_tests.parsing import Parse
from affected_tests.project import Project


class Resolver(Protocol):
    def tests(self, runner: str | None, cwd: str) -> Iterable[str]:
        """The head's test files that `runner` finds from `cwd`. None means any runner."""

    def inspected(self, runner: str | None, cwd: str) -> Iterable[str]:
        """The files on which it runs a linter or type checker as a test."""

    def links(self, path: str, facts: Facts) -> Iterable[Link]:
        """Resolve the imports of one file of this language."""

    def mentions(self, path: str, facts: Facts) -> Iterable[Link]:
        """Resolve what a file of any kind says about this language's modules."""


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    runners: tuple[str, ...]
    foundations: tuple[str, ...]
    """Globs of its manifests, lock files and test settings."""
    checkers: tuple[str, ...]
    """Tools that read all of its code. A test that uses one is a guard."""
    parse: Parse
    """From a suffix and bytes to facts. It must accept any bytes."""
    resolver: Callable[[Project], Resolver]
