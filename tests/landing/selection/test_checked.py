"""The files that `{affected}` hands to a type checker."""

from textwrap import dedent

import pytest

from affected_tests import Selector, changed_paths
from landing.policy.tables import Check
from landing.selection.checked import files_to_check
from tests.affected_tests.support import MemoryTree

FILES = {
    "pyproject.toml": "",
    "shop/__init__.py": "from .cart import Cart as Basket\n",
    "shop/cart.py": dedent("""
        RATE = 20
        def total(net: int) -> int:
            return net + 1
        def guess():
            return 2
        class Cart:
            def __init__(self) -> None:
                self.items = [3]
            def size(self) -> int:
                return 4
            def _weigh(self) -> float:
                return 5
    """),
    "shop/till.py": "from shop.cart import total\ndef pay() -> int:\n    return total(1)\n",
    "shop/store.py": "from shop import Basket\ndef new() -> 'Basket':\n    return Basket()\n",
    "shop/far.py": "from .store import new\ndef show() -> None:\n    new().size()\n",
    "shop/nosy.py": "from .store import new\ndef peek() -> None:\n    new()._weigh()\n",
    "shop/dotted.py": "import shop.cart as c\nDOUBLE = 2 * c.RATE\n",
    "shop/star.py": "from shop.dotted import *\n",
    "shop/end.py": "from shop.star import DOUBLE\nfrom shop.cart import guess\n",
    "shop/apart.py": "from shop.till import pay\nRATE = total = pay()\n",
    "ui/a.ts": "export const a = 1\n",
    "ui/b.ts": "import { a } from './a'\n",
    "ui/c.ts": "export const c = 1\n",
}
CART_USERS = "cart __init__ store far nosy"


def chosen(change, paths=()):
    trees = MemoryTree(FILES), MemoryTree(FILES | change)
    check = Check(name="types", run=("check",), paths=paths)
    choice = files_to_check(check, changed_paths(*trees), None, trees, Selector(*trees))
    return {path.rpartition("/")[2].partition(".")[0] for path in choice.why}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param("net + 1", "net", "cart", id="an annotated body"),
        pytest.param("return 4", "return 0", "cart", id="a method's body"),
        pytest.param("RATE", "import os\ndef more(): ...\nRATE", "cart", id="new names"),
        pytest.param("net: int", "net: str", "cart till", id="a signature"),
        pytest.param("return 2", "return ''", "cart end", id="an inferred result"),
        pytest.param("= 20", "= ''", "cart dotted end", id="through a star"),
        pytest.param("[3]", "['']", CART_USERS, id="an inferred attribute"),
        pytest.param("size(self)", "size(self, of)", CART_USERS, id="a method"),
        pytest.param("-> float", "-> int", "cart nosy", id="a private method"),
    ],
)
def test_a_change_reaches_the_modules_that_can_see_it(old, new, expected):
    change = {"shop/cart.py": FILES["shop/cart.py"].replace(old, new)}

    assert chosen(change) == set(expected.split())


@pytest.mark.parametrize(
    ("change", "paths", "expected"),
    [
        ({"shop/till.py": None}, (), "apart"),
        ({"shop/till.pyi": "def pay() -> str: ...\n"}, (), "till apart"),
        ({"ui/a.ts": "export const a = ''\n"}, (), "a b"),
        ({"ui/env.d.ts": "declare const x: 1\n"}, ("ui/**",), "a b c env"),
        ({"pyproject.toml": "[tool.mypy]\n"}, ("shop/s*",), "store star"),
        ({"pyproject.toml": "[tool.mypy]\n"}, ("ui/**",), ""),
        ({"rules.yml": ""}, ("ui/a.ts", "rules.yml"), "a"),
    ],
)
def test_other_kinds_of_change(change, paths, expected):
    assert chosen(change, paths) == set(expected.split())
