"""What each kind of change selects, from a real recording."""

from dataclasses import replace

import pytest

from affected_tests.evidence.changes import learning
from affected_tests.evidence.choice import Grounds
from affected_tests.evidence.contents import Contents
from tests.affected_tests.evidence.recorded import Recorded, record
from tests.affected_tests.support import MemoryTree, write

CART = '''\
import functools

RATE = 20


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


@logged
def total(net, rounding=0):
    """The price with tax."""
    return net + net * RATE // 100


def title():
    return "Receipt"


def lines():
    yield "line"


def unused():
    return "nobody calls this"
'''
FILES = {
    "shop/__init__.py": "from shop import cart, files\n",
    "shop/cart.py": CART,
    "shop/files.py": """
        import os, pathlib
        DATA = pathlib.Path(__file__).parent.parent / "data"
        def read(name):
            return (DATA / name).read_text()
        def invoices():
            return os.listdir(DATA / "invoices")
        def is_closed():
            return os.path.exists(DATA / "closed.flag")
        def speed():
            try:
                import turbo
            except ImportError:
                return "slow"
            return "fast"
    """,
    "data/motto.txt": "Thank you",
    "data/other.txt": "Other",
    "data/invoices/1.json": "{}",
    "ui/app.ts": "show(1)",
    "ui/notes.md": "Old",
    "shop/cart.pyi": "RATE: int",
    "Makefile": "all:",
    "tool/__init__.py": "",
    "tool/lonely.py": "def lonely():\n    return 1\n",
    "tests/test_total.py": "import shop\ndef test_it(): assert shop.cart.total(100) == 120\n",
    "tests/test_title.py": "import shop\ndef test_it(): assert shop.cart.title()\n",
    "tests/test_motto.py": "import shop\ndef test_it(): assert shop.files.read('motto' + '.txt')\n",
    "tests/test_other.py": "import shop\ndef test_it(): assert shop.files.read('other.txt')\n",
    "tests/test_invoices.py": "import shop\ndef test_it(): assert shop.files.invoices()\n",
    "tests/test_closed.py": "import shop\ndef test_it(): assert not shop.files.is_closed()\n",
    "tests/test_speed.py": "import shop\ndef test_it(): assert shop.files.speed() == 'slow'\n",
    "tests/test_source.py": """
        import inspect, shop
        def test_it(): assert "TODO" not in inspect.getsource(shop.files)
    """,
    "tests/test_apart.py": "def test_it():\n    if False:\n        import tool.lonely\n",
    "tests/deep/conftest.py": """
        import pytest
        LIMIT = 3
        @pytest.fixture
        def basket():
            return "full"
    """,
    "tests/deep/test_basket.py": "def test_it(basket): assert basket\n",
    "tests/deep/test_plain.py": "def test_it(): pass\n",
}
LOADERS = {"total", "title", "motto", "other", "invoices", "closed", "speed", "source"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Recorded(tmp_path_factory.mktemp("shop"), FILES)


def test_a_change_in_a_body_selects_the_files_that_ran_it(shop):
    explained = shop.explain(shop.edit("shop/cart.py", "net + net", "net - net"))

    assert explained.selection.why == {
        "tests/test_total.py": ("shop/cart.py", "tests/test_total.py")
    }
    assert explained.grounds["tests/test_total.py"] == Grounds(
        "evidence", "it ran total in shop/cart.py"
    )
    assert str(explained.grounds["tests/test_title.py"]) == (
        "evidence: nothing that it used has changed"
    )
    assert "tests/test_title.py" in explained.left_out


def test_an_inner_function_has_a_body_of_its_own(shop):
    assert shop.names(shop.edit("shop/cart.py", "function(*arguments)", "None")) == {"total"}


def test_changes_in_several_files_add_up(shop):
    change = shop.edit("shop/cart.py", '"Receipt"', '"Bill"') | {"data/motto.txt": "Bye"}

    assert shop.names(change) == {"title", "motto"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("RATE = 20", "RATE = 20\nprint()", id="bare statement"),
        pytest.param("rounding=0", "rounding=1", id="a decorated function's default"),
        pytest.param("@logged\n", "", id="decorator"),
        pytest.param('return "nobody calls this"', "return (", id="syntax error"),
        pytest.param('return "nobody calls this"', "await this", id="error found by compiling"),
    ],
)
def test_a_change_in_what_runs_at_import_selects_the_files_that_load_the_module(shop, old, new):
    assert shop.by_evidence(shop.edit("shop/cart.py", old, new)) == LOADERS


def test_a_deleted_module_selects_the_files_that_load_it(shop):
    assert shop.by_evidence({"shop/cart.py": None}) == LOADERS


def test_comments_and_formatting_select_only_guards(shop):
    reformatted = "\ufeff# Prices.\n" + CART.replace('"Receipt"', "(\n'Receipt')").replace(
        "\n", "\r\n"
    )
    evidence = replace(shop.evidence, python=(99, 0))
    change = {"shop/cart.py": reformatted}

    assert shop.names(change, evidence=evidence) == set()
    assert shop.names(change, evidence=evidence, guards=("tests/test_apart.py",)) == {"apart"}


def test_a_comment_selects_a_file_that_reads_the_source(shop):
    assert shop.names({"shop/files.py": shop.files["shop/files.py"] + "# TODO\n"}) == {"source"}


def test_under_an_older_python_one_file_loads_each_changed_module(shop):
    evidence = replace(shop.evidence, python=(3, 8))
    change = shop.edit("shop/cart.py", 'return "nobody calls this"', "match 1:\n        case _: 1")

    assert len(shop.explain(change, evidence=evidence).spared) == 1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"data/motto.txt": "Bye"}, "motto"),
        ({"data/motto.txt": None}, "motto"),
        ({"data/invoices/2.json": "{}"}, "invoices"),
    ],
)
def test_an_asset_selects_the_files_that_opened_or_listed_it(shop, change, expected):
    assert shop.names(change) == {expected}


@pytest.mark.parametrize(
    ("added", "expected"),
    [("data/closed.flag", "closed"), ("turbo.py", "speed"), ("turbo/__init__.py", "speed")],
)
def test_a_new_file_selects_those_that_looked_for_it_in_vain(shop, added, expected):
    assert shop.by_evidence({added: ""}) == {expected}


def test_a_conftest_counts_for_its_folder_and_a_fixture_for_its_users(shop):
    conftest = "tests/deep/conftest.py"

    assert shop.names(shop.edit(conftest, "LIMIT = 3", "print(4)")) == {"basket", "plain"}
    assert shop.names(shop.edit(conftest, '"full"', '""')) == {"basket"}
    assert len(shop.by_evidence({"conftest.py": ""})) == len(shop.evidence.tests)


def test_a_changed_or_new_test_file_runs_alone(shop):
    assert shop.names(shop.edit("tests/test_total.py", "120", "121")) == {"total"}
    assert shop.names({"tests/test_new.py": "def test_it(): pass\n"}) == {"new"}


def test_a_new_test_file_runs_with_its_namesake(shop):
    added = {"tests/deep/test_total.py": "def test_it(): pass\n"}

    assert shop.explain(added).selection.tests == (*added, "tests/test_total.py")


def test_a_new_test_file_runs_alone_though_its_package_could_import_any(tmp_path):
    files = {
        "tests/__init__.py": "def suite(name): return __import__('tests.test_' + name)\n",
        "tests/test_a.py": "from tests import suite\ndef test_it(): assert suite\n",
    }

    assert Recorded(tmp_path, files).names({"tests/test_b.py": "def test_it(): pass\n"}) == {"b"}


def test_an_edit_of_code_that_no_run_used_selects_nothing(shop):
    others = {"ui/app.ts": "show(2)", "ui/notes.md": "New", "shop/cart.pyi": "", "Makefile": "a:"}

    assert shop.names(shop.edit("tool/lonely.py", "1", "2") | others) == set()


def test_the_graph_decides_for_a_module_of_which_tests_import_a_copy(tmp_path):
    module = "def rate():\n    return 20\n"
    files = {
        "pytest.ini": "[pytest]\npythonpath = env/site-packages\n",
        "src/taxes/__init__.py": module,
        "tests/test_a.py": "import taxes\ndef test_it(): assert taxes.rate() == 20\n",
    }
    write(tmp_path, {"env/site-packages/taxes/__init__.py": module})
    project = Recorded(tmp_path, files)

    assert project.names(project.edit("src/taxes/__init__.py", "20", "21")) == {"a"}


def test_unused_files_beside_used_ones_select_nothing(tmp_path):
    files = {
        "scripts/used.py": "def later(): import scripts.unused\n",
        "scripts/unused.py": "A = 1\n",
        "tests/test_a.py": "import scripts.used\ndef test_it(): assert 'web/cart.test.ts'\n",
    }
    project = Recorded(tmp_path, files)

    assert project.names(project.edit("scripts/unused.py", "1", "2")) == set()
    assert project.names({"web/cart.test.ts": "test('a', () => {});\n"}) == {"web/cart.test.ts"}


def test_the_graph_decides_for_unused_code_if_a_step_may_build_from_it(shop):
    explained = shop.explain(shop.edit("tool/lonely.py", "1", "2"), built=True)

    assert explained.selection.tests == ("tests/test_apart.py",)
    assert explained.grounds["tests/test_apart.py"].by == "graph"


def test_a_foundation_selects_everything_even_if_one_file_was_seen_to_read_it(shop):
    explained = shop.explain({"data/motto.txt": "Bye"}, foundations=("data/**",))

    assert explained.selection.all
    assert len(explained.selection.tests) == explained.selection.total


def test_the_graph_decides_for_a_file_whose_evidence_is_stale(shop):
    since = shop.edit("shop/cart.py", 'return "Receipt"', "return total(1)")
    change = {"shop/cart.py": since["shop/cart.py"].replace("net + net", "net - net")}

    explained = shop.explain(change, since=since)

    assert explained.selection.tests == ("tests/test_title.py", "tests/test_total.py")
    assert str(explained.grounds["tests/test_title.py"]) == "graph: its evidence is stale"


def test_evidence_outlives_a_landing_that_reran_only_some_files(shop, tmp_path):
    since = shop.edit("shop/cart.py", 'return "Receipt"', "return unused()")
    write(tmp_path, shop.files | since)
    rerun = record(tmp_path, "tests/test_title.py")
    evidence = learning(shop.evidence, rerun, Contents(MemoryTree(shop.files | since)))

    def after(old, new):
        change = {"shop/cart.py": since["shop/cart.py"].replace(old, new)}
        return shop.names(change, since=since, evidence=evidence)

    assert after("net + net", "net - net") == {"total"}
    assert after("nobody calls", "somebody calls") == {"title"}


def test_a_lesson_adds_its_test_file(shop):
    known_escapes = {
        "tests/test_apart.py": ["data/motto.txt"],
        "tests/test_gone.py": ["data/motto.txt"],
    }

    assert shop.names({"data/motto.txt": "Bye"}, known_escapes=known_escapes) == {"motto", "apart"}
