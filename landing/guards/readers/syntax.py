"""What the readers of both languages need from a syntax tree."""

import re
from collections.abc import Iterator

from tree_sitter import Node, Parser

from affected_tests.languages.python.values import grammar as python_grammar
from affected_tests.languages.typescript.values import grammar as script_grammar
from affected_tests.paths import suffix_of
from landing.guards.rules.suites import Tokens

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# Commas, semicolons and round brackets are left out, since a formatter adds and drops them.
_REST = r"[\w$]+|[=!<>]=+|[^\s,;()\\]"
_PYTHON = re.compile(rf"""#.*|("{{3}}(?s:.*?)"{{3}}|'{{3}}(?s:.*?)'{{3}}|{_QUOTED}|{_REST})""")
_SCRIPT = re.compile(rf"//.*|/\*(?s:.*?)\*/|({_QUOTED}|{_REST})")


class Syntax:
    def __init__(self, path: str, content: bytes) -> None:
        self.source = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        self.is_python = path.endswith(".py")
        self.language = python_grammar() if self.is_python else script_grammar(suffix_of(path))
        self.root = Parser(self.language).parse(self.source).root_node

    @property
    def is_sound(self) -> bool:
        return not self.root.has_error

    @property
    def garbled(self) -> str:
        return "" if self.is_sound else self.source.decode(errors="replace")

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def line(self, node: Node) -> int:
        return node.start_point[0] + 1

    def tokens(self, *nodes: Node | None) -> Tokens:
        pattern = _PYTHON if self.is_python else _SCRIPT
        found = (token for node in nodes for token in pattern.findall(self.text(node)))
        return tuple(token.replace("'", '"') for token in found if token)

    def spelled(self, *nodes: Node | None) -> str:
        return " ".join(self.tokens(*nodes))

    def find(self, words: re.Pattern[bytes], within: Node) -> Iterator[Node]:
        """The names and keywords that match. Far quicker than walking the tree."""
        for match in words.finditer(self.source, within.start_byte, within.end_byte):
            node = within.descendant_for_byte_range(*match.span())
            if node and node.byte_range == match.span() and not node.type.startswith("string"):
                yield node


def around(node: Node, limit: Node | None = None) -> Iterator[Node]:
    """The nodes that hold this one, from the nearest up to but not including `limit`."""
    while (parent := node.parent) is not None and parent != limit:
        yield (node := parent)


def children(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"] if node else []
