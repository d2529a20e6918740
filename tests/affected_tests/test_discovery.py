"""Which files are tests, by each runner's own settings."""

import subprocess
import sys

import pytest

from affected_tests import SelectionError, Settings
from tests.affected_tests.support import selector, write

PYTHON = dict.fromkeys(
    [
        *("test_top.py", "tests/test_a.py", "tests/b_test.py", "tests/check_c.py"),
        *("tests/slow/test_d.py", "build/test_e.py", ".hidden/test_f.py", "pkg/x/tests/test_g.py"),
    ],
    "def test_it(): pass\n",
) | {"pkg/doc.py": '"""\n>>> 1\n1\n"""', "tests/test_h.txt": ">>> 1\n1\n", "a.rst": ">>> 1\n1\n"}


@pytest.mark.parametrize(
    ("settings", "cwd"),
    [
        ({}, ""),
        ({"pyproject.toml": "[tool.pytest]\ntestpaths = ['pkg/*/tests', 'tests/check_c.py']"}, ""),
        ({"setup.cfg": "[tool:pytest]\npython_files = check_*.py slow/*.py"}, "tests"),
        ({"pytest.ini": "[pytest]\naddopts = -x tests/slow --ignore pkg\ntestpaths = pkg"}, ""),
        ({"tox.ini": "[pytest]\nnorecursedirs = slow\ntestpaths = gone"}, ""),
        (
            {
                "pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst"
                " --ignore tests/slow --ignore-glob=*_g.py",
                "pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['tests']",
                "tests/conftest.py": "collect_ignore = [\n  'test_a.py',\n  # 'b_test.py'\n]",
            },
            "",
        ),
    ],
)
def test_python_tests_are_those_that_pytest_itself_collects(tmp_path, monkeypatch, settings, cwd):
    write(tmp_path, PYTHON | settings)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", f"--rootdir={tmp_path}"]
    printed = subprocess.check_output(command, cwd=tmp_path / cwd, text=True)

    found = selector(PYTHON | settings).tests(Settings(runner="pytest", cwd=cwd))

    assert set(found) == {line.split("::")[0] for line in printed.splitlines() if "::" in line}


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ("addopts = --doctest-rst", {"a.rst"}),
        ("doctest_plus = enabled\ndoctest_rst = true", {"a.rst", "b.py"}),
        ("addopts = --doctest-rst\ntext_file_format = md", {"c.md"}),
        ("addopts = --nbval", {"d.ipynb"}),
        ("addopts = --mypy", set()),
    ],
)
def test_the_kinds_of_test_that_plugins_switch_on_are_tests(settings, more):
    examples = dict.fromkeys(["a.rst", "c.md"], ">>> 1\n1\n")
    examples |= {"b.py": PYTHON["pkg/doc.py"], "d.ipynb": "{}"}
    files = examples | {"test_it.py": "", "pytest.ini": f"[pytest]\n{settings}"}

    assert set(selector(files).tests()) == {"test_it.py", *more}


def test_a_file_that_a_plugin_inspects_is_selected_when_a_change_reaches_it():
    files = {"pytest.ini": "[pytest]\naddopts = --mypy", "a.py": "", "b.py": "import a", "c.py": ""}

    assert selector(files, {"a.py": "x = 1"}).select().tests == ("a.py", "b.py")


@pytest.mark.parametrize("name", ["f'plugins.{name}'", "name"])
def test_a_module_with_doctests_is_still_loaded_by_a_computed_name(name):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules",
        "plugins/a.py": PYTHON["pkg/doc.py"],
        "loader.py": f"import importlib\ndef load(name): importlib.import_module({name})",
        "test_it.py": "import loader",
    }

    chosen = selector(files, {"plugins/a.py": PYTHON["pkg/doc.py"] + "\nx = 1"}).select()

    assert chosen.tests == ("plugins/a.py", "test_it.py")


def test_files_that_a_collection_hook_takes_are_tests():
    hook = "def pytest_collect_file(p):\n    p.suffix == '.yaml' and p.name.startswith('test')"
    files = {"conftest.py": hook, "test_a.yaml": "", "data.yaml": ""}

    assert selector(files).tests() == ("test_a.yaml",)


A, B, C, D = "ui/src/a.test.ts", "ui/src/__tests__/b.js", "ui/e2e/c.spec.tsx", "ui/src/d.check.ts"
E = "ui/src/e.ts"
SCRIPTS = dict.fromkeys([A, B, C, D, "ui/node_modules/x/x.test.js", "z.test.js"], "") | {
    E: "if (import.meta.vitest) {}",
    "ui/package.json": "{}",
    "ui/checks.js": "module.exports = {testMatch: ['**/*.check.ts']}",
    "ui/presets/jest-preset.json": '{"roots": ["<rootDir>/e2e"]}',
}


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        ("vitest.config.ts", "", {A, C}),
        ("vitest.config.ts", "x({test: {exclude: [...defaults.exclude, 'e2e/*']}})", {A}),
        ("vite.config.ts", "x({test: {include: ['./src/*.{check,x}.ts']}})", {D}),
        ("vitest.config.ts", "x({test: {include: [...more, '**/*.check.ts']}})", {A, C, D}),
        ("vitest.config.ts", "x({test: {coverage: {include: ['src/**']}}})", {A, C}),
        ("vitest.config.ts", "x({test: {dir: 'src', includeSource: ['*.ts']}})", {A, E}),
        (
            "vitest.config.ts",
            "x({test: {projects: [{test: {root: 'src', include: ['*.check.ts']}}, 'e2e']}})",
            {A, C, D},
        ),
        ("vitest.config.ts", "x({test: {include: ['src/!(x).check.ts']}})", {D}),
        (
            "vitest.config.ts",
            "x({test: {typecheck: {enabled: true, include: ['**/e.ts']}}})",
            {A, C, E},
        ),
        ("jest.config.js", "x = {preset: './checks.js'}", {D}),
        ("jest.config.js", "x = {preset: './checks.js', testMatch: ['**/*.spec.tsx']}", {C}),
        ("package.json", '{"jest": {"preset": "./presets"}}', {C}),
        ("jest.config.js", "", {A, B, C}),
        ("jest.config.js", r"x = {testRegex: '\\.check\\.ts$'}", {D}),
        ("jest.config.js", "x = {testMatch: ['<rootDir>/src/**/*.(test|check).ts']}", {A, D}),
        ("jest.config.js", "x = {testPathIgnorePatterns: ['<rootDir>/e2e/']}", {A, B}),
        ("package.json", '{"jest": {"roots": ["<rootDir>/e2e"]}}', {C}),
    ],
)
def test_script_tests_follow_the_runners_settings(name, config, expected):
    runner = "vitest" if name.startswith("vite") else "jest"

    found = selector(SCRIPTS | {f"ui/{name}": config}).tests(Settings(runner=runner, cwd="./ui/"))

    assert set(found) == expected


def test_without_a_runner_every_projects_tests_are_listed():
    tests = {"api/check_a.py", "tests/test_b.py", "web/__tests__/c.js", "go/d_test.go"}
    files = dict.fromkeys([*tests, "api/test_no.py"], "") | {
        "pytest.ini": "[pytest]\ntestpaths = tests",
        "api/pytest.ini": "[pytest]\npython_files = check_*.py",
        "web/package.json": '{"devDependencies": {"jest": "30"}}',
    }

    assert set(selector(files).tests()) == tests


def test_an_unknown_runner_is_refused():
    with pytest.raises(SelectionError, match="'nose' is no runner"):
        selector({}).tests(Settings(runner="nose"))


ODD_SETTINGS = {
    "pyproject.toml": [
        "not toml [",
        "a = " + "[" * 5000 + "]" * 5000,
        "project = 1\ntool = 'x'",
        "[project]\nscripts = {a = 1}\nentry-points = {b = 2}\n[tool]\npytest = 3",
        "[tool.pytest.ini_options]\ntestpaths = 5\naddopts = \"-p '\"\npythonpath = ['../..']",
    ],
    "setup.cfg": ["  x\n[", "[tool:pytest]\ntestpaths\n  continued", "package_dir = =\n  a = .."],
    "package.json": [
        "[]",
        '{"jest": {"roots": ' + "[" * 5000 + "]" * 5000 + "}}",
        '{"name": [], "exports": [null, 1], "imports": 2, "bin": {"a": null}, "main": "."}',
        '{"jest": {"testRegex": "(", "moduleNameMapper": {"(": "$9"}}, "dependencies": 4}',
    ],
    "tsconfig.json": [
        '{"extends": "./tsconfig", "compilerOptions": {"paths": {"*": 1}, "baseUrl": []}}',
        "[" * 5000,
    ],
    "vitest.config.ts": [
        "{{{",
        "x({test: {exclude: ['[z-a]', '{(', ''], root: 1, alias: {'': ''}}})",
    ],
}


@pytest.mark.parametrize(
    ("name", "text"),
    [(name, text) for name, texts in ODD_SETTINGS.items() for text in texts],
    ids=lambda value: value[:20],
)
def test_settings_of_any_shape_lose_no_test(name, text):
    files = {name: text, "test_a.py": "import a", "b.test.ts": "import './b'; import 'c'"}

    assert selector(files, {"a.py": "", "b.ts": ""}).select().tests == ("b.test.ts", "test_a.py")
