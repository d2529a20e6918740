"""pytest's settings and plug-ins. The bad change breaks only what the row is about."""

import json
import sys

from tests.differential.rows import Row, bad, good
from tests.scenarios.test_runners import CASES

# Each row names its plug-in with -p, since loading them all would double the time.
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
POLICY = f"""
[python]
interpreter = {json.dumps(sys.executable)}

[[check]]
name = "tests"
runner = "pytest"
env = {{ PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }}
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/name.py": "NAME = 'Shop'\n",
    "shop/vat.py": "def gross(net: int) -> int:\n    return net + 20\n",
    "tests/test_name.py": "from shop.name import NAME\ndef test_name(): assert NAME\n",
}
HARMLESS = good({"shop/name.py": "NAME = 'Store'\n"})
WRONG_VAT = bad({"shop/vat.py": "def gross(net: int) -> int:\n    return net\n"})
VAT_TEST = "from shop.vat import gross\ndef test_gross(): assert gross(0) == 20\n"
VAT = {"tests/test_vat.py": VAT_TEST}
EXAMPLE = ">>> from shop.vat import gross\n>>> gross(0)\n20\n"
RED = "import shop.name\ndef test_red(): assert False\n"
UNTESTED = bad({"shop/duty.py": "A = 1\nB = 2\nC = 3\n"})
TESTED = good(
    {"shop/fee.py": "A = 1\n", "tests/test_fee.py": "import shop.fee\ndef test_a(): ...\n"}
)


def row(settings, files, *changes):
    return Row(
        files={**SHOP, "pytest.ini": f"[pytest]\n{settings}\n", **files},
        policy=POLICY,
        plain="python -m pytest",
        env=ENV,
        changes=list(changes) or [HARMLESS, WRONG_VAT],
    )


ROWS = {
    "testpaths": row(
        "testpaths = tests plugins/*/tests smoke.py",
        {"smoke.py": VAT_TEST, "plugins/a/tests/test_a.py": "", "old/test_old.py": RED},
    ),
    "python_files": row(
        "python_files = test_name.py check_*.py",
        {"tests/check_vat.py": VAT_TEST, "tests/test_old.py": RED},
    ),
    "a-path-in-addopts": row(
        "addopts = tests extra/vat.py", {"extra/vat.py": VAT_TEST, "old/test_old.py": RED}
    ),
    "ignore-and-deselect": row(
        "addopts = -x --ignore=tests/old --deselect tests/test_red.py::test_red",
        {**VAT, "tests/old/test_old.py": RED, "tests/test_red.py": RED},
    ),
    "a-marker-that-is-off": row(
        "addopts = -m 'not live'\nmarkers = live",
        {**VAT, "tests/test_live.py": f"import pytest\npytestmark = pytest.mark.live\n{RED}"},
    ),
    "computed-collect_ignore": row(
        "",
        {**VAT, "conftest.py": "collect_ignore = ['OLD'.lower()]\n", "old/test_old.py": RED},
    ),
    "doctest-modules": row(
        "addopts = --doctest-modules",
        {"shop/guide.py": f'"""\n{EXAMPLE}"""\n'},
        HARMLESS,
        WRONG_VAT,
        bad({"shop/lonely.py": "import absent\n"}),
    ),
    "doctest-glob": row("addopts = --doctest-glob=*.md", {"docs/guide.md": EXAMPLE}),
    "doctestplus": row(
        "addopts = -p pytest_doctestplus.plugin --doctest-plus --doctest-rst",
        {"docs/guide.rst": EXAMPLE},
    ),
    "mypy": row(
        "addopts = -p pytest_mypy --mypy",
        {},
        HARMLESS,
        bad({"shop/vat.py": "def gross(net: int) -> str:\n    return net\n"}),
    ),
    "a-collector-in-conftest": row(
        "", {"conftest.py": CASES, "vat.case": "import shop.vat\nassert shop.vat.gross(0) == 20\n"}
    ),
    "an-inner-projects-settings": row(
        "filterwarnings = error",
        {
            "plugins/a/pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-q'\n",
            "plugins/a/greet.py": "",
            "plugins/a/test_greet.py": "def test_it(): import greet\n",
        },
        good({"plugins/a/greet.py": "A = 1\n"}),
        bad({"plugins/a/greet.py": "import warnings\nwarnings.warn('old')\n"}),
    ),
    "two-test-files-of-one-name": row(
        "", VAT, bad({"more/test_vat.py": VAT_TEST}), good({"more/test_more.py": VAT_TEST})
    ),
    "importlib-and-a-moved-test": row(
        "addopts = --import-mode=importlib",
        VAT,
        good({"tests/test_vat.py": None, "more/test_name.py": VAT_TEST}),
        WRONG_VAT,
    ),
    "coverage-by-option": row(
        "addopts = -p pytest_cov.plugin --cov=shop --cov-fail-under=90",
        VAT,
        HARMLESS,
        TESTED,
        UNTESTED,
    ),
    "coverage-by-its-settings": row(
        "addopts = -p pytest_cov.plugin --cov",
        {**VAT, ".coveragerc": "[run]\nsource = shop\n[report]\nfail_under = 90\n"},
        HARMLESS,
        bad({"tests/test_vat.py": None}),
    ),
}
