"""Data files, templates and folders."""

import pytest

from tests.affected_tests.support import selection

TEST = "tests/test_it.py"
BASE = {
    "shop/__init__.py": "",
    "other/__init__.py": "",
    "tests/test_other.py": "import other\n",
    TEST: "import shop.read",
}
HERE = "Path(__file__).parent"


@pytest.mark.parametrize(
    ("source", "asset"),
    [
        ("open('rates.csv')", "rates.csv"),
        ("open('data/My Rates (old).csv')", "data/My Rates (old).csv"),
        ("open('данные/ставки.csv')", "данные/ставки.csv"),
        ("open(f'data/{name}.csv')", "data/eu/rates.csv"),
        ("open(os.path.join('config', 'rates.csv'))", "config/rates.csv"),
        ("print(f\"{load('rates.csv')}\")", "config/rates.csv"),
        (f"{HERE}.parent / 'data' / name", "data/rates.csv"),
        (f"{HERE} / 'VERSION'", "shop/VERSION"),
        ("f'{os.path.dirname(__file__)}/../data/{name}'", "data/rates.csv"),
        ("Path(__file__).with_suffix('.json')", "shop/read.json"),
        ("resources.files('other') / 'rates.csv'", "other/rates.csv"),
        ("pkgutil.get_data(__name__, 'prompts/' + name)", "shop/prompts/system.md"),
        ("resources.files(__package__).joinpath(name)", "shop/rates.csv"),
        ("PackageLoader('shop')", "shop/templates/page.html"),
        ("app = Flask(__name__)", "shop/static/site.css"),
        ("open(os.path.join(BASE, 'data', name))", "data/rates.csv"),
        ("FileSystemLoader('templates')", "templates/mail/page.html"),
        ("read('README.md')", "README.md"),
        (f"({HERE}.parent / 'docs').rglob('*.md')", "docs/guide/start.md"),
        ("", "shop/read.pyi"),
    ],
)
@pytest.mark.parametrize("content", ["changed", None])
def test_an_asset_selects_the_tests_that_reach_code_which_refers_to_it(source, asset, content):
    found = selection(BASE | {"shop/read.py": source, asset: "old"}, {asset: content})

    assert found.tests == (TEST,)


def test_a_template_leads_to_the_ones_that_it_includes():
    files = {
        "shop/read.py": "render('page.html')",
        "views/page.html": "{% extends 'base.html' %}",
        "views/base.html": "",
    }

    chain = selection(BASE | files, "views/base.html").why[TEST]

    assert chain == ("views/base.html", "views/page.html", "shop/read.py", TEST)


def test_tests_that_share_a_folder_keep_their_own_files():
    files = {}
    for name in "ab":
        files[f"tests/test_{name}.py"] = f"DATA = {HERE} / 'data'\nread(DATA / '{name}.json')"
        files[f"tests/data/{name}.json"] = "{}"

    assert selection(files, "tests/data/a.json").tests == ("tests/test_a.py",)


@pytest.mark.parametrize(
    "source",
    [
        "from paths import DATA\nread(DATA / name)",
        f"class Test:\n    folder = {HERE} / 'data'",
        f"DATA = {HERE} / 'data'\nread(DATA / 'b.json')\nserve(DATA)",
        "fixtures = ['a']",
        "def test(request): read(request.path.parent)\nimport pytest",
    ],
)
def test_one_test_naming_a_file_does_not_hide_another_that_reads_it(source):
    files = {
        "tests/paths.py": f"DATA = {HERE} / 'data'\nB = DATA / 'b.json'",
        "tests/test_named.py": "read('data/a.json')",
        "tests/data/a.json": "{}",
        TEST: source,
    }

    assert selection(files, "tests/data/a.json").tests == (TEST, "tests/test_named.py")


@pytest.mark.parametrize(
    "asset",
    ["tests/__snapshots__/test_it.ambr", "tests/cassettes/test_it/x.yaml", "tests/test_it/x.csv"],
)
def test_data_named_after_a_test_belongs_to_it(asset):
    assert selection(BASE, {asset: ""}).tests == (TEST,)


def test_a_script_in_a_folder_that_a_test_names_leads_to_what_it_imports():
    files = {TEST: "build('tests/sample')", "tests/sample/hook.py": "import shop.tax"}

    assert selection(BASE | files, {"shop/tax.py": ""}).tests == (TEST,)


def test_settings_that_are_picked_at_run_time_lead_to_the_modules_that_they_name():
    files = {"shop/read.py": "dictConfig(load('conf', name))", "conf/a.yaml": "class: shop.log.X"}

    assert selection(BASE | files, {"shop/log.py": ""}).tests == (TEST,)


def test_the_lanes_policy_does_not_lead_to_what_it_names():
    files = BASE | {
        "landing.toml": '[deploy]\ncommand = ["python", "serve.py"]',
        "serve.py": "import other",
        "shop/read.py": f"ROOT = {HERE}.parent",
    }

    assert selection(files, "other/__init__.py").tests == ("tests/test_other.py",)


def test_projects_in_one_repository_keep_their_own_files():
    files = {}
    for name in "abc":
        files |= {f"{name}/package.json": "{}", f"{name}/data/rates.csv": ""}
        files[f"{name}/it.test.js"] = "read('rates.csv')"

    assert selection(files, "a/data/rates.csv").tests == ("a/it.test.js",)


def test_a_script_that_is_served_counts_for_the_code_around_it():
    assert selection(BASE, {"shop/static/app.js": ""}).tests == (TEST,)


def test_an_asset_that_nothing_names_widens_to_the_code_around_it():
    found = selection(BASE, {"shop/deep/model.bin": b"\0"})

    assert (found.all, found.tests) == (False, (TEST,))
    assert found.reason == "any code in shop/ may use shop/deep/model.bin"


def test_an_asset_with_no_code_around_it_selects_everything():
    found = selection(BASE, {"stuff/model.bin": b"\0"})

    assert (found.all, found.reason) == (True, "nothing shows which code uses stuff/model.bin")


@pytest.mark.parametrize("path", ["README.md", "LICENSE", "docs/a.rst", ".github/workflows/ci.yml"])
def test_paperwork_that_nothing_names_selects_nothing(path):
    assert selection(BASE | {"shop/read.py": f"ROOT = {HERE}.parent"}, {path: ""}).tests == ()
