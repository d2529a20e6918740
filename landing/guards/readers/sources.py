"""What a file of the code under test defines."""

import re
from functools import cache

from tree_sitter import Language, Query, QueryCursor

from landing.guards.readers.syntax import Syntax
from landing.guards.rules.suites import Source, Tokens

# Each pattern captures a name, which is minor for a field or a parameter.
# Locals are left out, since no test can reach one.
_PYTHON = (
    "(function_definition name: (_) @name)",
    "(class_definition name: (_) @name)",
    "(module (expression_statement (assignment left: (identifier) @name)))",
    "(class_definition (block (expression_statement (assignment left: (identifier) @minor))))",
    "(assignment left: (attribute attribute: (_) @minor))",
    '(parameters (identifier) @minor (#not-any-of? @minor "self" "cls"))',
    "(typed_parameter . (identifier) @minor)",
    "(default_parameter name: (_) @minor)",
    "(typed_default_parameter name: (_) @minor)",
)
_SCRIPT = (
    "(function_declaration name: (_) @name)",
    "(class_declaration name: (_) @name)",
    "(method_definition name: (_) @name)",
    "(program (lexical_declaration (variable_declarator name: (identifier) @name)))",
    "(export_statement (lexical_declaration (variable_declarator name: (identifier) @name)))",
)
_TYPESCRIPT = (
    "(property_signature name: (_) @minor)",
    "(public_field_definition name: (_) @minor)",
)


def source(path: str, content: bytes) -> Source:
    syntax = Syntax(path, content)
    patterns: tuple[str, ...] = _PYTHON if syntax.is_python else _SCRIPT
    if re.search(r"\.[cm]?tsx?\Z", path):
        patterns += _TYPESCRIPT
    found = QueryCursor(_query(syntax.language, patterns)).captures(syntax.root)
    major = found.get("name", [])
    definitions: dict[str, Tokens] = {}
    for node in sorted([*major, *found.get("minor", [])], key=lambda each: each.start_byte):
        name = syntax.text(node)
        body = tuple(token for token in syntax.tokens(node.parent) if token != name)
        definitions.setdefault(name, body)
    return Source(
        definitions, frozenset(map(syntax.text, major)), frozenset(syntax.tokens(syntax.root))
    )


@cache
def _query(language: Language, patterns: tuple[str, ...]) -> Query:
    return Query(language, " ".join(patterns))
