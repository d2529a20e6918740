"""Strings and paths that JavaScript and TypeScript put together, read with tree-sitter."""

import re
from functools import cache

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from affected_tests.expressions import (
    UNKNOWN,
    Evaluator,
    Values,
    either,
    glued,
    joined,
    operands,
    text_of,
    up,
)
from affected_tests.facts import HERE, SOMEWHERE

_KEEPS_ARGUMENT = frozenset({"fileURLToPath", "pathToFileURL", "normalize", "realpathSync"})
_WRAPPERS = frozenset(
    {"as_expression", "satisfies_expression", "non_null_expression", "parenthesized_expression"}
    | {"template_substitution", "spread_element"}
)
_NODE_MODULE = re.compile(r"(?i)\A\Z|path|posix|url|fs")
_ESCAPED = re.compile(r"\\([\\/.'\"`])")


@cache
def grammar(suffix: str) -> Language:
    if suffix == ".tsx":
        return Language(tree_sitter_typescript.language_tsx())
    if suffix in (".js", ".jsx", ".mjs", ".cjs", ".json"):
        return Language(tree_sitter_javascript.language())
    return Language(tree_sitter_typescript.language_typescript())


def literal(node: Node) -> str:
    return _ESCAPED.sub(r"\1", text_of(node)[1:-1])


def call_parts(call: Node) -> tuple[str, list[Node]]:
    """Split a call into its function, as spelled without spaces, and its arguments."""
    function = call.child_by_field_name("function") or call.child_by_field_name("constructor")
    listed = call.child_by_field_name("arguments")
    arguments = operands(listed) if listed and listed.type == "arguments" else []
    return "".join(text_of(function)[-200:].removeprefix("await ").split()), arguments


class Reader(Evaluator):
    FUNCTIONS = frozenset(
        {"function_declaration", "function_expression", "arrow_function", "method_definition"}
    )
    GLUE = frozenset({"arguments", "member_expression", "array"})

    def __init__(self, suffix: str, source: bytes) -> None:
        super().__init__(source, Parser(grammar(suffix)))

    def evaluate(self, node: Node) -> Values:
        field = node.child_by_field_name
        match node.type:
            case "string":
                return (literal(node),)
            case "string_fragment":
                return (text_of(node),)
            case "template_string":
                return glued(*map(self.value, node.named_children))
            case kind if kind in _WRAPPERS and operands(node):
                return self.value(operands(node)[0])
            case "array":
                return either(map(self.value, operands(node)))
            case "ternary_expression":
                return either(map(self.value, operands(node)[1:]))
            case "binary_expression":
                sides = self.value(field("left")), self.value(field("right"))
                match text_of(field("operator")):
                    case "+":
                        return glued(*sides)
                    case "||" | "??":
                        return either(sides)
            case "identifier" | "member_expression":
                return self._name(node)
            case "call_expression" | "new_expression":
                return self._call(*call_parts(node))
        return UNKNOWN

    def binding(self, name: Node) -> list[Node | None]:
        above = name.parent
        if above is None:
            return []
        is_target = above.named_child(0) == name
        match above.type:
            case "variable_declarator" if is_target:
                return [above.child_by_field_name("value")]
            case "assignment_expression" | "for_in_statement" if is_target:
                return [above.child_by_field_name("right")]
            case "assignment_pattern" if is_target:
                return [above.child_by_field_name("right"), None]
            case "required_parameter" | "optional_parameter" if is_target:
                return [above.child_by_field_name("value"), None]
            case "augmented_assignment_expression" | "arrow_function" if is_target:
                return [None]
            case "formal_parameters" | "object_pattern" | "array_pattern":
                return [None]
        return []

    def assigned_to(self, node: Node) -> Node | None:
        above = node.parent
        target = above.named_child(0) if above and above.type == "variable_declarator" else None
        return target if target and target != node and target.type == "identifier" else None

    def _name(self, node: Node) -> Values:
        match text_of(node):
            case "__filename" | "import.meta.url" | "import.meta.filename":
                return (HERE,)
            case "__dirname" | "import.meta.dirname":
                return up((HERE,))
        if node.type == "identifier":
            return self.variable(node)
        is_url = text_of(node.child_by_field_name("property")) in ("href", "pathname")
        return self.value(node.child_by_field_name("object")) if is_url else UNKNOWN

    def _call(self, function: str, arguments: list[Node]) -> Values:
        owner, _, name = function.rpartition(".")
        if function == "process.cwd":
            return (SOMEWHERE,)
        if not arguments or not _NODE_MODULE.search(owner):
            return UNKNOWN
        match name:
            case _ if name in _KEEPS_ARGUMENT:
                return self.value(arguments[0])
            case "join" | "resolve":
                return joined(*map(self.value, arguments))
            case "dirname":
                return up(self.value(arguments[0]))
            case "URL" if len(arguments) == 2:
                bases = (b if b.endswith("/") else up((b,))[0] for b in self.value(arguments[1]))
                return joined(tuple(bases), self.value(arguments[0]))
        return UNKNOWN
