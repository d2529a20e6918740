"""Keeping a tree's virtual environment outside it while a check runs, with a link in its place.

A test that scans the tree, by `rglob`, `os.walk` or `find`, follows no link, and so does not take
the installed packages for the project's code.
"""

import os
from pathlib import Path

from deploy.runtime.files import remove
from deploy.runtime.setup_cache.holdings import leaves


def place(state: Path) -> Path:
    """Where the environment is meanwhile."""
    return state / "apart"


def move_out(tree: Path, state: Path, environment: str) -> None:
    inside = tree / environment
    if inside.is_symlink() or leaves(tree, environment) or not (inside / "pyvenv.cfg").exists():
        return
    _note(state).write_bytes(os.fsencode(environment))
    inside.rename(place(state))
    inside.symlink_to(place(state).absolute())
    # To git a link is no folder, so `.venv/` in .gitignore would not hide it.
    if (tree / ".git").is_dir() and not leaves(tree, exclude := ".git/info/exclude"):
        (tree / exclude).parent.mkdir(exist_ok=True)
        remove(tree / exclude)
        (tree / exclude).write_bytes(os.fsencode(f"/{environment}\n"))


def bring_back(tree: Path, state: Path) -> None:
    """If a job has done away with the link, the environment counts as deleted."""
    if not place(state).exists():
        return
    environment = os.fsdecode(_note(state).read_bytes())
    if (tree / environment).is_symlink() and not leaves(tree.resolve(), environment):
        (tree / environment).unlink()
        place(state).rename(tree / environment)
    remove(place(state))


def _note(state: Path) -> Path:
    return state / "apart.path"
