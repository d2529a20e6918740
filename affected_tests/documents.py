"""Look into settings that a project wrote, which may have any shape."""

from collections.abc import Iterator
from typing import Any


def table(document: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(document: object) -> Iterator[str]:
    """Yield every string among the values, at any depth."""
    waiting = [document]
    for value in waiting:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
