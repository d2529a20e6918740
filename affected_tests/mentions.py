"""Files and folders that code names without importing them. The same for every language."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from affected_tests import places
from affected_tests.facts import ANY, HERE, SOMEWHERE, Facts
from affected_tests.globs import matcher
from affected_tests.links import Link, Status, link_to
from affected_tests.paths import join, name_of, parent, stem_of, suffix_of, within
from affected_tests.project import Project

_TOO_COMMON = re.compile(r"(?:__init__|__main__|conftest|setup)\.py|index\.[jt]sx?")
_ONLY_A_SUFFIX = re.compile(r"[*/]*(\.\w+)")
_LEADING_GAPS = re.compile(r"(?:[^/]*\*[^/]*/|\.*/)*")
_CHOICES = re.compile(r"\{[^{}]*,[^{}]*\}|[@+?]?\([^()]*\|[^()]*\)")
# Folders that pytest plugins read for a test, with no word about them in the test.
_BESIDE_TESTS = {"shared_datadir": "data"}


class Mentions:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._words: dict[tuple[str, bool], list[Link]] = {}
        self._globs: dict[tuple[str, str], frozenset[str]] = {}
        self._folders: dict[str, tuple[frozenset[str], frozenset[str]]] = {}

    def links(self, path: str, facts: Facts, is_test: bool) -> Iterator[Link]:
        among_tests = is_test or places.among_tests(path)
        for word in self._telling_words.intersection(facts.words):
            yield from self._word(path, word, among_tests)
        for value in facts.paths if is_test else (*facts.paths, *facts.held):
            yield from self._path(path, value, among_tests)
        for value in facts.scans:
            yield from self._scan(path, value, facts, among_tests)
        if path in self._project.code:
            yield self._companions(path, facts, is_test)

    def handed_over(self, path: str, facts: Facts) -> Iterator[Link]:
        """The folders that a file could be giving to code that loads all that is in them."""
        folders = set()
        for name in (*facts.words, *facts.imports):
            folders.update(self._ending_in(join(name.replace(".", "/"))))
        for value in (*facts.paths, *facts.held):
            folders.update(self._bases(path, value.partition("*")[0]))
        for folder in folders & self._project.folders - {""}:
            if places.among_tests(path) or not places.among_tests(f"{folder}/"):
                yield Link(folder, Status.GUESSED, self._contents(folder)[1])

    def _word(self, path: str, word: str, among_tests: bool) -> Iterator[Link]:
        if (
            word.startswith(("./", "../"))
            and (beside := join(path, "..", word)) in self._project.files
        ):
            yield link_to(word, [beside])
        elif suffix := _ONLY_A_SUFFIX.fullmatch(word):
            yield from self._any_with_suffix(path, suffix[1])
        if (word, among_tests) not in self._words:
            self._words[word, among_tests] = list(self._anywhere(word, among_tests))
        for link in self._words[word, among_tests]:
            yield self._around(link.reference) if within(path, link.reference) else link

    def _anywhere(self, word: str, among_tests: bool) -> Iterator[Link]:
        """Links for a word that is relative to we know not what. A folder's is named after it."""
        head, glob = _split(word[_LEADING_GAPS.match(word).end() :])  # type: ignore[union-attr]
        is_path = "/" in word
        found = self._ending_in(head) or (self._ending_in(name_of(head)) if not glob else [])
        if not among_tests and "/" not in head:  # a product does not read its own tests' files
            found = [path for path in found if places.test_folder(f"{path}/") is None]
        files = [path for path in found if path in self._project.files]
        if files and not glob and not _TOO_COMMON.fullmatch(head):
            if suffix_of(head) or is_path:
                yield link_to(f"/{word}", (f for f in files if within_name(f, head)))
            else:
                yield link_to(f"/{word}", files, Status.GUESSED)._replace(runs=among_tests)
        for folder in self._project.folders.intersection(found):
            link = self._inside(folder, glob, among_tests)
            if not is_path or not f"/{folder}".endswith(f"/{head}"):
                link = link._replace(status=Status.GUESSED, runs=among_tests)
            yield link
        if not glob and (namesakes := self._by_stem.get(name_of(head))):
            yield Link(f"/{word}", Status.GUESSED, namesakes, runs=False)
        if not head and (named := self._named_like(glob, among_tests)):
            yield Link(f"/{word}", Status.GUESSED, named, runs=False)

    def _path(self, path: str, value: str, among_tests: bool) -> Iterator[Link]:
        head, glob = _split(value)
        bases = self._bases(path, head)
        for base in bases:
            if base in self._project.files and base != path:
                yield link_to(base, [base])
            elif base == path or (within(path, base) and not _is_selective(glob)):
                yield self._around(parent(path) if base == path else base)
            else:
                link = self._inside(base, glob, True)
                yield link._replace(status=Status.GUESSED) if within(path, base) else link
        if not bases:
            yield from self._anywhere(join(value[1:]), among_tests)

    def _scan(self, path: str, value: str, facts: Facts, among_tests: bool) -> Iterator[Link]:
        head, glob = _split(_CHOICES.sub("*", value))
        if not head and (rest := glob[_LEADING_GAPS.match(glob).end() :]) != name_of(glob):  # type: ignore[union-attr]
            head, glob = _split(rest)
        if not head and (known := re.search(r"(?:^|/)([^*/]+(?:/[^*/]+)*)/(.*)", glob)):
            head, glob = known[1], known[2]
        if not head:  # it could be any folder
            suffixes = {suffix_of(glob), *(facts.words if glob.endswith("*") else ())}
            if among_tests or "*" not in name_of(glob):
                wanted = filter(matcher([f"{ANY}/{name_of(glob)}"]), self._project.code)
                yield link_to(
                    value, (f for f in wanted if suffix_of(f) in suffixes), Status.GUESSED
                )
            return
        for base in self._bases(path, head):
            if base in self._project.files:
                yield link_to(base, [base])
            elif base or among_tests or head.startswith(HERE):
                files = self._matching(base, glob or ANY)
                is_sure = not within(path, base) and files.isdisjoint(self._project.code)
                yield Link(base, Status.RESOLVED if is_sure else Status.GUESSED, files)

    def _bases(self, path: str, head: str) -> list[str]:
        """The files or folders that the known start of a path could be."""
        project = self._project
        if head.startswith(HERE):
            base = join(path, head[1:])
            return [base] if base in project.files or base in project.folders else []
        tail = join(head.removeprefix(SOMEWHERE))
        if not tail:
            return [""]
        # `module.__file__` is taken for a package's, so its folder may really be the module.
        return self._ending_in(tail) or [parent(file) for file in self._ending_in(f"{tail}.py")]

    def _inside(self, folder: str, glob: str, may_run: bool) -> Link:
        """A folder's data, and the code there that no test is known to reach in any other way."""
        assets, code = self._contents(folder)
        if not _is_selective(glob):
            return Link(folder, Status.RESOLVED, assets, code if may_run else frozenset())
        files = self._matching(folder, glob)
        return Link(folder, Status.RESOLVED if files.isdisjoint(code) else Status.GUESSED, files)

    def _around(self, folder: str) -> Link:
        """Code that takes hold of a folder above itself may read any data there."""
        if ("around", folder) not in self._globs:
            data = (path for path in self._contents(folder)[0] if not places.is_paperwork(path))
            self._globs["around", folder] = frozenset(data)
        return Link(folder, Status.GUESSED, self._globs["around", folder], runs=False)

    def _any_with_suffix(self, path: str, suffix: str) -> Iterator[Link]:
        if suffix in self._asset_suffixes and path in self._project.code:
            folder = places.test_folder(path) or parent(path)
            yield Link(suffix, Status.GUESSED, self._matching(folder, ANY + suffix), runs=False)

    def _named_like(self, glob: str, among_tests: bool) -> frozenset[str]:
        """Data whose name fits a template such as f"report_{year}.csv"."""
        suffix = suffix_of(glob)
        if suffix not in self._asset_suffixes or _ONLY_A_SUFFIX.fullmatch(glob):
            return frozenset()
        fits = matcher([f"{ANY}/{glob}"])
        return frozenset(filter(fits, self._asset_suffixes[suffix]))

    def _companions(self, path: str, facts: Facts, is_test: bool) -> Link:
        """Snapshots, recordings, stubs and data folders that are named after the file."""
        stem, folder = stem_of(path), parent(path)
        found = [file for file in self._by_stem.get(stem, ()) if parent(file) == folder]
        if not is_test:
            return link_to("its name", found, Status.GUESSED)
        found += (file for file in self._by_stem.get(stem, ()) if within(file, folder))
        names = (stem, name_of(path), f"{name_of(path)}-snapshots")
        for name in names:
            for own in self._project.named.get(name, ()):
                if own in self._project.folders and within(own, places.test_folder(path) or folder):
                    found += self._contents(own)[0]
        return link_to("its name", found)

    def _matching(self, folder: str, glob: str) -> frozenset[str]:
        """The files beneath `folder` that match, or are in a folder that does."""
        if (f"/{folder}", glob) not in self._globs:
            plain = re.sub(r"\[[^\]/]+\]", "*", glob)
            fits, start = matcher([f"./{plain}", f"./{plain}/{ANY}"]), len(folder) + bool(folder)
            found = (path for path in self._project.beneath(folder) if fits(path[start:]))
            self._globs[f"/{folder}", glob] = frozenset(found)
        return self._globs[f"/{folder}", glob]

    def _contents(self, folder: str) -> tuple[frozenset[str], frozenset[str]]:
        """A folder's assets, and its code."""
        if folder not in self._folders:
            files = frozenset(self._project.beneath(folder))
            self._folders[folder] = files - self._project.code, files & self._project.code
        return self._folders[folder]

    def _ending_in(self, tail: str) -> list[str]:
        named = self._project.named.get(name_of(tail), ())
        return [path for path in named if path == tail or path.endswith(f"/{tail}")]

    @cached_property
    def _by_stem(self) -> dict[str, frozenset[str]]:
        return _grouped((stem_of(path), path) for path in self._contents("")[0] if stem_of(path))

    @cached_property
    def _asset_suffixes(self) -> dict[str, frozenset[str]]:
        return _grouped(
            (suffix_of(path), path) for path in self._contents("")[0] if "." in name_of(path)
        )

    @cached_property
    def _telling_words(self) -> set[str]:
        """The words of the whole project that could name something in it."""
        words = set().union(*(facts.words for facts in self._project.facts.values()))
        known = self._project.named.keys() | self._by_stem.keys() | self._asset_suffixes.keys()
        return {w for w in words if "*" in w or w.rstrip("/").rpartition("/")[2] in known}


def within_name(file: str, head: str) -> bool:
    return not _TOO_COMMON.fullmatch(name_of(file)) or f"/{file}".endswith(f"/{head}")


def _split(value: str) -> tuple[str, str]:
    """Split a path into its known folders, and the glob that follows them."""
    if "*" not in value:
        return value.rstrip("/"), ""
    head = parent(value.partition("*")[0])
    return head, value[len(head) :].lstrip("/")


def _is_selective(glob: str) -> bool:
    return bool(glob) and not glob.endswith("*")


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, frozenset[str]]:
    groups: dict[str, list[str]] = {}
    for key, path in pairs:
        groups.setdefault(key, []).append(path)
    return {key: frozenset(paths) for key, paths in groups.items()}
