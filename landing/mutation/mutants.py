"""The small faults that the changed lines of a Python file could take."""

import difflib
import re
from collections.abc import Iterator

from tree_sitter import Node

from deploy.model.text import clipped
from landing.guards.readers.syntax import Syntax, children
from landing.mutation.rules import Mutant

# Opposites, not neighbours: `<=` for `<` often changes nothing, and no test could then be written.
_PAIRS = [("==", "!="), ("<", ">="), (">", "<="), ("in", "not in"), ("is", "is not")]
_PAIRS += [("and", "or"), ("+", "-"), ("*", "/"), ("+=", "-="), ("True", "False")]
_OPPOSITES = {"//": "*", **dict(_PAIRS), **{b: a for a, b in _PAIRS}}
_OPERATIONS = {"comparison_operator", "boolean_operator", "binary_operator", "augmented_assignment"}
_NOT_BEHAVIOUR = {"type", "decorator", "assert_statement", "string", "comment"}
_ONLY_TALKS = re.compile(r"print|(?:.*\.)?_?(?i:log|logger|logging|warnings)\.\w+|(?:.*\.)?sleep")
_NOT_UNDER_TEST = re.compile(r"(?:\w+\.)?TYPE_CHECKING|__name__ *== *.__main__.")
_LONGEST_LINE = 200


def mutants_in(path: str, old: bytes, new: Syntax) -> Iterator[Mutant]:
    changed = _changed_lines(Syntax(path, old).source, new.source)
    waiting = [new.root]
    while waiting:
        node = waiting.pop()
        first, last = node.start_point[0], node.end_point[0]
        if changed.isdisjoint(range(first, last + 1)) or _is_left_alone(new, node):
            continue
        waiting += node.children if node.type != "raise_statement" else ()
        for target, replacement in _edits(new, node):
            if target.start_point[0] in changed:
                yield _fault(path, new, target, replacement)


def seeded(source: Syntax, mutant: Mutant) -> bytes:
    return source.source[: mutant.start] + mutant.replacement.encode() + source.source[mutant.end :]


def _changed_lines(old: bytes, new: bytes) -> set[int]:
    before, after = ([line.strip() for line in side.split(b"\n")] for side in (old, new))
    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return {row for kind, _, _, start, end in steps if kind != "equal" for row in range(start, end)}


def _is_left_alone(syntax: Syntax, node: Node) -> bool:
    if node.type == "call":
        return _ONLY_TALKS.fullmatch(syntax.field(node, "function")) is not None
    if node.type == "if_statement":
        return _NOT_UNDER_TEST.fullmatch(syntax.field(node, "condition")) is not None
    if node.type == "raise_statement":
        return "NotImplementedError" in syntax.text(node)
    return node.type in _NOT_BEHAVIOUR


def _edits(syntax: Syntax, node: Node) -> Iterator[tuple[Node, str]]:
    match node.type, children(node):
        case kind, _ if kind in _OPERATIONS:
            operators = (each for each in node.children if not each.is_named)
            yield from ((op, _OPPOSITES[op.type]) for op in operators if op.type in _OPPOSITES)
        case (("true" | "false"), _):
            yield node, _OPPOSITES[syntax.text(node)]
        case (("integer" | "float"), _) if re.fullmatch(r"\d{1,15}(?:\.\d*)?", syntax.text(node)):
            whole, point, rest = syntax.text(node).partition(".")
            yield node, f"{int(whole) + 1}{point}{rest}"
        case "not_operator", [operand]:
            yield node, syntax.text(operand)
        case (("if_statement" | "elif_clause"), [condition, *_]):
            if condition.type not in (*_OPERATIONS, "not_operator"):
                yield condition, f"not ({syntax.text(condition)})"
        case "return_statement", [value] if value.type not in ("none", "true", "false"):
            yield value, "None"
        case "raise_statement", _:
            yield node, "pass"


def _fault(path: str, syntax: Syntax, target: Node, replacement: str) -> Mutant:
    source, start, end = syntax.source, target.start_byte, target.end_byte
    head = source[source.rfind(b"\n", 0, start) + 1 : start]

    def line(rest: bytes) -> str:
        text = (head + rest).partition(b"\n")[0].decode(errors="replace")
        return clipped(text.strip(), _LONGEST_LINE)

    return Mutant(
        file=path,
        line=syntax.line(target),
        before=line(source[start : start + 4 * _LONGEST_LINE]),
        after=line(replacement.encode() + source[end : end + 4 * _LONGEST_LINE]),
        start=start,
        end=end,
        replacement=replacement,
    )
