"""An append-only log of typed events, with projections that are kept in the same transaction."""

from eventstore.errors import (
    CodedError,
    DeposedError,
    StoreError,
    StoreUnavailableError,
    VersionConflictError,
)
from eventstore.events import Event, Frozen, Recorded
from eventstore.projections import Projection
from eventstore.store import Store
from eventstore.transactions import Reader, Writer

__all__ = [
    "CodedError",
    "DeposedError",
    "Event",
    "Frozen",
    "Projection",
    "Reader",
    "Recorded",
    "Store",
    "StoreError",
    "StoreUnavailableError",
    "VersionConflictError",
    "Writer",
]
