"""Splits a module's meaning into its function bodies, and the definitions that hold them."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from affected_tests.evidence.purity import Purity
from affected_tests.evidence.startup._landing_recorder import MAIN
from affected_tests.evidence.startup._landing_recorder.functions import functions, split_docstring
from affected_tests.evidence.words import ANY_ATTRIBUTE, ANY_VARIABLE, digest, read

Kind = Literal["import", "value", "table", "function", "class", "method", "statement"]
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_TABLES = (ast.Dict, ast.List, ast.Set, ast.DictComp, ast.ListComp, ast.SetComp)
_MAKES_A_TABLE = re.compile(r"builtins\.(?:dict|list|set|bytearray)|collections\.(?!named).*")
# With any other decorator, a method is a part of how its class is made.
_OF_A_PLAIN_METHOD = re.compile(
    r"(?:builtins|functools|contextlib|typing\w*|pytest|\w*mock|unittest)\..*"
)


class Definition(NamedTuple):
    name: str
    """Dotted for a method, and "" for a bare statement."""
    kind: Kind
    """A table is a value that can be altered in place."""
    digest: str
    uses: str = ""
    """Words. `module:name` is one for what it imports, and
    `def:__init_subclass__` one for a class that is told of its subclasses, or has a metaclass."""
    hints: str = ""
    """The words in a function's annotations, or the bases of a class."""
    has_effect: bool = False
    call: str = ""
    """A digest without the functions' annotations and docstrings, if a caller cannot tell those."""


class Outline(NamedTuple):
    content: str
    """The id of its source."""
    definitions: Sequence[Definition]
    bodies: dict[str, str] = {}
    uses: dict[str, str] = {}
    """The words in each function's body."""
    imports: Sequence[str] = ()
    """What its top level imports, as `module` or `module:name`, with the leading dots."""

    @property
    def meaning(self) -> str:
        """Equal for two versions of a module that differ only in comments and formatting."""
        return digest(([each[:3] for each in self.definitions], self.bodies))

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Outline":
        content, definitions, *rest = stored
        return cls(content, [Definition(*each) for each in definitions], *rest)


def outline(content: str, source: bytes, has_run: bool = False) -> Outline:
    """Source that this Python cannot compile is one bare statement, byte for byte."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
            if not has_run:
                compile(module, "", "exec", dont_inherit=True)  # some errors show only now
        return _Outliner(module).outline(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        unknown = Definition("", "statement", digest(source), ANY_VARIABLE, has_effect=True)
        return Outline(content, [unknown])


class _Outliner:
    def __init__(self, module: ast.Module) -> None:
        self._module = module
        self._bodies: dict[str, str] = {}
        self._uses: dict[str, set[str]] = {}
        for name, function in list(functions(module)):
            spelled, words = read(split_docstring(function.body)[1])
            if any(word[0] == "?" and word[1:] in self._assigned for word in words):
                words.add(ANY_ATTRIBUTE)
            self._bodies[name] = digest((self._bodies.get(name), spelled))
            self._uses.setdefault(name, set()).update(words)
            # Calling a generator runs none of its body, so being one belongs to the definition.
            shown = ast.get_docstring(function, clean=False), "yield" in words
            function.body = [ast.Expr(ast.Constant(ascii(each).encode())) for each in shown]
        self._purity = Purity(dict(_origins(module)), module)
        if module.body and _is_main_block(module.body[-1]):
            self._bodies[MAIN], self._uses[MAIN] = read(module.body.pop())

    def outline(self, content: str) -> Outline:
        docstring, body = split_docstring(self._module.body) if self._module.body else ([], [])
        running = [each for each in body if not self._is_for_types(each)]
        definitions = [Definition("__doc__", "value", read(docstring)[0])]
        definitions += (each for statement in running for each in self._defined_by(statement))
        imports = (spec for each in running for node in ast.walk(each) for spec in _specs(node))
        uses = {name: _joined(words) for name, words in self._uses.items()}
        return Outline(content, definitions, self._bodies, uses, list(dict.fromkeys(imports)))

    @cached_property
    def _assigned(self) -> set[str]:
        """The variables and parameters of the code that has yet to be cut out."""
        nodes = list(ast.walk(self._module))
        stored = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        return {*stored, *(node.arg for node in nodes if isinstance(node, ast.arg))}

    def _is_for_types(self, statement: ast.stmt) -> bool:
        if not isinstance(statement, ast.If) or statement.orelse:
            return False
        return (
            re.fullmatch(r"typing\w*\.TYPE_CHECKING", self._purity.origin(statement.test))
            is not None
        )

    def _defined_by(self, statement: ast.stmt) -> Iterator[Definition]:
        match statement:
            case ast.ImportFrom("__future__"):
                yield self._definition("", "statement", statement)
            case ast.ImportFrom(names=[ast.alias("*")]):
                yield self._definition("", "import", statement)
            case ast.Import() | ast.ImportFrom():
                for alias, spec in zip(statement.names, _specs(statement), strict=True):
                    name = alias.asname or alias.name.partition(".")[0]
                    yield Definition(name, "import", spec, _joined(_imported([spec])))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield self._function(name, "function", statement)
            case ast.ClassDef():
                yield from self._class(statement)
            case ast.Assign(targets, value) if all(isinstance(t, ast.Name) for t in targets):
                kind = self._kind_of(value)
                yield from (self._definition(ast.unparse(t), kind, statement) for t in targets)
            case ast.AnnAssign(ast.Name(name), _, value):
                yield self._definition(name, self._kind_of(value), statement)
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case _:
                is_alias = type(statement).__name__ == "TypeAlias"
                name = ast.unparse(getattr(statement, "name")) if is_alias else ""  # noqa: B009
                yield self._definition(name, "value" if name else "statement", statement)

    def _kind_of(self, value: ast.expr | None) -> Kind:
        maker = self._purity.origin(value.func) if isinstance(value, ast.Call) else ""
        return "table" if isinstance(value, _TABLES) or _MAKES_A_TABLE.fullmatch(maker) else "value"

    def _definition(self, name: str, kind: Kind, node: ast.stmt) -> Definition:
        spelled, words = read(node)
        words.update(_imported(spec for inner in ast.walk(node) for spec in _specs(inner)))
        words.update([ANY_VARIABLE] if words & {"locals(", "vars(", "dir("} else ())
        # A string may be a quoted type.
        quoted = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
        short = (text for text in quoted if isinstance(text, str) and len(text) < 200)
        if name != "__all__":
            words.update(word for text in short for word in re.findall(r"\b_*[A-Z]\w*", text))
        has_effect = not name or self._purity.has_effect(node)
        return Definition(name, kind, spelled, _joined(words), has_effect=has_effect)

    def _function(self, name: str, kind: Kind, function: _Function) -> Definition:
        whole = self._definition(name, kind, function)
        if whole.has_effect or not self._is_only_wrapped(function):
            return whole  # a decorator may enforce the annotations
        arguments = function.args
        evaluated = read(function.decorator_list, arguments.defaults, arguments.kw_defaults)[1]
        hints = set(whole.uses.split()) - evaluated
        call = read(_as_called(function))[0]
        return whole._replace(uses=_joined(evaluated), hints=_joined(hints), call=call)

    def _class(self, definition: ast.ClassDef) -> Iterator[Definition]:
        methods = [each for each in definition.body if isinstance(each, _Function)]
        plain = [each for each in methods if self._is_plain(each)]
        definition.body = [each for each in definition.body if each not in plain]
        whole = self._definition(definition.name, "class", definition)
        # The annotations of `__init__` and the like make no difference to the class.
        special = [each for each in methods if each not in plain and not each.decorator_list]
        others = [each for each in definition.body if each not in special]
        definition.body = others
        rest = self._definition(definition.name, "class", definition)
        # Whoever is handed an instance may look at the annotations of its `__call__`.
        called = [each if each.name == "__call__" else _as_called(each) for each in special]
        words = set(rest.uses.split())
        words.update(
            w for each in special for w in self._function("_", "method", each).uses.split()
        )
        words.update(f".{ast.unparse(e.target)}" for e in others if isinstance(e, ast.AnnAssign))
        is_told = any(each.name == "__init_subclass__" for each in methods)
        if is_told or any(map(_makes_classes, definition.keywords)):
            words.add("def:__init_subclass__")
        bases = (self._purity.origin(base) or _plain_name(base) for base in definition.bases)
        call = digest((rest.digest, read(called)[0]))
        yield whole._replace(uses=_joined(words), hints=_joined(bases), call=call)
        for each in (it for it in methods if it in plain or it in special):
            yield self._function(f"{whole.name}.{each.name}", "method", each)

    def _is_plain(self, method: _Function) -> bool:
        is_special = method.name.startswith("__") and method.name.endswith("__")
        return self._is_only_wrapped(method) and not (is_special or self._purity.has_effect(method))

    def _is_only_wrapped(self, function: _Function) -> bool:
        callees = (d.func if isinstance(d, ast.Call) else d for d in function.decorator_list)
        return all(_OF_A_PLAIN_METHOD.fullmatch(self._purity.origin(each)) for each in callees)


def _as_called(function: _Function) -> list[object]:
    """Its body must have been cut out. What is left of that ends with whether it yields."""
    it = function.args
    kinds = it.posonlyargs, it.args, [it.vararg], it.kwonlyargs, [it.kwarg]
    names = [[each and each.arg for each in kind] for kind in kinds]
    head = [type(function).__name__, function.name, function.decorator_list, function.body[-1]]
    return [head, names, it.defaults, it.kw_defaults]


def _is_main_block(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant(name)]), _, []):
            return name == MAIN
    return False


def _makes_classes(keyword: ast.keyword) -> bool:
    return keyword.arg == "metaclass" and not ast.unparse(keyword.value).endswith("ABCMeta")


def _plain_name(base: ast.expr) -> str:
    base = base.value if isinstance(base, ast.Subscript) else base
    return base.id if isinstance(base, ast.Name) else "?"


def _joined(words: Iterable[str]) -> str:
    """One string is quick to store and to search, with a space on each side of every word."""
    return f" {' '.join(sorted(words))} "


def _origins(module: ast.Module) -> Iterator[tuple[str, str]]:
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            yield from ((each.asname or each.name, f"{source}.{each.name}") for each in node.names)
    for statement in module.body:
        if isinstance(statement, _Function | ast.ClassDef):
            yield statement.name, ""
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            yield from ((name.id, "") for name in names if isinstance(name.ctx, ast.Store))


def _specs(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [f"{'.' * node.level}{node.module or ''}:{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _imported(specs: Iterable[str]) -> Iterator[str]:
    return (spec for spec in specs if ":" in spec)
