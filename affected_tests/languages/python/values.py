"""Paths and module names that Python code puts together, read with tree-sitter."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_python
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
from affected_tests.facts import ANY, HERE, IN_ANY_FOLDER, SOMEWHERE, Facts, with_gaps
from affected_tests.languages.python.modules import OWN_NAME

_ANCHORS = re.compile(rb"__file__|__path__|rootpath|rootdir|fspath|files(?=\()|get_data(?=\()")
_CALLS = re.compile(
    rb"(?:r?glob|iglob|iterdir|listdir|scandir|walk|walk_packages|iter_modules|import_module"
    rb"|__import__|run_module|run_path|spec_from_file_location|SourceFileLoader|find_spec"
    rb"|resolve_name|import_string|locate|syspath_prepend|addsitedir)(?=\()"
    rb"|sys\.path(?=\.(?:insert|append)\()"
)
_IMPORT_PATH = re.compile(r"sys\.path\b|syspath_prepend|addsitedir|PYTHONPATH")
_DOTTED = re.compile(r"[\w.]+")
_JOINS = frozenset({"Path", "PurePath", "PosixPath", "PurePosixPath", "local"})
_KEEPS_ARGUMENT = frozenset(
    {"import_module", "str", "abspath", "realpath", "normpath", "fspath", "as_file"}
)
_KEEPS_RECEIVER = frozenset({"resolve", "absolute", "expanduser", "as_posix", "lower", "strip"})
_RESOURCES = ("resources", "pkgutil")


def read(source: bytes) -> tuple[Facts, list[tuple[int, int]]]:
    """Return the facts, and the byte ranges whose strings those facts fully account for."""
    reader = _Reader(source, Parser(grammar()))
    found: dict[str, list[str]] = {field: [] for field in Facts._fields}
    spent = []
    for node, values, is_held in reader.trace(map(_with_owner, reader.find(_ANCHORS))):
        field = "roots" if reader.extends_import_path(node) else "held" if is_held else "paths"
        found[field] += values
        if all(value.startswith(HERE) and "*" not in value for value in reader.value(node)):
            spent.append(node.byte_range)
    for call in reader.calls(_CALLS, through=("attribute",), kind="call"):
        for field, values in reader.effects(call):
            found[field] += values
    return Facts.of(**found), spent


def _with_owner(name: Node) -> Node:
    """`other.__file__` is not this file."""
    above = name.parent
    return above if above and above.child_by_field_name("attribute") == name else name


@cache
def grammar() -> Language:
    return Language(tree_sitter_python.language())


class _Reader(Evaluator):
    FUNCTIONS = frozenset({"function_definition", "lambda"})
    GLUE = frozenset({"attribute", "argument_list", "interpolation", "list", "tuple"})

    def evaluate(self, node: Node) -> Values:
        field = node.child_by_field_name
        match node.type:
            case "string" | "concatenated_string":
                return glued(*map(self.value, node.named_children))
            case "string_content":
                return (text_of(node),)
            case "string_start" | "string_end" | "comment":
                return ("",)
            case "interpolation":
                return self.value(field("expression"))
            case "parenthesized_expression" | "list" | "tuple" | "boolean_operator":
                return either(map(self.value, operands(node)))
            case "conditional_expression":
                return either(map(self.value, operands(node)[::2]))
            case "identifier":
                return self._identifier(node)
            case "attribute":
                return self._attribute(node)
            case "binary_operator":
                return self._operation(text_of(field("operator")), field("left"), field("right"))
            case "subscript":
                return self._subscript(field("value"), text_of(field("subscript")))
            case "call":
                return self._call(node)
        return UNKNOWN

    def binding(self, name: Node) -> list[Node | None]:
        above = name.parent
        if above is None:
            return []
        is_target = above.named_child(0) == name
        match above.type:
            case "assignment" | "for_statement" | "for_in_clause" if is_target:
                return [above.child_by_field_name("right")]
            case "default_parameter" | "typed_default_parameter" if is_target:
                return [above.child_by_field_name("value"), None]
            case "augmented_assignment" | "typed_parameter" if is_target:
                return [None]
            case "parameters" | "lambda_parameters" | "pattern_list" | "tuple_pattern":
                return [None]
            case "as_pattern_target":
                return [None]
        return []

    def assigned_to(self, node: Node) -> Node | None:
        above = node.parent
        target = above.child_by_field_name("left") if above and above.type == "assignment" else None
        is_variable = target and target != node and re.fullmatch(r"(self\.)?\w+", text_of(target))
        # A class's attribute is read by name from anywhere, so it counts as used where it stands.
        blocks = (it for it in self.enclosing(node) if it.type.endswith("_definition"))
        in_class = is_variable and next((it.type for it in blocks), "") == "class_definition"
        return target if is_variable and not in_class else None

    def extends_import_path(self, node: Node) -> bool:
        for above in self.enclosing(node):
            if above.type in ("expression_statement", "comparison_operator"):
                return _IMPORT_PATH.search(text_of(above)[:200]) is not None
        return False

    def effects(self, call: Node) -> Iterator[tuple[str, Values]]:
        """Yield what a call lists, loads or makes importable, with the field of `Facts` for it."""
        receiver, name, arguments = _parts(call)
        first, last = (self.value(arguments[at]) if arguments else UNKNOWN for at in (0, -1))
        match name:
            case "glob" | "iglob" | "rglob":
                yield "scans", self.value(call)
            case "walk" if text_of(receiver) not in ("", "os") and arguments:
                pass  # ast.walk, and the like
            case "iterdir" | "listdir" | "scandir" | "walk":
                yield "scans", joined(first if arguments else self.value(receiver), UNKNOWN)
            case "iter_modules" | "walk_packages":
                yield "scans", joined(first, (f"{ANY}.py",))
                if any(folder.startswith(ANY) for folder in first):
                    yield "computed", (IN_ANY_FOLDER,)
            case "run_path" | "spec_from_file_location" | "SourceFileLoader":
                yield from _loads_by_path(self.value(arguments[:2][-1]) if arguments else UNKNOWN)
            case "insert" | "append" | "syspath_prepend" | "addsitedir":
                yield "roots", last
            case "locate" | "resolve_name" if text_of(receiver) not in ("", "pydoc", "pkgutil"):
                pass
            case _:
                is_relative = name == "import_module" and len(arguments) > 1
                yield "computed", _in_package(first, last) if is_relative else first

    def _identifier(self, node: Node) -> Values:
        match text_of(node):
            case "__file__":
                return (HERE,)
            case "__path__":
                return up((HERE,))
            case "__name__":
                return (OWN_NAME,)
            case "__package__":
                return (".",)
        return self.variable(node)

    def _attribute(self, node: Node) -> Values:
        owner, name = node.child_by_field_name("object"), text_of(node.named_children[-1])
        match text_of(owner), name:
            case "request", "path" | "fspath":
                return (HERE,)
            case "__spec__", "name":
                return (OWN_NAME,)
            case "__spec__", "parent":
                return (".",)
            case "os" | "os.path", "pardir":
                return ("..",)
            case "self" | "cls", _:
                known = self.variable(node)
                return known if known != UNKNOWN else self.variable(node.named_children[-1])
            case _, "parent":
                return up(self.value(owner))
            case _, "rootpath" | "rootdir":
                return (SOMEWHERE,)
            case _, "__file__":
                return joined(self._package_folder(owner), ("__init__.py",))
            case _, "__path__":
                return self._package_folder(owner)
        return UNKNOWN

    def _operation(self, operator: str, left: Node | None, right: Node | None) -> Values:
        match operator:
            case "/":
                return joined(self.value(left), self.value(right))
            case "+":
                return glued(self.value(left), self.value(right))
            case "%" if right:
                fillings = operands(right) if right.type == "tuple" else [right]
                return self._filled(self.value(left), "%s", fillings)
        return UNKNOWN

    def _subscript(self, owner: Node | None, index: str) -> Values:
        spelled = text_of(owner)
        if owner and spelled.endswith(".parents") and index.isdecimal() and len(index) < 3:
            return up(self.value(owner.child_by_field_name("object")), int(index) + 1)
        if re.fullmatch(r"__name__\.(rpartition\(.\..\)|rsplit\(.\.., *1\))", spelled):
            return (f"{OWN_NAME}.{ANY}", ".") if index == "0" else UNKNOWN
        return self.value(owner) if spelled.endswith("__path__") else UNKNOWN

    def _call(self, node: Node) -> Values:
        receiver, name, arguments = _parts(node)
        if name in _KEEPS_RECEIVER:
            return self.value(receiver)
        if name in _KEEPS_ARGUMENT and arguments:
            return self.value(arguments[0])
        match name:
            case "join" if receiver and receiver.type == "string":
                is_listed = len(arguments) == 1 and arguments[0].type in ("list", "tuple")
                parts = map(self.value, operands(arguments[0])) if is_listed else [UNKNOWN]
                return glued(*parts, by=self.value(receiver)[0])
            case "format":
                return self._filled(self.value(receiver), "{}", arguments)
            case "cwd" | "getcwd":
                return (SOMEWHERE,)
            case "files" | "get_data" if not receiver or text_of(receiver).endswith(_RESOURCES):
                package = self._package_folder(arguments[0]) if arguments else up((HERE,))
                return joined(package, *map(self.value, arguments[1:]))
        return self._path_call(receiver, name, arguments)

    def _path_call(self, receiver: Node | None, name: str, arguments: list[Node]) -> Values:
        def rest() -> Values:
            return joined(*map(self.value, arguments)) if arguments else (".",)

        match name:
            case _ if name == "join" or name in _JOINS:
                return rest()
            case "dirname":
                return up(rest())
            case "joinpath":
                return joined(self.value(receiver), rest())
            case "with_name":
                return joined(up(self.value(receiver)), rest())
            case "with_suffix":
                return joined(up(self.value(receiver)), glued(("*",), rest()))
            case "glob" | "iglob" if text_of(receiver) in ("", "glob"):
                return self.value(arguments[0]) if arguments else UNKNOWN
            case "glob" | "rglob" if arguments:
                between = [UNKNOWN] if name == "rglob" else []
                return joined(self.value(receiver), *between, self.value(arguments[0]))
        return UNKNOWN

    def _filled(self, templates: Values, gap: str, fillings: list[Node]) -> Values:
        def fill(template: str) -> Values:
            first, *pieces = template.split(gap)
            if len(pieces) != len(fillings):
                return (with_gaps(template),)
            pairs = zip(fillings, pieces, strict=True)
            parts = (glued(self.value(node), (with_gaps(piece),)) for node, piece in pairs)
            return glued((with_gaps(first),), *parts)

        return either(map(fill, templates))

    def _package_folder(self, package: Node | None) -> Values:
        """The folder of a package that is given as a module or by its name."""
        return tuple(map(_folder_of, self._module_names(package)))

    def _module_names(self, module: Node | None) -> Values:
        names, spelled = self.value(module), text_of(module)
        if names != UNKNOWN or not _DOTTED.fullmatch(spelled):
            return names
        if any(map(self.binding, self.mentions(spelled.partition(".")[0]))):
            return UNKNOWN  # a variable, not an imported module
        renamed = rb"(?<![\w.])([\w.]++) +as +%b\b" % re.escape(spelled.encode())
        return (spelled, *(name.decode() for name in re.findall(renamed, self._source)))


def _folder_of(package: str) -> str:
    if package.startswith((OWN_NAME, ".")):
        return f"{HERE}/../{package.lstrip(OWN_NAME + '.').replace('.', '/')}"
    return package if package == ANY else f"{SOMEWHERE}/{package.replace('.', '/')}"


def _loads_by_path(paths: Values) -> Iterator[tuple[str, Values]]:
    for path in paths:
        if path.removesuffix(".py").strip("*/"):
            yield "scans", (path,)
        else:
            yield "computed", (ANY if path == ANY else IN_ANY_FOLDER,)


def _in_package(names: Values, packages: Values) -> Values:
    def resolve(name: str, package: str) -> Values:
        relative = name.lstrip(".")
        if name.startswith("..") and package in (OWN_NAME, "."):
            return (name, f".{name}") if package == "." else (name, name[1:])
        inside = f"{package.removesuffix('.')}.{relative}"
        return (inside,) if name.startswith(".") else (name, inside) if name == ANY else (name,)

    return either(resolve(name, package) for name in names for package in packages)


def _parts(call: Node) -> tuple[Node | None, str, list[Node]]:
    """Split a call into its receiver, its function's name and the values of its arguments."""
    function, listed = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    given = operands(listed) if listed and listed.type == "argument_list" else []
    arguments = [
        node.named_children[-1] if node.type == "keyword_argument" else node for node in given
    ]
    if function and function.type == "attribute":
        name = text_of(function.child_by_field_name("attribute"))
        return function.child_by_field_name("object"), name, arguments
    return None, text_of(function), arguments
