"""Anchored globs over repository paths. Cheap to import: the lane's fast path uses it."""

import re
from collections.abc import Callable, Iterable, Sequence

__all__ = ["matcher"]

_ANY_FOLDERS = re.compile(r"((?<![^/])(?:\*{2,}/)+|\*{2,})")


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Return a test for paths that match one of `patterns` and none of its `!exclusions`.

    A pattern starts at the repository's root. `*` and `?` stay in one folder, `**` crosses
    folders, and a trailing `/` means everything below. Every other character is itself.
    """
    included = _compile(pattern for pattern in patterns if not pattern.startswith("!"))
    excluded = _compile(pattern[1:] for pattern in patterns if pattern.startswith("!"))
    return lambda path: included.fullmatch(path) is not None and not excluded.fullmatch(path)


def _compile(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_translate, patterns)) or "(?!)", re.DOTALL)


def _translate(pattern: str) -> str:
    # The earliest place for a piece is always as good as any later one, so every piece but the
    # last is an atomic group, and no pattern can make the search backtrack without end.
    if pattern.endswith("/"):
        pattern += "**"
    first, *rest = _ANY_FOLDERS.split(pattern.removeprefix("./").lstrip("/"))
    pieces = [_within_folders(first)]
    for stars, text in zip(rest[::2], rest[1::2], strict=True):
        gap = "(?:.*?/)??" if stars.endswith("/") else ".*?"
        pieces.append(gap + _within_folders(text))
    return _in_order(pieces)


def _within_folders(text: str) -> str:
    first, *rest = (re.escape(piece).replace(r"\?", "[^/]") for piece in text.split("*"))
    return _in_order([first, *(f"[^/]*?{piece}" for piece in rest)])


def _in_order(pieces: Sequence[str]) -> str:
    return "".join(f"(?>{piece})" for piece in pieces[:-1]) + pieces[-1]
