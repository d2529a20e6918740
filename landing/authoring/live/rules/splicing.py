"""Taking an element out of a file and putting another in, in the file's own layout."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from landing.authoring.live.rules.outline import Element

_VERBATIM = re.compile(r"<(pre|textarea)\b.*?</\1\s*>|`[^`]*`", re.DOTALL)
_INDENT = re.compile(r"[ \t]*")


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def unit_of(text: str) -> str:
    """One level of indentation."""
    indents = re.findall(r"(?m)^[ \t]*(?=[^\s*])", text)
    pairs = pairwise(indents)
    steps = Counter(b.removeprefix(a) for a, b in pairs if b.startswith(a) and b != a)
    return steps.most_common(1)[0][0] if steps else "  "


def markup_of(source: str, element: Element) -> str:
    """As an author is given it: at the margin, with plain line ends."""
    margin = _margin(source, element)
    text = source[element.start : element.end].replace("\r\n", "\n")
    return _indented(text, lambda indent: indent.removeprefix(margin))


def fitted(source: str, element: Element, markup: str) -> str:
    """The markup as it would stand in the element's place."""
    markup, margin = markup.replace("\r\n", "\n").strip(), _margin(source, element)
    closing = re.search(r"\n([ \t]*)(?:</|/?>|\{/)[^\n]*$", markup)
    markup = _indented(markup, lambda indent: indent.removeprefix(closing[1] if closing else ""))
    theirs, ours = unit_of(markup), unit_of(source)
    markup = _indented(markup, lambda indent: margin + indent.replace(theirs, ours))
    return markup.replace("\n", newline_of(source))


def spliced(source: str, element: Element, markup: str) -> str:
    return source[: element.start] + fitted(source, element, markup) + source[element.end :]


def _margin(source: str, element: Element) -> str:
    found = _INDENT.match(source, source.rfind("\n", 0, element.start) + 1)
    return found[0] if found else ""


def _indented(text: str, change: Callable[[str], str]) -> str:
    """Change the indent of each line but the first, unless its white space is content."""
    kept = [range(*found.span()) for found in _VERBATIM.finditer(text)]

    def line(found: re.Match[str]) -> str:
        return found[0] if any(found.start() in span for span in kept) else f"\n{change(found[1])}"

    return re.sub(r"\n([ \t]*)(?=\S)", line, text)
