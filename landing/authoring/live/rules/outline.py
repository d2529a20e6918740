"""The elements of a source file. Offsets count code points, whichever parser gave them."""

import re
from html.parser import HTMLParser

from eventstore import Frozen

NOT_SHOWN = frozenset({"html", "head", "body", "meta", "link", "title", "script", "style"})
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_BLOCKS = "p|div|ul|ol|dl|h[1-6]|section|article|aside|header|footer|nav|main|form|table|pre|hr"
_ENDED_BY = {
    "p": f"{_BLOCKS}|li|dt|dd|td|th|tr",
    "li": "li",
    "option": "option|optgroup",
    "head": "body",
    **dict.fromkeys(("dt", "dd"), "dt|dd"),
    **dict.fromkeys(("td", "th"), "td|th|tr|tbody|tfoot"),
    **dict.fromkeys(("tr",), "tr|tbody|tfoot"),
    **dict.fromkeys(("thead", "tbody", "tfoot"), "tbody|tfoot"),
    **dict.fromkeys(("html", "body"), ""),
}
"""The elements whose end tag may be left out, and the start tags that then end them."""


class Element(Frozen):
    tag: str
    start: int
    end: int
    parent: int | None = None
    is_component: bool = False
    attributes: dict[str, str] = {}
    """Those that are literal. Of `class`, the part that is."""
    text: tuple[str, ...] = ()
    """Its own literal text."""
    key: str | None = None
    """React's attribute, as it is written."""

    @property
    def classes(self) -> list[str]:
        return self.attributes.get("class", "").split()


class Outline(Frozen):
    elements: tuple[Element, ...] = ()
    """In the order in which they start."""
    error: str | None = None
    """Why it does not compile. It names no position, so that two versions can be compared."""


def of_html(source: str) -> Outline:
    reader = _Reader(source)
    reader.feed(source)
    reader.close()
    reader.end_inner(0, len(source))
    return Outline(elements=tuple(reader.elements), error=" ".join(reader.faults) or None)


class _Reader(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.elements: list[Element] = []
        self.faults: list[str] = []
        self._source = source
        self._open: list[int] = []
        self._lines = [0, *(found.end() for found in re.finditer("\n", source))]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_startendtag(tag, attrs)
        if not _VOID.fullmatch(tag):
            self._open.append(len(self.elements) - 1)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        start = self._here()
        while self._open and re.fullmatch(_ENDED_BY.get(self._tags()[-1], ""), tag):
            self.end_inner(len(self._open) - 1, start)
        element = Element(
            tag=tag,
            start=start,
            end=start + len(self.get_starttag_text() or ""),
            parent=self._open[-1] if self._open else None,
            attributes={name: value or "" for name, value in attrs},
        )
        self.elements.append(element)

    def handle_endtag(self, tag: str) -> None:
        if tag not in (tags := self._tags()):
            self.faults.append(f"</{tag}> closes nothing.")
            return
        self.end_inner(len(tags) - tags[::-1].index(tag), self._here())
        end, index = self._source.index(">", self._here()) + 1, self._open.pop()
        self.elements[index] = self.elements[index].but(end=end)

    def handle_data(self, data: str) -> None:
        if self._open and data.strip():
            element = self.elements[self._open[-1]]
            self.elements[self._open[-1]] = element.but(text=(*element.text, data))

    def end_inner(self, depth: int, before: int) -> None:
        """End the open elements from that depth on, though they have no end tag."""
        while len(self._open) > depth:
            element = self.elements[index := self._open.pop()]
            self.elements[index] = element.but(end=len(self._source[:before].rstrip()))
            if element.tag not in _ENDED_BY:
                self.faults.append(f"<{element.tag}> is never closed.")

    def _tags(self) -> list[str]:
        return [self.elements[index].tag for index in self._open]

    def _here(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column
