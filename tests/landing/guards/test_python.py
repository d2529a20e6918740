"""`tests-weakened` on Python, with real trees."""

import pytest

CODE, TESTS, CONFTEST = "shop/tax.py", "tests/test_tax.py", "tests/conftest.py"
RATE = "def test_rate():\n    assert RATE == 20\n"
BOOKS = """\
def test_books_are_free_of_tax():
    basket = Basket()
    basket.add("book", 10)
    basket.add("book", 15)
    total = gross(basket, content="paper")
    assert total == 25
"""
CLASS = "class TestBasket:\n    def test_clear(self):\n        assert Basket().clear() == []\n"
HEAD = "import sys\nimport pytest\nfrom shop.tax import RATE, Basket, gross\n"
SOURCE = """\
RATE = 20
class Basket:
    def clear(self):
        return []
def gross(basket, content=None):
    return sum(basket)
def label(target):
    return "Tax"
"""
FILES = {
    CODE: SOURCE,
    "shop/cache.py": "def clear(total, target):\n    return None\n",
    TESTS: "\n".join([HEAD, RATE, BOOKS, CLASS]),
    "tests/slow/test_big.py": "def test_big():\n    assert big()\n",
    CONFTEST: "import pytest\n@pytest.fixture\ndef shop():\n    return 1\n",
    "tests/marks.py": "import pytest\nneeds_gpu = pytest.mark.skipif(not gpu(), reason='')\n",
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"-q -m 'not live'\"\n",
}
ID = f"{TESTS}::test_rate"


def above(line):
    return {TESTS: ("def test_rate", f"{line}\ndef test_rate")}


def inside(line):
    return {TESTS: ("    assert RATE", f"    {line}\n    assert RATE")}


def added(path, text):
    return {path: f"{FILES[path]}{text}\n"}


def sibling(kind):
    return BOOKS.replace("book", kind)


ROUTINE = {
    "an edited expectation": {TESTS: ("== 20", "== 25")},
    "a new test": added(TESTS, "def test_more():\n    assert RATE"),
    "a renamed test": {TESTS: ("test_rate", "test_standard_rate")},
    "a renamed class": {TESTS: ("TestBasket", "TestCart")},
    "a renamed file": {TESTS: None, "tests/unit/test_vat.py": FILES[TESTS]},
    "a move to another file": {TESTS: (RATE, ""), "tests/test_rate.py": HEAD + RATE},
    "a move into a class": {
        TESTS: (RATE, "class TestRate:\n    def test_it(self):\n        assert RATE == 20\n")
    },
    "a rename with an edit": {
        TESTS: (BOOKS, BOOKS.replace("are_free_of_tax", "cost_no_more").replace("25", "25.0"))
    },
    "a test that becomes a table": {
        TESTS: (
            RATE,
            "@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n):\n    assert RATE == 20 * n\n",
        )
    },
    "a BOM, CRLF and other quotes": {
        TESTS: b"\xef\xbb\xbf" + FILES[TESTS].replace("\n", "\r\n").replace('"', "'").encode()
    },
    "a test that goes with its constant": {CODE: ("RATE = 20\n", ""), TESTS: (RATE, "")},
    "a test that goes with its method": {
        CODE: ("def clear(self):\n        return []", "pass"),
        TESTS: (CLASS, ""),
    },
    "a test that goes with its option": {CODE: (", content=None", ""), TESTS: (BOOKS, "")},
    "a file that goes with its module": {CODE: None, TESTS: None},
    "a new test for one platform": added(
        TESTS, "@pytest.mark.skipif(sys.platform != 'linux', reason='')\ndef test_proc(): assert 1"
    ),
    "a new file that needs a package": {
        "tests/test_np.py": "import pytest\nnp = pytest.importorskip('numpy')\n" + RATE
    },
    "skip in a comment or string": inside("print('pytest.skip()')  # pytest.skip()"),
    "a method that is called skip": inside("Basket().skip(3)"),
    "a mark that nothing leaves out": above("@pytest.mark.timeout(5)"),
    "a new fixture that may skip": added(CONFTEST, "@pytest.fixture\ndef db():\n    pytest.skip()"),
    "a harmless hook": added(CONFTEST, "def pytest_addoption(parser):\n    parser.addoption('-z')"),
    "a harmless option": {"pyproject.toml": ("-q", "-ra --strict-markers")},
    "settings that move": {
        "pyproject.toml": "",
        "pytest.ini": '[pytest]\naddopts = -m "not live"\n',
    },
    "an ignored folder with no tests": {"pyproject.toml": ("-q", "--ignore=docs")},
    "an ignore list with no tests": added(CONFTEST, "collect_ignore = ['data']"),
    "a syntax error, which is for the checks": {TESTS: ("import sys", "x = ((")},
}

GONE, UNCOLLECTED = f"{ID} is removed", "tests/slow/test_big.py is no longer collected"
BOOKS_GONE = f"{TESTS}::test_books_are_free_of_tax is removed"
WEAKENING = {
    "a removed test": ({TESTS: (RATE, "")}, GONE),
    "a removed file": ({TESTS: None}, GONE),
    "a test in a comment": ({TESTS: (RATE, "# def test_rate():\n#     assert RATE == 20\n")}, GONE),
    "a test in a string": ({TESTS: (RATE, f"'''\n{RATE}'''\n")}, GONE),
    "a name that is not collected": ({TESTS: ("test_rate", "_test_rate")}, GONE),
    "a test that becomes a fixture": (above("@pytest.fixture"), GONE),
    "a deleted name": (added(TESTS, "del test_rate"), GONE),
    "a rebound name": (added(TESTS, "test_rate = None"), GONE),
    "a weaker test under a new name": (
        {TESTS: (RATE, "def test_rate_is_set():\n    assert RATE >= 20\n")},
        GONE,
    ),
    "three siblings for one test": (
        {TESTS: (BOOKS, "".join(map(sibling, ["map", "toy", "pen"])))},
        BOOKS_GONE,
    ),
    "code that only changes": ({CODE: ("= 20", "= 25"), TESTS: (RATE, "")}, GONE),
    "code that is only renamed": ({CODE: ("RATE", "VAT"), TESTS: (RATE, "")}, GONE),
    "code that only moves": (
        {CODE: ("RATE = 20\n", ""), "shop/rates.py": "RATE = 25\n", TESTS: (RATE, "")},
        GONE,
    ),
    "other code that goes": ({"shop/cache.py": None, TESTS: (CLASS, "")}, "test_clear is removed"),
    "a lost parameter that shares a local's name": (
        {"shop/cache.py": ("total, ", ""), TESTS: (BOOKS, "")},
        BOOKS_GONE,
    ),
    "a class that is not collected": ({TESTS: ("TestBasket", "Baskets")}, "test_clear is removed"),
    "a class with a constructor": (added(TESTS, "    def __init__(self): pass"), "is removed"),
    "a file renamed out of discovery": ({TESTS: None, "tests/tax_checks.py": FILES[TESTS]}, GONE),
    "a file moved where pytest does not look": (
        {TESTS: None, "tests/.old/test_tax.py": FILES[TESTS]},
        GONE,
    ),
    "skip": (above("@pytest.mark.skip(reason='later')"), f"{ID} gains skip"),
    "skipif": (above("@pytest.mark.skipif(sys.platform == 'linux', reason='')"), "gains skipif"),
    "xfail": (above("@pytest.mark.xfail"), f"{ID} gains xfail"),
    "unittest's": (above("import unittest\n@unittest.expectedFailure"), "gains expectedFailure"),
    "an alias": (above("from pytest import mark as m\n@m.skip"), "gains skip"),
    "a named mark": (above("later = pytest.mark.skip\n@later"), "gains skip"),
    "an imported mark": (above("from tests.marks import needs_gpu\n@needs_gpu"), "gains needs_gpu"),
    "a mark on the module": (added(TESTS, "pytestmark = [pytest.mark.xfail]"), "gains xfail"),
    "a mark on the class": ({TESTS: ("class ", "@pytest.mark.skip\nclass ")}, "gains skip"),
    "a mark on a row": (
        above("@pytest.mark.parametrize('n', [pytest.param(1, marks=pytest.mark.xfail)])"),
        "gains xfail",
    ),
    "no rows": (above("@pytest.mark.parametrize('n', [])"), "gains an empty parametrize"),
    "a call of skip": (inside("pytest.skip('later')"), "gains skip"),
    "a call of skipTest": (
        {TESTS: ("        assert B", "        self.skipTest('')\n        assert B")},
        "gains skipTest",
    ),
    "importorskip": (added(TESTS, "np = pytest.importorskip('absent')"), "gains importorskip"),
    "__test__": (added(TESTS, "__test__ = False"), "gains __test__"),
    "an early return": (inside("return"), "gains an early return"),
    "an if around it": ({TESTS: (RATE, "if 0:\n def test_rate(): assert RATE == 20\n")}, "`if`"),
    "an emptied test": ({TESTS: ("assert RATE == 20", "assert True")}, "no longer asserts"),
    "a skip along with a rename": (
        {TESTS: ("def test_rate", "@pytest.mark.skip\ndef test_vat")},
        "test_vat gains skip",
    ),
    "a new test that never runs": (
        added(TESTS, "@pytest.mark.skip\ndef test_new(): assert 0"),
        "test_new gains skip",
    ),
    "a mark that the settings leave out": (above("@pytest.mark.live"), "gains live"),
    "a fixture that begins to skip": ({CONFTEST: ("return 1", "pytest.skip()")}, "gains skip"),
    "a skip for all": (
        added(CONFTEST, "@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()"),
        f"{CONFTEST} gains skip",
    ),
    "taking up a fixture that skips": (
        added(CONFTEST, "@pytest.fixture\ndef db():\n    pytest.skip()")
        | {TESTS: ("test_rate()", "test_rate(db)")},
        "gains db",
    ),
    "a collection hook": (
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[1:]\n"},
        "conftest.py gains pytest_collection_modifyitems",
    ),
    "a hook that rewrites reports": (
        added(CONFTEST, "def pytest_runtest_makereport(item, call):\n    call.excinfo = None"),
        "gains pytest_runtest_makereport",
    ),
    "an ignore list": (added(CONFTEST, "collect_ignore = ['slow']"), UNCOLLECTED),
    "a computed one": (added(CONFTEST, "collect_ignore_glob = slow()"), "collect_ignore_glob"),
    "--ignore": ({"pyproject.toml": ("-q", "--ignore tests/slow")}, UNCOLLECTED),
    "testpaths": (added("pyproject.toml", f"testpaths = ['{TESTS}']"), UNCOLLECTED),
    "norecursedirs": (added("pyproject.toml", "norecursedirs = ['slow']"), UNCOLLECTED),
    "python_files": (added("pyproject.toml", "python_files = 'test_t*.py'"), UNCOLLECTED),
    "python_functions": (added("pyproject.toml", "python_functions = 'test_b'"), "test_b"),
    "-k": ({"pyproject.toml": ("-q", "-k 'not rate'")}, "gains -k not rate"),
    "-m": ({"pyproject.toml": ("not live", "smoke")}, "gains -m smoke"),
    "--deselect": ({"pyproject.toml": ("-q", f"--deselect={ID}")}, f"--deselect {ID}"),
    "a settings file that wins": ({"pytest.ini": "[pytest]\naddopts = --co\n"}, "gains --co"),
    "a table that pytest reads only in pyproject.toml": (
        {"pytest.toml": '[pytest]\naddopts = ["--co"]\n[pytest.ini_options]\nminversion = "8"\n'},
        "gains --co",
    ),
}


@pytest.mark.parametrize("edits", ROUTINE.values(), ids=ROUTINE)
def test_routine_edits_are_not_held(findings, edits):
    assert findings(FILES, edits) == []


@pytest.mark.parametrize(("edits", "said"), WEAKENING.values(), ids=WEAKENING)
def test_what_asks_less_of_the_code_is_named(findings, edits, said):
    assert said in "\n".join(findings(FILES, edits))


def test_a_skip_may_move_and_change_its_reason_but_not_its_condition(findings):
    text = f"{HEAD}SLOW = False\n@pytest.mark.skipif(SLOW, reason='slow')\n{RATE}"
    files = {TESTS: text}

    assert findings(files, {TESTS: None, "tests/test_x.py": text.replace("slow", "long")}) == []
    assert findings(files, {TESTS: ("False", "True")}) == [f"{ID} gains skipif"]


def test_a_skip_cannot_pass_from_one_test_to_another(findings):
    files = {TESTS: f"{HEAD}{RATE}@pytest.mark.skip\n{BOOKS}"}

    found = findings(files, {TESTS: f"{HEAD}@pytest.mark.skip\n{RATE}{BOOKS}"})

    assert found == [f"{ID} gains skip"]


def test_one_of_two_equal_tests_may_go(findings):
    twin = RATE.replace("test_rate", "test_again")

    assert findings({TESTS: RATE + twin}, {TESTS: RATE}) == []


def test_inherited_tests_count_for_each_class_that_has_them(findings):
    text = f"{CLASS.replace('TestBasket', 'Contract')}class TestDisk(Contract):\n    pass\n"

    found = findings({TESTS: text}, {TESTS: ("(Contract)", "")})

    assert found == [f"{TESTS}::TestDisk::test_clear is removed"]


def test_a_projects_own_names_for_tests_are_honoured(findings):
    settings = "[pytest]\npython_files = check_*.py\npython_functions = should_\n"
    files = {"pytest.ini": settings, "qa/check_tax.py": "def should_add():\n    assert add()\n"}

    found = findings(files, {"qa/check_tax.py": ""}, policy="paths.inert = ['qa/**']")

    assert found == ["qa/check_tax.py::should_add is removed"]


def test_a_test_may_not_move_out_of_the_reach_of_its_check(findings):
    policy = "[[check]]\nname = 'tests'\nrunner = 'pytest'\ncwd = 'tests'"

    found = findings(FILES, {TESTS: None, "attic/test_tax.py": FILES[TESTS]}, policy)

    assert GONE in found


def test_a_mark_that_the_checks_own_command_leaves_out_is_held(findings):
    policy = "[[check]]\nname = 't'\nrunner = 'pytest'\nrun = ['pytest', '-m', 'not gpu']"

    assert findings(FILES, above("@pytest.mark.gpu"), policy) == [
        f"{ID} gains gpu, which settings leave out"
    ]


@pytest.mark.parametrize(
    "content", [b"\0\xff\xfe" * 99, b"x = " + b"[" * 5000, b"def test_x(:\n@\nclass\nassert"]
)
def test_a_file_that_is_not_python_has_lost_its_tests(findings, content):
    edits = dict.fromkeys([TESTS, CONFTEST, "pyproject.toml", "package.json"], content)

    assert GONE in findings(FILES, edits)
