"""The tests in a Python file, as pytest and unittest would find them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tree_sitter import Node

from landing.guards.readers.syntax import Syntax, around, children
from landing.guards.rules.suites import Case, Mark, Outline, Tokens

_SKIPS = {
    *("skip", "skipif", "xfail", "importorskip", "exit"),
    *("skipIf", "skipUnless", "skipTest", "SkipTest", "expectedFailure"),
}
_UNMISTAKABLE = {"skipTest", "SkipTest", "expectedFailure"}
_FRAMEWORKS = {"pytest", "_pytest", "unittest"}
_SET_UP = re.compile(r"(?:async)?[sS]et[uU]p(?:_?(?i:module|class|method|function))?|pytestmark")
_ASSERTS = re.compile(rb"\b_?(?:assert\w*|raises|warns|fail|raise|check\w*|expect\w*|verify\w*)\b")
_RETURNS = re.compile(rb"\breturn\b")
_LABEL = re.compile(r"\bmark \. (\w+)")
_BLOCKS = {
    *("block", "if_statement", "elif_clause", "else_clause", "with_statement", "for_statement"),
    *("try_statement", "except_clause", "finally_clause"),
}


@dataclass(frozen=True)
class Naming:
    """pytest's `python_functions` and `python_classes`: prefixes or globs."""

    functions: Sequence[str] = ("test",)
    classes: Sequence[str] = ("Test",)


@dataclass(frozen=True)
class _Scope:
    names: dict[str, Node]
    """What each name is last bound to: a definition or an assignment."""
    loose: list[Node]
    """The other statements."""


def outline(syntax: Syntax, naming: Naming) -> Outline:
    return _Reader(syntax, naming).outline()


class _Reader:
    def __init__(self, syntax: Syntax, naming: Naming) -> None:
        self._syntax, self._naming = syntax, naming
        self._module = self._scope(syntax.root)
        self._imports = [each for each in self._module.loose if "import_" in each.type]
        self._aliases = dict(self._framework_names())
        words = "|".join(map(re.escape, {*_SKIPS, *self._aliases} - _FRAMEWORKS))
        self._skips = re.compile(rf"\b(?:{words})\b".encode())
        self._helpers = {
            name: syntax.tokens(node)
            for name, node in self._module.names.items()
            if not self._is_test(name, node) and not _matches(name, naming.classes)
        }
        own = {name: self._marks_in(self._module.names[name]) for name in self._helpers}
        self._skippers = _spread(own, self._helpers)

    def outline(self) -> Outline:
        ambient = self._ambient(self._module)
        worn = self._decorations(self._module.names.get("pytestmark"))
        return Outline(
            cases=tuple(self._cases(self._module, (), ambient, worn)),
            helpers=self._helpers,
            skippers={**self._skippers, "": ambient},
            imports=frozenset(self._syntax.tokens(*self._imports)),
            garbled=self._syntax.garbled,
        )

    def _scope(self, body: Node | None) -> _Scope:
        scope, waiting = _Scope({}, []), children(body)[::-1]
        while waiting:
            node = waiting.pop()
            if node.type in _BLOCKS:
                waiting += children(node)[::-1]
            elif name := self._name_bound_by(node):
                scope.names[name] = node
            elif node.type == "delete_statement":
                for token in self._syntax.tokens(node):
                    scope.names.pop(token, None)
            else:
                scope.loose.append(node)
        return scope

    def _name_bound_by(self, node: Node) -> str:
        if node.type.endswith("_definition"):
            return self._syntax.field(_definition(node), "name")
        first = node.named_child(0) if node.type == "expression_statement" else None
        name = self._syntax.field(first, "left") if first and first.type == "assignment" else ""
        return name if name.isidentifier() else ""

    def _framework_names(self) -> Iterator[tuple[str, str]]:
        """Each name imported from pytest or unittest, with the name that it has there."""
        for statement in self._imports:
            module = self._syntax.field(statement, "module_name")
            for each in statement.children_by_field_name("name"):
                real = self._syntax.field(each, "name") or self._syntax.text(each)
                wanted = real in {*_SKIPS, *_FRAMEWORKS, "mark"}
                if wanted and (module or real).partition(".")[0] in _FRAMEWORKS:
                    yield self._syntax.field(each, "alias") or real, real

    def _cases(
        self, scope: _Scope, groups: tuple[str, ...], marks: frozenset[Mark], worn: str
    ) -> Iterator[Case]:
        for name, node in scope.names.items():
            if self._is_test(name, node):
                yield self._case(scope, groups, name, marks, worn)
            elif _definition(node).type == "class_definition" and name not in groups:
                lineage = self._lineage(node)
                members = self._members(lineage)
                if self._is_collected(name, lineage, members):
                    decorators = [each for parent in lineage for each in _decorators(parent)]
                    yield from self._cases(
                        members,
                        (*groups, name),
                        marks | self._ambient(members) | self._marks_of(node, decorators),
                        worn + self._decorations(members.names.get("pytestmark"), *decorators),
                    )

    def _case(
        self,
        scope: _Scope,
        groups: tuple[str, ...],
        name: str,
        marks: frozenset[Mark],
        worn: str,
    ) -> Case:
        syntax, node = self._syntax, scope.names[name]
        function, decorators = _definition(node), _decorators(node)
        statements = children(function.child_by_field_name("body"))
        if statements and [each.type for each in children(statements[0])] == ["string"]:
            del statements[0]
        tables = [each for each in decorators if "parametrize" in syntax.text(each)]
        header = syntax.tokens(*tables, function.child_by_field_name("parameters"))
        body = (*(token for token in header if token != "self"), *syntax.tokens(*statements))
        marks |= self._marks_of(node, [node]) | frozenset(self._ways_out(function, tables))
        for method in scope.names.keys() & body if groups else ():
            marks |= self._marks_in(scope.names[method])
        worn += self._decorations(*(each for each in decorators if each not in tables))
        return Case(
            groups=groups,
            title=name,
            line=syntax.line(function),
            body=body,
            assertions=tuple(self._assertions(function)),
            marks=marks,
            labels=frozenset(_LABEL.findall(worn + self._decorations(*tables))) - _SKIPS,
            decorations=frozenset(re.findall(r"\w+", worn)),
        )

    def _is_test(self, name: str, node: Node) -> bool:
        if _definition(node).type != "function_definition":
            return False
        is_fixture = any("fixture" in self._syntax.tokens(d)[:4] for d in _decorators(node))
        return _matches(name, self._naming.functions) and not is_fixture

    def _lineage(self, node: Node) -> list[Node]:
        """A class, and then those of its ancestors that are in this file."""
        lineage = [node]
        for each in lineage:
            parents = (self._module.names.get(base) for base in self._bases(each))
            lineage += [parent for parent in parents if parent and parent not in lineage]
        return lineage

    def _bases(self, node: Node) -> Tokens:
        return self._syntax.tokens(_definition(node).child_by_field_name("superclasses"))

    def _members(self, lineage: Sequence[Node]) -> _Scope:
        scopes = [self._scope(_definition(c).child_by_field_name("body")) for c in lineage[::-1]]
        names = {name: node for scope in scopes for name, node in scope.names.items()}
        return _Scope(names, [node for scope in scopes for node in scope.loose])

    def _is_collected(self, name: str, lineage: Sequence[Node], members: _Scope) -> bool:
        bases = {base for each in lineage for base in self._bases(each)}
        if any("Test" in base for base in bases - self._module.names.keys()):
            return True
        return _matches(name, self._naming.classes) and "__init__" not in members.names

    def _ambient(self, scope: _Scope) -> frozenset[Mark]:
        """The marks that act on every test of a module or class."""
        syntax = self._syntax
        acting = [node for node in scope.loose if node not in self._imports]
        marks: set[Mark] = set()
        for name, node in scope.names.items():
            if _SET_UP.fullmatch(name) or "autouse" in syntax.tokens(*_decorators(node)):
                acting.append(node)
            elif node.type == "expression_statement":
                marks |= {m for m in self._marks_in(node) if m.kind == "importorskip"}
        for node in filter(None, (scope.names.get("__test__"), *scope.loose)):
            if "__test__" in (said := syntax.tokens(node)) and said[-1] != "True":
                marks.add(Mark("__test__ = False", line=syntax.line(node)))
        return self._marks_of(None, acting) | marks

    def _decorations(self, *nodes: Node | None) -> str:
        return f" {self._syntax.spelled(*nodes)}"

    def _marks_of(self, definition: Node | None, parts: Iterable[Node]) -> frozenset[Mark]:
        """The marks in these parts and in the helpers that they name, and any `if` around them."""
        marks: set[Mark] = set()
        for part in parts:
            marks |= self._marks_in(part)
            for name in self._skippers and self._skippers.keys() & self._syntax.tokens(part):
                marks |= self._skippers[name]
        if definition and (condition := " ".join(self._conditions(definition))):
            marks.add(Mark("an `if`", condition, self._syntax.line(definition)))
        return frozenset(marks)

    def _marks_in(self, part: Node) -> frozenset[Mark]:
        return frozenset(filter(None, map(self._mark, self._syntax.find(self._skips, part))))

    def _mark(self, word: Node) -> Mark | None:
        syntax, parent = self._syntax, word.parent
        named = parent if parent and parent.child_by_field_name("attribute") == word else word
        first, *rest = syntax.tokens(named)[::2]
        path = [self._aliases.get(first, first), *rest]
        is_ours = first in self._aliases or first in _FRAMEWORKS or path[-1] in _UNMISTAKABLE
        if path[-1] not in _SKIPS or not is_ours:
            return None
        conditions = list(self._conditions(named))
        call = named.parent if named.parent and named.parent.type == "call" else None
        takes_one = path[-1].endswith(("if", "If", "Unless", "orskip")) or "mark" in path
        if call and takes_one and path[-1] != "skip":
            for argument in children(call.child_by_field_name("arguments"))[:2]:
                keyword = syntax.field(argument, "name")
                if keyword == "condition" or not (keyword or argument.prev_named_sibling):
                    conditions.append(self._expanded(argument))
        condition = " ".join(each for each in conditions if each != "True")
        return Mark(path[-1], condition, syntax.line(word))

    def _conditions(self, node: Node) -> Iterator[str]:
        for holder in around(node):
            if holder.type in ("if_statement", "elif_clause"):
                yield self._expanded(holder.child_by_field_name("condition"))
            elif holder.type in ("else_clause", "except_clause"):
                yield holder.type

    def _expanded(self, condition: Node | None) -> str:
        """With the constants that it names, since changing one changes the condition."""
        named = (self._module.names.get(token) for token in self._syntax.tokens(condition))
        constants = [each for each in named if each and each.type == "expression_statement"]
        return self._syntax.spelled(condition, *constants)

    def _ways_out(self, function: Node, tables: Sequence[Node]) -> Iterator[Mark]:
        """What skips a test without saying so."""
        syntax = self._syntax
        for word in syntax.find(_RETURNS, function):
            statement, *holders = around(word, function)
            is_own = all(each.type != "function_definition" for each in holders)
            if is_own and _ASSERTS.search(syntax.source, statement.end_byte, function.end_byte):
                condition = " ".join(self._conditions(statement))
                yield Mark("an early return", condition, syntax.line(word))
        for table in tables:
            call = table.named_child(0)
            rows = children(call and call.child_by_field_name("arguments"))[1:2]
            if rows and rows[0].type in ("list", "tuple") and not children(rows[0]):
                yield Mark("an empty parametrize", line=syntax.line(table))

    def _assertions(self, function: Node) -> Iterator[Tokens]:
        body = function.child_by_field_name("body") or function
        for word in self._syntax.find(_ASSERTS, body):
            whole = next(
                n for n in around(word) if n.type == "call" or n.parent is None or _ends(n)
            )
            if whole.type == "assert_statement":
                claim = children(whole)[0] if children(whole) else whole
                if claim.type not in ("true", "integer", "string"):
                    yield self._syntax.tokens(claim)
            elif whole.type in ("call", "raise_statement"):
                yield self._syntax.tokens(whole)


def _ends(node: Node) -> bool:
    return node.type.endswith("_statement") or node.type == "argument_list"


def _definition(node: Node) -> Node:
    return node.child_by_field_name("definition") or node


def _decorators(node: Node) -> list[Node]:
    return [each for each in node.children if each.type == "decorator"]


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(name.startswith(each) or fnmatchcase(name, each) for each in patterns)


def _spread(
    own: dict[str, frozenset[Mark]], helpers: dict[str, Tokens]
) -> dict[str, frozenset[Mark]]:
    """Give each helper the marks of the helpers that it uses, too."""
    marks = {name: found for name, found in own.items() if found}
    waiting = list(marks)
    for used in waiting:
        for name, tokens in helpers.items():
            if used in tokens and not marks[used] <= marks.get(name, frozenset()):
                marks[name] = marks.get(name, frozenset()) | marks[used]
                waiting.append(name)
    return marks
