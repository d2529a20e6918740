"""The outline of a file of JSX or TSX."""

import html
import re
from itertools import accumulate

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from landing.authoring.live.rules.outline import Element, Outline

_ELEMENTS = ("jsx_element", "jsx_self_closing_element")
_TEXT = ("jsx_text", "html_character_reference")


def of_jsx(source: str) -> Outline:
    return _Reader(source).outline()


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        sizes = accumulate((len(letter.encode()) for letter in source), initial=0)
        self._offsets = {byte: point for point, byte in enumerate(sizes)}

    def outline(self) -> Outline:
        # The grammar refuses a bare & in text, which JSX allows. In code, | parses where & does.
        content = self._source.replace("&", "|").encode()
        tree = Parser(Language(tree_sitter_typescript.language_tsx())).parse(content)
        elements: list[Element] = []
        faults: list[str] = []
        due: list[tuple[Node, int | None]] = [(tree.root_node, None)]
        while due:
            node, parent = due.pop()
            if node.is_error or node.is_missing:
                near = self._text(node).strip().partition("\n")[0][:60] or node.type
                faults.append(f"Syntax error near `{near}`.")
            if node.type in _ELEMENTS:
                opening = node.child_by_field_name("open_tag") or node
                tag, closing = self._name(opening), node.child_by_field_name("close_tag")
                if closing and self._name(closing) != tag:
                    faults.append(f"<{tag}> is closed by </{self._name(closing)}>.")
                if tag:
                    elements.append(self._element(node, opening, tag, parent))
                    parent = len(elements) - 1
            due += [(child, parent) for child in reversed(node.children)]
        return Outline(elements=tuple(elements), error=" ".join(faults) or None)

    def _element(self, node: Node, opening: Node, tag: str, parent: int | None) -> Element:
        attributes, key = {}, None
        for each in (each for each in opening.children if each.type == "jsx_attribute"):
            name, value = self._text(each.children[0]), self._text(each.children[-1])
            if name == "key":
                key = self._text(each)
            elif each.children[-1].type == "string":
                attributes[name.removesuffix("Name").lower()] = html.unescape(value[1:-1])
            elif name == "className" and value.startswith("{`"):
                attributes["class"] = re.sub(r"(?s)\S*\$\{.*\}\S*", "", value[2:-2])
        text = (html.unescape(self._text(each)) for each in node.children if each.type in _TEXT)
        return Element(
            tag=tag,
            start=self._offsets[node.end_byte] - len(self._text(node).lstrip()),
            end=self._offsets[node.end_byte],
            parent=parent,
            is_component=not tag[0].islower() or "." in tag,
            attributes=attributes,
            text=tuple(each for each in text if each.strip()),
            key=key,
        )

    def _name(self, tag: Node) -> str:
        return self._text(name) if (name := tag.child_by_field_name("name")) else ""

    def _text(self, node: Node) -> str:
        return self._source[self._offsets[node.start_byte] : self._offsets[node.end_byte]]
