"""Which single tests a changed definition selects, from a real recording."""

import pytest

from tests.affected_tests.evidence.recorded import Recorded

FILES = {
    "shop/__init__.py": "from shop.cart import RATE as TAX\n",
    "shop/cart.py": """
        import dataclasses, json, re
        RATE = 20
        DOUBLE = RATE * 2
        DEFAULTS = {"size": 1}
        SPARE = 0
        def total(net, rounding=0):
            return net + RATE
        def largest(prices):
            return max(prices)
        def lines():
            yield "line"
        def merged(own):
            every = dict(DEFAULTS)
            every.update(own)
            return every
        @dataclasses.dataclass
        class Item:
            price: int = 1
        @dataclasses.dataclass
        class Order:
            item: "Item | None" = None
        class Base:
            def label(self):
                return "base"
        class Till(Base):
            def pay(self, sum=5):
                return sum
            def do(self, what):
                return getattr(self, "_do_" + what, None)
        class Encoder(json.JSONEncoder):
            pass
        def describe(item: Item = None):
            return "an item"
    """,
    "shop/plugins.py": """
        KNOWN = []
        class Plugin:
            def __init_subclass__(cls):
                KNOWN.append(cls)
    """,
    "shop/listed.py": "A = 1\n",
    "shop/starred.py": "B = 1\n",
    "shop/star.py": "from shop.starred import *\n",
    "shop/quiet.py": "QUIET = 1\n",
    "shop/loud.py": "print('loaded')\n",
    "shop/back.py": "from shop.cart import total\n",
    "shop/late.py": "LATE = 1\n",
    "shop/relay.py": "from shop.cart import SPARE\n",
    "tests/test_cart.py": """
        import dataclasses, inspect
        import pytest
        import shop
        from shop import cart
        from shop.cart import DEFAULTS, DOUBLE, Encoder, Item, Order, Till
        def test_total(): assert cart.total(1)
        def test_double(): assert DOUBLE
        def test_alias(): assert shop.TAX
        def test_computed(): assert getattr(cart, "RA" + "te".upper())
        def test_absent(): assert not hasattr(cart, "NE" + "w".upper())
        def test_largest(): assert cart.largest([1])
        def test_lines(): assert cart.lines()
        def test_merged(): assert cart.merged({"size": 2})
        def test_defaults(): assert DEFAULTS == {"size": 1}
        def test_item(): assert dataclasses.asdict(Item())
        def test_order(): assert Order()
        def test_pay(): assert Till().pay()
        def test_label(): assert Till().label()
        def test_do(): assert not Till().do("refund")
        def test_encoder(): assert Encoder().encode(1)
        def test_describe(): assert inspect.signature(cart.describe)
        def test_patched(monkeypatch): monkeypatch.setattr("shop.cart.largest", None)
        @pytest.mark.parametrize("n", [1, 2])
        def test_each(n): assert n
        @pytest.mark.skipif(DOUBLE == 40, reason="not yet")
        def test_skipped(): pass
    """,
    "tests/test_plugins.py": "from shop import plugins\ndef test_plugins(): pass\n",
    "tests/test_listed.py": """
        from shop import listed
        def test_listed(): assert dir(listed)
        def test_unlisted(): pass
    """,
    "tests/test_star.py": "import shop.star\ndef test_star(): pass\n",
    "tests/test_loud.py": "import shop.loud, shop.listed\ndef test_loud(): pass\n",
    "tests/test_relay.py": "import shop.relay\ndef test_relay(): pass\n",
    "tests/test_late.py": "def test_late():\n    import shop.late\ndef test_early(): pass\n",
    "tests/test_shared.py": """
        import pytest
        SEEN = []
        def test_first(): SEEN.append(1)
        def test_second(): assert SEEN
    """,
    "tests/test_stored.py": """
        import pytest, sqlite3
        @pytest.fixture(scope="module")
        def database():
            return sqlite3.connect(":memory:")
        def test_create(database): database.execute("create table t (a)")
        def test_query(database): database.execute("select * from t")
    """,
    "tests/test_fixed.py": """
        import pytest
        @pytest.fixture(scope="module")
        def rates():
            return {"standard": 20}
        def test_one(rates): assert rates
        def test_two(rates): assert rates["standard"]
    """,
}
CART = "shop/cart.py"
TILL = "pay label do"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Recorded(tmp_path_factory.mktemp("shop"), FILES)


def added(shop, text, path=CART):
    return {path: shop.files[path] + text + "\n"}


@pytest.mark.parametrize(
    "text",
    [
        "def fresh(a=RATE): return a",
        "import os",
        "from shop.quiet import QUIET",
        "WORD = re.compile('a')",
        "class Fresh(Till):\n    size = 1",
    ],
)
def test_a_new_name_selects_no_test_but_has_the_module_imported(shop, text):
    explained = shop.explain(added(shop, text))

    assert explained.selection.tests == ()
    assert list(explained.spared) == ["tests/test_cart.py"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("RATE = 20", "RATE = 21", "total double alias computed skipped"),
        ("rounding=0", "rounding=1", "total"),
        ('yield "line"', 'return ["line"]', "lines"),
        ("def largest", "def biggest", "largest patched"),
        ("SPARE = 0", "SPARE = 0\nmax = min", "largest"),
        ("SPARE = 0", "SPARE = 0\nNEW = 1", "absent"),
        ("dict(DEFAULTS)", "DEFAULTS", "merged defaults"),
        ("price: int = 1", "price: int = 1\n    size: int = 2", "item order describe"),
        ("sum=5", "sum=6", "pay do"),
        ("    def pay", "    def label(self): pass\n    def pay", "label do"),
        ("    def pay", "    def _do_refund(self): pass\n    def pay", "do"),
        ("    def pay", "    def keys(self): pass\n    def pay", TILL),
        ("    def pay", "    def __len__(self): return 0\n    def pay", TILL),
        ("def label(self)", "def title(self)", TILL),
        ("    pass", "    def iterencode(self, *_): pass", "encoder"),
    ],
)
def test_a_changed_name_selects_the_tests_that_use_it(shop, old, new, expected):
    assert shop.functions(shop.edit(CART, old, new)) == set(expected.split())


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        pytest.param("shop/plugins.py", "class New(Plugin): pass", "plugins", id="a registry"),
        pytest.param("shop/plugins.py", "X = KNOWN.append(1)", "plugins", id="a call"),
        pytest.param("shop/listed.py", "def fresh(): pass", "listed", id="a listing"),
        pytest.param("shop/starred.py", "C = 1", "star", id="a star"),
        pytest.param("shop/listed.py", "import shop.loud", "listed unlisted", id="a loud import"),
        pytest.param("shop/late.py", "MORE = 1", "late", id="only a test imports it"),
        pytest.param("tests/test_listed.py", "pytestmark = []", "listed unlisted", id="a mark"),
    ],
)
def test_what_can_be_noticed_without_its_name_selects_those_who_may(shop, path, text, expected):
    assert shop.functions(added(shop, text, path)) == set(expected.split())


def test_an_import_that_closes_a_circle_selects_all_who_load_the_module(shop):
    assert {"plugins", "lines"} <= shop.functions(added(shop, "import shop.back"))


def test_a_module_that_imports_a_deleted_name_is_imported_too(shop):
    assert "tests/test_relay.py" in shop.explain(shop.edit(CART, "SPARE = 0\n", "")).spared


@pytest.mark.parametrize("path", ["shop/fresh.py", "shop/json.py", "scripts/run.py", "data/x.bin"])
def test_a_new_file_that_nothing_can_reach_selects_nothing(shop, path):
    explained = shop.explain({path: "print(1)\n"})

    assert (explained.selection.tests, explained.spared) == ((), {})


def test_in_a_changed_test_file_only_the_changed_and_new_tests_are_named(shop):
    path = "tests/test_cart.py"
    edited = shop.edit(path, "[1, 2]", "[1, 2, 3]")[path] + "def test_fresh(): pass\n"

    assert shop.explain({path: edited}).ids == (f"{path}::test_each", f"{path}::test_fresh")


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("shared", "assert SEEN", "assert SEEN[0]", "first second"),
        ("stored", "(a)", "(b)", "create query"),
        ("fixed", "assert rates\n", "assert rates != 1\n", "one"),
        ("fixed", "20", "21", "one two"),
    ],
)
def test_tests_stay_together_only_if_they_hand_state_on(shop, name, old, new, expected):
    assert shop.functions(shop.edit(f"tests/test_{name}.py", old, new)) == set(expected.split())


def test_a_setting_of_the_process_counts_for_every_later_test(tmp_path):
    files = {
        "logs.py": """
            import logging
            def level():
                return logging.INFO
            def set_up(level):
                logging.getLogger("shop").setLevel(level)
            def start():
                set_up(level())
            def other():
                return 1
        """,
        "tests/test_a.py": """
            import logs
            def test_before(): pass
            def test_start(): logs.start(), logs.other()
        """,
        "tests/test_b.py": "def test_after(): pass\n",
    }
    project = Recorded(tmp_path, files)
    change = project.edit("logs.py", "INFO", "ERROR")

    assert project.functions(change) == {"start", "after"}
    assert project.explain(change).together == ("tests/test_a.py", "tests/test_b.py")
