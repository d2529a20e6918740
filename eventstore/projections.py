"""Views of the log that can always be made again from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from eventstore.events import Recorded

Document = TypeVar("Document", bound=BaseModel)


@dataclass(frozen=True)
class Projection(Generic[Document]):
    """Folds events into documents. All of its functions must be pure."""

    name: str
    document: type[Document]
    keys: Callable[[Recorded], Iterable[int | str]]
    """The documents that an event concerns."""
    evolve: Callable[[Document | None, Recorded], Document | None]
    """One of those documents after the event. None means that there is none."""
    tags: Callable[[Document], Iterable[str]] = lambda document: ()
    """What `Reader.find` finds a document by."""
    rank: Callable[[Document], int] = lambda document: 0
    """The order in which `Reader.find` gives documents."""
    version: int = 1
    """Raise it when the document or the fold changes: stores then rebuild the projection."""
