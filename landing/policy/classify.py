"""Changed paths, and the class that the policy gives each."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, Field

from affected_tests.globs import matcher
from eventstore import Frozen
from landing.policy.tables import POLICY_FILE, Paths, Tier

PathClass = Literal["docs", "hot", "ui", "inert", "core", "policy"]

TIERS: dict[PathClass, Tier] = {"docs": 1, "hot": 1, "ui": 2, "inert": 3, "core": 3, "policy": 3}
_ABSENT, _SUBMODULE = "000000", "160000"


@dataclass(frozen=True)
class Change:
    """One path of a diff without renames, with git's modes and object ids on either side."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str

    @property
    def added(self) -> bool:
        return self.old_mode == _ABSENT

    @property
    def deleted(self) -> bool:
        return self.new_mode == _ABSENT

    @property
    def submodule(self) -> bool:
        return _SUBMODULE in (self.old_mode, self.new_mode)

    @property
    def replaces_a_submodule(self) -> bool:
        return self.old_mode == _SUBMODULE and self.new_mode not in (_SUBMODULE, _ABSENT)


class ClassifiedPath(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    path: str
    kind: PathClass = Field(validation_alias="class", serialization_alias="class")


def classify(changes: Iterable[Change], classes: Paths) -> tuple[ClassifiedPath, ...]:
    is_ui, is_inert = matcher(classes.ui), matcher(classes.inert)
    is_hot, is_docs = matcher(classes.hot), matcher(classes.docs)

    def kind_of(change: Change) -> PathClass:
        path = change.path
        if path == POLICY_FILE:
            return "policy"
        if change.submodule:
            return "core"
        if is_inert(path):
            # Inert's tier with ui's restart is exactly what core means.
            return "core" if is_ui(path) else "inert"
        return (
            "ui" if is_ui(path) else "hot" if is_hot(path) else "docs" if is_docs(path) else "core"
        )

    ordered = sorted(changes, key=lambda change: change.path)
    return tuple(ClassifiedPath(path=change.path, kind=kind_of(change)) for change in ordered)


def tier_of(paths: Iterable[ClassifiedPath]) -> Tier:
    lowest: Tier = 1
    return max((TIERS[path.kind] for path in paths), default=lowest)


def protected(changes: Iterable[Change], classes: Paths) -> list[str]:
    """The paths that need approval. Case is ignored, since some file systems ignore it."""
    is_protected = matcher([_fold(glob) for glob in classes.protected])
    return sorted(
        change.path
        for change in changes
        if _fold(change.path) == POLICY_FILE or is_protected(_fold(change.path))
    )


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


@dataclass(frozen=True)
class PastCommit:
    commit: str
    title: str
    changes: Sequence[Change]
    """Against its first parent, so that a merge counts as all that it brought."""
