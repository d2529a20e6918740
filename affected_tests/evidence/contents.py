"""What a recorded fact rests on in one tree. The fact holds wherever that is the same."""

import os
import posixpath
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from affected_tests.evidence.outline import Outline, outline
from affected_tests.evidence.words import digest
from affected_tests.paths import ancestors, join, name_of, parent
from affected_tests.trees import Tree, _modes, submodules, symlinks

Ground = frozenset[tuple[str, str]]
"""Paths, each with a digest of the part of it that matters."""

_WITH_GROUND = (
    *("source:", "whole:", "open:", "borrow:", "config:"),
    *("list:", "stat:", "name:", "seek:"),
)
_MOST_LINKS = 40


def parts_of(fact: str) -> tuple[str, str, str]:
    """A fact's kind, its subject and, for a test or a piece of state, the name."""
    kind, _, subject = fact.partition(":")
    if kind == "left":
        path, _, name = subject.rpartition(":")
    else:
        path, _, name = subject.partition("::") if kind == "test" else (subject, "", "")
    return kind, path, name


class Contents:
    def __init__(self, tree: Tree, known: Iterable[Outline] = ()) -> None:
        self._tree, self.files = tree, tree.files()
        self._outlines = {each.content: each for each in known}
        self._modes, self._links = _modes(tree), symlinks(tree)
        self._submodules = submodules(tree)

    @cached_property
    def tree(self) -> frozenset[str]:
        """Equal for equal trees, and the more different the more files differ."""
        return frozenset(f"{self._bytes(path)} {path}" for path in self.files)

    def remember(self, known: Iterable[Outline]) -> None:
        self._outlines.update((each.content, each) for each in known)

    def fingerprints(self, facts: Iterable[str]) -> dict[str, str]:
        return {fact: digest(sorted(ground)) for fact, ground in self.grounds(facts).items()}

    def grounds(self, facts: Iterable[str]) -> dict[str, Ground]:
        """Of those facts that are not about a module's names."""
        parts = {fact: parts_of(fact)[:2] for fact in facts if fact.startswith(_WITH_GROUND)}
        self.modules(path for kind, path in parts.values() if kind in ("source", "whole"))
        return {fact: frozenset(self._ground(*each)) for fact, each in parts.items()}

    def modules(self, paths: Iterable[str], have_run: bool = False) -> dict[str, Outline]:
        """The outlines of those that are there."""
        real = {path: self._resolve(path)[0] for path in paths}
        ids = {path: self.files[file] for path, file in real.items() if file in self.files}
        missing = {real[path] for path in ids if ids[path] not in self._outlines}
        for file, source in self._tree.read(missing) if missing else ():
            source = self.files[file].encode() + b"?" if file in self._submodules else source
            self._outlines[self.files[file]] = outline(self.files[file], source, have_run)
        return {path: self._outlines[content] for path, content in ids.items()}

    def outline(self, path: str) -> Outline:
        return self.modules([path]).get(path) or Outline("", [])

    def way_to(self, path: str) -> list[str]:
        """The paths that decide what is found at `path`."""
        real, way = self._resolve(path)
        return [real, *way]

    def meaning(self, path: str) -> str:
        """Equal for two versions of a module that differ only in comments and formatting."""
        is_module = path.endswith(".py") and path in self.files
        meaning = self.outline(path).meaning if is_module else self.files.get(path)
        return f"{meaning} {self._modes.get(path)}"

    def _ground(self, kind: str, subject: str) -> Iterator[tuple[str, str]]:
        if kind == "name":
            yield from ((path, "") for path in self._importable.get(subject, ()))
            return
        path, way = self._resolve(subject)
        yield from ((link, self.files[link]) for link in way)
        if kind == "seek":
            places = (f"{path}.py", f"{path}/__init__.py", path)
            yield from ((it, "") for it in places if it in self.files or it in self._folders)
        elif path in self.files:
            yield path, self._of_file(kind, path)
        elif path in self._folders:
            yield from self._of_folder(kind, path)

    def _of_file(self, kind: str, path: str) -> str:
        if kind in ("source", "whole"):
            return self.meaning(path)
        if kind == "config" and path.endswith("pyproject.toml"):
            return self._tool_settings(path)
        return self._outside(path) if kind == "stat" else self._bytes(path)

    def _of_folder(self, kind: str, folder: str) -> Iterator[tuple[str, str]]:
        yield folder, "folder"
        for path in self._folders[folder] if kind != "stat" else ():
            if path in self.files:
                yield path, self._outside(path) if kind == "list" else self._bytes(path)
            else:  # a folder that is moved, linked or handed to a program counts with all in it
                yield from self._of_folder("stat" if kind == "list" else kind, path)

    def _bytes(self, path: str) -> str:
        return f"{self.files.get(path)} {self._modes.get(path)}"

    def _outside(self, path: str) -> str:
        """Whoever finds an asset may weigh it, or hand it to C code, without opening it."""
        return str(self._modes.get(path)) if path.endswith(".py") else self._bytes(path)

    def _tool_settings(self, path: str) -> str:
        """pytest and coverage read only these, so a new version number spoils nothing."""
        try:
            tools = tomllib.loads(next(self._tree.read([path]))[1].decode("utf-8-sig"))["tool"]
            return digest([tools.get("pytest"), tools.get("coverage")])
        except KeyError:
            return digest([None, None])
        except (ValueError, AttributeError, RecursionError):
            return self._bytes(path)

    def _resolve(self, path: str) -> tuple[str, list[str]]:
        """Where a path leads, and the links on the way. A submodule stands for all in it."""
        way: list[str] = []
        while (self._links or self._submodules) and len(way) < _MOST_LINKS:
            downward = reversed(ancestors(f"{path}/"))
            stops = (p for p in downward if p in self._links or p in self._submodules)
            stop = next(stops, None)
            if stop is None or stop in self._submodules:
                return stop or path, way
            way.append(stop)
            target = posixpath.join(parent(stop), self._targets[stop])
            path = posixpath.normpath(target + path[len(stop) :])
            path = "" if path == "." else path
        return path, way

    @cached_property
    def _targets(self) -> dict[str, str]:
        return {path: os.fsdecode(target) for path, target in self._tree.read(self._links)}

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """The paths directly in each folder."""
        folders: dict[str, set[str]] = defaultdict(set)
        for path in self.files:
            while path and path not in folders[parent(path)]:
                folders[parent(path)].add(path)
                path = parent(path)
        return dict(folders)

    @cached_property
    def _importable(self) -> dict[str, set[str]]:
        """The files and folders, outside any package, that each top-level name could mean."""
        found = defaultdict(set)
        for path in self.files:
            if path.endswith(".py"):
                module = path.removesuffix(".py").removesuffix("/__init__")
                for place, sign in ((module, path), *((up, up) for up in ancestors(path) if up)):
                    if join(parent(place), "__init__.py") not in self.files or not parent(place):
                        found[name_of(place)].add(sign)
        return dict(found)
