"""Work that one test file does and a later one only benefits from.

Each case is a module whose `use()` gives the result of `work()`, and runs that only once. The
first test file has it run, the second finds it done, and a bystander just imports the module.
"""

from textwrap import dedent, indent

import pytest

from tests.affected_tests.evidence.recorded import Recorded

CASES = {
    "lru_cache": """
        import functools
        @functools.lru_cache(maxsize=8)
        def use():
            return work()
    """,
    "cache_behind_a_table": """
        import functools
        TABLE = [functools.lru_cache(maxsize=None)(lambda: work())]
        def use():
            return next(iter(globals()["TAB" + "LE".upper()]))()
    """,
    "lazy_global": """
        _value = None
        def use():
            global _value
            if _value is None:
                _value = work()
            return _value
    """,
    "answer_that_is_false": """
        _is_odd = None
        def use():
            global _is_odd
            if _is_odd is None:
                _is_odd = work() != 7
            return 0 if _is_odd else 7
    """,
    "property_that_is_none": """
        import functools
        class Settings:
            @functools.cached_property
            def override(self):
                return None if work() == 7 else 1
        SETTINGS = Settings()
        def use():
            return SETTINGS.override or 7
    """,
    "memo_dict": """
        _memo = {}
        def use():
            if "key" not in _memo:
                _memo["key"] = work()
            return _memo["key"]
    """,
    "getter_and_setter": """
        _store = {}
        def get(key):
            return _store.get(key)
        def put(key, value):
            _store[key] = value
        def use():
            if get("key") is None:
                put("key", work())
            return get("key")
    """,
    "container_handed_out": """
        _store = {}
        def store():
            return _store
        def use():
            if not store():
                store()["key"] = work()
            return store()["key"]
    """,
    "home_made_decorator": """
        def once(function):
            results = []
            def wrapper():
                if not results:
                    results.append(function())
                return results[0]
            return wrapper
        @once
        def use():
            return work()
    """,
    "nonlocal_variable": """
        def make():
            kept = None
            def use():
                nonlocal kept
                kept = kept or work()
                return kept
            return use
        use = make()
    """,
    "mutable_default": """
        def use(_seen={}):
            if not _seen:
                _seen[0] = work()
            return _seen[0]
    """,
    "function_attribute": """
        def use():
            if not hasattr(use, "result"):
                use.result = work()
            return use.result
    """,
    "singleton": """
        class Config:
            _instance = None
            def __init__(self):
                self.value = work()
            @classmethod
            def get(cls):
                if cls._instance is None:
                    cls._instance = cls()
                return cls._instance
        def use():
            return Config.get().value
    """,
    "cached_property": """
        import functools
        class Settings:
            @functools.cached_property
            def rate(self):
                return work()
        SETTINGS = Settings()
        def use():
            return SETTINGS.rate
    """,
    "lazy_part_of_a_lazy_object": """
        import functools
        class Settings:
            def __init__(self):
                self._rate = None
            def rate(self):
                if self._rate is None:
                    self._rate = work()
                return self._rate
        @functools.lru_cache(maxsize=None)
        def settings():
            return Settings()
        def use():
            return settings().rate()
    """,
    "lazy_container_filled_by_its_user": """
        _table = None
        def table():
            global _table
            if _table is None:
                _table = {}
            return _table
        def use():
            known = table()
            if 1 not in known:
                known[1] = work()
            return known[1]
    """,
    "flag_and_loader": """
        class Registry:
            __slots__ = ("loaded", "items")
            def __init__(self):
                self.loaded, self.items = False, []
            def load(self):
                self.items.append(work())
                self.loaded = True
            def first(self):
                if not self.loaded:
                    self.load()
                return self.items[0]
        REGISTRY = Registry()
        def use():
            return REGISTRY.first()
    """,
    "home_made_mapping": """
        class Cache:
            def __init__(self):
                self._data = {}
            def __setitem__(self, key, value):
                self._data[key] = value
            def get(self, key):
                return self._data.get(key)
        _cache = Cache()
        def use():
            if _cache.get(1) is None:
                _cache[1] = work()
            return _cache.get(1)
    """,
    "default_dict": """
        import collections
        _values = collections.defaultdict(lambda: work())
        def use():
            return _values["key"]
    """,
    "thread_local": """
        import threading
        _local = threading.local()
        def use():
            if not hasattr(_local, "value"):
                _local.value = work()
            return _local.value
    """,
    "context_variable": """
        import contextvars
        _current = contextvars.ContextVar("current", default=None)
        def use():
            if _current.get() is None:
                _current.set(work())
            return _current.get()
    """,
    "environment_variable": """
        import os
        def use():
            if "SHOP_VALUE" not in os.environ:
                os.environ["SHOP_VALUE"] = str(work())
            return int(os.environ["SHOP_VALUE"])
    """,
    "coroutine": """
        import asyncio
        _value = None
        async def fetch():
            global _value
            if _value is None:
                await asyncio.sleep(0)
                _value = await asyncio.get_running_loop().run_in_executor(None, work)
            return _value
        def use():
            return asyncio.run(fetch())
    """,
    "module_getattr": """
        import sys
        def __getattr__(name):
            if name != "VALUE":
                raise AttributeError(name)
            globals()[name] = work()
            return globals()[name]
        def use():
            return sys.modules[__name__].VALUE
    """,
    "file_on_disk": """
        import pathlib
        def use():
            file = pathlib.Path(__file__).parent.parent / "built.txt"
            if not file.exists():
                file.write_text(str(work()))
            return int(file.read_text())
    """,
}
WORK = "def work():\n    return 7\n"
USES = "from shop import {0}\n\ndef test_it():\n    assert {0}.use() == 7\n"
IMPORTS = "from shop import {0}\n\ndef test_it():\n    assert {0}.__name__\n"

FIXTURES = {
    "shop/__init__.py": "",
    "shop/db.py": """
        def connect():
            return {"rows": 1}
        def disconnect():
            return "closed"
        def migrate():
            return "migrated"
        def default():
            return "at import"
    """,
    "shop/models.py": "from shop import db\nDEFAULT = db.default()\n",
    "shop/ticker.py": """
        def count():
            while True:
                yield "tick"
        TICKS = count()
    """,
    "tests/conftest.py": """
        import pytest
        from shop import db
        @pytest.fixture(scope="session")
        def schema():
            return db.migrate()
        @pytest.fixture(scope="session")
        def database(request):
            request.getfixturevalue("schema")
            yield db.connect()
            db.disconnect()
    """,
    "tests/test_a.py": "def test_it(schema): pass\n",
    "tests/test_b.py": "import shop.models\ndef test_it(database): pass\n",
    "tests/test_c.py": "import shop.models\ndef test_it(database): pass\n",
    "tests/test_d.py": "def test_it(request): request.getfixturevalue('database')\n",
    "tests/test_x.py": "from shop.ticker import TICKS\ndef test_it(): next(TICKS)\n",
    "tests/test_y.py": "from shop.ticker import TICKS\ndef test_it(): next(TICKS)\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {"shop/__init__.py": ""}
    for case, source in CASES.items():
        files[f"shop/{case}.py"] = WORK + dedent(source)
        for number, test in enumerate((USES, USES, IMPORTS)):
            files[f"tests/test_{case}_{number}.py"] = test.format(case)
    return Recorded(tmp_path_factory.mktemp("shop"), files)


@pytest.mark.parametrize("case", CASES)
def test_kept_work_counts_for_each_file_that_finds_it_done(shop, case):
    change = shop.edit(f"shop/{case}.py", "return 7", "return 8")

    assert shop.by_evidence(change) == {f"{case}_0", f"{case}_1"}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return Recorded(tmp_path_factory.mktemp("wide"), FIXTURES)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        pytest.param("shop/db.py", '"rows"', "bcdy", id="a session fixture"),
        pytest.param("shop/db.py", '"closed"', "bcdy", id="its teardown"),
        pytest.param("shop/db.py", '"migrated"', "abcdy", id="one that it asks for by name"),
        pytest.param("shop/db.py", '"at import"', "bc", id="an import"),
        pytest.param("shop/ticker.py", '"tick"', "xy", id="a generator that goes on"),
    ],
)
def test_work_done_once_counts_for_all_of_its_users(wide, path, text, expected):
    """The last file, y, is where pytest tears session fixtures down and reports their errors."""
    assert wide.by_evidence(wide.edit(path, text, '"other"')) == set(expected)


def test_a_library_object_counts_through_whichever_module_holds_it(tmp_path):
    uses = """
        from mimetypes import encodings_map
        import rates
        def test_it():
            if ".rate" not in encodings_map:
                encodings_map[".rate"] = rates.work()
    """
    files = {"rates.py": WORK, "tests/test_a.py": uses, "tests/test_b.py": uses}
    project = Recorded(tmp_path, files)

    assert project.by_evidence(project.edit("rates.py", "7", "8")) == {"a", "b"}


def test_a_cache_filled_while_another_file_is_collected_counts(tmp_path):
    at_import = "from shop import lazy\nVALUE = lazy.use()\ndef test_it(): pass\n"
    files = {
        "shop/__init__.py": "",
        "shop/lazy.py": WORK + dedent(CASES["lazy_global"]),
        "shop/derived.py": "from shop import lazy\nDOUBLE = 2 * lazy.use()\n",
        "tests/test_a.py": USES.format("lazy"),
        "tests/test_b.py": at_import,
        "tests/test_c.py": "import shop.derived\ndef test_it(): pass\n",
        "tests/test_d.py": "def test_it():\n" + indent("import shop.derived\n", "    "),
        "tests/test_e.py": IMPORTS.format("lazy"),
    }
    project = Recorded(tmp_path, files)

    assert project.by_evidence(project.edit("shop/lazy.py", "return 7", "return 8")) == set("abcd")


LAZY = "import fractions\ndef __getattr__(name): return getattr(fractions, name)"
NOTES = {
    "click": ("import click\nrun = click.Command('a')", "tool.run([], standalone_mode=False)"),
    "a standard cache": ("from urllib.parse import urlsplit", "tool.urlsplit('a')"),
    "a type alias": ("Row = list[int]", "tool.Row.__parameters__"),
    "a union": ("Key = list[int] | bytes", "tool.Key.__parameters__"),
    "a lazy import": (LAZY, "setattr(tool, 'Fraction', tool.Fraction)"),
}


@pytest.mark.parametrize("note", NOTES)
def test_what_a_library_notes_for_itself_is_not_the_work_of_the_test(tmp_path, note):
    code, use = NOTES[note]
    test = f"import tool\ndef test_it(): {use}"
    files = {
        "tool.py": f"{code}\ndef other(): return 1\n",
        "tests/test_a.py": f"{test}, tool.other()",
        "tests/test_b.py": test,
    }
    project = Recorded(tmp_path, files)

    assert project.names(project.edit("tool.py", "return 1", "return 2")) == {"a"}


def test_hypothesis_may_search_the_source_for_constants(tmp_path):
    drawn = "import tool, hypothesis.strategies as st\nfrom hypothesis import given\n"
    drawn += "@given(st.integers())\ndef test_it(number): pass\n"
    project = Recorded(tmp_path, {"tool.py": "def other(): return 1\n", "tests/test_a.py": drawn})

    assert project.names(project.edit("tool.py", "return 1", "return 2")) == set()


def test_a_unittest_class_leaves_no_state_by_running(tmp_path):
    test = "import unittest\nclass TestIt(unittest.TestCase):\n    def test_it(self): pass\n"
    project = Recorded(tmp_path, {"tests/test_a.py": test})

    assert [subject for subject in project.evidence.uses if subject.startswith("left:")] == []
