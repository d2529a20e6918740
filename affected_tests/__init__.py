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

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """Load on first use, so that importing `affected_tests.globs` costs nothing more."""
        homes = ("errors", "selection", "trees", "versions", "selector") if name in __all__ else ()
        for module in (import_module(f"{__name__}.{home}") for home in homes):
            if hasattr(module, name):
                return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
