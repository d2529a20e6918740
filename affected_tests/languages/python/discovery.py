"""Which files pytest collects, by its own settings."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from typing import Any

from affected_tests.documents import table
from affected_tests.facts import Facts, Mark, telling_tokens
from affected_tests.globs import matcher
from affected_tests.languages.python.packaging import ini, toml
from affected_tests.paths import ancestors, join, name_of, parent, suffix_of, within
from affected_tests.project import Project

# In the order that pytest prefers them.
CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_YES = ("true", "1", "yes", "on", "enabled")
_PYTHON_FILES = ("test_*.py", "*_test.py")
_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
# Options of plugins: those that run the examples in modules, those that take files of some other
# kind, and those that inspect every module.
_RUN_DOCSTRINGS = {"--doctest-modules", "--doctest-plus", "--doctest-only", "--xdoctest", "--xdoc"}
_TAKE_FILES = {
    **dict.fromkeys(("--nbval", "--nbval-lax", "--nbmake", "--nb-test-files"), "*.ipynb"),
    **dict.fromkeys(("--markdown-docs", "--codeblocks", "--phmdoctest"), "*.md"),
    "--doctest-cython": "*.pyx",
}
_INSPECT = {
    *("--mypy", "--ruff", "--ruff-format", "--flake8", "--flakes", "--pylint", "--black"),
    *("--isort", "--pycodestyle", "--pydocstyle", "--pep8", "--mccabe"),
}
_SWITCHES = {
    "-q",
    "-v",
    "-x",
    "-s",
    "-ra",
    "--doctest-rst",
    *_RUN_DOCSTRINGS,
    *_TAKE_FILES,
    *_INSPECT,
}
_COLLECT_IGNORE = re.compile(r"^collect_ignore(?:_glob)? *= *\[([^\]()]*)\]", re.MULTILINE)
_LISTED = re.compile(r"""#.*|["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class Config:
    folder: str
    options: Mapping[str, Any]

    def values(self, key: str, default: Sequence[str] = ()) -> Sequence[str]:
        value = self.options.get(key)
        if value is None:
            return default
        if isinstance(value, list):
            return [str(item) for item in value]
        try:
            return shlex.split(str(value))
        except ValueError:
            return str(value).split()

    def arguments(self, option: str) -> Iterator[str]:
        """Yield each value that `addopts` gives to an option."""
        given = self.values("addopts")
        for before, argument in zip(["", *given], given, strict=False):
            if before == option:
                yield argument
            elif argument.startswith(f"{option}=" if len(option) > 2 else option):
                yield argument.removeprefix(option).removeprefix("=")

    @cached_property
    def switches(self) -> set[str]:
        """The options that are on, whether by `addopts` or by a setting of the same name."""
        on = (key for key, value in self.options.items() if str(value).lower() in _YES)
        given = {*self.values("addopts"), *(f"--{key.replace('_', '-')}" for key in on)}
        return given | {"--mypy" for option in given if option.startswith("--mypy-")}

    def documents(self) -> list[str]:
        """Patterns of the text files whose examples are run."""
        globs = [*self.arguments("--doctest-glob"), *self.arguments("--xdoctest-glob")]
        suffixes = [*self.arguments("--text-file-format")] or self.values(
            "text_file_format", ["rst"]
        )
        own = [f"*.{suffix}" for suffix in suffixes] if "--doctest-rst" in self.switches else []
        return [*(globs or ["test*.txt"]), *own]

    def roots(self) -> list[str]:
        return [join(self.folder, root) for root in self.values("pythonpath")]

    def modules(self) -> Iterator[str]:
        """Yield the names of what the settings make pytest or its plugins import."""
        yield from (*self.arguments("-p"), *self.arguments("--ds"))
        for key, value in self.options.items():
            if key.lower() == "django_settings_module":
                yield str(value)
            elif key in ("env", "filterwarnings"):
                yield from telling_tokens(str(value))


class Discovery:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.configs: list[Config] = []
        """Those of both trees."""
        current = {}
        for path, text in project.texts(project.called(*CONFIG_FILES)):
            options = pytest_options(name_of(path), text)
            current[path] = None if options is None else Config(parent(path), options)
            self.configs += filter(None, [current[path]])
        self._by_folder = {
            parent(path): config
            for path in project.called(*reversed(CONFIG_FILES))
            if path in project.present and (config := current.get(path))
        }
        self._ignored = _fnmatcher(self._conftest_ignores())

    @property
    def runs_docstrings(self) -> bool:
        return any(config.switches & _RUN_DOCSTRINGS for config in self.configs)

    def everywhere(self, cwd: str, inspected: bool = False) -> set[str]:
        """The tests found from `cwd`, and from each project of its own beneath it."""
        homes = {*self._by_folder, *map(parent, self._project.called("pyproject.toml", "setup.py"))}
        starts = {cwd, *(folder for folder in homes if within(folder, cwd))}
        entered = self._entered(Config("", {}), cwd)
        return {
            test for start in starts if entered(start) for test in self.started_in(start, inspected)
        }

    def every_possible(self) -> set[str]:
        """The files that pytest would collect from some folder or other."""
        found: set[str] = set()
        for config in (Config("", {}), *self._by_folder.values()):
            found.update(filter(self._test_matcher(config), self._project.beneath(config.folder)))
            found.update(self._project.code.intersection(self._starts(config, config.folder)))
        return found

    def started_in(self, cwd: str, inspected: bool = False) -> Iterator[str]:
        """Yield the test files or, with `inspected`, the files that a plugin lints or types."""
        configs = (self._by_folder.get(folder) for folder in ancestors(join(cwd, "x")))
        config = next(filter(None, configs), Config(cwd, {}))
        if inspected and not config.switches & _INSPECT:
            return
        is_test = _pytest_matcher(["*.py", "*.pyi"]) if inspected else self._test_matcher(config)
        is_ignored = _fnmatcher(
            join(cwd, pattern) + tail
            for pattern in (*config.arguments("--ignore"), *config.arguments("--ignore-glob"))
            for tail in ("", "/*")
        )
        for start in self._starts(config, cwd):
            if start in self._project.present and (start.endswith(".py") or is_test(start)):
                yield start
            entered = self._entered(config, start)
            for path in filter(is_test, self._project.beneath(start)):
                is_dropped = is_ignored(path) or self._ignored(path) or not entered(parent(path))
                if path in self._project.present and not is_dropped:
                    yield path

    def _starts(self, config: Config, cwd: str) -> list[str]:
        project = self._project
        listed = self._named(config, cwd) or (
            config.values("testpaths") if config.folder == cwd else ()
        )
        starts: list[str] = []
        for pattern in (join(cwd, entry) for entry in listed):
            is_glob = "*" in pattern or "?" in pattern
            starts += (
                filter(matcher([pattern]), project.folders | project.files)
                if is_glob
                else [pattern]
            )
        exists = (s for s in starts if any(p in project.present for p in (s, *project.beneath(s))))
        return list(exists) or [cwd]

    def _named(self, config: Config, cwd: str) -> list[str]:
        """The paths in `addopts`. One that follows an option may be that option's value."""
        given = config.values("addopts")
        return [
            path
            for before, argument in zip(["", *given], given, strict=False)
            if not before.startswith("-") or "=" in before or before in _SWITCHES
            if (path := argument.partition("::")[0])
            if join(cwd, path) in self._project.files or join(cwd, path) in self._project.folders
        ]

    def _entered(self, config: Config, start: str) -> Callable[[str], bool]:
        is_skipped = _pytest_matcher(config.values("norecursedirs", _NOT_ENTERED))
        known = {start: True, "": True}

        def entered(folder: str) -> bool:
            if folder not in known:
                between = (up for up in ancestors(f"{folder}/") if len(up) > len(start))
                known[folder] = not any(map(is_skipped, between))
            return known[folder]

        return entered

    def _test_matcher(self, config: Config) -> Callable[[str], bool]:
        is_module = _pytest_matcher(config.values("python_files", _PYTHON_FILES))
        is_document = _pytest_matcher(config.documents())
        is_taken = _pytest_matcher([_TAKE_FILES[it] for it in config.switches & _TAKE_FILES.keys()])
        runs_docstrings = bool(config.switches & _RUN_DOCSTRINGS)
        facts, collected = self._project.facts, set(self._collected_by_hooks())

        def is_test(path: str) -> bool:
            if is_taken(path):
                return True
            if path not in facts:
                return path in collected
            is_python = path.endswith(".py")
            has_examples = Mark.HAS_EXAMPLES in facts[path].marks
            if has_examples and (runs_docstrings if is_python else is_document(path)):
                return True
            return is_module(path) if is_python else path in collected

        return is_test

    def _collected_by_hooks(self) -> Iterator[str]:
        """Yield the files that a `pytest_collect_file` hook seems to take, such as test_x.yaml."""
        for conftest in self._project.called("conftest.py"):
            facts = self._project.facts.get(conftest, Facts())
            if Mark.COLLECTS_FILES in facts.marks:
                starts = tuple(word for word in facts.words if word.startswith("test")) or ("",)
                for path in self._project.beneath(parent(conftest)):
                    if suffix_of(path) in facts.words and name_of(path).startswith(starts):
                        yield path

    def _conftest_ignores(self) -> Iterator[str]:
        for path, text in dict(self._project.texts(self._project.called("conftest.py"))).items():
            for listed in _COLLECT_IGNORE.findall(text) if path in self._project.present else ():
                for entry in filter(None, _LISTED.findall(listed)):
                    yield from (join(parent(path), entry) + tail for tail in ("", "/*"))


def pytest_options(name: str, text: str) -> Mapping[str, Any] | None:
    """The file's pytest settings, or None if pytest passes over it."""
    if name == "pyproject.toml":
        tools = table(toml(text), "tool")
        found = table(tools, "pytest")
        return table(found, "ini_options") or found if "pytest" in tools else None
    if name in ("tox.ini", "setup.cfg"):
        return ini(text).get("pytest" if name == "tox.ini" else "tool:pytest")
    return table(toml(text) if name.endswith(".toml") else ini(text), "pytest")


def _fnmatcher(patterns: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)").match


def _pytest_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """pytest holds a pattern against the name, or, if it has a slash, the end of the path."""
    by_name = _fnmatcher(pattern for pattern in patterns if "/" not in pattern)
    by_path = _fnmatcher(f"*/{pattern}" for pattern in patterns if "/" in pattern)
    return lambda path: bool(by_name(name_of(path)) or by_path(f"/{path}"))
