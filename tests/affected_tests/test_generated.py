"""On generated projects, a test file is selected for every module that it really loads."""

import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.affected_tests.support import selector, write

MODULES = ["a", "b", "p.__init__", "p.a", "p.c", "p.q.__init__", "p.q.a", "p.ns.d", "ns.e"]
PYTHON_FORMS = [
    "import {name}",
    "from {name} import *",
    "from {package} import {last}",
    "from {dots}{inner} import *",
    "def f():\n    import {name} as x\nf()",
    "try:\n    import missing\nexcept ImportError:\n    import {name}",
    "import importlib\nimportlib.import_module('{name}')",
    "import importlib\nfor n in ['{last}']: importlib.import_module(f'{package}.{{n}}')",
    "import importlib\nimportlib.import_module('{dots}{inner}', __package__)",
    "import pydoc\npydoc.locate('{name}.thing')",
    "exec('import {name}')",
    "import pkgutil, {package} as own\nfor m in pkgutil.iter_modules(own.__path__):\n"
    "    __import__(own.__name__ + '.' + m.name)",
]
# Each test file is run in a fresh child, after its conftest, as pytest would import them.
PYTHON_ORACLE = """
import json, os, runpy, sys, importlib, pkgutil, pydoc
sys.path[:0] = [os.path.abspath(sys.argv[1])]
for test in sys.argv[2:]:
    if os.fork() == 0:
        runpy.run_path("tests/conftest.py"), runpy.run_path(test)
        files = [getattr(module, "__file__", None) or "/" for module in sys.modules.values()]
        print(json.dumps([os.path.relpath(file) for file in files]), flush=True)
        os._exit(0)
    assert os.wait()[1] == 0
"""
SCRIPTS = ["a", "b", "p/index", "p/a", "p/q/index", "p/q/c"]
SCRIPT_FORMS = [
    "require('{up}{name}')",
    "require('{up}{name}.js')",
    "require('#own/{name}.js')",
    "require('app/{name}')",
    "require('{up}{folder}')",
    "(n => require(`{up}{folder}/${{n}}`))('{last}')",
    "require(require('path').join(__dirname, '{up}', '{name}'))",
]
SCRIPT_ORACLE = """
for (const test of process.argv.slice(1)) {
  for (const file in require.cache) delete require.cache[file];
  require(`./${test}`);
  console.log(JSON.stringify(Object.keys(require.cache).map(f => path.relative(".", f))));
}
"""


def references(targets, forms):
    return st.lists(st.tuples(st.sampled_from(targets), st.sampled_from(forms)), max_size=2)


def python_source(importer, chosen):
    lines = []
    for target, form in chosen:
        name = target.removesuffix(".__init__")
        package, _, last = name.rpartition(".")
        is_inside = importer.startswith("p.") and name.startswith("p.")
        if ("{dots}" in form and not is_inside) or ("{package}" in form and not package):
            form = "import {name}"
        dots, inner = "." * importer.count("."), name.removeprefix("p.")
        lines.append(form.format(name=name, package=package, last=last, dots=dots, inner=inner))
    return "\n".join(lines)


def script_source(importer, chosen):
    lines = []
    for name, form in chosen:
        folder, _, last = name.rpartition("/")
        form = form if folder or "{folder}" not in form else "require('{up}{name}')"
        up = "../" * importer.count("/") or "./"
        lines.append(form.format(name=name, folder=folder, last=last, up=up))
    return ";\n".join(lines)


def assert_no_miss(folder, files, oracle, tests):
    write(folder, files)
    printed = subprocess.check_output([*oracle, *tests], cwd=folder, text=True)
    unchanged = selector(files)
    for test, line in zip(tests, printed.splitlines(), strict=True):
        for loaded in files.keys() & json.loads(line):
            assert test in unchanged.select([loaded]).tests, f"{test} loads {loaded}"


generated = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # shrinking would start hundreds of processes
    suppress_health_check=[HealthCheck.too_slow],
)


@generated
@given(data=st.data(), root=st.sampled_from([".", "src", "services/api"]))
def test_python(tmp_path_factory, data, root):
    tests = [f"tests/test_{number}.py" for number in range(4)]
    drawn = references(MODULES, PYTHON_FORMS)
    files = {path: python_source("", data.draw(drawn)) for path in tests}
    files["tests/conftest.py"] = python_source("", data.draw(drawn)[1:])
    for name in MODULES:
        path = f"{root}/{name.replace('.', '/')}.py".removeprefix("./")
        files[path] = python_source(name, data.draw(drawn))
    # With every module accounted for, none is selected merely by widening.
    files["tests/test_all.py"] = python_source("", [(name, "import {name}") for name in MODULES])

    oracle = [sys.executable, "-BS", "-c", PYTHON_ORACLE, root]
    assert_no_miss(tmp_path_factory.mktemp("python"), files, oracle, tests)


@pytest.mark.needs("node")
@generated
@given(data=st.data())
def test_javascript(tmp_path_factory, data):
    tests = [f"tests/{number}.test.js" for number in range(4)]
    drawn = references(SCRIPTS, SCRIPT_FORMS)
    paths = [*tests, *(f"{name}.js" for name in SCRIPTS)]
    files = {path: script_source(path, data.draw(drawn)) for path in paths}
    files["all.test.js"] = script_source("", [(name, SCRIPT_FORMS[0]) for name in SCRIPTS])
    files["package.json"] = json.dumps(
        {"name": "app", "exports": {"./*": "./*.js"}, "imports": {"#own/*": "./*"}}
    )

    assert_no_miss(tmp_path_factory.mktemp("node"), files, ["node", "-e", SCRIPT_ORACLE], tests)
