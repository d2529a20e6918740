"""JSON that survives any text.

A path that is not UTF-8 holds lone surrogates, which pydantic's JSON and SQLite both refuse, and
PostgreSQL refuses NUL. As ASCII escapes they pass everywhere and come back unchanged.
"""

import json
from datetime import UTC, datetime
from pathlib import PurePath
from typing import TypeVar

from pydantic import BaseModel

_Model = TypeVar("_Model", bound=BaseModel)


def dumps(value: object, indent: int | None = None) -> str:
    """Write models, and plain values that hold them, as ASCII JSON."""
    separators = None if indent else (",", ":")
    return json.dumps(value, default=plain, indent=indent, separators=separators)


def loads(model: type[_Model], text: str | bytes) -> _Model:
    return model.model_validate(json.loads(text))


def plain(value: object) -> object:
    """One step towards JSON, for a value that the json module does not know."""
    match value:
        case BaseModel():
            return value.model_dump(by_alias=True)
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case PurePath():
            return str(value)
        case set() | frozenset():
            return sorted(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")
