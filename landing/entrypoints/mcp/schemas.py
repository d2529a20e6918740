"""JSON Schemas, cut to what a model needs."""

from collections.abc import Callable
from typing import Any, get_args

from pydantic import TypeAdapter

Schema = dict[str, Any]
_OUTLINED = 6


def of_reply(tool: Callable[..., Any]) -> Schema:
    return TypeAdapter(_view_of(tool)).json_schema()


def outline(tool: Callable[..., Any]) -> Schema:
    """The first keys of a reply. Its whole schema is a resource."""
    view, *_ = get_args(_view_of(tool)) or [_view_of(tool)]
    return {"type": "object", "properties": {key: {} for key in [*view.model_fields][:_OUTLINED]}}


def compact(schema: Schema) -> Schema:
    """Accepts the same values, without pydantic's titles and long way of saying "or null"."""
    short = {key: value for key, value in schema.items() if key != "title" and value is not None}
    for key in short.keys() & {"properties", "$defs"}:
        short[key] = {name: compact(each) for name, each in short[key].items()}
    if "items" in short:
        short["items"] = compact(short["items"])
    if short.get("additionalProperties") is True:
        del short["additionalProperties"]
    if "anyOf" in short:
        short["anyOf"] = options = [compact(each) for each in short["anyOf"]]
        if all(each.keys() == {"type"} for each in options):
            short["type"] = [each["type"] for each in short.pop("anyOf")]
    return short


def _view_of(tool: Callable[..., Any]) -> Any:
    return get_args(tool.__annotations__["return"])[1]
