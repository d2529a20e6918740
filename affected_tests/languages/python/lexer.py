"""Imports and strings of a Python file, found without a grammar.

Only comments, quotes and the word `import` matter here. So broken source, and syntax newer than
any parser we have, lose nothing, and this is several times as fast as parsing.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?" for q in "\"'"]
    + [rf"{q}(?:[^{q}\\\n]++|\\.)*+{q}?" for q in "\"'"]
)
_COMMENT_OR_STRING = re.compile(rf"(#[^\n]*|{_STRING})", re.DOTALL)
_BETWEEN_QUOTES = re.compile(r"""(?<=["'])[^"'\n]++(?=["'])""")
_NAME = r"(?:\w|[^\x00-\x7f])"  # \w alone leaves out the vowel signs of many scripts
_IMPORT = re.compile(
    rf"import(?<!\wimport)(?!{_NAME})"
    rf"(?=[ \t\f]*(\((?:[\s,]|{_NAME}){{0,50000}}+|(?:[ \t\f,.*]|{_NAME}){{0,5000}}+))"
)
_FROM = re.compile(rf"from(?<!\wfrom)(?!{_NAME})((?:[ \t\f.]|{_NAME})++)\Z")
_STARTS_STATEMENT = re.compile(r"""(?:\A|[;:"'>]|\.\.\.|lazy)\s*\Z""")
_STARTS_LINE = re.compile(r"(?:\A|\n)[ \t]*[rRuU]?\Z")
_BEFORE_PART = ("/ ", "/", ", ", "join(", "Path(", "Loader(")
_JOINS_PATH = re.compile(r"(?:/ ?|(?:path\.join|Path|Loader)\((?:[\w.]+, )?)\Z")
_LOGGER = ("getLogger(", "get_logger(")


class Lexed(NamedTuple):
    code: str
    """The source without its comments and strings."""
    strings: set[str]
    docstrings: list[str]


def lex(source: str) -> Lexed:
    pieces = _COMMENT_OR_STRING.split(source)
    between, strings, docstrings, confused = pieces[::2], set(), [], False
    for index, token in enumerate(pieces[1::2]):
        quote = token[0]
        if quote == "#":
            continue
        before, width = between[index], 3 if token.startswith(quote * 3) else 1
        text = token[width:-width]
        if len(token) < 2 * width or not token.endswith(quote * width):
            confused = True  # it never ends, so what follows may be inside out
        elif "{" in text and text.count("{") > text.count("}") and _is_template(before):
            confused = True  # since Python 3.12 an f-string may hold its own kind of quote
        if width == 3 and _is_docstring(between, index):
            docstrings.append(text)
        elif not before.endswith(_LOGGER):
            strings.add(text)
            if before.endswith(_BEFORE_PART) and _is_last_folder(before, text, between[index + 1]):
                strings.add(f"{text}/")
    code = " ".join(between).replace("\\\n", " ")
    if confused:
        uncommented = re.sub(r"(?m)^[ \t]*+#.*", "", source).replace("\\\n", " ")
        return Lexed(f"{code}\n{uncommented}", {*strings, *_BETWEEN_QUOTES.findall(source)}, [])
    return Lexed(code, strings, docstrings)


def imports(code: str) -> Iterator[str]:
    """Yield `a.b` for `import a.b` and for `from a import b`, and `..a` for `from .. import a`."""
    for _, names in _statements(code):
        yield from names


def embedded_imports(text: str) -> Iterator[str]:
    """Yield what is imported by code inside a string or a document, but not by its prose."""
    for before, names in _statements(text.replace("\\n", "\n")):
        if _STARTS_STATEMENT.search(before.strip()):
            yield from (name for name in names if not name.startswith("."))


def _statements(code: str) -> Iterator[tuple[str, list[str]]]:
    for match in _IMPORT.finditer(code):
        line = code[max(match.start() - 400, 0) : match.start()].rpartition("\n")[2]
        prefix = ""
        if origin := _FROM.search(line):
            line, prefix = line[: origin.start()], "".join(origin[1].split())
            prefix += "" if prefix.endswith(".") else "."
        listed = (item.replace(" .", ".").replace(". ", ".") for item in match[1].split(","))
        names = [prefix + parts[0] for item in listed if (parts := item.lstrip("(").split())]
        yield line, [_normalised(name) for name in names or [f"{prefix}*"] if name != "*"]


def _normalised(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def _is_last_folder(before: str, text: str, after: str) -> bool:
    """In `ROOT / "data" / name` and `join("data", name)`, the string is surely a path."""
    is_part = text.isidentifier() and after.strip() not in ("/", ",")
    return is_part and "tmp" not in before[-60:] and bool(_JOINS_PATH.search(before[-60:]))


def _is_template(before: str) -> bool:
    return before[-2:].lower().rstrip("r").endswith(("f", "t"))


def _is_docstring(between: Sequence[str], index: int) -> bool:
    if not _STARTS_LINE.search(between[index][-120:]):
        return False
    for earlier in range(index, max(index - 100, -1), -1):
        if code := between[earlier].rstrip("rRuU").rstrip():
            return code[-1] not in "([{,=+%\\"
    return True
