"""Changing a policy's text, with its comments and layout kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.items import Table

from affected_tests.globs import matcher

_WIDTH = 88


@dataclass(frozen=True)
class Amendment:
    shared: Sequence[str] = ()
    core: Sequence[str] = ()
    """Files to take out of `hot`, `docs` and `inert`."""
    ready: str | None = None
    workspace: bool = False


def amended(policy: str, amendments: Iterable[Amendment], files: Sequence[str]) -> str:
    """`files` are trunk's."""
    document: Any = tomlkit.parse(policy)
    deploy = document["deploy"]
    for each in amendments:
        if each.shared:
            _set(deploy, "shared", [*deploy.get("shared", ()), *each.shared])
        if each.ready:
            _put(deploy, "ready", tomlkit.value(f'{{ http = "{each.ready}" }}'))
        if each.workspace:
            _put(deploy, "workspace", True)
        if each.core:
            _make_core(document, each.core, files)
    return tomlkit.dumps(document)


def _make_core(document: Any, moved: Sequence[str], files: Sequence[str]) -> None:
    paths = document["paths"]
    for name in ("hot", "docs", "inert"):
        globs = list(paths.get(name, ()))
        if not (leaving := list(filter(matcher(globs), moved))):
            continue
        staying = set(filter(matcher(globs), files)).difference(leaving)
        spent = [g for g in globs if _takes(g, leaving) and not _takes(g, staying)]
        left = [glob for glob in globs if glob not in spent]
        left += [f"!{path}" for path in filter(matcher(left), leaving)]
        _set(paths, name, left if any(glob[0] != "!" for glob in left) else [])
    for check in document.get("check", ()):  # One that passed over docs must now run on these.
        globs = list(check.get("paths", ()))
        if "**" in globs:
            _set(check, "paths", [g for g in globs if not (g[0] == "!" and _takes(g[1:], moved))])


def _takes(glob: str, paths: Iterable[str]) -> bool:
    return any(map(matcher([glob]), paths))


def _set(table: Any, key: str, items: Sequence[str]) -> None:
    """A list that exists is edited, so that comments in it stay."""
    if key not in table:
        _put(table, key, tomlkit.array())
    array = table[key]
    for item in [each for each in array if each not in items]:
        array.remove(item)
    array.extend(item for item in items if item not in list(array))
    if "\n" not in (text := array.as_string()) and len(text) > _WIDTH:
        array.multiline(True)


def _put(table: Any, key: str, value: object) -> None:
    """After the table's last key. tomlkit would go past the comments that head the next one."""
    body = table.value.body if isinstance(table, Table) else []
    trailing = list(takewhile(lambda entry: entry[0] is None, reversed(body)))
    del body[len(body) - len(trailing) :]
    table[key] = value
    body += reversed(trailing)
