"""The base and the head seen as one project, so that what was deleted or shadowed still counts."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from affected_tests import cache, texts
from affected_tests.facts import Facts, Mark
from affected_tests.parsing import Parse, parse_files
from affected_tests.paths import ancestors, join, name_of, parent, suffix_of, within
from affected_tests.places import among_tests
from affected_tests.trees import Tree, submodules, symlinks


class Project:
    def __init__(
        self,
        base: Tree,
        head: Tree,
        parsers: Mapping[str, Parse],
        cache_folder: Path | None,
        processes: int = 1,
    ) -> None:
        self._base, self._head, self._parsers, self._processes = base, head, parsers, processes
        self._sorted = sorted(base.files().keys() | head.files().keys())
        self.aliases = dict(self._aliases())
        """For each path that leads through a symlink: the link, and the real file."""
        self._sorted = sorted({*self._sorted, *self.aliases})
        self.files = frozenset(self._sorted)
        self.present = head.files().keys()
        """The files of the head alone."""
        self.folders = {
            "",
            *(up for f in set(map(parent, self.files)) for up in ancestors(f"{f}/")),
        }
        self.named: dict[str, list[str]] = {}
        """Files and folders, by their last part."""
        for path in (*self._sorted, *sorted(self.folders - self.files - {""})):
            self.named.setdefault(name_of(path), []).append(path)
        suffixes = tuple(parsers)
        self.code = frozenset(path for path in self._sorted if path.endswith(suffixes))
        manifests = self.called("package.json", "pyproject.toml", "setup.cfg")
        self.homes = {"", *(parent(path) for path in manifests if not among_tests(path))}
        """The folders that are projects of their own."""
        self._home_of: dict[str, str] = {}
        self.read: set[str] = set()
        """The files whose whole text someone has asked for."""
        self.facts = self._parse(cache_folder)
        self.words: set[str] = set().union(*(facts.words for facts in self.facts.values()))

    def beneath(self, folder: str) -> Sequence[str]:
        if not folder:
            return self._sorted
        # "0" is the character after "/".
        start, end = (bisect_left(self._sorted, folder + edge) for edge in "/0")
        return self._sorted[start:end]

    def home(self, path: str) -> str:
        folder = parent(path)
        if folder not in self._home_of:
            self._home_of[folder] = next((up for up in ancestors(path) if up in self.homes), "")
        return self._home_of[folder]

    def is_product_with_examples(self, path: str) -> bool:
        """Such a module may be run as a test, but is loaded and used like any other code."""
        has_examples = Mark.HAS_EXAMPLES in self.facts.get(path, Facts()).marks
        return has_examples and path in self.code and not among_tests(path)

    def called(self, *names: str) -> list[str]:
        """The files with one of these names, apart from those of installed packages."""
        found = (path for name in names for path in self.named.get(name, ()))
        return [path for path in found if path in self.files and not _is_vendored(path)]

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield each file's text: the base's where it differs, and then the head's."""
        wanted = list(paths)
        self.read.update(wanted)
        for tree, own in self._versions(wanted):
            for path, content in tree.read(own):
                yield path, content.decode("utf-8-sig", errors="replace")

    def versions_of(self, paths: Iterable[str]) -> dict[str, list[str | None]]:
        return {path: [t.files().get(path) for t in (self._base, self._head)] for path in paths}

    def _versions(self, paths: Sequence[str]) -> Iterator[tuple[Tree, list[str]]]:
        old, new = self._base.files(), self._head.files()
        yield self._base, [path for path in paths if path in old and old[path] != new.get(path)]
        yield self._head, [path for path in paths if path in new]

    def _aliases(self) -> Iterator[tuple[str, tuple[str, str]]]:
        for tree in (self._base, self._head):
            for link, content in tree.read(symlinks(tree)):
                target = join(parent(link), os.fsdecode(content))
                if target in tree.files():
                    yield link, (link, target)
                elif not within(link, target):  # a link to a folder above it would never end
                    for real in self.beneath(target):
                        yield link + real[len(target) :], (link, real)

    def _parse(self, cache_folder: Path | None) -> dict[str, Facts]:
        readable = [
            path
            for path in self._sorted
            if (path in self.code or texts.is_read(path)) and not _is_vendored(path)
        ]
        facts: dict[str, Facts] = {}
        for tree, paths in self._versions(readable):
            for path, found in self._facts_in(tree, paths, cache_folder):
                facts[path] = facts[path].merged(found) if path in facts else found
        for alias, (_, real) in self.aliases.items():
            if real in facts:
                facts[alias] = facts[real]
        return facts

    def _facts_in(
        self, tree: Tree, paths: Sequence[str], cache_folder: Path | None
    ) -> Iterator[tuple[str, Facts]]:
        ids, skipped = tree.files(), symlinks(tree) | submodules(tree)
        sharing = defaultdict(list)
        for path in paths:
            if path not in skipped:
                sharing[f"{ids[path]}{suffix_of(path)}"].append(path)
        known = cache.load(cache_folder, list(sharing)) if cache_folder and sharing else {}
        missing = {same[0]: key for key, same in sharing.items() if key not in known}
        parsed = parse_files(tree, list(missing), self._parsers, self._processes)
        fresh = {missing[path]: facts for path, facts in parsed.items()}
        if cache_folder and fresh:
            cache.store(cache_folder, fresh)
        for key, facts in (known | fresh).items():
            yield from ((path, facts) for path in sharing[key])


def _is_vendored(path: str) -> bool:
    return "node_modules/" in path
