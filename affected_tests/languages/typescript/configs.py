"""The settings of vitest, Vite and jest, as far as their source shows without running it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from affected_tests.expressions import TooComplexError
from affected_tests.facts import ANY, HERE, SOMEWHERE, Facts, Mark, words_in
from affected_tests.languages.typescript.patterns import compiled, glob_matcher, regex_matcher
from affected_tests.paths import join, name_of, parent, relative, suffix_of, within
from affected_tests.project import Project

Setting = tuple[tuple[str, ...], str]

CONFIG_NAME = re.compile(
    r"(?:vite|vitest|jest)\.(?:(?:.*\.)?config|shared|base|workspace)(?:\..*)?\.(?:[cm]?[jt]s|json)"
)
VITEST_DEFAULT = ("**/*.{test,spec}.?(c|m)[jt]s?(x)",)
_TYPE_TESTS = ("**/*.{test,spec}-d.?(c|m)[jt]s?(x)",)
JEST_DEFAULT = ("**/__tests__/**/*.?([mc])[jt]s?(x)", "**/?(*.)+(spec|test).?([mc])[jt]s?(x)")
# What is named under these keys is not loaded for every test.
_NOT_LOADED = re.compile(
    r"alias|build|coverage\w*|collectCoverage\w*|optimizeDeps|server|(?:in|ex)clude\w*|root\w*|dir"
    r"|moduleNameMapper|modulePaths|moduleDirectories|test(?:Match|Regex)|\w+IgnorePatterns"
)
_SHARED_KEY = re.compile(r"test|alias|module|setup|roots|projects")
_MERGED_KEY = re.compile(r"setupFiles|moduleNameMapper|transform")
_ENDINGS = ("", ".ts", ".mts", ".js", ".mjs", ".cjs", ".json")
_OTHER_INCLUDES = frozenset({"coverage", "deps", "typecheck", "benchmark", "css", "optimizeDeps"})


@dataclass(frozen=True)
class Config:
    path: str
    runner: str
    settings: Sequence[Setting]

    @property
    def root(self) -> str:
        """The folder that its patterns start from."""
        roots = [v for keys, v in self.settings if keys[-1:] in (("root",), ("rootDir",))]
        is_plain = len(roots) == 1 and ANY not in roots[0] and not self.has_projects
        return self._place(roots[0], parent(self.path)) if is_plain else parent(self.path)

    @property
    def has_projects(self) -> bool:
        in_workspace = "workspace" in name_of(self.path)
        return in_workspace or any({"projects", "workspace"} & {*k} for k, _ in self.settings)

    @property
    def is_bare(self) -> bool:
        return not any("test" in keys for keys, _ in self.settings)

    def place(self, value: str) -> str:
        return self._place(value, self.root)

    def values(self, key: str) -> list[str]:
        return [
            value
            for keys, value in self.settings
            if keys[-1:] == (key,)
            and (self.runner == "jest" or ("test" in keys and _OTHER_INCLUDES.isdisjoint(keys)))
        ]

    def loaded(self) -> Iterator[tuple[str, bool]]:
        """Yield what may name a file that every test loads, and whether it surely names one."""
        for keys, value in self.settings:
            if "*" not in value and not any(map(_NOT_LOADED.fullmatch, keys)):
                is_set_up = "setup" in "".join(keys[-1:]).lower()
                yield from ((word, is_set_up) for word in {value, *words_in(value)})

    def aliased(self, specifier: str) -> Iterator[str]:
        """Yield each path or package that an alias or a module folder makes of a specifier."""
        find = ""
        for keys, value in self.settings:
            key, tables = "".join(keys[-1:]), keys[:-1]
            if key == "find":
                find = value
            elif key == "replacement" or any("alias" in name.lower() for name in tables):
                yield from _replaced(find if key == "replacement" else key, value, specifier)
            elif "moduleNameMapper" in tables:
                yield from _substituted(key, value, specifier, whole=True)
            elif key in ("modulePaths", "moduleDirectories"):
                yield f"{value}/{specifier}"

    def test_matcher(self, project: Project) -> Callable[[str], bool]:
        matcher = self._jest() if self.runner == "jest" else self._vitest(project)
        return lambda path: within(path, self.root) and matcher(path)

    def _vitest(self, project: Project) -> Callable[[str], bool]:
        dirs = [] if self.has_projects else self.values("dir")
        start = self.place(dirs[0]) if len(dirs) == 1 and ANY not in dirs[0] else self.root
        included = self._globs("include", VITEST_DEFAULT, start)
        in_source, excluded = self._globs("includeSource", (), start), self._excluded(start)
        types = {keys[-1] for keys, _ in self.settings if keys[-2:-1] == ("typecheck",)}
        globs = [value for keys, value in self.settings if keys[-2:] == ("typecheck", "include")]
        is_typed = glob_matcher(map(join, globs or _TYPE_TESTS) if "enabled" in types else ())

        def is_test(path: str) -> bool:
            if is_typed(relative(path, start)):
                return True
            has_own = Mark.HAS_EXAMPLES in project.facts.get(path, Facts()).marks
            return (included(path) or (has_own and in_source(path))) and not excluded(path)

        return is_test

    def _excluded(self, start: str) -> Callable[[str], bool]:
        # One project's exclusion does not bind another.
        globs = [] if self.has_projects else self.values("exclude")
        globs = [glob for glob in globs if glob != ANY and "!" not in glob]
        matches = glob_matcher(join(glob) + tail for glob in globs for tail in ("", "/**"))
        return lambda path: matches(relative(path, start))

    def _jest(self) -> Callable[[str], bool]:
        expressions = [value.removeprefix("/") for value in self.values("testRegex")]
        are_known = bool(expressions) and all(map(compiled, expressions))  # ANY does not compile
        defaults = () if are_known and not self.has_projects else JEST_DEFAULT
        by_glob, by_regex = (
            self._globs("testMatch", defaults, self.root),
            regex_matcher(expressions),
        )
        ignores = [] if self.has_projects else self.values("testPathIgnorePatterns")
        ignored = regex_matcher(value.replace("<rootDir>", "^") for value in ignores)
        listed = [] if self.has_projects else self.values("roots")
        roots = [self.place(root) for root in listed] if listed and ANY not in listed else [""]

        def is_test(path: str) -> bool:
            own = f"/{relative(path, self.root)}"
            is_found = (by_glob(path) or by_regex(own)) and not ignored(own)
            return is_found and any(within(path, root) for root in roots)

        return is_test

    def _globs(self, key: str, defaults: Sequence[str], start: str) -> Callable[[str], bool]:
        given = self.values(key)
        globs = [glob for glob in given if glob != ANY and not glob.startswith("!")]
        if not globs or ANY in given or self.has_projects:
            globs += defaults
        anywhere = "**/" if self.has_projects else ""  # each project has a root of its own
        matches = glob_matcher(anywhere + self._from(start, glob) for glob in globs)
        refused = glob_matcher(self._from(start, glob[1:]) for glob in given if glob[:1] == "!")
        return lambda path: (
            within(path, start) and matches(own := relative(path, start)) and not refused(own)
        )

    def _from(self, start: str, glob: str) -> str:
        return relative(self._place(glob, start), start)

    def _place(self, value: str, folder: str) -> str:
        if value.startswith(HERE):
            return join(self.path, value[1:])
        return join(folder, value.removeprefix("<rootDir>").removeprefix(SOMEWHERE))


def read(project: Project) -> list[Config]:
    """The configs of both trees, the head's last."""
    named = project.called(*filter(CONFIG_NAME.fullmatch, project.named))
    configs = []
    for path, text in project.texts([*named, *project.called("package.json")]):
        if name_of(path) != "package.json":
            runner = "jest" if name_of(path).startswith("jest") else "vitest"
            configs.append(_config(project, path, runner, _settings(path, text)))
        elif re.search(r'"(?:jest|mocha)": *\{|--(?:import|require)', text):
            own = [
                s
                for s in _settings(path, text)
                if s[0][:1] in (("jest",), ("mocha",)) or s[0] == ("scripts", "test")
            ]
            is_jest = any(keys[0] == "jest" for keys, _ in own)
            configs.append(_config(project, path, "jest" if is_jest else "", own))
    return configs


def _config(project: Project, path: str, runner: str, own: Sequence[Setting]) -> Config:
    """With the settings of the files that it imports, and of its preset."""
    imports = project.facts.get(path, Facts()).imports
    settings = [*own, *_shared(project, path, imports)]
    config = Config(path, runner, settings)
    presets = [end for it in config.values("preset") for end in (it, f"{it}/jest-preset")]
    stated = {key for keys, _ in settings for key in keys[-1:] if not _MERGED_KEY.match(key)}
    preset = _shared(project, path, [it.replace("<rootDir>", ".") for it in presets])
    return Config(path, runner, [*settings, *(it for it in preset if it[0][-1] not in stated)])


def _shared(project: Project, config: str, names: Sequence[str]) -> Iterator[Setting]:
    stems = (join(parent(config), name).removesuffix(".js") for name in names if name[:1] == ".")
    files = project.files.intersection(stem + end for stem in stems for end in _ENDINGS)
    for path, text in project.texts(sorted(f for f in files if name_of(f) != "package.json")):
        to_there = HERE + "/.." * (config.count("/") + 1) + f"/{path}"
        for keys, value in _settings(path, text):
            if any(map(_SHARED_KEY.match, keys)):
                yield keys, value.replace(HERE, to_there)


def _settings(path: str, text: str) -> list[Setting]:
    from affected_tests.languages.typescript import syntax

    found: list[Setting] = []
    with suppress(TooComplexError):
        found += syntax.settings(suffix_of(path), text.encode())
    return found


def _replaced(find: str, replacement: str, specifier: str) -> Iterator[str]:
    if find.startswith("/"):
        yield from _substituted(find[1:], replacement, specifier, whole=False)
    elif specifier == find or specifier.startswith(f"{find.removesuffix('/')}/"):
        yield replacement + specifier[len(find.removesuffix("/")) :]


def _substituted(expression: str, target: str, specifier: str, whole: bool) -> Iterator[str]:
    pattern = compiled(expression)
    if pattern and (match := pattern.search(specifier)):
        groups = dict(enumerate([match[0], *match.groups("")]))
        filled = re.sub(r"\$(\d)", lambda number: groups.get(int(number[1]), ""), target)
        yield filled if whole else specifier[: match.start()] + filled + specifier[match.end() :]
