"""The links of Python files, and of words in any file that name a Python module."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import filterfalse

from affected_tests import places, texts
from affected_tests.facts import ANY, HERE, IN_ANY_FOLDER, SOMEWHERE, Facts, Mark
from affected_tests.languages.python import packaging
from affected_tests.languages.python.discovery import Discovery
from affected_tests.languages.python.modules import OWN_NAME, Modules
from affected_tests.links import Link, Status, link_to
from affected_tests.lookup import grouped
from affected_tests.paths import ancestors, join, name_of, parent, relative
from affected_tests.project import Project

_MODULE_WORD = re.compile(r"[^\s/@+~-]+")
_LAZY_IMPORT = (ANY, f"{OWN_NAME}.{ANY}", f".{ANY}")
_NEVER_PLUGINS = ("__main__.py", "setup.py", "conftest.py", "noxfile.py")


class Resolver:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._discovery = Discovery(project)
        self._words: dict[tuple[object, ...], list[Link]] = {}
        self._loadable = cache(lambda among_tests: frozenset(self._possible_plugins(among_tests)))

    def tests(self, runner: str | None, cwd: str) -> Iterable[str]:
        return self._discovery.started_in(cwd) if runner else self._discovery.everywhere(cwd)

    def inspected(self, runner: str | None, cwd: str) -> Iterable[str]:
        discover = self._discovery.started_in if runner else self._discovery.everywhere
        return discover(cwd, inspected=True)

    def links(self, path: str, facts: Facts) -> Iterator[Link]:
        modules = self._modules
        yield modules.enclosing(parent(path))
        yield from modules.all_imported(path, facts.imports)
        for name in facts.computed:
            if name not in _LAZY_IMPORT or not self._has_lazy_table(path, facts):
                yield self._computed(path, name)
        if name_of(path) == "__init__.py":  # `from package import *` loads what `__all__` lists
            listed = (join(parent(path), word) for word in facts.words if word.isidentifier())
            children = (stem + end for stem in listed for end in (".py", "/__init__.py"))
            yield link_to("__all__", filter(self._project.files.__contains__, children))
        if Mark.LOADS_ENTRY_POINTS in facts.marks and _imports_metadata(facts):
            yield self._computed(path, ANY)

    def mentions(self, path: str, facts: Facts) -> Iterator[Link]:
        if facts.examples and (path not in self._project.code or self._runs_examples):
            yield from (self._modules.imported(path, name) for name in facts.examples)
        if path in self._tests:
            yield from (*self._session(path), self._namesakes(path), self._version(path, facts))
        if words := self._telling_words.intersection(facts.words):
            yield from self._in_words(path, words, facts)
        if self._groups and path.endswith(".py"):
            yield from (self._group(path, group) for group in self._groups.keys() & facts.words)

    def _in_words(self, path: str, words: set[str], facts: Facts) -> Iterator[Link]:
        is_python, runs_modules = path.endswith(".py"), self._starts_programs(path, facts)
        context = (self._modules.near(path), runs_modules, Mark.LISTS_APPS in facts.marks)
        for word in words:
            if word.startswith("."):
                yield from [self._modules.imported(path, word)] if is_python else []
            elif is_python or runs_modules or self._is_setting(path, word):
                if (key := (*context, word)) not in self._words:
                    found = self._word(path, word, *context[1:])
                    self._words[key] = [link for link in found if link.files]
                yield from self._words[key]

    def _is_setting(self, path: str, word: str) -> bool:
        """Whether a word in an asset is a Python name, not a key or host that starts like one."""
        if path in self._project.code:
            return False
        first, _, rest = word.partition(".")
        is_deep = f"{first}.{rest.partition('.')[0]}" in self._modules.index
        if not rest:
            return word in self._entries and word not in self._modules.first_parts
        return is_deep or not texts.is_template(path)

    def _word(self, path: str, word: str, runs_modules: bool, lists_apps: bool) -> Iterator[Link]:
        modules = self._modules
        for entry in self._entries.get(word, ()):
            is_lone = entry.group == packaging.COMMANDS and word in modules.first_parts
            if runs_modules or not is_lone:
                yield modules.imported(entry.home, entry.module)
        if "*" in word:
            yield link_to(word, self._without_tests(modules.matching(path, word)), Status.GUESSED)
            return
        link = modules.imported(path, word)
        is_dotted = "." in word
        if is_dotted or link.status is Status.RESOLVED:
            yield link if is_dotted else link._replace(status=Status.GUESSED)
        if runs_modules:
            yield link_to(word, modules.exactly(path, f"{word}.__main__"))
        if (is_dotted and word not in self._groups) or lists_apps:
            # Django and Celery, given a package or its config class, import modules inside it.
            for init in modules.exactly(path, word.partition(".apps.")[0]):
                if name_of(init) == "__init__.py":
                    inside = self._without_tests(self._project.beneath(parent(init)))
                    yield link_to(word, inside, Status.GUESSED)

    def _computed(self, path: str, name: str) -> Link:
        if name.strip("*./") or name.startswith("."):
            if "*" in name or name.startswith((".", OWN_NAME)):
                found = self._modules.matching(path, name)
                if not places.among_tests(path):
                    found = self._without_tests(found)
                    if name.startswith("*"):
                        found = (file for file in found if places.test_folder(file) is None)
                return link_to(name, found, Status.GUESSED if name[0] == "*" else Status.RESOLVED)
            return self._modules.imported(path, name)
        reference = IN_ANY_FOLDER if name.count(ANY) > 1 else ANY
        return Link(reference, Status.UNKNOWN, if_idle=self._loadable(places.among_tests(path)))

    def _has_lazy_table(self, path: str, facts: Facts) -> bool:
        """Whether `import_module(name, __name__)` takes its relative names from this very file."""
        listed = (self._modules.imported(path, word) for word in facts.words if word[:1] == ".")
        is_lazy = len(set(facts.computed).intersection(_LAZY_IMPORT)) == 2 and ANY in facts.computed
        return is_lazy and any(len(link.files) > 1 for link in listed)

    def _possible_plugins(self, among_tests: bool) -> Iterator[str]:
        for path in self._without_tests(self._project.code):
            is_script = Mark.SCRIPT in self._project.facts.get(path, Facts()).marks
            is_apart = places.is_aside(path) or places.among_tests(path) or is_script
            if name_of(path) not in _NEVER_PLUGINS and (among_tests or not is_apart):
                yield path

    def _group(self, path: str, group: str) -> Link:
        """Code that names a group loads all of it, unless it picks entries by a name we can see."""
        facts = self._project.facts
        loaders = [
            marks
            for file, found in facts.items()
            if Mark.LOADS_ENTRY_POINTS in (marks := found.marks)
            and (file == path or any(path in link.files for link in self.links(file, found)))
        ]
        picks = bool(loaders) and all(Mark.PICKS_BY_NAME in marks for marks in loaders)
        entries = (e for e in self._groups[group] if not (picks and e.name in self._telling_words))
        found = (self._modules.imported(entry.home, entry.module).files for entry in entries)
        return link_to(group, frozenset().union(*found))

    def _session(self, test: str) -> Iterator[Link]:
        """What pytest loads for a test file without being asked."""
        for folder in ancestors(test):
            yield from self._for_every_test.get(folder, ())

    def _version(self, test: str, facts: Facts) -> Link:
        reads_it = Mark.READS_VERSION in facts.marks or "--version" in facts.words
        names = (*packaging.MANIFESTS, "Cargo.toml")  # maturin takes the version from there
        manifests = (join(self._home(test), name) for name in names if reads_it)
        return Link("version", Status.RESOLVED, self._project.files & {*manifests}, runs=False)

    def _namesakes(self, test: str) -> Link:
        """Two test files with one module name break a run that holds both."""
        if self._names_may_repeat:
            return link_to(test, ())
        modules, home = self._modules, self._home(test)
        name = relative(test, modules.root_of(test))
        same = self._tests.intersection(self._project.named[name_of(test)]) - {test}
        clashing = (
            t for t in same if relative(t, modules.root_of(t)) == name and self._home(t) == home
        )
        return link_to(name, clashing, Status.GUESSED)._replace(runs=False)

    @cached_property
    def _names_may_repeat(self) -> bool:
        return any("importlib" in c.arguments("--import-mode") for c in self._discovery.configs)

    @cached_property
    def _for_every_test(self) -> dict[str, list[Link]]:
        project, modules, found = self._project, self._modules, defaultdict(list)
        for conftest in project.called("conftest.py"):
            hooks = Mark.HOOKS_THE_SESSION in project.facts.get(conftest, Facts()).marks
            found[parent(conftest)].append(link_to("conftest", [conftest]))
            if hooks:
                found[self._home(conftest)].append(link_to("hooks", [conftest], Status.GUESSED))
        for path in project.called("sitecustomize.py", "usercustomize.py"):
            home = self._home(path)
            if parent(path) in modules.near(join(home, "conftest.py")):
                found[home].append(link_to("site", [path]))
        for config in self._discovery.configs:
            beside = join(config.folder, "conftest.py")
            found[config.folder] += (modules.imported(beside, name) for name in config.modules())
        for entry in self._groups.get("pytest11", ()):
            found[""].append(modules.imported(entry.home, entry.module))
        return found

    @cached_property
    def _modules(self) -> Modules:
        declared: dict[str, set[str]] = defaultdict(set)
        for config in self._discovery.configs:
            declared[config.folder].update(config.roots())
        for manifest, package, folder in self._packaging.folders:
            declared[parent(manifest)].update(() if package else [folder])
        for path, facts in self._project.facts.items():
            for root in facts.roots:
                declared[self._home(path)].update(self._folders_meant(path, root))
        renamed = [(name.replace(".", "/"), at) for _, name, at in self._packaging.folders if name]
        on_path = [*self._tests, *self._project.called("conftest.py")]
        return Modules(self._project, declared, renamed, on_path)

    def _folders_meant(self, path: str, root: str) -> list[str]:
        if root.startswith(HERE):
            return [join(path, root[1:])]
        return [join(folder, root.lstrip(f"{SOMEWHERE}*")) for folder in ancestors(path)]

    def _home(self, path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in self._homes), "")

    @cached_property
    def _homes(self) -> set[str]:
        manifests = map(parent, self._project.called(*packaging.MANIFESTS))
        return {*manifests, *(config.folder for config in self._discovery.configs)}

    @cached_property
    def _telling_words(self) -> set[str]:
        """The words of the whole project that could name a module or an entry point."""
        words, firsts = self._project.words, self._modules.first_parts
        named = (word for word in words if word.partition(".")[0] in firsts or word[:1] == ".")
        fitting = {word for word in named if _MODULE_WORD.fullmatch(word) and word.strip(".*")}
        return fitting | (words & self._entries.keys())

    @cached_property
    def _tests(self) -> set[str]:
        return self._discovery.every_possible()

    @cached_property
    def _mere_tests(self) -> set[str]:
        return set(filterfalse(self._project.is_product_with_examples, self._tests))

    @cached_property
    def _packaging(self) -> packaging.Packaging:
        return packaging.read(self._project)

    @cached_property
    def _entries(self) -> dict[str, frozenset[packaging.EntryPoint]]:
        return grouped(self._packaging.entry_points, lambda entry: entry.name)

    @cached_property
    def _groups(self) -> dict[str, frozenset[packaging.EntryPoint]]:
        return grouped(self._packaging.entry_points, lambda entry: entry.group)

    @cached_property
    def _runs_examples(self) -> bool:
        imports = (name for facts in self._project.facts.values() for name in facts.imports)
        return self._discovery.runs_docstrings or any(
            name.startswith("doctest") for name in imports
        )

    def _starts_programs(self, path: str, facts: Facts) -> bool:
        """Whether the file, or a helper that it uses, may run a module or a command by name."""
        if path in self._launchers or not (path.endswith(".py") and places.among_tests(path)):
            return path in self._launchers
        helpers = (*self._session(path), *self._modules.all_imported(path, facts.imports))
        return any(
            places.among_tests(file) or "-m" in self._project.facts[file].words
            for link in helpers
            for file in link.files & self._launchers
        )

    @cached_property
    def _launchers(self) -> set[str]:
        facts = self._project.facts.items()
        return {path for path, it in facts if "-m" in it.words or Mark.STARTS_PROGRAMS in it.marks}

    def _without_tests(self, paths: Iterable[str]) -> Iterator[str]:
        return (path for path in paths if path.endswith(".py") and path not in self._mere_tests)


def _imports_metadata(facts: Facts) -> bool:
    return any("metadata" in name or "pkg_resources" in name for name in facts.imports)
