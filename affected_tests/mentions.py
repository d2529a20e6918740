"""Files and folders that code names without importing them. The same for every language."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from affected_tests import places
from affected_tests.facts import ANY, HERE, SOMEWHERE, Facts
from affected_tests.links import Link, Status, link_to
from affected_tests.lookup import Lookup, widened
from affected_tests.paths import ancestors, join, name_of, parent, stem_of, suffix_of, within
from affected_tests.project import Project

_TOO_COMMON = re.compile(r"(?:__init__|__main__|conftest|setup)\.py|index\.[jt]sx?")
_FEW_NAMESAKES = 2
_ONLY_A_SUFFIX = re.compile(r"[*/]*(\.\w+)")
_UNKNOWN_START = re.compile(r"\A(?:[^/]*\*[^/]*/|\.*/)*")


class Speaker(NamedTuple):
    """What about a file decides what its words can mean."""

    among_tests: bool
    home: str


class Mentions:
    def __init__(self, project: Project) -> None:
        self._project, self._lookup = project, Lookup(project)
        self._suffixes = {*self._lookup.by_suffix, *map(suffix_of, project.code)}
        known = project.named.keys() | self._lookup.by_stem.keys() | self._suffixes
        self._telling = project.words & known
        self._telling.update(
            w for w in project.words if "*" in w or ("/" in w and name_of(w.rstrip("/")) in known)
        )
        self._by_suffix = {
            word: found[1] for word in self._telling if (found := _ONLY_A_SUFFIX.fullmatch(word))
        }
        self._anywhere, self._named = cache(self._word), cache(self._links_to_name)
        self._found, self._candidates = cache(self._places), cache(self._grouped)
        self._above = cache(_by_name_upward)

    def links(self, path: str, facts: Facts, is_test: bool) -> list[Link]:
        speaker = Speaker(is_test or places.among_tests(path), self._project.home(path))
        is_code = path in self._project.code
        links: list[Link] = []
        above = self._above(parent(path))
        for word in self._telling.intersection(facts.words):
            # Few words name a folder above the file, so only those are resolved for it alone.
            own = above.get(word.rstrip("*/").rpartition("/")[2], "")
            if word.startswith(("./", "../")):
                beside = f"{HERE}/../{word}"
                if self._bases(path, _split(beside)[0], speaker):
                    links += self._path(path, beside, speaker)
                    if not path.endswith(".py"):  # Python's are relative to where it is started
                        continue
            links += self._anywhere(word, speaker, own)
            if is_code and word in self._by_suffix:
                links += self._any_with_suffix(path, self._by_suffix[word])
        for value in facts.paths if is_test else (*facts.paths, *facts.held):
            links += self._path(path, value, speaker)
        for value in facts.scans:
            links += self._scan(path, widened(value), facts, speaker)
        if is_code and (is_test or stem_of(path) in self._lookup.by_stem):
            links.append(self._companions(path, is_test))
        return links

    def handed_over(self, path: str, facts: Facts) -> Iterator[Link]:
        """The folders that a file could be giving to code that loads all that is in them."""
        speaker = Speaker(places.among_tests(path), self._project.home(path))
        named, folders = self._project.named, set()
        for name in (*facts.words, *facts.imports):
            tail = name.replace(".", "/").strip("/")
            if name_of(tail) in named:
                folders.update(self._found(tail, speaker))
        for value in (*facts.paths, *facts.held):
            folders.update(self._bases(path, _split(value)[0], speaker))
        for folder in (folders & self._project.folders) - {""}:
            yield Link(folder, Status.GUESSED, self._lookup.code(folder))

    def _word(self, word: str, speaker: Speaker, own_folder: str) -> list[Link]:
        """Links for a word that is relative to we know not what."""
        head, glob = _split(_UNKNOWN_START.sub("", word))
        if not head:
            if _ONLY_A_SUFFIX.fullmatch(glob):
                return []
            return [Link(word, Status.GUESSED, self._lookup.named_like(glob), runs=False)]
        is_path = "/" in word and bool(self._found(head, speaker))
        # Most strings with a gap are messages, and are not worth a pattern.
        glob = glob if not glob or suffix_of(glob) in self._suffixes else ANY
        return self._named(head if is_path else name_of(head), glob, is_path, speaker, own_folder)

    def _links_to_name(
        self, name: str, glob: str, is_path: bool, speaker: Speaker, own_folder: str
    ) -> list[Link]:
        found, lookup = self._found(name, speaker), self._lookup
        links = [] if glob else list(self._files(name, found, speaker))
        folders = self._project.folders.intersection(found)
        if not _is_selective(glob):
            above = {folder for folder in folders if within(own_folder, folder)}
            links += map(self._around, sorted(above))
            folders -= above
        # A lone word is most often a key or a label that some folder happens to share.
        apart = set() if is_path else {f for f in folders if not self._may_run_in(f, speaker)}
        if apart:
            files = [
                lookup.matching(f, glob) if _is_selective(glob) else lookup.assets(f) for f in apart
            ]
            links.append(Link(name, Status.GUESSED, _union(files), runs=False))
        if folders - apart:
            link = self._inside(name, folders - apart, glob, speaker.among_tests)
            links.append(link if is_path else link._replace(status=Status.GUESSED))
        return [link for link in links if link.files or link.if_idle]

    def _may_run_in(self, folder: str, speaker: Speaker) -> bool:
        if not speaker.among_tests or places.is_aside(f"{folder}/"):
            return False
        return within(self._project.home(folder), speaker.home)

    def _files(self, name: str, found: Iterable[str], speaker: Speaker) -> Iterator[Link]:
        files = self._project.files.intersection(() if _TOO_COMMON.fullmatch(name) else found)
        if "." in name or "/" in name:
            yield Link(name, Status.RESOLVED, files)
        else:
            yield Link(name, Status.GUESSED, files, runs=speaker.among_tests)
        if without_suffix := self._lookup.by_stem.get(name_of(name)):
            yield Link(name, Status.GUESSED, without_suffix, runs=False)

    def _path(self, path: str, value: str, speaker: Speaker) -> Iterator[Link]:
        head, glob = _split(value)
        bases = self._bases(path, head, speaker)
        for base in bases:
            if base == path:
                yield self._around(parent(path))
            elif base in self._project.files:
                yield link_to(base, [base])
            elif not within(path, base):
                yield self._inside(base, [base], glob, may_run=True)
            elif _is_selective(glob):
                yield Link(base, Status.GUESSED, self._lookup.matching(base, glob))
            else:
                yield self._around(base)
        if not bases:
            yield from self._anywhere(join(value[1:]), speaker, "")

    def _scan(self, path: str, value: str, facts: Facts, speaker: Speaker) -> Iterator[Link]:
        head, glob = _split(_UNKNOWN_START.sub("", value) if value.startswith("*") else value)
        if not head:
            yield self._scan_of_any_folder(glob, facts, speaker)
            return
        for base in self._bases(path, head, speaker):
            if base in self._project.files:
                yield link_to(base, [base])
            elif base or speaker.among_tests or head.startswith(HERE):
                files = self._lookup.matching(base, glob or ANY)
                is_sure = not within(path, base) and files.isdisjoint(self._project.code)
                yield Link(base, Status.RESOLVED if is_sure else Status.GUESSED, files)

    def _scan_of_any_folder(self, glob: str, facts: Facts, speaker: Speaker) -> Link:
        """A test that looks for files of some kind, in a folder we cannot tell, is a guard."""
        if glob.endswith("*"):
            suffixes = [self._by_suffix[word] for word in facts.words if word in self._by_suffix]
            globs = [f"*{suffix}" for suffix in suffixes]
        else:
            globs = [glob]
        found = [
            self._lookup.matching("", f"{ANY}/{it}")
            for it in globs
            if speaker.among_tests or "*" not in it
        ]
        return Link(glob, Status.GUESSED, _union(found), runs="*" not in glob)

    def _bases(self, path: str, head: str, speaker: Speaker) -> list[str]:
        """The files or folders that the known start of a path could be."""
        if head.startswith(HERE):
            base = join(path, head[1:])
            return [base] if base in self._project.files or base in self._project.folders else []
        tail = join(head.removeprefix(SOMEWHERE))
        if not tail:
            return [""]
        # `module.__file__` is taken for a package's, so its folder may really be the module.
        modules = self._found(f"{tail}.py", speaker) if head.startswith(SOMEWHERE) else ()
        return self._found(tail, speaker) or [*map(parent, modules)]

    def _places(self, tail: str, speaker: Speaker) -> list[str]:
        """What a name can mean. A product does not mean its tests' files, and a project means
        its own, or else the few others of that name."""
        found, by_home = self._candidates(tail, speaker.among_tests)
        if len(found) <= _FEW_NAMESAKES or not speaker.home:
            return found
        related = (h for h in by_home if within(speaker.home, h) or within(h, speaker.home))
        return [path for home in related for path in by_home[home]]

    def _grouped(self, tail: str, among_tests: bool) -> tuple[list[str], dict[str, list[str]]]:
        found = self._lookup.ending_in(tail)
        if found and not among_tests and not places.among_tests(f"{tail}/"):
            found = [path for path in found if places.test_folder(f"{path}/") is None]
        by_home: dict[str, list[str]] = {}
        for path in found:
            by_home.setdefault(self._project.home(path), []).append(path)
        return found, by_home

    def _inside(self, name: str, folders: Collection[str], glob: str, may_run: bool) -> Link:
        """Folders' data, and the code there that no test is known to reach in another way."""
        lookup = self._lookup
        if _is_selective(glob):
            files = _union([lookup.matching(folder, glob) for folder in folders])
            is_data = files.isdisjoint(self._project.code)
            return Link(name, Status.RESOLVED if is_data else Status.GUESSED, files)
        idle = _union([lookup.code(folder) for folder in folders if may_run])
        return Link(name, Status.RESOLVED, _union([lookup.assets(f) for f in folders]), idle)

    def _around(self, folder: str) -> Link:
        """Code that takes hold of a folder above itself may read any data there."""
        return Link(folder, Status.GUESSED, self._lookup.data(folder), runs=False)

    def _any_with_suffix(self, path: str, suffix: str) -> Iterator[Link]:
        if suffix in self._lookup.by_suffix:
            folder = places.test_folder(path) or parent(path)
            files = self._lookup.matching(folder, ANY + suffix)
            yield Link(suffix, Status.GUESSED, files, runs=False)

    def _companions(self, path: str, is_test: bool) -> Link:
        """Snapshots, recordings, stubs and data folders that are named after the file."""
        stem, folder = stem_of(path), parent(path)
        namesakes = self._lookup.by_stem.get(stem, ())
        if not is_test:
            beside = (file for file in namesakes if parent(file) == folder)
            return link_to("its name", beside, Status.GUESSED)
        found = [file for file in namesakes if within(file, folder)]
        tests = places.test_folder(path) or folder
        for name in (stem, name_of(path), f"{name_of(path)}-snapshots"):
            for own in self._project.folders.intersection(self._project.named.get(name, ())):
                found += self._lookup.assets(own) if within(own, tests) else ()
        return link_to("its name", found)


def _by_name_upward(folder: str) -> dict[str, str]:
    return {name_of(up): up for up in reversed(ancestors(f"{folder}/"))}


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
