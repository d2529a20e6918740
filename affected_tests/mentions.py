"""Files and folders that code names without importing them. The same for every language."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from affected_tests import places
from affected_tests.facts import ANY, HERE, SOMEWHERE, Facts
from affected_tests.links import Link, Status, link_to
from affected_tests.lookup import Lookup, widened
from affected_tests.paths import join, name_of, parent, stem_of, suffix_of, within
from affected_tests.project import Project

_TOO_COMMON = re.compile(r"(?:__init__|__main__|conftest|setup)\.py|index\.[jt]sx?")
_ONLY_A_SUFFIX = re.compile(r"[*/]*(\.\w+)")
_UNKNOWN_START = re.compile(r"\A(?:[^/]*\*[^/]*/|\.*/)*")


class Mentions:
    def __init__(self, project: Project) -> None:
        self._project, self._lookup = project, Lookup(project)
        known = project.named.keys() | self._lookup.by_stem.keys() | self._lookup.by_suffix.keys()
        known.update(map(suffix_of, project.code))
        self._telling = {w for w in project.words if "*" in w or name_of(w.rstrip("/")) in known}
        self._by_suffix = {
            word: found[1] for word in self._telling if (found := _ONLY_A_SUFFIX.fullmatch(word))
        }
        self._anywhere = cache(self._merged)

    def links(self, path: str, facts: Facts, is_test: bool) -> list[Link]:
        among_tests, is_code = is_test or places.among_tests(path), path in self._project.code
        links, above = [], path.split("/")[:-1]
        for word in self._telling.intersection(facts.words):
            # Few words name a folder above the file, so only those are resolved for it alone.
            own = parent(path) if name_of(word.rstrip("*/")) in above else ""
            links += self._anywhere(word, among_tests, own)
            if word[0] == "." and (beside := join(path, "..", word)) in self._project.files:
                links.append(link_to(word, [beside]))
            if is_code and word in self._by_suffix:
                links += self._any_with_suffix(path, self._by_suffix[word])
        for value in facts.paths if is_test else (*facts.paths, *facts.held):
            links += self._path(path, value, among_tests)
        for value in facts.scans:
            links += self._scan(path, widened(value), facts, among_tests)
        if is_code and (is_test or stem_of(path) in self._lookup.by_stem):
            links.append(self._companions(path, is_test))
        return links

    def handed_over(self, path: str, facts: Facts) -> Iterator[Link]:
        """The folders that a file could be giving to code that loads all that is in them."""
        among_tests, folders = places.among_tests(path), set()
        for name in (*facts.words, *facts.imports):
            if (tail := name.replace(".", "/").strip("/")).rpartition("/")[
                2
            ] in self._project.named:
                folders.update(self._found(tail, among_tests))
        for value in (*facts.paths, *facts.held):
            folders.update(self._bases(path, _split(value)[0], among_tests))
        for folder in (folders & self._project.folders) - {""}:
            yield Link(folder, Status.GUESSED, self._lookup.code(folder))

    def _merged(self, word: str, among_tests: bool, own_folder: str) -> list[Link]:
        kinds: dict[tuple[Status, bool], list[Link]] = {}
        for link in self._word(word, among_tests, own_folder):
            if link.files or link.if_idle:
                kinds.setdefault((link.status, link.runs), []).append(link)
        return [
            Link(
                word,
                status,
                _union([it.files for it in same]),
                _union([it.if_idle for it in same]),
                runs,
            )
            for (status, runs), same in kinds.items()
        ]

    def _word(self, word: str, among_tests: bool, own_folder: str) -> Iterator[Link]:
        """Links for a word that is relative to we know not what."""
        head, glob = _split(_UNKNOWN_START.sub("", word))
        if not head:
            if not _ONLY_A_SUFFIX.fullmatch(glob):
                yield Link(word, Status.GUESSED, self._lookup.named_like(glob), runs=False)
            return
        whole = self._found(head, among_tests)
        found = whole or self._found(name_of(head), among_tests)
        is_path = bool(whole) and "/" in word
        if not glob:
            yield from self._files(head if whole else name_of(head), found, among_tests)
        for folder in self._project.folders.intersection(found):
            if within(own_folder, folder) and not _is_selective(glob):
                yield self._around(folder)
            elif is_path:
                yield self._inside(folder, glob, among_tests)
            else:  # most such words are keys and labels that a folder happens to share
                may_run = among_tests and not places.is_aside(f"{folder}/")
                yield self._inside(folder, glob, may_run)._replace(
                    status=Status.GUESSED, runs=may_run
                )

    def _files(self, name: str, found: Iterable[str], among_tests: bool) -> Iterator[Link]:
        files = self._project.files.intersection(() if _TOO_COMMON.fullmatch(name) else found)
        if "." in name or "/" in name:
            yield Link(name, Status.RESOLVED, files)
        else:
            yield Link(name, Status.GUESSED, files, runs=among_tests)
        yield Link(
            name, Status.GUESSED, self._lookup.by_stem.get(name_of(name), frozenset()), runs=False
        )

    def _path(self, path: str, value: str, among_tests: bool) -> Iterator[Link]:
        head, glob = _split(value)
        bases = self._bases(path, head, among_tests)
        for base in bases:
            if base == path:
                yield self._around(parent(path))
            elif base in self._project.files:
                yield link_to(base, [base])
            elif not within(path, base):
                yield self._inside(base, glob, may_run=True)
            elif _is_selective(glob):
                yield Link(base, Status.GUESSED, self._lookup.matching(base, glob))
            else:
                yield self._around(base)
        if not bases:
            yield from self._anywhere(join(value[1:]), among_tests, "")

    def _scan(self, path: str, value: str, facts: Facts, among_tests: bool) -> Iterator[Link]:
        head, glob = _split(_UNKNOWN_START.sub("", value) if value.startswith("*") else value)
        if not head:
            yield self._scan_of_any_folder(glob, facts, among_tests)
            return
        for base in self._bases(path, head, among_tests):
            if base in self._project.files:
                yield link_to(base, [base])
            elif base or among_tests or head.startswith(HERE):
                files = self._lookup.matching(base, glob or ANY)
                is_sure = not within(path, base) and files.isdisjoint(self._project.code)
                yield Link(base, Status.RESOLVED if is_sure else Status.GUESSED, files)

    def _scan_of_any_folder(self, glob: str, facts: Facts, among_tests: bool) -> Link:
        """A test that looks for files of some kind, in a folder we cannot tell, is a guard."""
        if glob.endswith("*"):
            suffixes = [self._by_suffix[word] for word in facts.words if word in self._by_suffix]
            globs = [f"*{suffix}" for suffix in suffixes]
        else:
            globs = [glob]
        found = [
            self._lookup.matching("", f"{ANY}/{it}") for it in globs if among_tests or "*" not in it
        ]
        return Link(glob, Status.GUESSED, _union(found), runs="*" not in glob)

    def _bases(self, path: str, head: str, among_tests: bool) -> list[str]:
        """The files or folders that the known start of a path could be."""
        if head.startswith(HERE):
            base = join(path, head[1:])
            return [base] if base in self._project.files or base in self._project.folders else []
        tail = join(head.removeprefix(SOMEWHERE))
        if not tail:
            return [""]
        # `module.__file__` is taken for a package's, so its folder may really be the module.
        return self._found(tail, among_tests) or [*map(parent, self._found(f"{tail}.py", True))]

    def _found(self, tail: str, among_tests: bool) -> list[str]:
        found = self._lookup.ending_in(tail)
        if among_tests or places.among_tests(f"{tail}/"):
            return found
        return [path for path in found if places.test_folder(f"{path}/") is None]

    def _inside(self, folder: str, glob: str, may_run: bool) -> Link:
        """A folder's data, and the code there that no test is known to reach in another way."""
        code = self._lookup.code(folder)
        if not _is_selective(glob):
            idle = code if may_run else frozenset()
            return Link(folder, Status.RESOLVED, self._lookup.assets(folder), idle)
        files = self._lookup.matching(folder, glob)
        return Link(folder, Status.RESOLVED if files.isdisjoint(code) else Status.GUESSED, files)

    def _around(self, folder: str) -> Link:
        """Code that takes hold of a folder above itself may read any data there."""
        return Link(folder, Status.GUESSED, self._lookup.data(folder), runs=False)

    def _any_with_suffix(self, path: str, suffix: str) -> Iterator[Link]:
        if suffix in self._lookup.by_suffix:
            folder = places.test_folder(path) or parent(path)
            yield Link(
                suffix, Status.GUESSED, self._lookup.matching(folder, ANY + suffix), runs=False
            )

    def _companions(self, path: str, is_test: bool) -> Link:
        """Snapshots, recordings, stubs and data folders that are named after the file."""
        stem, folder = stem_of(path), parent(path)
        namesakes = self._lookup.by_stem.get(stem, ())
        if not is_test:
            return link_to(
                "its name", (f for f in namesakes if parent(f) == folder), Status.GUESSED
            )
        found, tests = (
            [f for f in namesakes if within(f, folder)],
            places.test_folder(path) or folder,
        )
        for name in (stem, name_of(path), f"{name_of(path)}-snapshots"):
            for own in self._project.folders.intersection(self._project.named.get(name, ())):
                found += self._lookup.assets(own) if within(own, tests) else ()
        return link_to("its name", found)


def _split(value: str) -> tuple[str, str]:
    """Split a path into its known folders, and the glob that follows them."""
    if "*" not in value:
        return value.rstrip("/"), ""
    head = parent(value.partition("*")[0])
    return head, value[len(head) :].lstrip("/")


def _is_selective(glob: str) -> bool:
    return bool(glob) and not glob.endswith("*")


def _union(sets: Sequence[frozenset[str]]) -> frozenset[str]:
    return sets[0] if len(sets) == 1 else frozenset().union(*sets)
