"""JSON and its schemas as flat items: `a.b[].c: string`, `state: "held"`, `needs ref`."""

import json
from collections.abc import Iterator
from typing import Any

_MAPS = (
    "why",
    "by",
    "left_out",
    "gate",
    "env",
    "reverts",
    "returns",
    "known_failures",
    "others",
    "omitted",
)
"""Objects whose keys are data, such as paths."""
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def of_value(value: Any, path: str = "") -> Iterator[str]:
    if path.endswith(".schema"):  # How a request spells its JSON Schema is no promise.
        yield path
    elif isinstance(value, dict) and value:
        for key, each in value.items():
            is_data = path.rpartition(".")[2] in _MAPS
            yield from of_value(each, _below(path, "*" if is_data else key))
    elif isinstance(value, list) and value:
        for each in value:
            yield from of_value(each, f"{path}[]")
    else:
        yield f"{path}: {_TYPES[type(value)]}" if type(value) in _TYPES else path


def of_schema(schema: Any, document: Any = None, path: str = "") -> Iterator[str]:
    """`document` is what a `$ref` points into, if that is not the schema itself."""
    document = document or schema
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from of_schema(target, document, path)
        return
    parts = [(path, each) for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    if isinstance(kinds := schema.get("type"), list):
        parts += [(path, {"type": each}) for each in kinds]
    parts += [(_below(path, key), each) for key, each in schema.get("properties", {}).items()]
    for key, inner in (("items", f"{path}[]"), ("additionalProperties", _below(path, "*"))):
        if isinstance(schema.get(key), dict):
            parts.append((inner, schema[key]))
    for inner, part in parts:
        yield from of_schema(part, document, inner)
    yield from (f"needs {_below(path, key)}" for key in schema.get("required", ()))
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        yield from (f"{path}: {json.dumps(value)}" for value in values)
    elif not parts and (kind := schema.get("type", "object")) != "null":
        yield path if kind == "object" else f"{path}: {kind}"


def of_reply(schema: Any, document: Any = None) -> Iterator[str]:
    """A reply needs nothing of its reader."""
    return (item for item in of_schema(schema, document) if not item.startswith("needs "))


def _below(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
