"""Does a definition only bind its name, or may it do something that other code can notice?"""

import ast
import re
from collections.abc import Iterator, Mapping

_PURE = re.compile(
    r"(?:re|typing|typing_extensions|collections|dataclasses|enum|abc|types|functools|itertools"
    r"|operator|contextlib|contextvars|datetime|fractions|math|string|struct|textwrap|weakref"
    r"|ipaddress|pydantic|pydantic_settings|attrs?|os\.path|pytest\.mark)\..*"
    r"|pathlib\.\w*Path|decimal\.Decimal|os\.getenv|os\.environ\.get|logging\.getLogger"
    r"|(?:threading|asyncio)\.(?:R?Lock|Event|Semaphore|local)|pytest\.(?:param|approx|raises)"
    r"|(?:unittest\.)?mock\.patch.*|unittest\.(?:skip\w*|expectedFailure)"
    r"|builtins\.(?:abs|all|any|bool|bytes|bytearray|chr|classmethod|dict|enumerate|float|frozenset"
    r"|getattr|hasattr|int|isinstance|len|list|max|min|object|ord|property|range|repr|reversed"
    r"|round|set|slice|sorted|staticmethod|str|sum|tuple|zip)"
)
_PURE_METHODS = {
    *dir(str),
    *dir(frozenset),
    *("get", "items", "keys", "values", "decode", "resolve", "absolute", "expanduser", "joinpath"),
    *("with_name", "with_suffix", "home"),
}
_ACCESSORS = ("getter", "setter", "deleter")


class Purity:
    def __init__(self, origins: Mapping[str, str], module: ast.Module) -> None:
        """`origins` has each name of the module: the dotted name that it imports, or else ""."""
        self._origins = origins
        classes = (each for each in module.body if isinstance(each, ast.ClassDef))
        self._records = {each.name for each in classes if self._is_record(each)}
        self._objects: set[str] = set()
        """Names whose `get` or `join` may be the project's own, and do anything."""
        for each in module.body:
            if isinstance(each, ast.ClassDef):
                self._objects.add(each.name)
            elif isinstance(each, ast.Assign | ast.AnnAssign) and self.has_effect(each):
                targets = each.targets if isinstance(each, ast.Assign) else [each.target]
                self._objects.update(map(ast.unparse, targets))

    def origin(self, node: ast.expr) -> str:
        """The dotted name of something imported or built in, and else ""."""
        match node:
            case ast.Name(name):
                return self._origins.get(name, f"builtins.{name}")
            case ast.Attribute(value, name):
                return (owner := self.origin(value)) and f"{owner}.{name}"
            case ast.Subscript(value):
                return self.origin(value)
        return ""

    def has_effect(self, node: ast.AST) -> bool:
        """Function bodies must have been cut out."""
        return not all(map(self._is_pure, _run(node)))

    def _is_record(self, definition: ast.ClassDef) -> bool:
        """Whether making one only stores its arguments."""
        callees = (d.func if isinstance(d, ast.Call) else d for d in definition.decorator_list)
        makers = {self.origin(each) for each in (*callees, *definition.bases)}
        nodes = (node for node in ast.walk(definition) if isinstance(node, ast.FunctionDef))
        is_plain = not definition.keywords and not any(n.name.startswith("__") for n in nodes)
        return is_plain and makers in ({"dataclasses.dataclass"}, {"typing.NamedTuple"})

    def _is_pure(self, node: ast.AST) -> bool:
        match node:
            case ast.Call(ast.Name(name)) if name in self._records:
                return True
            case ast.Call(ast.Attribute(ast.Name(name))) if name in self._objects:
                return False
            case ast.Call(callee):
                is_method = isinstance(callee, ast.Attribute) and callee.attr in _PURE_METHODS
                origin = self.origin(callee)
                is_own = not origin or origin.startswith(("builtins.", "pathlib."))
                return _PURE.fullmatch(origin) is not None or (is_method and is_own)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return all(map(self._only_wraps, node.decorator_list))
            case ast.ClassDef():
                metaclasses = (each.value for each in node.keywords if each.arg == "metaclass")
                return all(map(self._only_wraps, [*node.decorator_list, *metaclasses]))
            case ast.Attribute(ctx=context) | ast.Subscript(ctx=context):
                return isinstance(context, ast.Load)
            case ast.Assign() | ast.AnnAssign() | ast.Expr() | ast.Pass():
                return True
        return not isinstance(node, ast.stmt) or type(node).__name__ == "TypeAlias"

    def _only_wraps(self, decorator: ast.expr) -> bool:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        is_accessor = isinstance(callee, ast.Attribute) and callee.attr in _ACCESSORS
        return is_accessor or _PURE.fullmatch(self.origin(callee)) is not None


def _run(node: ast.AST) -> Iterator[ast.AST]:
    """What is evaluated when the statement is."""
    pending = [node]
    for each in pending:
        yield each
        pending += [each.args] if isinstance(each, ast.Lambda) else ast.iter_child_nodes(each)
