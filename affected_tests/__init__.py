"""Which test files may a change affect, and why? This package selects; it never runs a test."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from affected_tests.errors import SelectionError
    from affected_tests.selection import Selection, Settings
    from affected_tests.selector import Selector, select
    from affected_tests.trees import GitTree, Tree, WorkingTree, changed_paths
    from affected_tests.versions import only_bumps_version

__all__ = [
    "GitTree",
    "Selection",
    "SelectionError",
    "Selector",
    "Settings",
    "Tree",
    "WorkingTree",
    "changed_paths",
    "only_bumps_version",
    "select",
]

# Loaded on first use, so that importing `affected_tests.globs` costs nothing more.
_HOMES = {
    "GitTree": "trees",
    "Selection": "selection",
    "SelectionError": "errors",
    "Selector": "selector",
    "Settings": "selection",
    "Tree": "trees",
    "WorkingTree": "trees",
    "changed_paths": "trees",
    "only_bumps_version": "versions",
    "select": "selector",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
