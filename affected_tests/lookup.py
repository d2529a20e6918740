"""Sets of a project's files, by folder, glob and name. Each is worked out once."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache
from typing import TypeVar

from affected_tests import places
from affected_tests.facts import ANY
from affected_tests.globs import matcher
from affected_tests.paths import name_of, relative, stem_of, suffix_of
from affected_tests.project import Project

Files = frozenset[str]
_Item = TypeVar("_Item")
_CHOICES = re.compile(r"\{[^{}]*,[^{}]*\}|[@+?]?\([^()]*\|[^()]*\)|\[[^\]/]+\]")
_ANY_ENDING = re.compile(r"(?:\*\*/)*(?:\*\*(?:/\*+)?[^*?/]+|\*+)")
_WILDCARDS = re.compile(r"\*\*/|[*?]")


class Lookup:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.assets = cache(self._assets)
        self.code = cache(self._code)
        self.data = cache(self._data)
        self.matching = cache(self._matching)
        self.named_like = cache(self._named_like)

    def ending_in(self, tail: str) -> list[str]:
        """The files and folders whose paths end with these whole parts."""
        named, ending = self._project.named.get(name_of(tail), ()), f"/{tail}"
        return [path for path in named if path.endswith(ending) or path == tail]

    def _named_like(self, glob: str) -> Files:
        """The assets, anywhere, that fit a template such as `report_*.csv`."""
        return _fitting(self.by_suffix.get(suffix_of(glob), ()), "", f"{ANY}/{glob}")

    @cached_property
    def by_stem(self) -> dict[str, Files]:
        return grouped(self.assets(""), stem_of)

    @cached_property
    def by_suffix(self) -> dict[str, Files]:
        return grouped(self.assets(""), suffix_of)

    def _assets(self, folder: str) -> Files:
        return frozenset(self._project.beneath(folder)) - self._project.code

    def _code(self, folder: str) -> Files:
        return self._project.code.intersection(self._project.beneath(folder))

    def _data(self, folder: str) -> Files:
        """The assets that code might read without naming them."""
        assets = self.assets(folder)
        return assets if folder else frozenset(a for a in assets if not places.is_paperwork(a))

    def _matching(self, folder: str, glob: str) -> Files:
        """The files beneath `folder` that match, or that are in a folder that does."""
        return _fitting(self._project.beneath(folder), folder, widened(glob))


def widened(glob: str) -> str:
    """Put `*` in the place of each `{a,b}`, `(a|b)` and `[ab]`."""
    return _CHOICES.sub("*", glob)


def _fitting(paths: Iterable[str], folder: str, glob: str) -> Files:
    clue = max(_WILDCARDS.split(glob), key=len)
    likely = [path for path in paths if clue in path]
    if not likely or _ANY_ENDING.fullmatch(glob):
        return frozenset(path for path in likely if path.endswith(clue) or f"{clue}/" in path)
    fits = _matcher(glob)
    return frozenset(path for path in likely if fits(relative(path, folder)))


@lru_cache(maxsize=1024)
def _matcher(glob: str) -> Callable[[str], bool]:
    return matcher([f"./{glob}", f"./{glob}/{ANY}"])


def grouped(items: Iterable[_Item], key: Callable[[_Item], str]) -> dict[str, frozenset[_Item]]:
    groups: dict[str, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return {name: frozenset(group) for name, group in groups.items() if name}
