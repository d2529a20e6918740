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
    tags: Callable[[Document], Iterable[str | tuple[str, int]]] = lambda document: ()
    """What `Reader.find` finds a document by. A tag may come with a rank of its own."""
    rank: Callable[[Document], int] = lambda document: 0
    """The order in which `Reader.find` gives documents."""
    version: int = 1
    """Raise it when the document or the fold changes: stores then rebuild the projection."""
    dependents: Callable[[Document], Iterable[int | str]] = lambda document: ()
    """The other documents that must follow a change of this one. They may form no circle."""
    follow: Callable[[Document, Document, Recorded], Document] = lambda dependent, *_: dependent
    """One of those, given the document that has changed, and the event that changed it."""
