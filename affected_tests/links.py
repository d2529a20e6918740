"""What resolving makes of a reference: the files that it means, and how sure that is."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    RESOLVED = "resolved"
    """The reference names these files."""
    GUESSED = "guessed"
    """It may mean these files."""
    UNKNOWN = "unknown"
    """It cannot be worked out. The files are the smallest scope that holds the answer."""
    EXTERNAL = "external"
    """It names nothing in the repository."""


class Link(NamedTuple):
    reference: str
    status: Status
    files: frozenset[str] = frozenset()
    if_idle: frozenset[str] = frozenset()
    """More files, which count only where no test is known to reach them."""
    runs: bool = True
    """False if the files are only read, so that what they refer to does not matter."""


def link_to(reference: str, files: Iterable[str], status: Status = Status.RESOLVED) -> Link:
    found = frozenset(files)
    return Link(reference, status if found else Status.EXTERNAL, found)
