"""Random faults of the kinds that trip a selector. Each maps paths to new content, or to None."""

import ast
import copy
import random
from collections.abc import Callable, Mapping

from affected_tests.evidence.startup._landing_recorder.functions import functions, split_docstring

Change = dict[str, bytes | None]
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Mutator:
    def __init__(
        self, modules: Mapping[str, bytes], assets: Mapping[str, bytes], seed: int
    ) -> None:
        self._modules, self._assets, self._chance = modules, assets, random.Random(seed)
        self.kinds: dict[str, Callable[[], Change]] = {
            "body": lambda: self._edit(lambda _, __: True, _break_body),
            "several files": lambda: {
                path: text for _ in range(3) for path, text in self.kinds["body"]().items()
            },
            "cached function": lambda: self._edit(_is_cached, _break_body),
            "default argument": lambda: self._edit(
                lambda _, f: any(f.args.defaults), _swap_default
            ),
            "decorator": lambda: self._edit(lambda _, f: any(f.decorator_list), _drop_decorator),
            "deleted function": lambda: self._edit(lambda _, __: True, _rename),
            "constant": lambda: self._edit_statement(ast.Module, _spoil_value),
            "field": lambda: self._edit_statement(ast.ClassDef, _spoil_value),
            "deleted import": lambda: self._edit_statement(ast.Module, _drop_import),
            "deleted module": lambda: {self._chance.choice(sorted(modules)): None},
            "asset": self._damage_asset,
        }

    def _edit(
        self, suits: Callable[[ast.Module, Function], bool], spoil: Callable[[Function], None]
    ) -> Change:
        """Nothing, if the project has no such function."""
        trees = {path: ast.parse(source) for path, source in sorted(self._modules.items())}
        places = [(p, f) for p, tree in trees.items() for _, f in functions(tree) if suits(tree, f)]
        if not places:
            return {}
        path, function = self._chance.choice(places)
        spoil(function)
        return {path: ast.unparse(ast.fix_missing_locations(trees[path])).encode()}

    def _edit_statement(
        self, holder: type[ast.Module | ast.ClassDef], spoil: Callable[[ast.stmt], ast.stmt | None]
    ) -> Change:
        """`spoil` gives what is to stand in a statement's place, or None if it does not suit."""
        trees = {path: ast.parse(source) for path, source in sorted(self._modules.items())}
        blocks = [(p, n.body) for p in trees for n in ast.walk(trees[p]) if isinstance(n, holder)]
        places = [
            (path, block, index, spoilt)
            for path, block in blocks
            for index, statement in enumerate(block)
            if (spoilt := spoil(statement))
        ]
        if not places:
            return {}
        path, block, index, spoilt = self._chance.choice(places)
        block[index] = spoilt
        return {path: ast.unparse(ast.fix_missing_locations(trees[path])).encode()}

    def _damage_asset(self) -> Change:
        if not self._assets:
            return {}
        path = self._chance.choice(sorted(self._assets))
        content = self._assets[path]
        return {path: self._chance.choice([None, content[: len(content) // 2]])}


def _is_cached(module: ast.Module, function: Function) -> bool:
    """It keeps its result, or is named by a function at the module's top level that does."""
    keepers = (node for node in module.body if isinstance(node, Function) and _keeps(node))
    names = {node.id for each in keepers for node in ast.walk(each) if isinstance(node, ast.Name)}
    return _keeps(function) or function.name in names


def _keeps(function: Function) -> bool:
    is_decorated = any("cache" in ast.unparse(each) for each in function.decorator_list)
    return is_decorated or any(
        isinstance(node, ast.Global)
        or (isinstance(node, ast.Subscript) and "cache" in ast.unparse(node.value))
        for node in ast.walk(function)
    )


def _spoil_value(statement: ast.stmt) -> ast.stmt | None:
    if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
        return None
    spoilt = copy.copy(statement)
    spoilt.value = ast.Constant("seeded")
    return spoilt


def _drop_import(statement: ast.stmt) -> ast.stmt | None:
    return ast.Pass() if isinstance(statement, ast.Import | ast.ImportFrom) else None


def _break_body(function: Function) -> None:
    docstring, body = split_docstring(function.body)
    function.body = [*docstring, *ast.parse("raise RuntimeError('seeded')").body, *body]


def _swap_default(function: Function) -> None:
    function.args.defaults[-1] = ast.Constant("seeded")


def _drop_decorator(function: Function) -> None:
    function.decorator_list.pop()


def _rename(function: Function) -> None:
    function.name = "seeded"
