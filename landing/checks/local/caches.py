"""Bytecode and tools' caches, kept from one job in a scratch tree to a later one.

What a passing job leaves is filed under its commit, and is given only to that commit and to
those built on it. A candidate that does not land is nobody's ancestor, so it poisons nothing.
A commit is known here by its tree and its parent: a trial merge and the real one are the same.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from affected_tests.paths import ancestors, join, name_of, parent
from deploy.runtime.files import remove
from landing.checks.cache import digest
from landing.checks.local.scratch import PYTEST_SETTINGS, Scratch
from landing.git.gateway import Git, GitError
from landing.model.jobs import Job
from landing.policy.tables import Check

_BYTECODE = "__pycache__"
_LOOK_BACK = 200
_KEEP = 4
"""Copies for each check: trunk's, and a few of candidates that may yet land."""
_UNUSED_FOR = 14 * 86400


def last_used(check: Check, scratch: Path) -> float:
    """When a scratch tree last kept something for this check, or 0."""
    with suppress(OSError):
        return max((each.stat().st_mtime for each in _copies(scratch, check)), default=0)
    return 0


class Caches:
    """For one job. Whatever goes wrong here costs only time."""

    def __init__(self, scratch: Scratch, job: Job, repository: Path) -> None:
        self._scratch, self._tree, self._job = scratch, scratch.tree, job
        self._git = Git(repository)
        self._preexisting: set[str] = set()

    def restore(self) -> None:
        """Call it once the tree is set up."""
        self._preexisting = {p for p in self._places if os.path.lexists(self._tree / p)}
        copies = _copies(self._scratch.folder, self._job.check)
        nearest = next((each for each in self._line if each in copies), None) if copies else None
        if nearest is None:
            return
        os.utime(nearest)
        self._date_rewritten_files(nearest / "saved")
        # Under other settings a warning may be an error, which only compiling again would raise.
        is_alike = (nearest / self._settings).exists()
        for place in self._free_places(nearest / "files"):
            if name_of(place) == _BYTECODE and not is_alike:
                continue
            try:
                self._copy(nearest / "files", place)
            except (OSError, RecursionError):
                remove(self._tree / place)

    def save(self) -> None:
        """Call it after a pass, before the tree is tidied."""
        if not (places := list(self._free_places(self._tree))):
            return
        draft = self._scratch.folder / "caches" / "draft"
        with suppress(OSError, GitError):
            remove(draft)
            for place in places:
                (draft / "files" / place).parent.mkdir(parents=True, exist_ok=True)
                (self._tree / place).rename(draft / "files" / place)
            latest = max([time.time(), *(found.st_mtime for _, found in self._stats())])
            (draft / self._settings).touch()
            (draft / "saved").touch()
            os.utime(draft / "saved", (latest, latest))
            remove(self._line[0])
            draft.rename(self._line[0])
            self._prune()

    def _date_rewritten_files(self, saved: Path) -> None:
        """Python and mypy trust a file that has its old size and, to the second, its old date. So
        what was written since the copy was made must be dated after all that the copy has seen."""
        then = saved.stat()
        later = int(then.st_mtime) + 1
        doubtful = [
            path
            for path, found in self._stats()
            if found.st_ctime_ns >= then.st_ctime_ns and found.st_mtime < later
        ]
        for path in doubtful:
            os.utime(path, (later, later), follow_symlinks=False)
        if doubtful:
            self._scratch.refresh()

    def _copy(self, source: Path, place: str) -> None:
        def of_no_module(_: str, names: list[str]) -> list[str]:
            modules = {name: join(parent(place), name.partition(".")[0] + ".py") for name in names}
            return [name for name in names if modules[name] not in self._tracked]

        (self._tree / place).parent.mkdir(parents=True, exist_ok=True)
        if (source / place).is_dir():
            ignore = of_no_module if name_of(place) == _BYTECODE else None
            shutil.copytree(source / place, self._tree / place, symlinks=True, ignore=ignore)
        else:
            shutil.copy2(source / place, self._tree / place)

    def _free_places(self, source: Path) -> Iterator[str]:
        """Those that `source` has, that are not the commit's own, and to which no link leads."""
        for place in self._places:
            if place not in self._preexisting and os.path.exists(source / place):
                roots = {source, self._tree}
                if all(os.path.realpath(r / place) == str(r.resolve() / place) for r in roots):
                    yield place

    def _stats(self) -> Iterator[tuple[str, os.stat_result]]:
        for path in (f"{self._tree}/{each}" for each in self._tracked):
            with suppress(OSError):
                yield path, os.lstat(path)

    def _prune(self) -> None:
        folder = self._scratch.folder
        own = sorted(_copies(folder, self._job.check), key=os.path.getmtime, reverse=True)
        unused = (
            c for c in folder.glob("caches/*") if time.time() - c.stat().st_mtime > _UNUSED_FOR
        )
        for each in [*own[_KEEP:], *unused]:
            remove(each)

    @cached_property
    def _tracked(self) -> dict[str, str]:
        return self._scratch.files()

    @cached_property
    def _places(self) -> list[str]:
        """None lies inside another."""
        check = self._job.check
        folders = {parent(path) for path in self._tracked if path.endswith(".py")}
        places = {join(check.cwd, each) for each in check.cache}
        places |= {join(folder, _BYTECODE) for folder in folders}
        return [each for each in places if places.isdisjoint(ancestors(each))]

    @cached_property
    def _settings(self) -> str:
        return digest(
            [id for path, id in self._tracked.items() if name_of(path) in PYTEST_SETTINGS]
        )

    @cached_property
    def _line(self) -> list[Path]:
        """Where the copy for this commit would be, then that for each of its ancestors."""
        shape = ("--no-commit-header", "--format=%T %P", f"--max-count={_LOOK_BACK}")
        line = self._git.run("rev-list", "--first-parent", *shape, self._job.commit, "--").text
        prefix = f"{self._scratch.folder}/caches/{_name(self._job.check)}"
        return [Path("-".join([prefix, *each.split()[:2]])) for each in line.splitlines()]


def _copies(scratch: Path, check: Check) -> list[Path]:
    return list(scratch.glob(f"caches/{_name(check)}-*"))


def _name(check: Check) -> str:
    return digest(check.runner, check.run, check.cwd, check.env, check.cache)[:16]
