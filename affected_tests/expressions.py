"""Work out, as far as the source shows, which strings and paths an expression can be.

A value is a string with `ANY` for each unknown part. Each language says how its own nodes are
evaluated; following variables and anchors through a file is the same for all.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import accumulate, islice, product
from typing import TYPE_CHECKING, ClassVar

from affected_tests.facts import ANY, HERE, SOMEWHERE

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

Values = tuple[str, ...]
UNKNOWN: Values = (ANY,)
OUTSIDE = "\x03"
"""At the start of a path: a temporary folder."""

_MOST_VALUES, _LONGEST_VALUE, _DEEPEST = 64, 1000, 40
_MOST_STEPS, _MOST_MATCHES, _DEEPEST_BRACKET, _LARGEST_BROKEN = 200_000, 5000, 1000, 300_000
_NO_BRACKET = bytes(set(range(256)) - set(b"()[]{}"))
_GAPS = re.compile(r"\*{3,}")
_TEMPORARY = re.compile(r"(?i)tmp|temp(?!late)")


class TooComplexError(Exception):
    """The file is so long or so deeply nested that evaluating it would take too long."""


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def operands(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]


def glued(*parts: Values, by: str = "") -> Values:
    """Every way to put one value of each part together."""
    ways = [_GAPS.sub(ANY, by.join(way)) for way in islice(product(*parts), _MOST_VALUES + 1)]
    return _bounded(ways)


def either(alternatives: Iterable[Values]) -> Values:
    return _bounded([value for values in alternatives for value in values]) or UNKNOWN


def joined(*parts: Values) -> Values:
    """Join paths. As with an absolute path, an anchor drops what is before it."""
    return tuple(re.sub(f".*(?=[{HERE}{SOMEWHERE}])", "", path) for path in glued(*parts, by="/"))


def up(values: Values, levels: int = 1) -> Values:
    return tuple(value if value.endswith(ANY) else value + "/.." * levels for value in values)


def is_anchored(value: str) -> bool:
    return value.startswith((HERE, SOMEWHERE))


def _bounded(values: list[str]) -> Values:
    kept = [value for value in dict.fromkeys(values) if len(value) <= _LONGEST_VALUE]
    complete = len(kept) == len(set(values)) and len(kept) <= _MOST_VALUES
    return tuple(kept) if complete else (*kept[:_MOST_VALUES], ANY)


class Evaluator(ABC):
    FUNCTIONS: ClassVar[frozenset[str]]
    """Node types that open a scope."""
    GLUE: ClassVar[frozenset[str]]
    """Node types that stand between a path and a larger expression built from it."""

    def __init__(self, source: bytes, parser: "Parser") -> None:
        steps = (1 if bracket in b"([{" else -1 for bracket in source.translate(None, _NO_BRACKET))
        if max(accumulate(steps), default=0) > _DEEPEST_BRACKET:
            raise TooComplexError
        self._source, self.root = source, parser.parse(source).root_node
        if self.root.has_error and len(source) > _LARGEST_BROKEN:
            raise TooComplexError  # searching a very wide error node takes quadratic time
        self._values: dict[int, Values] = {}
        self._bindings: dict[str, dict[int, list[Node | None]]] = {}
        self._depth = self._steps = 0

    @abstractmethod
    def evaluate(self, node: "Node") -> Values: ...

    @abstractmethod
    def binding(self, name: "Node") -> "list[Node | None]":
        """What this mention of a name gives it: nothing if it is a use, None for the unknown."""

    @abstractmethod
    def assigned_to(self, node: "Node") -> "Node | None":
        """The variable that the expression is stored in."""

    def value(self, node: "Node | None") -> Values:
        if node is None or self._depth > _DEEPEST:
            return UNKNOWN
        if node.id not in self._values:
            self._values[node.id] = UNKNOWN  # what a variable defined by itself will see
            self._spend(1)
            self._depth += 1
            self._values[node.id] = self.evaluate(node)
            self._depth -= 1
        return self._values[node.id]

    def variable(self, use: "Node") -> Values:
        name = text_of(use)
        if name not in self._bindings:
            self._bindings[name] = defaultdict(list)
            for mention in self.mentions(name):
                if bound := self.binding(mention):
                    self._bindings[name][self._scopes(mention)[0]] += bound
        values = UNKNOWN
        for scope in self._scopes(use):
            if scope in self._bindings[name]:
                values = either(map(self.value, self._bindings[name][scope]))
                break
        return (OUTSIDE,) if values == UNKNOWN and _TEMPORARY.search(name) else values

    def find(self, pattern: re.Pattern[bytes]) -> Iterator["Node"]:
        """Yield the node of each match that is code, not a part of a comment or string."""
        matches = list(pattern.finditer(self._source))
        self._spend(len(matches) if len(matches) <= _MOST_MATCHES else _MOST_STEPS)
        for match in matches:
            node = self.root.named_descendant_for_byte_range(*match.span())
            if node and node.byte_range == match.span() and "string" not in node.type:
                yield node

    def calls(
        self, names: re.Pattern[bytes], through: Container[str], kind: str
    ) -> Iterator["Node"]:
        """Yield the calls, nodes of `kind`, of the functions or methods with these names."""
        for name in self.find(names):
            call = next(
                (above for above in self.enclosing(name) if above.type not in through), None
            )
            if call and call.type == kind:
                yield call

    def trace(self, anchors: Iterable["Node"]) -> Iterator[tuple["Node", Values, bool]]:
        """Yield each whole path built from an anchor, and whether a shared variable holds it."""
        waiting, seen = list(anchors), set()
        uses: dict[str, list[Node]] = {}
        while waiting:
            node = self._widest(waiting.pop())
            if node is None or node.id in seen:
                continue
            seen.add(node.id)
            values = tuple(filter(is_anchored, self.value(node)))
            variable = self.assigned_to(node)
            if variable is not None and (name := text_of(variable)) not in uses:
                uses[name] = [use for use in self.mentions(name) if not self.binding(use)]
                waiting += uses[name]
            if variable is None or not uses[text_of(variable)]:
                yield node, values, False
            elif self._scopes(variable) == [self.root.id]:
                yield node, values, True

    def enclosing(self, node: "Node") -> Iterator["Node"]:
        above, depth = node.parent, 0
        while above is not None:
            depth += 1
            self._spend(1 + depth // 4)  # tree-sitter finds a parent by descending from the root
            yield above
            above = above.parent

    def _widest(self, node: "Node") -> "Node | None":
        widest = node if any(map(is_anchored, self.value(node))) else None
        for above in self.enclosing(node):
            if any(map(is_anchored, self.value(above))):
                widest = above
            elif above.type not in self.GLUE:
                break
        return widest

    def mentions(self, name: str) -> Iterator["Node"]:
        self._spend(len(self._source) // 4000)
        spelled = re.escape(name.encode())
        return self.find(re.compile(rb"%b(?<![\w.$]%b)(?![\w$])" % (spelled, spelled)))

    def _scopes(self, node: "Node") -> list[int]:
        if node.child_count:  # an attribute such as self.folder outlives its function
            return [self.root.id]
        functions = [above.id for above in self.enclosing(node) if above.type in self.FUNCTIONS]
        return [*functions, self.root.id]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooComplexError
