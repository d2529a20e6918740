"""Say what is wrong with a document that someone wrote, in their terms rather than pydantic's."""

import difflib
from collections.abc import Iterator, Sequence
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

_MOST = 5
_IN_PLAIN_WORDS = {
    "missing": "is missing",
    "tuple_type": "must be a list",
    "model_type": "must be a table",
    "dict_type": "must be a table",
}


def describe(error: ValidationError, model: type[BaseModel]) -> str:
    # A union fails once for each of its members; the first says enough.
    by_key: dict[str, str] = {}
    for details in error.errors():
        key, known = _follow(model, details["loc"], details["type"] == "extra_forbidden")
        if not any(earlier.startswith((f"{key}.", f"{key}[")) for earlier in by_key):
            by_key.setdefault(key, _sentence(key, details, known))
    return " ".join(list(by_key.values())[:_MOST])


def _sentence(key: str, details: ErrorDetails, known: Sequence[str]) -> str:
    if details["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(str(details["loc"][-1]).lower(), known, 1, cutoff=0.5)
        hint = f"Did you mean `{nearest[0]}`?" if nearest else f"Known keys: {', '.join(known)}."
        return f"`{key}` is not a known key. {hint}"
    if details["type"] in _IN_PLAIN_WORDS:
        return f"`{key or 'the document'}` {_IN_PLAIN_WORDS[details['type']]}."
    problem = details["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"`{key}`: {problem}." if key else f"{problem}."


def _follow(
    model: type[BaseModel], location: Sequence[int | str], ends_unknown: bool
) -> tuple[str, list[str]]:
    """Return the key at an error's location, and the keys that are allowed beside it."""
    key, known, models = "", [], [model]
    for depth, step in enumerate(location, start=1):
        if isinstance(step, int):
            key += f"[{step + 1}]"
            continue
        fields = {f.alias or name: f for each in models for name, f in each.model_fields.items()}
        if step in fields:
            key, models = f"{key}.{step}", list(_models_in(fields[step].annotation))
        elif ends_unknown and depth == len(location):
            key, known = f"{key}.{step[:80]}", list(fields)
    return key.removeprefix("."), known


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
