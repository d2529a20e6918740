"""What parsing finds in one file. Facts depend on its bytes alone, so they are cached by blob."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

ANY = "**"
"""In a name or path: a part that is only known at run time."""
HERE = "\x01"
"""At the start of a path: the file itself."""
SOMEWHERE = "\x02"
"""At the start of a path: a folder of the project, such as the one that tests start in."""
IN_ANY_FOLDER = f"{ANY}/{ANY}"
"""A computed import of whatever is in a folder or package that the caller names."""


class Mark(StrEnum):
    SCRIPT = "script"
    STARTS_PROGRAMS = "starts-programs"
    HOOKS_THE_SESSION = "hooks-the-session"
    COLLECTS_FILES = "collects-files"
    HAS_EXAMPLES = "has-examples"
    LOADS_ENTRY_POINTS = "loads-entry-points"
    PICKS_BY_NAME = "picks-by-name"
    READS_VERSION = "reads-version"
    LISTS_APPS = "lists-apps"


class Facts(NamedTuple):
    imports: Sequence[str] = ()
    """Modules, as the language spells them."""
    computed: Sequence[str] = ()
    """Modules whose names are put together at run time."""
    examples: Sequence[str] = ()
    """Modules that only documentation imports."""
    words: Sequence[str] = ()
    """Pieces of strings that could name a file, a folder or a module."""
    paths: Sequence[str] = ()
    """Paths that the code builds and uses."""
    held: Sequence[str] = ()
    """Paths kept in variables that other files can use."""
    scans: Sequence[str] = ()
    """Globs of what the code lists or walks."""
    roots: Sequence[str] = ()
    """Folders that the code adds to the import path."""
    marks: Sequence[str] = ()

    @classmethod
    def of(cls, **found: Iterable[str]) -> "Facts":
        return cls(**{field: sorted(set(values)) for field, values in found.items()})

    def merged(self, other: "Facts") -> "Facts":
        return Facts(*(sorted({*ours, *theirs}) for ours, theirs in zip(self, other, strict=True)))


_LONGEST = 300
_LETTER = r"[^\x00-),:-?\[-^`{-}\x7f]"  # any but ASCII's punctuation, of which *+-./@_~ stay
_TOKEN = re.compile(f"{_LETTER}+")
_FILE_NAME = re.compile(rf"[^\x00-\x1f<>|:;{{}}]+\.\w{{1,8}}|{_LETTER}++ {_LETTER}+")
_PLACEHOLDER = re.compile(r"\$?\{[^{}\n]{0,80}\}|%(?:\(\w{1,40}\))?[sd]")
_TELLING = re.compile(r"[./][^\W\d]|[\w*][./]\*|\w/")
_COMMAND_PART = re.compile(r"\A[a-z][\w-]*+(?= )|(?<![\w./-])\w++(?=:[^\W\d])")
_RUN_MODULE = re.compile(r"(?<!\S)-m +([\w.]+)")


def with_gaps(template: str) -> str:
    """Put `ANY` where `%` or `format` would put a value."""
    return _PLACEHOLDER.sub(ANY, template)


def words_in(text: str) -> Iterator[str]:
    """Yield the pieces of a string that could name a file, a folder, a module or a command."""
    if len(text) <= _LONGEST:
        if _TOKEN.fullmatch(text):
            yield text + ANY if text.endswith(".") else text
            return
        if _FILE_NAME.fullmatch(text):
            yield text
    if "." in text or "/" in text:
        yield from telling_tokens(template := with_gaps(text))
        for gap in _PLACEHOLDER.findall(text) if template != text else ():
            yield from telling_tokens(gap) if "'" in gap or '"' in gap or ": " in gap else ()
    yield from _COMMAND_PART.findall(text)
    yield from modules_run(text)


def tokens(text: str) -> Iterator[str]:
    return (token.rstrip(".") for token in _TOKEN.findall(text) if len(token) <= _LONGEST)


def telling_tokens(text: str) -> Iterator[str]:
    """Yield the tokens that a dot or a slash sets apart from prose."""
    return filter(_TELLING.search, tokens(text))


def modules_run(text: str) -> list[str]:
    return [f"{module}.__main__" for module in _RUN_MODULE.findall(text)] if "-m " in text else []
