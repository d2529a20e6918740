"""Stored rows to typed events, and back."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Row

from eventstore import codec
from eventstore.errors import too_new
from eventstore.events import Event, Recorded

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Catalog:
    """The event types that one program knows."""

    def __init__(self, kinds: Iterable[type[Event]]) -> None:
        self._kinds: dict[str, type[Event]] = {}
        for kind in kinds:
            if self._kinds.setdefault(kind.type, kind) is not kind:
                raise ValueError(f"two events are called {kind.type}")

    def encode(self, recorded: Recorded) -> dict[str, object]:
        event = recorded.event
        if self._kinds.get(event.type) is not type(event):
            raise ValueError(f"the store was not told of {event.type}, so could not read it back")
        return {
            "position": recorded.position,
            "stream": recorded.stream,
            "version": recorded.version,
            "type": event.type,
            "schema_version": event.schema_version,
            "at": (recorded.at - _EPOCH) // _MICROSECOND,
            "data": codec.dumps(event),
        }

    def decode(self, row: Row[*tuple[Any, ...]]) -> Recorded:
        kind = self._kinds.get(row.type)
        if kind is None or row.schema_version > kind.schema_version:
            raise too_new(f"event {row.position} is {row.type}, version {row.schema_version}")
        data = json.loads(row.data)
        for version in range(row.schema_version, kind.schema_version):
            data = kind.upgrade(data, version)
        at = _EPOCH + row.at * _MICROSECOND
        return Recorded(row.position, row.stream, row.version, at, kind.model_validate(data))
