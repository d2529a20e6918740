"""The tests in a JavaScript or TypeScript file, as vitest and jest would find them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from landing.guards.readers.syntax import Syntax, around, children
from landing.guards.rules.suites import Case, Mark, Outline, Tokens

_DECLARES = re.compile(rb"(?<![\w$.])(?:[xf]?(?:it|describe)|x?test|suite)(?=\s*[.(<])")
_SKIPS = re.compile(rb"\bskip(?=\s*\()")
_HOOKS = re.compile(rb"\bbefore(?:Each|All)(?=\s*\()")
_RETURNS = re.compile(rb"\breturn\b")
_ASSERTS = re.compile(rb"\b(?:expect\w*|assert\w*|throw|(?:get|find)(?:All)?By\w+)\b")
_MARKS = {"skip", "only", "todo", "fails", "failing", "skipIf", "runIf"}
_MODIFIERS = {*_MARKS, "each", "for", "concurrent", "sequential", "shuffle"}
_PREFIXES = {"x": "skip", "f": "only"}
_FUNCTIONS = {"arrow_function", "function_expression", "function_declaration", "method_definition"}


@dataclass(frozen=True)
class _Block:
    """A call of `it`, `test` or `describe`."""

    call: Node
    is_group: bool
    title: str
    tables: tuple[Node, ...]
    function: Node | None
    marks: frozenset[Mark]


def outline(syntax: Syntax) -> Outline:
    found = (_block(syntax, word) for word in syntax.find(_DECLARES, syntax.root))
    blocks = {block.call.id: block for block in found if block}
    hooks = list(_skipping_hooks(syntax))
    statements = children(syntax.root)
    imports = syntax.spelled(*(each for each in statements if each.type == "import_statement"))
    return Outline(
        cases=tuple(
            _case(syntax, block, blocks, hooks)
            for block in blocks.values()
            if not block.is_group and block.function
        ),
        helpers=dict(_helpers(syntax, statements)),
        skippers={"": frozenset(mark for scope, mark in hooks if scope == syntax.root)},
        imports=frozenset(re.findall(r"[\w$-]+", imports)),
        garbled=syntax.garbled,
    )


def _block(syntax: Syntax, word: Node) -> _Block | None:
    """Follow a chain such as `it.skipIf(slow).each(rows)("title", body)` to its last call."""
    name, line = syntax.text(word), syntax.line(word)
    marks = {Mark(_PREFIXES[name[0]], line=line)} if name[0] in _PREFIXES else set()
    node, modifier, tables = word, "", []
    for holder in around(word):
        if holder.type not in ("member_expression", "call_expression") or holder.child(0) != node:
            return None
        node, arguments = holder, holder.child_by_field_name("arguments")
        if holder.type == "member_expression":
            if (modifier := syntax.field(holder, "property")) not in _MODIFIERS:
                return None
            if modifier in _MARKS and not modifier.endswith("If"):
                marks.add(Mark(modifier, line=line))
        elif modifier.endswith("If"):
            marks.add(Mark(modifier, _condition(syntax, arguments), line))
            modifier = ""
        elif modifier in ("each", "for") and arguments:
            if syntax.tokens(arguments) == ("[", "]"):
                marks.add(Mark("an empty table", line=line))
            tables.append(arguments)
            modifier = ""
        elif given := children(arguments):
            marks.update(_options(syntax, given[1:]))
            if condition := _conditions(syntax, holder):
                marks.add(Mark("an `if`", condition, line))
            title = syntax.text(given[0])
            title = title[1:-1] if given[0].type.endswith("string") else title
            function = next((n for n in given[1:] if n.type not in ("object", "number")), None)
            is_group = name.endswith(("describe", "suite"))
            return _Block(holder, is_group, title, tuple(tables), function, frozenset(marks))
    return None


def _options(syntax: Syntax, arguments: list[Node]) -> Iterator[Mark]:
    for option in (each for node in arguments if node.type == "object" for each in children(node)):
        key = (syntax.field(option, "key") or syntax.text(option)).strip("'\"")
        if key in _MARKS and syntax.field(option, "value") != "false":
            value = option.child_by_field_name("value") or option
            yield Mark(key, _condition(syntax, value), syntax.line(option))


def _case(
    syntax: Syntax, block: _Block, blocks: dict[int, _Block], hooks: list[tuple[Node, Mark]]
) -> Case:
    assert block.function is not None
    holders = list(around(block.call))
    groups = [blocks[each.id] for each in holders[::-1] if each.id in blocks]
    marks = {mark for each in (*groups, block) for mark in each.marks}
    marks.update(mark for scope, mark in hooks if scope in holders)
    marks.update(_skips(syntax, block.function), _early_returns(syntax, block.function))
    body = block.function.child_by_field_name("body") or block.function
    return Case(
        groups=tuple(each.title for each in groups),
        title=block.title,
        line=syntax.line(block.call),
        body=syntax.tokens(*block.tables, body),
        assertions=tuple(dict.fromkeys(_assertions(syntax, body))),
        marks=frozenset(marks),
    )


def _skipping_hooks(syntax: Syntax) -> Iterator[tuple[Node, Mark]]:
    """Each skip in a `beforeEach`, with the block whose tests it acts on."""
    for word in syntax.find(_HOOKS, syntax.root):
        scope = next((n for n in around(word) if n.type == "statement_block"), syntax.root)
        yield from ((scope, mark) for mark in _skips(syntax, word.parent or word))


def _skips(syntax: Syntax, within: Node) -> Iterator[Mark]:
    """Calls of `skip` on the test's context, as opposed to a method of the code under test."""
    for word in syntax.find(_SKIPS, within):
        call = next(n for n in around(word) if n.type == "call_expression" or n.parent is None)
        functions = [each for each in around(word) if each.type in _FUNCTIONS]
        heads = (f.child_by_field_name(p) for f in functions for p in ("parameter", "parameters"))
        if syntax.tokens(call)[0] in (*syntax.tokens(*heads), "this"):
            given = children(call.child_by_field_name("arguments"))[:1]
            own = [_condition(syntax, each) for each in given if not each.type.endswith("string")]
            yield Mark("skip", "".join([_conditions(syntax, call), *own]), syntax.line(word))


def _early_returns(syntax: Syntax, function: Node) -> Iterator[Mark]:
    for word in syntax.find(_RETURNS, function):
        statement, *holders = [*around(word, function), function]
        if any(each.type in _FUNCTIONS for each in holders[:-1]):
            continue
        # `if (!x) return` straight after an assertion only narrows a type.
        before = holders[-3].prev_named_sibling if len(holders) > 2 else None
        narrows = before is not None and any(syntax.find(_ASSERTS, before))
        if not narrows and _ASSERTS.search(syntax.source, statement.end_byte, function.end_byte):
            yield Mark("an early return", _conditions(syntax, statement), syntax.line(word))


def _conditions(syntax: Syntax, node: Node) -> str:
    tests = (each.child_by_field_name("condition") for each in around(node))
    return " ".join(_condition(syntax, each) for each in tests if each and each.type[0] == "p")


def _condition(syntax: Syntax, node: Node | None) -> str:
    return "" if (spelled := syntax.spelled(node)) == "true" else spelled


def _assertions(syntax: Syntax, body: Node) -> Iterator[Tokens]:
    for word in syntax.find(_ASSERTS, body):
        whole = word
        for holder in around(word, body.parent):
            if holder.type not in ("call_expression", "member_expression", "arguments"):
                break
            whole = holder
        if (said := syntax.tokens(whole))[:3] != ("expect", "true", "."):
            yield said


def _helpers(syntax: Syntax, statements: list[Node]) -> Iterator[tuple[str, Tokens]]:
    for statement in statements:
        for node in children(statement) if "lexical" in statement.type else [statement]:
            if name := syntax.field(node, "name"):
                yield name, syntax.tokens(node)
