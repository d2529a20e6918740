"""Finds out whether a run used the user's checkout in place of the commit that it was to check."""

import os
from collections.abc import Iterator
from pathlib import Path


def imported(listing: Path) -> str | None:
    """Return a module that some Python process of the run loaded from the checkout."""
    if listing.is_symlink() or not listing.is_file():
        return None
    return os.fsdecode(listing.read_bytes().partition(b"\0")[0]) or None


def linked(node_modules: Path, tree: Path, checkout: Path) -> str | None:
    """Return a workspace package that Node would resolve to the checkout."""
    for package in _links(node_modules):
        target = package.resolve()
        ours = target.is_relative_to(tree) or "node_modules" in target.parts
        if target.is_relative_to(checkout) and not ours:
            return str(target)
    return None


def _links(folder: Path) -> Iterator[Path]:
    for entry in list(os.scandir(folder)):
        if entry.is_symlink():
            yield Path(entry.path)
        elif entry.name.startswith("@") and entry.is_dir():
            yield from _links(Path(entry.path))
