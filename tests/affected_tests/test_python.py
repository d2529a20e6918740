"""Each way in which a Python test can come to depend on a module."""

import pytest

from tests.affected_tests.support import selection

TEST = "tests/test_it.py"
SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 20\n",
    "shop/plugins/__init__.py": "",
    "shop/plugins/post.py": "DAYS = 3\n",
    "other/__init__.py": "",
    "tests/test_other.py": "import other\n",
    # With a test of their own, these are never selected merely for being unaccounted for.
    "tests/test_own.py": "import shop.tax, shop.plugins.post\n",
}
POST = "shop/plugins/post.py"


def chosen(files, change):
    return set(selection(SHOP | files, change).tests) - {"tests/test_own.py"}


@pytest.mark.parametrize(
    "source",
    [
        "import os, shop.tax as t",
        "from shop import (\n    cart,  # import nothing\n    tax as t,\n)",
        "from shop \\\n    import tax",
        "if x: from shop . tax import RATE",
        "x = 1; import shop.tax",
        "try:\n    import fast\nexcept ImportError as e:\n    raise X from e\nimport shop.tax",
        "lazy from shop import tax",
        "type A[T] = list[T]\nx = f'{y['#']}'; import shop.tax",
        "def broken(:\n    import shop.tax",
        '"""never closed\nimport shop.tax\ndef f():\n    """Doc."""',
        "from os import (path,\nimport shop.tax",
        "import \uff53hop.tax",
        b"# coding: latin-1\nx = '\xe9'\rimport shop.tax\r",
        b"\xff\xfe\x00 not text\nimport shop.tax",
        "pytest.importorskip('shop.tax')",
        "monkeypatch.setattr('shop.tax.RATE', 1)",
        "APP = 'shop.tax:app'",
        "run(f'{sys.executable} -m shop.tax --fast', shell=True)",
        "run([sys.executable, '-c', 'from shop import tax'])",
        "pytester.makepyfile(\n    '''\n    from shop import tax\n    '''\n)",
        "run([sys.executable, 'shop/tax.py'])",
        "run([sys.executable, ROOT / 'shop' / 'tax.py'])",
        "runpy.run_path(str(Path(__file__).parents[1] / 'shop' / 'tax.py'))",
        "PACKAGE = 'sh' + 'op'\nimportlib.import_module('.tax', package=PACKAGE)",
        "importlib.import_module('.'.join(['shop', name]))",
        "mock.patch(f'shop.{name}.RATE')",
        "load('shop.' + name)",
        "load('shop.%s' % name)",
    ],
)
def test_a_module_is_found_however_it_is_spelled(source):
    assert chosen({TEST: source}, "shop/tax.py") == {TEST}


@pytest.mark.parametrize(
    "source",
    [
        "# import shop.tax",
        '"""See shop.tax.\n\nimport shop.tax\n"""',
        "def f():\n    '''>>> import shop.tax'''",
        "log = logging.getLogger('shop.tax')",
        "import shop",
        "import tax",
        "print(f'{shop.tax} is due')",
        "message = 'we could import tax rates'",
    ],
)
def test_talk_about_a_module_is_no_dependency(source):
    assert chosen({TEST: source}, "shop/tax.py") == set()


OPEN_LOADER = "import importlib, pkgutil\ndef load(package):\n"
LOADERS = {
    "relative": {"shop/load.py": "import_module(f'.plugins.{name}', __package__)"},
    "constant": {"shop/load.py": "P = 'shop'\nimport_module('{}.plugins.{}'.format(P, name))"},
    "dunder": {"shop/load.py": "__import__('shop.plugins', fromlist=[name])"},
    "known end": {"shop/load.py": "import_module(app + '.post')"},
    "walk": {"shop/load.py": "from . import plugins as p\npkgutil.walk_packages(p.__path__)"},
    "glob": {"shop/load.py": "for f in (Path(__file__).parent / 'plugins').glob('*.py'): run(f)"},
    "listdir": {"shop/load.py": "D = join(dirname(__file__), 'plugins')\nos.listdir(D)"},
    "by path": {
        "shop/load.py": "import importlib.util\nclass L:\n"
        "    def __init__(self): self.d = Path(__file__).with_name('plugins')\n"
        "    def f(self, n): importlib.util.spec_from_file_location(n, self.d / f'{n}.py')"
    },
    "given a package": {
        "shop/find.py": OPEN_LOADER + "    pkgutil.iter_modules(package.__path__)",
        "shop/load.py": "from shop import find, plugins\nfind.load(plugins)",
    },
    "given a folder": {
        "shop/find.py": "def load(d):\n    for f in d.glob('*.py'): runpy.run_path(f)",
        "shop/load.py": "from shop import find\nfind.load(Path(__file__).parent / 'plugins')",
    },
    "given its own name": {
        "shop/find.py": OPEN_LOADER + "    importlib.import_module(f'{package}.{name}')",
        "shop/plugins/__init__.py": "from shop import find\nfind.load(__name__)",
        "shop/load.py": "import shop.plugins",
    },
    "star and __all__": {
        "shop/plugins/__init__.py": "__all__ = ['post']",
        "shop/load.py": "from shop.plugins import *",
    },
    "lazy attribute": {
        "shop/plugins/__init__.py": "def __getattr__(n): return import_module(T[n], __name__)",
        "shop/load.py": "from shop.plugins import Post",
    },
    "settings file": {
        "shop/load.py": "dictConfig(read('logging.yaml'))",
        "logging.yaml": "handlers:\n  a:\n    class: shop.plugins.post.Handler\n",
    },
    "list of names": {
        "shop/load.py": "open('enabled.txt')",
        "enabled.txt": "shop.tax\r\nshop.plugins.post",
    },
    "pickle": {
        "shop/load.py": "pickle.load(open('saved.pkl'))",
        "saved.pkl": b"\x80\x04\x8c\x11shop.plugins.post\x94\x8c\x01P\x94\x93.",
    },
    "installed app": {"shop/load.py": "INSTALLED_APPS = ['shop.plugins.apps.Config', 'shop']"},
    "shell script": {
        "shop/load.py": "subprocess.run('bin/start.sh')",
        "bin/start.sh": "#!/bin/sh\npython -m shop.plugins.post\n",
    },
    "python script": {
        "shop/load.py": "subprocess.run('bin/start')",
        "bin/start": "#!/usr/bin/env python\nfrom shop.plugins import post\n",
    },
    "document that is run": {
        "shop/load.py": "doctest.testfile('guide.md')",
        "guide.md": ">>> from shop.plugins import post\n",
    },
    "entry point group": {
        "pyproject.toml": "[project.entry-points.carriers]\npost = 'shop.plugins.post:P'",
        "shop/load.py": "[e.load() for e in entry_points(group='carriers')]",
    },
    "entry point in setup.py": {
        "setup.py": "setup(entry_points={'a.b': ['mail = shop.plugins.post:P']})",
        "shop/load.py": "manager.load_setuptools_entrypoints('a.b')",
    },
    "command in setup.cfg": {
        "setup.cfg": "[options.entry_points]\nconsole_scripts =\n  go = shop.plugins.post:main",
        "shop/load.py": "subprocess.run('go --now', shell=True)",
    },
}


@pytest.mark.parametrize("files", LOADERS.values(), ids=LOADERS)
def test_a_module_is_found_however_it_is_loaded(files):
    assert chosen(files | {TEST: "import shop.load"}, POST) == {TEST}


def test_an_entry_point_picked_by_name_selects_only_the_tests_that_name_it():
    files = {
        "pyproject.toml": "[project.entry-points.carriers]\nmail = 'shop.plugins.post:P'",
        "shop/load.py": "[e.load() for e in entry_points(group='carriers') if e.name == name]",
        TEST: "import shop.load\nuse('mail')",
        "tests/test_plain.py": "import shop.load",
    }

    assert chosen(files, POST) == {TEST}


def test_a_lazy_table_loads_only_what_it_lists():
    table = "T = {'RATE': '.tax'}\ndef __getattr__(n): return import_module(T[n], __name__)"
    files = {"shop/__init__.py": table, TEST: "from shop import RATE"}

    assert (chosen(files, "shop/tax.py"), chosen(files, POST)) == ({TEST}, set())


def test_an_unknown_import_may_load_any_module_that_no_test_is_known_to_reach():
    files = {
        "shop/load.py": "import_module(os.environ['BACKEND'])",
        "shop/backend.py": "import shop.tax",
        TEST: "import shop.load",
    }

    found = selection(SHOP | files, "shop/tax.py")

    assert found.why[TEST] == ("shop/tax.py", "shop/backend.py", "shop/load.py", TEST)
    assert found.reason == "shop/load.py loads code by a name that cannot be resolved"
    assert chosen(files, "other/__init__.py") == {"tests/test_other.py"}


@pytest.mark.parametrize(
    ("files", "module"),
    [
        ({}, "src/lib2/core.py"),
        ({"src/__init__.py": ""}, "src/lib2/core.py"),
        ({}, "services/api/python/lib2/core.py"),
        ({"lib2/other.py": ""}, "portion/lib2/core.py"),
        ({"pytest.ini": "[pytest]\npythonpath = shop/plugins"}, "shop/plugins/lib2/core.py"),
        ({"setup.py": "setup(package_dir={'lib2': 'code'})"}, "code/core.py"),
        ({"pyproject.toml": "tool.setuptools.package-dir.lib2 = 'code'"}, "code/core.py"),
        (
            {"conftest.py": "sys.path.insert(0, str(Path(__file__).parent / 'shop'))"},
            "shop/lib2/core.py",
        ),
    ],
)
def test_a_module_is_found_under_any_root(files, module):
    assert chosen(files | {module: "", TEST: "from lib2 import core"}, module) == {TEST}


def test_projects_in_one_repository_keep_their_own_modules():
    files = {}
    for name in "ab":
        files |= {f"{name}/src/app.py": "", f"{name}/tests/test_app.py": "import app"}

    assert chosen(files, "a/src/app.py") == {"a/tests/test_app.py"}


@pytest.mark.parametrize("added", ["random.py", "tests/random.py", "random/__init__.py"])
def test_a_new_file_that_shadows_an_import_selects_its_importers(added):
    files = {"shop/dice.py": "import random", TEST: "import shop.dice"}

    assert TEST in chosen(files, {added: ""})


def test_a_package_that_replaces_a_module_selects_its_importers():
    assert chosen({TEST: "from shop.tax import RATE"}, {"shop/tax/__init__.py": ""}) == {TEST}


@pytest.mark.parametrize(
    "files",
    [
        {"conftest.py": "pytest_plugins = ['shop.tax']"},
        {"tests/__init__.py": "import shop.tax"},
        {"pytest.ini": "[pytest]\naddopts = -p shop.tax"},
        {"pytest.toml": "[pytest]\naddopts = ['-pshop.tax']"},
        {"tox.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = shop.tax"},
        {"pyproject.toml": "[project.entry-points.pytest11]\nx = 'shop.tax'"},
        {"sitecustomize.py": "import shop.tax"},
        {"tests/unit/conftest.py": "import shop.tax\ndef pytest_collection_modifyitems(): ..."},
    ],
)
def test_what_pytest_loads_by_itself_counts_for_every_test(files):
    assert chosen(files, "shop/tax.py") == {"tests/test_other.py"}


def test_a_new_test_file_selects_the_one_whose_module_name_it_takes():
    added = "tests/unit/test_other.py"

    assert chosen({}, {added: ""}) == {added, "tests/test_other.py"}
    assert chosen({"tests/unit/__init__.py": ""}, {added: ""}) == {added}


def test_a_helper_that_runs_modules_lets_a_test_name_a_package():
    files = {
        "shop/__main__.py": "",
        "tests/conftest.py": "def run(name): subprocess.run([python, '-m', name])",
        TEST: "run('shop')",
    }

    assert chosen(files, "shop/__main__.py") == {TEST}


@pytest.mark.parametrize(
    "source",
    [
        "ROOT = Path(__file__).resolve().parents[1]\nfor f in ROOT.rglob('*.py'): check(f)",
        "for _, _, names in os.walk(os.path.dirname(os.path.dirname(__file__))): check(names)",
        "def test(pytestconfig): pytestconfig.rootpath.glob('shop/*.py')",
        "import shop\nPath(shop.__file__).parent.rglob('*.py')",
        "from paths import SOURCE\nSOURCE.rglob('*.py')",
        "from paths import SOURCE\n[f for f in os.listdir(SOURCE) if f.endswith('.py')]",
        "glob.glob('**/*.py', recursive=True)",
        "subprocess.check_output(['git', 'ls-files'])",
        "subprocess.run([sys.executable, '-m', 'mypy'])",
        "import grimp",
    ],
)
def test_a_test_that_scans_the_tree_is_a_guard(source):
    assert chosen({TEST: source}, {"shop/new.py": ""}) == {TEST}


def test_a_scan_of_a_temporary_folder_is_no_guard():
    assert chosen({TEST: "def test(tmp_path): tmp_path.rglob('*.py')"}, "shop/tax.py") == set()
