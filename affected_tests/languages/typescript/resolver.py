"""The links and the test files of JavaScript and TypeScript."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from affected_tests import places
from affected_tests.documents import table
from affected_tests.facts import HERE, Facts
from affected_tests.languages.typescript import configs
from affected_tests.languages.typescript.configs import CONFIG_NAME, Config
from affected_tests.languages.typescript.modules import SUFFIXES, Modules
from affected_tests.languages.typescript.packages import Package, Packages, split
from affected_tests.languages.typescript.patterns import glob_matcher
from affected_tests.links import Link, link_to
from affected_tests.paths import ancestors, join, name_of, parent, relative, within
from affected_tests.project import Project

_STYLES = (".scss", ".sass", ".less")
_is_node_test = glob_matcher(["test/**", "**/*[._-]test.*", "**/test-*", "**/test.*"])


class Resolver:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._scripts = [p for p in project.facts if p.endswith(SUFFIXES) and p in project.present]
        self._loaded: dict[str, Link] = {}

    def tests(self, runner: str | None, cwd: str) -> Iterable[str]:
        candidates = [path for path in self._scripts if within(path, cwd)]
        if not candidates:
            return ()
        if runner:
            matchers = list(self._matchers(runner, cwd))
            return (path for path in candidates if any(matches(path) for matches in matchers))
        by_home = {
            home: self._any_runner(home) for home in set(map(self._packages.home, candidates))
        }
        return (p for p in candidates if any(m(p) for m in by_home[self._packages.home(p)]))

    def inspected(self, runner: str | None, cwd: str) -> Iterable[str]:
        return ()

    def links(self, path: str, facts: Facts) -> Iterator[Link]:
        for specifier in facts.imports:
            yield self._modules.imported(path, specifier)
        for pattern in facts.computed:
            yield self._modules.matching(path, pattern)
        named = [join(parent(path), word) for word in facts.words if word.startswith(("./", "../"))]
        named += (join(path, value[1:]) for value in facts.paths if value.startswith(HERE))
        for stem in set(named) - self._project.folders:  # a worker, or a module for a helper
            yield link_to(stem, self._modules.probe(stem))
        if path in self._tests:
            yield self._for_every_test(path)

    def mentions(self, path: str, facts: Facts) -> Iterator[Link]:
        if not self._scripts:
            return
        for command in self._commands.keys() & facts.words if places.among_tests(path) else ():
            yield self._commands[command]
        if path.endswith(_STYLES):
            stems = [join(parent(path), word) for word in facts.words]
            stems += [join(parent(stem), f"_{name_of(stem)}") for stem in stems]  # Sass's partials
            sheets = (stem + end for stem in stems for end in (*_STYLES, "/_index.scss"))
            yield link_to("its imports", self._project.files.intersection(sheets))

    def _for_every_test(self, test: str) -> Link:
        folder = parent(test)
        if folder not in self._loaded:
            files = {
                file for config in self._modules.configs(test) for file in self._set_up(config)
            }
            files.update(self._packages.tsconfigs(test))
            files.update(path for path in self._transformers if within(test, parent(path)))
            self._loaded[folder] = link_to("the test settings", files)
        return self._loaded[folder]

    def _set_up(self, config: Config) -> Iterator[str]:
        """Yield what a config loads. Other configs are read for their settings, not followed."""
        imports = self._project.facts.get(config.path, Facts()).imports
        found = [f for name in imports for f in self._modules.imported(config.path, name).files]
        for value, is_module in config.loaded():
            stem = config.place(value)
            if is_module:  # an inline project's is relative to a root of its own
                found += self._modules.probe(stem) or self._modules.by_tail(value)
            elif stem not in self._project.folders:
                found += self._modules.probe(stem)
            if "/" in value and split(value)[0] in self._packages.by_name:
                found += self._modules.imported(config.path, value).files
        return (file for file in found if not CONFIG_NAME.fullmatch(name_of(file)))

    def _matchers(self, runner: str, cwd: str) -> Iterator[Callable[[str], bool]]:
        own = [config for config in self._current if config.runner == runner]
        folders = {parent(config.path) for config in own}
        nearest = next((up for up in ancestors(join(cwd, "x")) if up in folders), None)
        governing = [config for config in own if parent(config.path) == nearest]
        if any(name_of(config.path).startswith("vitest.config") for config in governing):
            # A vite.config file then counts only if it is merged in, and so has test settings.
            governing = [c for c in governing if not c.is_bare or "vitest.config" in c.path]
        if any(config.has_projects for config in governing):
            governing += (config for config in own if within(config.path, cwd))
        for config in governing or [Config(join(cwd, "defaults"), runner, ())]:
            yield config.test_matcher(self._project)

    def _any_runner(self, home: str) -> list[Callable[[str], bool]]:
        packages = list(self._packages.above(join(home, "x")))
        used = {name for package in packages for name in package.dependencies()}
        used.update(c.runner for c in self._current if within(home, parent(c.path)))
        runners = used & {"vitest", "jest"} or {"vitest"}
        matchers = [matches for runner in runners for matches in self._matchers(runner, home)]
        if any(map(_uses_a_test_folder, packages)):
            matchers.append(lambda path: _is_node_test(relative(path, home)))
        return matchers

    @cached_property
    def _tests(self) -> set[str]:
        """The files that some runner would take from some folder or other."""
        defaults = [Config("defaults", runner, ()) for runner in ("vitest", "jest")]
        matchers = [config.test_matcher(self._project) for config in (*defaults, *self._current)]
        return {*self.tests(None, ""), *(p for p in self._scripts if any(m(p) for m in matchers))}

    @cached_property
    def _transformers(self) -> list[str]:
        return [
            p for p in self._scripts if name_of(p).startswith(("babel.config", "postcss.config"))
        ]

    @cached_property
    def _commands(self) -> dict[str, Link]:
        commands = {}
        for name, packages in self._packages.by_name.items():
            for folder, manifest in packages:
                listed = manifest.get("bin")
                files = {name: listed} if isinstance(listed, str) else table(listed)
                for command, file in files.items():
                    commands[command] = self._modules.imported(join(folder, "x"), f"./{file}")
        return commands

    @cached_property
    def _current(self) -> list[Config]:
        return list({c.path: c for c in self._configs if c.path in self._project.present}.values())

    @cached_property
    def _configs(self) -> list[Config]:
        return configs.read(self._project)

    @cached_property
    def _packages(self) -> Packages:
        return Packages(self._project)

    @cached_property
    def _modules(self) -> Modules:
        return Modules(self._project, self._packages, self._configs)


def _uses_a_test_folder(package: Package) -> bool:
    script = str(table(package.manifest, "scripts").get("test"))
    return "--test" in script.split() or not {"mocha", "ava"}.isdisjoint(package.dependencies())
