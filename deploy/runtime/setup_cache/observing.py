"""Runs a set-up step as a fresh clone would, and notices what it reads and writes in the tree."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from deploy.runtime import python
from deploy.runtime.files import run_tool
from deploy.runtime.setup_cache.holdings import Holdings, within
from deploy.runtime.setup_cache.reads import (
    HEAD,
    Reads,
    folders_that_count,
    outermost,
    overlap,
    upward,
)
from deploy.runtime.setup_cache.sources import Sources
from deploy.runtime.setup_cache.watching import opened_by
from deploy.runtime.steps import SetupStep

_SECOND = 10**9


def observe(
    run: Callable[[], None], step: SetupStep, before: Sources, held: Holdings, walls: Sequence[str]
) -> tuple[Reads, list[str], list[str]]:
    """Return what the step read, its outputs, and the tree's own files that it changed.

    Afterwards `before` still answers for the tree as it was.
    """
    tree, earlier = before.tree, list(held.makers)
    redate(before, before.files, walls)
    contents = {path: before.content(path) for path in (*before.files, HEAD)}
    marks = {path: _marks(tree / path) for path in before.files}
    folders = [folder for folder in before.folders if (tree / folder).is_dir()]

    git = [".git"] if (tree / HEAD).is_file() else []
    opened = opened_by(run, tree, [*folders, *git], roughly=held.folders())

    after = Sources(tree, earlier)
    # To link to a file, as pnpm does, or to move it takes no opening.
    handled = {p for p in before.files if p not in after.files or _marks(tree / p) != marks[p]}
    rewritten = {path for path in handled if after.content(path) != contents[path]}
    edits = outermost(rewritten | ({*folders} - after.folders))
    added, altered = held.changes()
    added += (after.files | after.folders) - before.files - {*folders}
    shared = [path for path in earlier if overlap([path], step.outputs)]
    made = [
        p for p in outermost([*step.outputs, *shared, *altered, *added]) if not within(p, edits)
    ]

    projects = _python_projects(tree, [*made, *earlier]) if opened is not None else {}
    if opened is None:  # Then it may have read anything.
        opened = {*before.files, *folders, *earlier, HEAD}
    read = (opened & before.files) | handled
    cwd = "" if step.cwd == "." else step.cwd
    listed, searched, suffixes = folders_that_count(cwd, read, opened & {*folders}, projects)
    # Following a link is no opening. And an output needs its place free, in a folder that is there.
    places = {folder for path in made for folder in upward(path)} - {""}
    touched = {folder for path in (*opened, *made) for folder in upward(path)}
    used = [p for p in earlier if p in touched or overlap([p], [*step.inputs, *made])]
    commit = _commit_named(tree, [*made, *edits]) if git and HEAD in opened else ""
    # An editable install's version may name the commit, which is not worth an install for each.
    if commit and not any(projects.values()):
        read.add(HEAD)
    files = sorted(read | before.links | places)
    return Reads(files, listed, searched, suffixes, used, commit), made, edits


def redate(sources: Sources, files: Collection[str], walls: Sequence[str]) -> None:
    """Give files new times, as a fresh clone would, so that no tool's own cache knows them.

    uv reuses a path dependency's wheel while its manifest's times stand, and Python its
    bytecode. They go back, so that make finds earlier outputs no older than their sources.
    """
    tree = sources.tree
    for path in set(files) - sources.links:
        if (found := (tree / path).stat()).st_nlink == 1:  # Others may be an installer's own.
            earlier = max(0, found.st_mtime_ns - 2 * _SECOND)
            os.utime(tree / path, ns=(earlier, earlier))
    if files and (tree / ".git").is_dir():
        with suppress(OSError):  # Or a step's `git status` would open every file.
            run_tool(*walls, "git", "-C", tree, "update-index", "-q", "--refresh")


def _marks(file: Path) -> object:
    found = file.lstat()
    return found.st_ino, found.st_nlink, found.st_ctime_ns


def _commit_named(tree: Path, paths: Iterable[str]) -> str:
    """Return the tree's commit if these paths hold it. To have run git proves nothing."""
    with suppress(OSError):
        commit = (tree / HEAD).read_text().strip()
        run_tool("grep", "-rqsF", "-D", "skip", "--", commit[:7], *(tree / path for path in paths))
        return commit
    return ""


def _python_projects(tree: Path, outputs: Iterable[str]) -> dict[str, bool]:
    """Return the tree's folders that packages are installed from, and whether as editable."""
    sites = [str(site) for each in outputs for site in (tree / each).glob("lib/*/site-packages")]
    return {
        "/".join(source.relative_to(tree).parts): is_editable
        for _, source, is_editable in python.from_folders(sites)
        if source.is_relative_to(tree)
    }
