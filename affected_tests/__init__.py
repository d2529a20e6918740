"""Which test files may a change affect, and why? This package selects; it never runs a test."""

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
