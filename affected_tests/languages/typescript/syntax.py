"""The facts of a script, and the settings of a config file, from their syntax trees."""

import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from affected_tests.expressions import UNKNOWN, Values, joined, text_of
from affected_tests.facts import ANY, HERE, Facts, words_in
from affected_tests.languages.typescript.values import Reader, call_parts, grammar, literal

_ANCHORS = re.compile(rb"__dirname|__filename|import\.meta\.(?:url|dirname|filename)|process\.cwd")
_CALLS = re.compile(
    rb"\b(?:import|require\w*|resolve|context|\w*[mM]ock\w*|importActual|glob\w*|fg|sync"
    rb"|readdir\w*|opendir\w*)(?=\s*[(<])"
)
_LOADS = re.compile(
    r"import|require|(?:require|import\.meta)\.resolve|import\.meta\.glob(?:Eager)?"
    r"|(?:vi|vitest|jest)(?:\..*)?\.(?:(?:do|un|doUn|set|import|require)?[mM]ock|\w+Actual"
    r"|\w+MockFromModule|unstable_mockModule)"
)
_LISTS = re.compile(r"(?:.*\.)?(?:readdir|opendir)(?:Sync)?")
_GLOBS = re.compile(r"(?:\w+\.)?glob(?:by)?(?:Sync)?|fg|(?:fg|glob)\.sync")
_CALLEE = ("member_expression", "await_expression")  # the grammar reads `await f<T>()` as a call
_DEEPEST_SETTING, _DEEPEST_STRING = 60, 2000


def read(suffix: str, source: bytes) -> tuple[Facts, bool]:
    """Return the facts, and whether the source parsed without an error."""
    reader = Reader(suffix, source)
    found: dict[str, list[str]] = {field: [] for field in Facts._fields}
    spent: set[int] = set()
    for call in reader.calls(_CALLS, through=_CALLEE, kind="call_expression"):
        function, arguments = call_parts(call)
        if arguments and not text_of(arguments[0]).startswith("import("):  # vi.mock(import("x"))
            for field, values in _effects(reader, function, arguments):
                found[field] += values
                spent.update([arguments[0].id] if field == "imports" else [])
    for node, values, is_held in reader.trace(reader.find(_ANCHORS)):
        if not text_of(node.parent and node.parent.prev_sibling).endswith("createRequire"):
            found["held" if is_held else "paths"] += values
        if all(value.startswith(HERE) and "*" not in value for value in reader.value(node)):
            spent.update(piece.id for piece in _strings(suffix, node) if "." not in literal(piece))
    cursor = QueryCursor(_query(suffix))
    cursor.set_max_start_depth(_DEEPEST_STRING)
    captured = cursor.captures(reader.root)
    for node in captured.get("source", ()):
        found["imports"].append(literal(node))
        spent.add(node.id)
    for text in {literal(node) for node in captured.get("string", ()) if node.id not in spent}:
        found["words"] += words_in(text)
    return Facts.of(**found), not reader.root.has_error


def settings(suffix: str, source: bytes) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each value in a config file, in order, with the keys that lead to it."""
    reader = Reader(suffix, b"(%b)" % source if suffix == ".json" else source)
    return _settings(reader, reader.root, (), 0)


def _settings(
    reader: Reader, node: Node, keys: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], str]]:
    children = node.named_children
    if node.type in ("import_statement", "comment") or depth > _DEEPEST_SETTING:
        return
    if node.type in ("pair", "variable_declarator") and children:
        key = literal(children[0]) if children[0].type == "string" else text_of(children[0])
        keys, children = (*keys, key), children[1:]
    elif node.type == "regex":
        yield keys, "/" + text_of(node.child_by_field_name("pattern"))
        return
    elif node.type == "shorthand_property_identifier":
        yield from (((*keys, text_of(node)), value) for value in reader.variable(node))
    elif node.type != "array" and (reader.value(node) != UNKNOWN or not children):
        yield from ((keys, value) for value in reader.value(node))
        return
    for child in children:
        yield from _settings(reader, child, keys, depth + 1)


def _effects(reader: Reader, function: str, arguments: list[Node]) -> Iterator[tuple[str, Values]]:
    if _LOADS.fullmatch(function):
        for value in reader.value(arguments[0]):
            if not value.startswith("!"):
                yield "computed" if "*" in value or ".glob" in function else "imports", (value,)
    elif function == "require.context":
        yield "computed", joined(reader.value(arguments[0]), (ANY,))
    elif _LISTS.fullmatch(function):
        yield "scans", joined(reader.value(arguments[0]), (ANY,))
    elif _GLOBS.fullmatch(function):
        yield "scans", reader.value(arguments[0])


def _strings(suffix: str, node: Node) -> list[Node]:
    return QueryCursor(_query(suffix)).captures(node).get("string", [])


@cache
def _query(suffix: str) -> Query:
    language, kinds = grammar(suffix), ["import_statement", "export_statement"]
    if language.id_for_node_kind("import_require_clause", True):  # TypeScript's alone
        kinds.append("import_require_clause")
    sources = "".join(f"({kind} source: (string) @source)" for kind in kinds)
    return Query(language, f"{sources} [(string) (template_string)] @string")
