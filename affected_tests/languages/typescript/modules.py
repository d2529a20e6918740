"""From a specifier to the files that Node, Vite or jest could load for it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from affected_tests import places
from affected_tests.documents import table
from affected_tests.facts import ANY, HERE, SOMEWHERE
from affected_tests.languages.typescript.configs import Config
from affected_tests.languages.typescript.packages import Package, Packages, mapped, split
from affected_tests.languages.typescript.patterns import glob_matcher
from affected_tests.links import Link, Status, link_to
from affected_tests.paths import ancestors, join, name_of, parent, suffix_of
from affected_tests.project import Project

SUFFIXES = (
    ".ts",
    ".tsx",
    ".mts",
    ".cts",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".vue",
    ".svelte",
    ".astro",
)
_IMPLIED = (*SUFFIXES, ".json", ".d.ts", ".node")
_PLATFORMS = ("", ".native", ".ios", ".android", ".web")
_COMPILED = re.compile(r"\.[cm]?jsx?\Z")
_QUERY = re.compile(r"(?<=.)[?#].*")
_OUTPUT = re.compile(r"(?:^|(?<=/))(?:dist|build|lib|out)/(?:(?:esm?|cjs|src)/)?")
_ALIAS_SIGN = re.compile(r"(?:[@~#$]|\$\w+)/|[~#]")
_BUILT_IN = re.compile(
    r"\w+:.*|(?:assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns"
    r"|events|fs|https?|http2|module|net|os|path|perf_hooks|process|querystring|readline|stream"
    r"|string_decoder|timers|tls|tty|url|util|v8|vm|worker_threads|zlib)(?:/\w+)?"
)


class Modules:
    """Where tools differ on a specifier, it means every file that any of them would take."""

    def __init__(self, project: Project, packages: Packages, configs: Sequence[Config]) -> None:
        self._project, self._packages = project, packages
        self._configs: dict[str, list[Config]] = {}
        for config in configs:
            self._configs.setdefault(packages.home(config.path), []).append(config)
        self._links: dict[tuple[str, str], Link] = {}
        self.probe, self.sources = cache(self._probe), cache(self._sources)
        self._mocks = project.named.get("__mocks__", [])

    def configs(self, path: str) -> Iterator[Config]:
        return (config for folder in ancestors(path) for config in self._configs.get(folder, ()))

    def imported(self, path: str, specifier: str) -> Link:
        key = parent(path), specifier
        if key not in self._links:
            link = self._resolve(path, _QUERY.sub("", specifier))
            mocks = frozenset(self._manual_mocks(specifier, link.files))
            self._links[key] = link_to(specifier, link.files | mocks) if mocks else link
        return self._links[key]

    def matching(self, path: str, pattern: str) -> Link:
        """The files that a glob, or a specifier with unknown parts, can come to."""
        if not pattern.strip("*/") or pattern.startswith(ANY):
            return Link(ANY, Status.UNKNOWN, if_idle=self.sources(""))
        files: set[str] = set()
        for target in (*self._targets(path, pattern), *self._in_workspace(pattern)):
            folder = parent(re.split(r"[*{]|[?@+]\(", target)[0])
            rest = _COMPILED.sub(".*", target[len(folder) :].lstrip("/"))
            fits = glob_matcher([rest, f"{rest}.*", f"{rest}/index.*"])
            beneath = self._project.beneath(folder)
            files.update(file for file in beneath if fits(file[len(folder) :].lstrip("/")))
        is_relative = pattern.startswith((".", HERE))
        if not (files or is_relative or self._is_outside(path, pattern)):
            return Link(pattern, Status.UNKNOWN, self.sources(self._packages.home(path)))
        return link_to(pattern, files)

    def _probe(self, stem: str) -> list[str]:
        """The files that a path can mean, once suffixes and index files are tried."""
        stems = {stem, _COMPILED.sub("", stem)}
        if stem in self._project.folders:
            mains = (main for package in self._packages.at(stem) for main in package.exported("."))
            stems.update([join(stem, "index"), *(_COMPILED.sub("", main) for main in mains)])
        tried = (s + platform + end for s in stems for platform in _PLATFORMS for end in _IMPLIED)
        return [file for file in (stem, *tried) if file in self._project.files]

    def _sources(self, folder: str) -> frozenset[str]:
        """The scripts beneath a folder, apart from tests."""
        scripts = (path for path in self._project.beneath(folder) if path.endswith(SUFFIXES))
        return frozenset(path for path in scripts if not places.is_named_as_test(path))

    def _resolve(self, path: str, specifier: str) -> Link:
        files = {file for target in self._targets(path, specifier) for file in self.probe(target)}
        # The runner's alias comes before a package of that name, which may not even be built.
        aliases = (it.place(to) for it in self.configs(path) for to in it.aliased(specifier))
        is_aliased = any(map(self.probe, aliases))
        for name in (*[specifier] * (not is_aliased), *self._renamed(path, specifier)):
            for package in self._packages.by_name.get(split(name)[0], ()):
                files.update(self._from_package(package, split(name)[1]))
        if files:
            return link_to(specifier, files)
        if self._is_outside(path, specifier):
            return Link(specifier, Status.EXTERNAL)
        is_relative = specifier.startswith((".", HERE))
        output = next(self._targets(path, specifier), "") if is_relative else ""
        if guesses := self._built_from(output) or self.by_tail(specifier):
            return link_to(specifier, guesses, Status.GUESSED)
        if _ALIAS_SIGN.match(specifier):
            return Link(specifier, Status.UNKNOWN, self.sources(self._packages.home(path)))
        return Link(specifier, Status.UNKNOWN, if_idle=self.sources(self._packages.home(path)))

    def _targets(self, path: str, specifier: str) -> Iterator[str]:
        if specifier.startswith(HERE):
            yield join(path, specifier[1:])
        elif specifier.startswith(("./", "../")) or specifier in (".", ".."):
            yield join(parent(path), specifier)
        elif specifier.startswith(("/", SOMEWHERE)):
            rest = specifier.lstrip(SOMEWHERE)
            for folder in ancestors(path):
                yield from (join(folder, rest), join(folder, "public", rest))
        else:
            yield from self._packages.aliased(path, specifier)
            for package in self._packages.above(path):
                for target in mapped(table(package.manifest, "imports"), specifier):
                    yield from {own := join(package.folder, target), _OUTPUT.sub("src/", own)}
        for config in self.configs(path):
            yield from map(config.place, config.aliased(specifier))

    def _renamed(self, path: str, specifier: str) -> Iterator[str]:
        """Yield the packages that an alias may put in a specifier's place."""
        for config in self.configs(path):
            yield from config.aliased(specifier)
        for package in self._packages.above(path):
            yield from mapped(table(package.manifest, "imports"), specifier)

    def _in_workspace(self, specifier: str) -> Iterator[str]:
        name, subpath = split(specifier)
        for package in self._packages.by_name.get(name, ()):
            yield from package.exported(subpath)

    def _from_package(self, package: Package, subpath: str) -> Iterable[str]:
        files: set[str] = set()
        for target in package.exported(subpath):
            files.update(self.probe(target) or self._built_from(target))
        return files or self.sources(package.folder)

    def _built_from(self, output: str) -> Iterable[str]:
        """The sources of a file that is not in the repository because a build makes it."""
        if not _OUTPUT.search(output):
            return ()
        source = _OUTPUT.sub("src/", output).replace(".d.ts", "")
        return self.probe(source) or self.sources(self._packages.home(output))

    def _is_outside(self, path: str, specifier: str) -> bool:
        name = split(specifier)[0]
        declared = (name in package.dependencies() for package in self._packages.above(path))
        is_provided = _BUILT_IN.fullmatch(specifier) or name in ("vitest", "@jest/globals")
        return bool(is_provided) or any(declared)

    def by_tail(self, specifier: str) -> list[str]:
        """For an alias that no setting shows: the files whose paths end as the specifier does."""
        whole = specifier.lstrip(f"@~#$./{HERE}")
        for tail in filter(None, (whole, whole.partition("/")[2])):
            last, tail = name_of(_COMPILED.sub("", tail)), _COMPILED.sub("", tail)
            named = (p for end in ("", *_IMPLIED) for p in self._project.named.get(last + end, ()))
            stems = {parent(p) + f"/{last}" for p in named}
            fitting = (join(stem) for stem in stems if f"/{stem}".endswith(f"/{tail}"))
            if files := [file for stem in fitting for file in self.probe(stem)]:
                return files
        return []

    def _manual_mocks(self, specifier: str, files: Iterable[str]) -> Iterator[str]:
        if not self._mocks:
            return
        for file in files:
            stem = name_of(file).removesuffix(suffix_of(file))
            yield from self.probe(join(parent(file), "__mocks__", stem))
        if not specifier.startswith("."):
            for folder in self._mocks:
                yield from self.probe(join(folder, specifier.removeprefix("node:")))
