"""From a module's name to the files that importing it runs."""

import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache

from affected_tests.links import Link, Status, link_to
from affected_tests.paths import ancestors, join, name_of, parent
from affected_tests.project import Project

OWN_NAME = "\x04"
"""At the start of a computed name: `__name__`."""

_SOURCE_FOLDERS = ("src", "lib")
Roots = frozenset[str]


class Modules:
    """Every name that each file could be imported by, with the root that gives it that name.

    The import path is only known at run time. The roots that an importer surely has are its
    *near* ones. Where those do not hold a name, any folder that could be a root is tried.
    """

    def __init__(
        self,
        project: Project,
        declared: Mapping[str, Iterable[str]],
        renamed: Iterable[tuple[str, str]],
        on_path: Iterable[str],
    ) -> None:
        """`declared` maps a folder to roots that count beneath it; `renamed` pairs a package with
        a folder of another name; `on_path` are files whose root the test runner adds."""
        self._project, self._declared = project, declared
        self.packages = {parent(path) for path in project.called("__init__.py")}
        self._added = {root for roots in declared.values() for root in roots}
        self._added.update(self.root_of(path) for path in on_path)
        self.index: dict[str, list[tuple[str, str]]] = {}
        """For each name: a root, and the file there."""
        self._links: dict[tuple[Roots, str], Link] = {}
        self._roots: set[str] = set()
        for path in project.beneath(""):
            if path.endswith(".py"):
                self._add(path, self._names(path))
        for package, folder in renamed:
            for path in project.beneath(folder):
                if path.endswith(".py"):
                    self._add(path, [("", _dotted(package + path[len(folder) :]))])
        self._sorted = sorted(self.index)
        self.enclosing = cache(self._enclosing)
        self._fitting = cache(self._names_like)
        self._near, self._lookup = cache(self._roots_near), cache(self._files_named)
        self.first_parts = {name.partition(".")[0] for name in self.index}

    def _enclosing(self, folder: str) -> Link:
        """The `__init__.py` files that run before a module in this folder."""
        packages = self.packages.intersection(ancestors(f"{folder}/"))
        return link_to("its packages", (join(package, "__init__.py") for package in packages))

    def root_of(self, path: str) -> str:
        return next((up for up in ancestors(path) if up not in self.packages), "")

    def near(self, path: str) -> Roots:
        return self._near(ancestors(path))

    def _roots_near(self, folders: tuple[str, ...]) -> Roots:
        roots = {""}
        for above in folders:
            roots.update(self._declared.get(above, ()))
            if above not in self.packages or not above:
                roots.update([above, *(join(above, name) for name in _SOURCE_FOLDERS)])
        return frozenset(roots & self._roots)

    def all_imported(self, path: str, names: Iterable[str]) -> list[Link]:
        """Most imports were resolved before, for another file with the same roots."""
        near, known = self.near(path), self._links
        return [
            link if (link := known.get((near, name))) and link.files else self.imported(path, name)
            for name in names
        ]

    def imported(self, path: str, name: str) -> Link:
        if name.startswith("."):
            return link_to(name, self._relative(path, name))
        key = self.near(path), name
        if key not in self._links:
            self._links[key] = self._absolute(*key)
        link = self._links[key]
        if not link.files and self._could_be_sibling(name.partition(".")[0]):
            # A file in a package sees its siblings when it is run as a script.
            siblings = self._relative(path, f".{name}", own_package=False)
            return link_to(name, siblings, Status.GUESSED)
        return link

    def exactly(self, path: str, name: str) -> list[str]:
        """The files of this very module, without those of the packages above it."""
        return self._lookup(self.near(path), name)[0]

    def matching(self, path: str, pattern: str) -> Iterator[str]:
        """Yield the files whose module names could be what a computed name comes to."""
        if pattern.startswith((OWN_NAME, ".")):
            yield from self._matching_relative(path, pattern)
            return
        head = pattern.partition("*")[0].rpartition(".")[0]
        yield from self.imported(path, head).files if head else ()
        for name in self._fitting(pattern):
            yield from self.exactly(path, name)

    def _names_like(self, pattern: str) -> list[str]:
        start, end = pattern.partition("*")[0], pattern.rpartition("*")[2]
        if "." in start:  # what follows the gap may be an attribute, as in f"shop.{x}.Handler"
            first, last = (bisect_left(self._sorted, start + edge) for edge in ("", "\U0010ffff"))
            return self._sorted[first:last]
        likely = (name for name in self._sorted if name.startswith(start) and name.endswith(end))
        return [name for name in likely if fnmatchcase(name, pattern)]

    def _matching_relative(self, path: str, pattern: str) -> Iterator[str]:
        if pattern.startswith(OWN_NAME):
            own = "" if name_of(path) == "__init__.py" else name_of(path).removesuffix(".py")
            pattern = f".{own}{pattern[1:]}" if own else pattern[1:] or "."
        if "*" not in pattern:
            yield from self._relative(path, pattern)
            return
        start = pattern.partition("*")[0]
        rest = start.lstrip(".")
        glob = join(path, "../" * (len(start) - len(rest)), rest.replace(".", "/") + "*")
        for file in self._project.beneath(parent(glob)):
            if file.startswith(glob[:-1]) and file.endswith(".py"):
                yield file

    def _could_be_sibling(self, first: str) -> bool:
        named = self._project.named
        return first not in sys.stdlib_module_names and (first in named or f"{first}.py" in named)

    def _absolute(self, near: Roots, name: str) -> Link:
        files, is_sure, parts = [], True, name.split(".")
        if parts[0] in self.first_parts:
            for depth in range(1, len(parts) + 1):
                found, is_near = self._lookup(near, ".".join(parts[:depth]))
                files += found
                is_sure = is_sure and (is_near or len(found) < 2)
        return link_to(name, files, Status.RESOLVED if is_sure else Status.GUESSED)

    def _files_named(self, near: Roots, name: str) -> tuple[list[str], bool]:
        """A module's files, and whether they were found under the near roots."""
        places = self.index.get(name, ())
        if found := [file for root, file in places if root in near]:
            return found, True
        is_standard = name.partition(".")[0] in sys.stdlib_module_names
        return [file for root, file in places if root in self._added or not is_standard], False

    def _relative(self, path: str, name: str, own_package: bool = True) -> Iterator[str]:
        folder = "/".join(path.split("/")[: len(name.lstrip(".")) - len(name)])
        candidates = [f"{folder}/__init__.py".lstrip("/")] if own_package else []
        for part in filter(None, name.split(".")):
            folder = f"{folder}/{part}" if folder else part
            candidates += (f"{folder}.py", f"{folder}/__init__.py")
        return (file for file in candidates if file in self._project.files)

    def _names(self, path: str) -> Iterator[tuple[str, str]]:
        for root in ancestors(path):
            is_plain = root not in self.packages or name_of(root) in _SOURCE_FOLDERS
            if is_plain or not root or root in self._added:
                yield root, _dotted(path[len(root) :].lstrip("/"))

    def _add(self, path: str, names: Iterable[tuple[str, str]]) -> None:
        for root, name in names:
            self._roots.add(root)
            self.index.setdefault(name, []).append((root, path))


def _dotted(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
