"""Code that a merge takes away, and whether a test goes with it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise

from affected_tests.paths import name_of, parent, stem_of
from landing.guards.rules.pairing import Test
from landing.guards.rules.suites import Outline, Source

_DOTTED = re.compile(r'"[\w.]+"')


@dataclass(frozen=True)
class Home:
    """Where a name was defined."""

    path: str
    is_major: bool


@dataclass(frozen=True)
class Removals:
    names: Mapping[str, Collection[Home]]
    """The names that are no longer defined."""
    extinct: Collection[str]
    """Those of them that no other code mentions either."""
    files: Collection[str]
    """Deleted, and not moved."""


def departed(before: Mapping[str, Source], after: Mapping[str, Source]) -> dict[str, list[Home]]:
    """The names that the changed files lose. One that moves, or is only renamed, is not lost."""
    gained = [
        (name, body)
        for path, source in after.items()
        for name, body in source.definitions.items()
        if name not in before.get(path, Source()).definitions
    ]
    names, bodies = {name for name, _ in gained}, {body for _, body in gained}
    lost: dict[str, list[Home]] = {}
    for path, source in before.items():
        for name, body in source.definitions.items():
            stays = name in after.get(path, Source()).words
            if not (stays or name in names or body in bodies):
                lost.setdefault(name, []).append(Home(path, name in source.major))
    return lost


def goes_with_code(test: Test, old: Outline, new: Outline | None, removals: Removals) -> bool:
    """Whether the test names something that is gone, itself or by a helper that goes too."""
    if new is None and any(_is_named_after(test.path, path, removals) for path in removals.files):
        return True
    leaving = old.helpers.keys() - (new.helpers if new else ())
    tokens = set(test.case.body)
    while reached := leaving & tokens:
        leaving -= reached
        tokens.update(*(old.helpers[name] for name in reached))
    # A mock's target is a name too.
    words = tokens | {t[1:-1].rpartition(".")[2] for t in tokens if _DOTTED.fullmatch(t)}
    for name in words & removals.names.keys():
        for home in removals.names[name]:
            is_imported = _module(home.path) in old.imports | tokens
            is_extinct = name in removals.extinct
            if home.is_major and (is_imported or is_extinct):
                return True
            # A field or a parameter often shares its name with something else.
            if is_extinct and (is_imported or (".", name) in pairwise(test.case.body)):
                return True
    quoted = {name_of(token.strip('"')) for token in tokens if token[0] == '"'}
    return any(name_of(path) in quoted for path in removals.files)


def _is_named_after(test: str, deleted: str, removals: Removals) -> bool:
    subject = stem_of(test).removeprefix("test_").removesuffix("_test")
    lost_code = any(Home(deleted, True) in homes for homes in removals.names.values())
    return lost_code and subject == _module(deleted)


def _module(path: str) -> str:
    return name_of(parent(path)) if stem_of(path) in ("__init__", "index") else stem_of(path)
