"""The globs and regular expressions of JavaScript's tools."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

_PIECE = re.compile(r"\*\*/|\*\*|[?@+*!]\(|\[[^\]/]+\]|.", re.DOTALL)
_PLAIN = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_CLOSERS = {"{": ")", "(": ")", "@(": ")", "!(": "|[^/]*)", "?(": ")?", "+(": ")+", "*(": ")*"}


def glob_matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Match whole paths as picomatch does, with `{a,b}`, `[ab]` and `?(a|b)`. `!(a)` is `*`."""
    return regex_matcher(rf"\A{_translate(glob)}\Z" for glob in globs)


def regex_matcher(expressions: Iterable[str]) -> Callable[[str], bool]:
    patterns = [pattern for pattern in map(compiled, expressions) if pattern]
    return lambda path: any(pattern.search(path) for pattern in patterns)


def compiled(expression: str) -> re.Pattern[str] | None:
    with suppress(re.error, RecursionError, OverflowError):
        return re.compile(expression, re.DOTALL)
    return None


def _translate(glob: str) -> str:
    written, open_groups = [], []
    for piece in _PIECE.findall(glob):
        if piece in _CLOSERS:
            open_groups.append(_CLOSERS[piece])
            written.append("(?:")
        elif open_groups and piece in ("}", ")"):
            written.append(open_groups.pop())
        elif open_groups and piece in (",", "|"):
            written.append("|")
        elif len(piece) > 2 and piece.startswith("["):
            written.append(f"(?:{piece.replace('[!', '[^')}|{re.escape(piece)})")
        else:
            written.append(_PLAIN.get(piece) or re.escape(piece))
    return "".join(written + open_groups)
