"""Which files a body of code loads or reads. In doubt it does."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property

from affected_tests import places
from affected_tests.globs import matcher
from affected_tests.paths import ancestors, name_of, parent, suffix_of
from landing.onboarding.rules.drafting.packages import manuals_of
from landing.onboarding.rules.drafting.survey import CODE, PICTURES, Sources, is_aside

_is_tooling = matcher(["**/setup.py", "**/*_build.py", "**/noxfile.py", "**/*.config.*"])
_is_settings = matcher(["config*", "config*/*", "settings*", ".env*"])
_ABOUT_PATHS = re.compile(r"(?i)path|dir|folder|glob|walk|join|resolve|open\(|/ *[\"']")
_COMPUTED_NAME = re.compile(r"""["'`*}](\.\w+)["'`]""")
_BUILT_IN = re.compile(
    r"""(?:from|import\(?|require\(|include_\w+!\() ?["']([^"'?\n]+)|//go:embed (\S+)"""
)


def of_process(sources: Sources, is_test: Callable[[str], bool], *entries: str) -> "Usage":
    """Any of the project's own code may be part of the process, as may what its settings name."""
    is_manual = matcher([f"{folder}/**" for folder in manuals_of(sources)])

    def is_part(path: str) -> bool:
        is_apart = is_test(path) or is_aside(path) or places.is_aside(path) or _is_tooling(path)
        return _is_settings(path) or (is_code(path) and not (is_apart or is_manual(path)))

    return Usage(sources, [*entries, *filter(is_part, sources.nameable)])


def is_code(path: str) -> bool:
    return path.endswith(CODE) or places.is_unreadable_code(path)


class Usage:
    def __init__(self, sources: Sources, roots: Iterable[str]) -> None:
        self._sources = sources
        self._users = {root: root for root in roots}
        queue = list(self._users)
        for user in queue:
            used = () if user.startswith(".github/") else sources.imports(user)
            fresh = [path for path in used if path not in self._users]
            self._users |= dict.fromkeys(fresh, user)
            queue += fresh
        self.naming = cache(self._naming)

    def user_of(self, path: str) -> str | None:
        """A file that loads or reads this one."""
        if name_of(path) == "__init__.py" and not self._sources.text(path).strip():
            return None  # A key such as "session.id" passes for a module in tests/session.
        if path in self._users and not path.endswith(PICTURES):
            return self._users[path]
        return next((user for user, text in self._foreign if name_of(path) in text), None)

    def reader_of(self, path: str) -> str | None:
        """As `user_of`, or a file that takes hold of its folder, or of any file of its kind."""
        if path.endswith(PICTURES) and (user := self.naming(path)):
            return user
        by_folder = (self.naming(folder) for folder in ancestors(path) if folder)
        by_kind = None if parent(path) or places.is_paperwork(path) else self._kinds
        return (
            self.user_of(path)
            or next(filter(None, by_folder), None)
            or (by_kind or {}).get(suffix_of(path))
        )

    def builds_in(self, path: str) -> bool:
        """Whether the file becomes part of a module or a program, as a JSON import does."""
        return name_of(path) in self._built_in

    def first_with(self, sign: re.Pattern[str]) -> str | None:
        return next((path for path, text in self._texts.items() if sign.search(text)), None)

    def _naming(self, place: str) -> str | None:
        """A file that uses this path: all of it, or as the start of one that it works out."""
        start, end = r"""["'`](?:(?:\.\.?|\$?\{\w+\})/)*""", r"""(?:/?["'`]|/\w*[*{$%])"""
        quoted = re.compile(start + re.escape(place) + end)
        for path, text in self._texts.items():
            lines = (line for line in text.splitlines() if place in line) if place in text else ()
            if any(quoted.search(line) and _ABOUT_PATHS.search(line) for line in lines):
                return path
        return None

    @cached_property
    def _texts(self) -> dict[str, str]:
        code = (path for path in self._users if is_code(path) and "vendor/" not in path)
        return {path: self._sources.text(path) for path in code}

    @cached_property
    def _foreign(self) -> list[tuple[str, str]]:
        """Code in a language whose references the selector cannot follow."""
        return [each for each in self._texts.items() if not each[0].endswith(CODE)]

    @cached_property
    def _kinds(self) -> dict[str, str]:
        """The suffixes of names that are worked out, as in `*.md`, each with a file that does."""
        texts = reversed(self._texts.items())
        return {suffix: path for path, text in texts for suffix in _COMPUTED_NAME.findall(text)}

    @cached_property
    def _built_in(self) -> set[str]:
        texts = (text for path, text in self._texts.items() if not path.endswith(".py"))
        return {name_of("".join(found)) for text in texts for found in _BUILT_IN.findall(text)}
