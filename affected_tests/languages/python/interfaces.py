"""Which modules must a type checker look at again? Those that can see a changed name.

Modules are told apart by their last name alone, so a mix-up only adds files.
"""

import ast
import copy
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property

from affected_tests.paths import name_of, stem_of
from affected_tests.places import is_named_as_test

_EVERY = "*"
_DIRECTIVE = re.compile(rb"#\s*(?:type:\s*(?!\s|ignore)|mypy:|pyright:\s*(?!\s|ignore)).*")
_WORD = re.compile(r"[^\W\d]\w*")
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_STAR = re.compile(rb"import[\s\\]*\*")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def retyped(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> set[str]:
    """`new` has every module. `old` has those that changed as they were, and b"" if not at all."""
    parsed = {path: _Interface(path, new.get(path, b"")) for path in old}
    changed = {path: parsed[path].differences(_Interface(path, old[path])) for path in old}
    found, pending = set(old), {path: set(names) for path, names in changed.items() if names}
    spelled = {path: _spelled(source) for path, source in new.items() if pending}
    mentions = Counter(word for words in spelled.values() for word in words)
    may_relay = cache(lambda user, module: _may_relay(new[user], module))
    while pending:
        names = pending.pop(path := next(iter(pending)))  # only those not yet followed
        module, is_package = _module_name(path), stem_of(path) == "__init__"
        members = {name[1:] for name in names if name.startswith(".")}
        for user, words in spelled.items():
            may_import = module in words or (is_package and f"{module}/" in user)  # `from . import`
            may_take = may_import and (_EVERY in names or not names.isdisjoint(words))
            may_see = may_take or not members.isdisjoint(words)
            # Parsing is slow, and a module that spells none of the names can only pass them on.
            if not (may_see or (may_import and may_relay(user, module))):
                continue
            if is_named_as_test(user) and not mentions[_module_name(user)]:  # nothing imports it
                found.update([user] * may_see)
                continue
            if user not in parsed:
                parsed[user] = _Interface(user, new[user])
            if seen := parsed[user].sees(module, names) | (members & parsed[user].attributes):
                found.add(user)
            passed_on = parsed[user].resting_on(seen) | parsed[user].relays(module, names)
            if fresh := passed_on - changed.setdefault(user, set()):
                changed[user] |= fresh
                pending.setdefault(user, set()).update(fresh)
    return found & new.keys()


def _spelled(source: bytes) -> set[str]:
    return set(source.translate(_ONLY_WORDS).decode("utf-8-sig", errors="replace").split())


def _may_relay(source: bytes, module: str) -> bool:
    renamed = rb"%b[\s\\]+as\b" % re.escape(module.encode())
    return bool(_STAR.search(source) or re.search(renamed, source))


class _Interface:
    """What a module shows to others: its names and, each with a dot, its private members."""

    def __init__(self, path: str, source: bytes) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            module = ast.Module([], [])
        self._source, self._module = source, module
        nodes = _nodes(module)
        self.attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        self.attributes |= {node.name for node in nodes if isinstance(node, _Function)}
        self._words = set(_words(nodes))
        imports = (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
        self._imports = [each for node in imports for each in _imports(node, path)]

    @cached_property
    def _parts(self) -> dict[str, list[ast.AST]]:
        parts: dict[str, list[ast.AST]] = defaultdict(list)
        parts[_EVERY].append(ast.Constant(b" ".join(_DIRECTIVE.findall(self._source))))
        parts[_EVERY].append(ast.Constant(bool(self._source)))
        for statement in self._module.body:
            for name, part in dict.fromkeys(_shown(statement)):
                parts[_EVERY if name == "__getattr__" else name].append(part)
        return parts

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        words_in = cache(lambda part: set(_words(_nodes(part))))  # Many members rest on __init__.
        return {name: set().union(*map(words_in, parts)) for name, parts in self._parts.items()}

    def differences(self, other: "_Interface") -> set[str]:
        def spelled(side: _Interface, name: str) -> list[str]:
            return [ast.dump(part) for part in side._parts.get(name, ())]

        names = self._parts.keys() | other._parts.keys()
        differing = {name for name in names if spelled(self, name) != spelled(other, name)}
        return differing | self.resting_on({name.lstrip(".") for name in differing})

    def sees(self, module: str, names: Collection[str]) -> set[str]:
        """The words by which this module may use those names of that one."""
        named = self._words if _EVERY in names else self._words.intersection(names)
        seen = named & self.attributes if module in self._words else set()
        for source, name, bound in self._imports:
            if source == module and name == _EVERY:
                seen |= named
            elif (source == module and name in named) or (name == module and _EVERY in names):
                seen.add(bound)
        return seen

    def relays(self, module: str, names: Collection[str]) -> set[str]:
        """What others can import from here without this module's using it."""
        stars = any((source, name) == (module, _EVERY) for source, name, _ in self._imports)
        aliases = {bound for _, name, bound in self._imports if name == module != bound}
        return aliases | set(names if stars else ())

    def resting_on(self, words: set[str]) -> set[str]:
        if not words:
            return set()
        found = words & self._parts.keys()
        while more := {n for n, uses in self._uses.items() if n not in found and uses & words}:
            found |= more
            words = {name.lstrip(".") for name in more}
        return found


def _shown(statement: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    """Yield each name that a statement defines, with a part of the code that decides its type."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        origin = ast.unparse(statement).partition(" import ")[0]
        for alias in statement.names:
            source = origin if isinstance(statement, ast.ImportFrom) else ""
            bound = alias.asname or alias.name.partition(".")[0]
            yield bound, ast.Constant(f"{source} {alias.name}".encode())  # bytes hold no words
    elif isinstance(statement, _Function):
        yield statement.name, _signature(statement)
        declared = (node for node in _nodes(statement) if isinstance(node, ast.Global))
        yield from ((name, statement) for node in declared for name in node.names)
    elif isinstance(statement, ast.ClassDef):
        yield from _shown_by_class(statement)
    elif isinstance(statement, ast.If):
        for inner in (*statement.body, *statement.orelse):
            for name, part in _shown(inner):
                yield from ((name, part), (name, statement.test))
    elif "__all__" in (bound_names := set(_bound(statement))):
        yield from ((word, ast.Constant(True)) for word in _words(ast.walk(statement)))
    else:
        yield from ((name, statement) for name in bound_names)


def _shown_by_class(definition: ast.ClassDef) -> Iterator[tuple[str, ast.AST]]:
    def owner(member: str) -> str:
        return f".{member}" if member[0] == "_" and member[-2:] != "__" else definition.name

    yield definition.name, _without_body(definition)
    for member in definition.body:
        if not isinstance(member, _Function):
            yield from () if isinstance(member, ast.Expr) else [(definition.name, member)]
            continue
        is_abstract = any("abstract" in ast.unparse(each) for each in member.decorator_list)
        yield definition.name if is_abstract else owner(member.name), _signature(member)
        nodes = _nodes(member)
        declared = {n.target: n.annotation for n in nodes if isinstance(n, ast.AnnAssign)}
        for node in nodes:
            if isinstance(node, ast.Attribute) and _is_set_on_self(node):
                yield owner(node.attr), ast.Constant(node.attr.encode())
                yield owner(node.attr), declared.get(node, member)


def _is_set_on_self(node: ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") in ("self", "cls")


def _signature(function: _Function) -> ast.AST:
    """With no annotation, a checker may infer the result from the body."""
    if function.returns is None:
        return function
    yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _nodes(function))
    return _without_body(function, ast.Expr(ast.Constant(yields)))


def _without_body(definition: _Function | ast.ClassDef, *stand_in: ast.stmt) -> ast.AST:
    bare = copy.copy(definition)
    bare.body = list(stand_in)
    return bare


def _bound(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and (isinstance(node.ctx, ast.Store) or node.id == "__all__"):
            yield node.id
        elif isinstance(node, _Function | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]


def _nodes(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, but quicker, and without `Load` and `Store`."""
    nodes = [root]
    for node in nodes:
        for field in node._fields:
            value = None if field == "ctx" else getattr(node, field, None)
            if type(value) is list:
                nodes += [each for each in value if isinstance(each, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


def _words(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.alias):
            yield from node.name.split(".")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _WORD.findall(node.value) if "\n" not in node.value else ()  # a quoted type


def _imports(node: ast.AST, path: str) -> Iterator[tuple[str, str, str]]:
    """Yield the last name of the source, the name taken from it, and what that is called here."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield "", alias.name.rpartition(".")[2], alias.asname or alias.name.partition(".")[0]
    elif isinstance(node, ast.ImportFrom):
        package = "/".join(path.split("/")[: -node.level])
        source = node.module.rpartition(".")[2] if node.module else name_of(package)
        yield from ((source, alias.name, alias.asname or alias.name) for alias in node.names)


def _module_name(path: str) -> str:
    return name_of(path.rpartition(".")[0].removesuffix("/__init__")).removesuffix("-stubs")
