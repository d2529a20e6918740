"""Fills in a scratch tree's submodules from the clones that the repository already has."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from deploy.runtime.files import remove
from landing.git import objects
from landing.git.isolated import TreeError, borrow, git


def populate(directory: Path, tree: Path, parents: Sequence[Path], checkout: Path | None) -> None:
    """Write each submodule afresh. `parents` are the git directories that may hold its clone."""
    if not (tree / ".gitmodules").is_file():
        return
    pinned = _gitlinks(directory, tree)
    for name, path in _declared(directory, tree).items():
        if path in pinned:
            embedded = [checkout / path / ".git"] if checkout else []
            clones = [*(parent / "modules" / name for parent in parents), *embedded]
            _write(tree, path, pinned[path], clones, checkout)


def _gitlinks(directory: Path, tree: Path) -> dict[str, str]:
    entries = git(directory, tree, "ls-files", "--stage", "-z").split("\0")
    links = (entry.partition("\t") for entry in entries if entry.startswith("160000 "))
    return {path: fields.split()[1] for fields, _, path in links}


def _declared(directory: Path, tree: Path) -> dict[str, str]:
    settings = git(directory, tree, "config", "--file", ".gitmodules", "--list", "-z")
    return {
        key.removeprefix("submodule.").removesuffix(".path"): value
        for key, _, value in (setting.partition("\n") for setting in settings.split("\0"))
        if key.endswith(".path") and ".." not in key.split("/")
    }


def _write(
    tree: Path, path: str, commit: str, clones: Sequence[Path], checkout: Path | None
) -> None:
    missing = TreeError(
        f"The submodule {path} needs commit {commit[:12]}, which is not on this machine. "
        "Fetch it with `git submodule update --init --recursive`."
    )
    if not (present := [clone for clone in clones if (clone / "objects").is_dir()]):
        raise missing
    objects.provide(present[0], commit)
    remove(tree / path)
    (tree / path).mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        borrow(directory, commit, present)
        try:
            git(directory, tree, "cat-file", "-e", commit)
        except TreeError:
            raise missing from None
        git(directory, tree / path, "read-tree", "--reset", "-u", commit)
        populate(directory, tree / path, present, checkout and checkout / path)
