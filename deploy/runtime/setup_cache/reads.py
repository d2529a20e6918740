"""What a set-up step's result depends on, judged from what it opened. No I/O.

Paths are relative to the tree, whose root is "".
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from posixpath import basename, dirname, join, splitext

HEAD = ".git/HEAD"
"""It holds the commit."""
_NO_SETTINGS = re.compile(r"(?!setup\.|pdm_build\.)[^.]+(\.test|\.spec)?\.(py|[cm]?[jt]sx?|md|rst)")
_HOLDS_A_VERSION = re.compile(r"_*(init|about|version)_*\.py")


@dataclass(frozen=True)
class Reads:
    files: list[str]
    """Those whose content counts, or whose absence."""
    listed: list[str]
    """Folders in which every name counts."""
    searched: list[str]
    """Folders in which it may have looked for settings that were not there."""
    suffixes: list[str]
    """Kinds of file whose names count wherever they are."""
    outputs: list[str]
    """Those of earlier steps."""
    commit: str
    """The commit that it ran on, if it wrote that down."""

    def names(self, present: Iterable[str]) -> list[str]:
        """Return the paths whose being there counts."""
        listed, searched, suffixes = set(self.listed), set(self.searched), tuple(self.suffixes)
        known, stems = set(map(basename, self.files)), {splitext(file)[0] for file in self.files}

        def counts(path: str) -> bool:
            folder, _, name = path.rpartition("/")
            if folder in listed or name.endswith(suffixes):
                return True
            if folder in searched:  # An import of "./a" may find a new a.ts before a.js.
                return not _NO_SETTINGS.fullmatch(name) or splitext(path)[0] in stems
            # As packages/*/package.json is looked for, with no listing of each member.
            return name in known and dirname(folder) in listed

        return sorted(filter(counts, present))


def folders_that_count(
    cwd: str, files: Collection[str], listed: Collection[str], projects: dict[str, bool]
) -> tuple[list[str], list[str], list[str]]:
    """Return `listed`, `searched` and `suffixes` for a step that opened some files and folders.

    `projects` has the folders that it installed Python packages from, and whether as editable.
    An editable install may list its whole project, yet only points at it: a new module changes
    nothing, while a new source of a compiled extension does.
    """

    def is_live(folder: str) -> bool:
        home = next((each for each in upward(folder) if each in projects), None)
        return home is not None and projects[home] and folder not in (home, join(home, "src"))

    sources = [f for f in files if not (is_live(dirname(f)) and _is_version(f))]
    searched = {folder for start in (cwd, *map(dirname, sources)) for folder in upward(start)}
    suffixes = {splitext(file)[1] for file in sources if is_live(dirname(file))} - {"", ".py"}
    in_full = [folder for folder in listed if folder in searched or not is_live(folder)]
    return sorted(in_full), sorted(searched), sorted(suffixes)


def _is_version(file: str) -> bool:
    return _HOLDS_A_VERSION.fullmatch(basename(file)) is not None


def upward(path: str) -> Iterator[str]:
    """Yield the path, then each folder that holds it."""
    yield path
    while path:
        yield (path := dirname(path))


def overlap(some: Iterable[str], others: Collection[str]) -> bool:
    """Say whether one of some paths is, holds or lies in one of the others."""
    return any(
        f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
        for one in some
        for other in others
    )


def outermost(paths: Iterable[str]) -> list[str]:
    """Return the paths that lie in none of the others."""
    every = set(paths)
    return sorted(path for path in every if every.isdisjoint(upward(dirname(path))))
