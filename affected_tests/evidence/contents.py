"""What a recorded fact rests on in one tree. The fact holds wherever that is the same."""

import os
import posixpath
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from affected_tests.evidence.outline import Outline, digest, outline
from affected_tests.paths import ancestors, name_of, parent
from affected_tests.trees import Tree, _modes, submodules, symlinks

Ground = frozenset[tuple[str, str]]
"""Paths, each with a digest of the part of it that matters."""

_CODE = ("ran", "load", "whole")
_MOST_LINKS = 40


def parts_of(fact: str) -> tuple[str, str, str]:
    """A fact's kind, its subject and, for `ran`, the function."""
    kind, _, subject = fact.partition(":")
    path, _, function = subject.rpartition(":") if kind == "ran" else (subject, "", "")
    return kind, path, function


class Contents:
    def __init__(self, tree: Tree, outlines: dict[str, Outline]) -> None:
        """`outlines` is by content id. What is missing there is added."""
        self._tree, self._files, self._outlines = tree, tree.files(), outlines
        self._modes, self._links = _modes(tree), symlinks(tree)
        self._submodules = submodules(tree)

    def fingerprints(self, facts: Iterable[str]) -> dict[str, str]:
        return {fact: digest(sorted(ground)) for fact, ground in self.grounds(facts).items()}

    def grounds(self, facts: Iterable[str]) -> dict[str, Ground]:
        parts = {fact: parts_of(fact) for fact in facts}
        self.outline_all(
            self._resolve(path)[0] for kind, path, _ in parts.values() if kind in _CODE
        )
        return {fact: frozenset(self._ground(*each)) for fact, each in parts.items()}

    def outline_all(self, paths: Iterable[str]) -> None:
        modules = {path for path in paths if path.endswith(".py") and path in self._files}
        missing = [path for path in modules if self._files[path] not in self._outlines]
        for path, source in self._tree.read(missing):
            self._outlines[self._files[path]] = outline(source)

    def meaning(self, path: str) -> str:
        """Equal for two versions of a module that differ only in comments and formatting."""
        found = self._outline(path)
        return digest((*found, self._modes.get(path))) if found else self._bytes(path)

    def _ground(self, kind: str, subject: str, function: str) -> Iterator[tuple[str, str]]:
        if kind == "name":
            yield from ((path, "") for path in self._importable.get(subject, ()))
        elif kind != "blind":
            path, way = self._resolve(subject)
            yield from ((link, self._files[link]) for link in way)
            if path in self._files:
                yield path, self._of_file(kind, path, function)
            elif path in self._folders:
                yield from self._of_folder(kind, path)

    def _of_file(self, kind: str, path: str, function: str) -> str:
        found = self._outline(path) if kind in _CODE else None
        if found and kind == "whole":
            return self.meaning(path)
        if found:
            return found.bodies.get(function, "") if kind == "ran" else found.frame
        if kind == "config" and path.endswith("pyproject.toml"):
            return self._tool_settings(path)
        return self._outside(path) if kind == "stat" else self._bytes(path)

    def _of_folder(self, kind: str, folder: str) -> Iterator[tuple[str, str]]:
        yield folder, "folder"
        for path in self._folders[folder] if kind != "stat" else ():
            if path in self._files:
                yield path, self._outside(path) if kind == "list" else self._bytes(path)
            else:  # a folder that is moved, linked or handed to a program counts with all in it
                yield from self._of_folder("stat" if kind == "list" else kind, path)

    def _outline(self, path: str) -> Outline | None:
        return self._outlines.get(self._files.get(path, "")) if path.endswith(".py") else None

    def _bytes(self, path: str) -> str:
        return f"{self._files.get(path)} {self._modes.get(path)}"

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
        for path in self._files:
            while path and path not in folders[parent(path)]:
                folders[parent(path)].add(path)
                path = parent(path)
        return dict(folders)

    @cached_property
    def _importable(self) -> dict[str, set[str]]:
        """The files and folders that an import of each plain name could find."""
        found = defaultdict(set)
        for path in self._files:
            if path.endswith(".py"):
                module = path.removesuffix(".py").removesuffix("/__init__")
                found[name_of(module)].add(path)
                for folder in filter(None, ancestors(path)):
                    found[name_of(folder)].add(folder)
        return dict(found)
