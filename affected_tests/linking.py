"""From every file's facts to the graph."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from affected_tests import cache, places, texts
from affected_tests.facts import ANY, IN_ANY_FOLDER, Facts, Mark
from affected_tests.graph import Graph
from affected_tests.languages.language import Language, Resolver
from affected_tests.links import Link, Status, link_to
from affected_tests.mentions import Mentions
from affected_tests.paths import suffix_of
from affected_tests.project import Project

WORTH_KEEPING = 500
"""Files."""


def build_graph(
    project: Project,
    resolvers: Mapping[Language, Resolver],
    tests: Collection[str],
    folder: Path | None = None,
) -> Graph:
    """A large graph is kept in `folder`, and serves until a reference or a setting changes."""
    if folder is None or len(project.facts) < WORTH_KEEPING:
        graph = _linked(project, resolvers, tests)
    else:
        # Sorted, since the order of the facts depends on which of them were cached.
        grounds = [sorted(project.present), project.beneath(""), project.aliases, project.facts]
        key = json.dumps(grounds, sort_keys=True)
        kept = cache.load_graph(folder, key)
        if kept and project.versions_of(kept[0]) == kept[0]:
            graph = Graph.of_edges(kept[1])
        else:
            graph = _linked(project, resolvers, tests)
            cache.store_graph(folder, key, [project.versions_of(project.read), graph.edges()])
    graph.close(tests, settings=list(filter(texts.is_settings, project.facts)))
    return graph


def _linked(
    project: Project, resolvers: Mapping[Language, Resolver], tests: Collection[str]
) -> Graph:
    linker = _Linker(project, resolvers, tests)
    graph = Graph()
    graph.add((path, linker.links(path, facts)) for path, facts in project.facts.items())
    graph.add((alias, [link_to("symlink", ends)]) for alias, ends in project.aliases.items())
    # A plugin loader is told its folder by its caller, or by a module of settings.
    tellers = {file for loader in linker.loaders for file in (loader, *graph.beside(loader))}
    graph.add(
        (path, linker.mentions.handed_over(path, project.facts[path]))
        for path in tellers & project.facts.keys()
    )
    return graph


class _Linker:
    def __init__(
        self, project: Project, resolvers: Mapping[Language, Resolver], tests: Collection[str]
    ) -> None:
        self._resolvers, self._tests = resolvers, tests
        self._by_suffix = {
            s: resolvers[language] for language in resolvers for s in language.suffixes
        }
        self.mentions = Mentions(project)
        self.loaders: set[str] = set()
        """Files that load whatever is in a folder that they are given."""
        self._tools = {"ls-files": Link("git ls-files", Status.GUESSED, project.files, runs=False)}
        for language in resolvers:
            code = frozenset(path for path in project.code if path.endswith(language.suffixes))
            everything = Link(language.name, Status.GUESSED, code, runs=False)
            self._tools |= dict.fromkeys(language.checkers, everything)

    def links(self, path: str, facts: Facts) -> list[Link]:
        links: list[Link] = []
        if own := self._by_suffix.get(suffix_of(path)):
            links += own.links(path, facts)
            unknown = Status.UNKNOWN
            if any(_loads_a_folder(link, facts) for link in links if link.status is unknown):
                self.loaders.add(path)
            if places.among_tests(path):
                links += self._checkers(facts)
        for resolver in self._resolvers.values():
            links += resolver.mentions(path, facts)
        return links + self.mentions.links(path, facts, path in self._tests)

    def _checkers(self, facts: Facts) -> Iterator[Link]:
        names = {name.partition(".")[0] for name in facts.imports}
        if Mark.STARTS_PROGRAMS in facts.marks:
            names.update(word.removesuffix(".__main__") for word in facts.words)
        return (self._tools[name] for name in names & self._tools.keys())


def _loads_a_folder(link: Link, facts: Facts) -> bool:
    return link.reference == IN_ANY_FOLDER or any(scan.startswith(ANY) for scan in facts.scans)
