"""package.json and tsconfig.json: the names that a repository gives to its own files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from affected_tests.documents import strings, table
from affected_tests.paths import ancestors, join, name_of, parent
from affected_tests.project import Project

_STRING_OR = r'("(?:[^"\\]++|\\.)*+"?)|'
_COMMENT = re.compile(_STRING_OR + r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING_OR + r",(?=\s*[\]}])", re.DOTALL)
_TSCONFIG = re.compile(r"[tj]sconfig.*\.json")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_LOCAL_VERSION = re.compile(r"(?:file|link|portal):(.+)")


class Package(NamedTuple):
    folder: str
    manifest: Mapping[str, Any]

    def dependencies(self) -> dict[str, Any]:
        return {n: v for kind in _DEPENDENCIES for n, v in table(self.manifest, kind).items()}

    def exported(self, subpath: str) -> Iterator[str]:
        """Yield the paths that `.` or `./subpath` can stand for, under any condition."""
        exports = self.manifest.get("exports")
        is_map = any(key.startswith(".") for key in table(exports))
        targets = list(mapped(table(exports) if is_map else {".": exports}, subpath))
        if subpath == ".":
            fields = ("main", "module", "source", "browser", "types")
            targets += (entry for key in fields for entry in strings(self.manifest.get(key)))
        return (join(self.folder, target) for target in targets or [subpath])


class Packages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_folder: dict[str, list[Package]] = defaultdict(list)
        self.by_name: dict[str, list[Package]] = defaultdict(list)
        for path, text in project.texts(project.called("package.json")):
            package = Package(parent(path), jsonc(text))
            self._by_folder[package.folder].append(package)
            self.by_name[str(package.manifest.get("name"))].append(package)
        for package in [package for same in self._by_folder.values() for package in same]:
            for name, version in package.dependencies().items():
                if local := _LOCAL_VERSION.fullmatch(str(version)):
                    self.by_name[name] += self.at(join(package.folder, local[1]))
        self._tsconfigs: dict[str, list[str]] = defaultdict(list)
        for path in project.called(*filter(_TSCONFIG.fullmatch, project.named)):
            self._tsconfigs[parent(path)].append(path)
        self._documents: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for path, text in project.texts(p for same in self._tsconfigs.values() for p in same):
            self._documents[path].append(jsonc(text))
        self._aliases = cache(self._paths)

    def at(self, folder: str) -> list[Package]:
        return self._by_folder.get(folder, [])

    def above(self, path: str) -> Iterator[Package]:
        return (package for folder in ancestors(path) for package in self.at(folder))

    def home(self, path: str) -> str:
        return next((package.folder for package in self.above(path)), "")

    def tsconfigs(self, path: str) -> Iterator[str]:
        """Yield each tsconfig file that may govern `path`, and all that those extend."""
        for folder in ancestors(path):
            for config in self._tsconfigs.get(folder, ()):
                yield from self._lineage(config)

    def aliased(self, path: str, specifier: str) -> Iterator[str]:
        """Yield the paths that `paths` and `baseUrl` make of a specifier."""
        for folder in ancestors(path):
            for config in self._tsconfigs.get(folder, ()):
                yield from map(join, mapped(self._aliases(config), specifier))

    def _paths(self, config: str) -> dict[str, list[str]]:
        options = [
            (parent(path), table(document, "compilerOptions"))
            for path in self._lineage(config)
            for document in self._documents[path]
        ]

        def place(folder: str, target: str) -> str:
            own = target.removeprefix("${configDir}")
            return join(folder if own == target else parent(config), own)

        bases = [place(at, url) for at, found in options for url in strings(found.get("baseUrl"))]
        paths = defaultdict(list, {"*": [join(base, "*") for base in bases]})
        for folder, found in options:
            for alias, targets in table(found, "paths").items():
                paths[alias] += (place(at, t) for t in strings(targets) for at in (folder, *bases))
        return paths

    def _lineage(self, config: str) -> list[str]:
        lineage = [config]
        for path in lineage:
            if path not in self._documents:
                self._documents[path] = [jsonc(text) for _, text in self._project.texts([path])]
            for document in self._documents[path]:
                for specifier in strings(document.get("extends")):
                    lineage += (p for p in self._extended(path, specifier) if p not in lineage)
        return lineage

    def _extended(self, path: str, specifier: str) -> Iterator[str]:
        name, subpath = split(specifier)
        stems = [join(parent(path), specifier)]
        for package in self.by_name.get(name, ()):
            stems += (*package.exported(subpath), join(package.folder, subpath))
        files = (stem + end for stem in stems for end in ("", ".json", "/tsconfig.json"))
        return (f for f in files if f in self._project.files and name_of(f).endswith(".json"))


def split(specifier: str) -> tuple[str, str]:
    """Split `@scope/name/sub` into the package's name and `./sub`."""
    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


def mapped(patterns: Mapping[str, object], specifier: str) -> Iterator[str]:
    """Yield the targets of every key that fits, as `exports`, `imports` and `paths` spell them."""
    for key, targets in patterns.items():
        start, star, end = key.partition("*")
        if key == specifier:
            yield from strings(targets)
        elif star and specifier.startswith(start) and specifier[len(start) :].endswith(end):
            middle = specifier[len(start) : len(specifier) - len(end)]
            yield from (target.replace("*", middle) for target in strings(targets))


def jsonc(text: str) -> dict[str, Any]:
    """Read JSON that may have comments and trailing commas. What cannot be read is empty."""
    try:
        return table(json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))))
    except (ValueError, RecursionError):
        return {}
