"""Foundations, guards, chains and the cache."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from affected_tests import Selector, Settings, only_bumps_version
from affected_tests.globs import matcher
from tests.affected_tests.support import MemoryTree, selection, selector

CART, OTHER, WEB = "tests/test_cart.py", "tests/test_other.py", "ui/a.test.ts"
MANIFEST = "[project]\nname = 'shop'\nversion = '1.0'\n"
FILES = {
    "pyproject.toml": MANIFEST,
    "shop/__init__.py": "",
    "shop/tax.py": "",
    "shop/setup.py": "",
    "shop/rules.py": "import shop.tax",
    "shop/cart.py": "import shop.rules, shop.tax, shop.setup\nopen('rates.csv')",
    "rates.csv": "",
    CART: "import shop.cart",
    OTHER: "",
    "ui/package.json": "{}",
    WEB: "",
}


@pytest.mark.parametrize(
    "path",
    [
        *("uv.lock", "requirements/dev.txt", "api/setup.py", "pytest.ini", "conftest.py"),
        *("ui/pnpm-lock.yaml", "ui/vite.config.ts", "shop/migrations/0002.py", "landing.toml"),
    ],
)
def test_a_foundation_selects_everything(path):
    found = selection(FILES, path)

    assert (found.all, found.reason) == (True, f"{path} is a foundation")
    assert found.why == {test: (path, test) for test in (CART, OTHER, WEB)}


def test_a_module_called_setup_is_no_foundation():
    assert selection(FILES, "shop/setup.py").tests == (CART,)


def test_settings_add_foundations():
    settings = Settings(foundations=("shop/t*",))

    assert selector(FILES).select(["shop/tax.py"], settings).all
    assert selector(FILES).foundations(["shop/tax.py", "x.bin"], settings) == ("shop/tax.py",)


def test_a_language_that_cannot_be_read_selects_everything():
    found = selection(FILES, "shop/fast.rs")

    assert found.all
    assert found.reason == "shop/fast.rs is in a language that the selector cannot read"


def test_a_test_that_cannot_be_read_is_always_selected():
    assert selection(FILES | {"cli.bats": ""}, "shop/tax.py").tests == ("cli.bats", CART)


@pytest.mark.parametrize("source", ["read('pyproject.toml')", "assert shop.__version__ == '1.0'"])
def test_a_version_bump_selects_only_the_tests_that_read_it(source):
    files = FILES | {OTHER: source}

    assert selection(files, {"pyproject.toml": MANIFEST.replace("1.0", "1.1")}).tests == (OTHER,)
    assert selection(files, {"pyproject.toml": MANIFEST + "dependencies = ['x']"}).all


@pytest.mark.parametrize(
    ("path", "text", "is_bump"),
    [
        ("ui/package.json", '{"version": "@"}', True),
        ("ui/package.json", '{"dependencies": {"x": "@"}}', False),
        ("package-lock.json", '{"packages": {"node_modules/x": {"version": "@"}}}', False),
        ("uv.lock", "[[package]]\nversion = '@'\nsource = {editable = '.'}", True),
        ("uv.lock", "[[package]]\nversion = '@'\nsource = {registry = 'x'}", False),
        ("Cargo.toml", "[workspace.package]\nversion = '@'", True),
        ("Cargo.toml", "[dependencies.x]\nversion = '@'", False),
        ("Cargo.lock", "[[package]]\nversion = '@'", True),
        ("Cargo.lock", "[[package]]\nversion = '@'\nsource = 'registry+x'", False),
        ("setup.py", "setup(\n    version='@',\n)", True),
        ("pyproject.toml", "version = @ broken", False),
    ],
)
def test_only_the_projects_own_version_is_a_bump(path, text, is_bump):
    old, new = (text.replace("@", version).encode() for version in "12")

    assert only_bumps_version(path, old, new) is is_bump


def test_guards_run_when_code_changes_but_not_when_data_does():
    assert selection(FILES, "shop/tax.py", guards=(OTHER,)).tests == (CART, OTHER)
    assert selection(FILES, "rates.csv", guards=(OTHER,)).tests == (CART,)


def test_widening_stops_at_a_project_of_its_own():
    found = selection(FILES | {WEB: None}, {"ui/index.html": ""})

    assert (found.all, found.tests) == (False, ())


def test_one_selector_answers_for_each_subset_and_runner():
    both = selector(FILES, {"shop/tax.py": "x = 1", WEB: "x"})

    assert both.select().tests == (CART, WEB)
    assert both.select([WEB]).tests == (WEB,)
    assert both.select([]).tests == ()
    assert both.select(settings=Settings(runner="pytest")).tests == (CART,)
    assert both.select(["uv.lock"], Settings(runner="vitest", cwd="ui")).tests == (WEB,)


def test_the_chain_is_the_shortest():
    assert selection(FILES, "shop/tax.py").why == {CART: ("shop/tax.py", "shop/cart.py", CART)}


def test_a_test_reaches_its_modules_and_their_data_nearest_first():
    near = ("shop/__init__.py", "shop/cart.py")
    far = ("rates.csv", "shop/rules.py", "shop/setup.py", "shop/tax.py")

    assert selector(FILES).reached_by(CART) == near + far


def parsed_again(files, cache):
    tree = MemoryTree(files)
    assert Selector(tree, tree, cache).select(["shop/tax.py"]).tests == (CART,)
    return {path for path in tree.reads if path.startswith(("shop/c", "shop/r"))}


def test_only_new_content_is_parsed_again(tmp_path):
    parsed_again(FILES, tmp_path)

    assert parsed_again(FILES | {"shop/rules.py": "x = 1"}, tmp_path) == {"shop/rules.py"}


def test_a_cached_file_is_resolved_afresh(tmp_path):
    files = {CART: "import json"}
    selector(files, cache=tmp_path).select([CART])

    assert selector(files, {"json.py": ""}, tmp_path).select().tests == (CART,)


def reword(file):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE parsed SET facts = CAST(replace(facts, 'shop', 'chop') AS BLOB)")


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"not a database" * 100),
        lambda file: file.write_bytes(file.read_bytes()[:5000]),
        lambda file: file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\xff")),
        reword,
    ],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    parsed_again(FILES, tmp_path)
    damage(tmp_path / "facts.sqlite")

    assert parsed_again(FILES, tmp_path)
    assert not parsed_again(FILES, tmp_path)


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "file").touch()

    assert parsed_again(FILES, tmp_path / "file" / "cache")


def test_several_processes_parse_to_the_same_answer():
    chain = {f"m{n}.py": f"import m{n + 1}" for n in range(900)} | {"test_it.py": "import m0"}
    head = MemoryTree(chain | {"m899.py": "CHANGED = 1"})

    found = Selector(MemoryTree(chain), head, processes=2).select()

    assert "m450.py" not in head.reads  # another process read it
    assert found.why["test_it.py"] == (*(f"m{n}.py" for n in range(899, -1, -1)), "test_it.py")


def test_threads_share_a_cache(tmp_path):
    def choose(number):
        change = {"shop/tax.py": f"RATE = {number}", WEB: f"import './{number}'"}
        return selector(FILES, change, tmp_path).select().tests

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(choose, range(30))) == {(CART, WEB)}


@pytest.mark.parametrize(
    ("patterns", "matching", "others"),
    [
        (["*.md"], ["a.md"], ["src/a.md", "a.mdx"]),
        (["skills/**", "!skills/*.py"], ["skills/a/b.py"], ["skills-other/x", "skills/b.py"]),
        (["**/test_?.py"], ["test_a.py", "a/b/test_a.py"], ["xtest_a.py"]),
        (["[a].py", "docs/"], ["[a].py", "docs/a\nb"], ["a.py", "docs"]),
    ],
)
def test_globs_are_anchored(patterns, matching, others):
    assert list(filter(matcher(patterns), matching + others)) == matching


def test_a_kept_graph_serves_only_while_references_and_settings_stay(tmp_path, monkeypatch):
    monkeypatch.setattr("affected_tests.linking.WORTH_KEEPING", 0)
    files = {
        "pytest.ini": "[pytest]\n",
        "tax.py": "RATE = 1\n",
        "test_a.py": "import tax\n",
        "test_b.py": "",
        "test_c.py": "import importlib\nimportlib.import_module(name)\n",
    }

    def chosen(rate, trunk):
        both = files | trunk, {"tax.py": f"RATE = {rate}\n"}
        kept = selector(*both, tmp_path).select()
        assert kept == selector(*both).select()
        return len(kept.tests), len(list(tmp_path.glob("graph-*")))

    assert chosen(2, {}) == chosen(3, {}) == (1, 1)
    assert chosen(3, {"test_a.py": "import tax  # parsed anew\n"}) == (1, 1)
    assert chosen(2, {"test_b.py": "import tax\n"}) == (2, 2)
    assert chosen(2, {"pytest.ini": "[pytest]\naddopts = -p tax\n"})[0] == 3
