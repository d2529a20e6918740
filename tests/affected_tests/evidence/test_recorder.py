"""The recorder changes nothing about a run, and gives no recording that it cannot stand by."""

import json

import pytest

from affected_tests.evidence.recording import Recorder, Recording
from tests.affected_tests.evidence.recorded import Recorded, facts_of, record, run_pytest
from tests.affected_tests.support import write

SHAPES = '''\
import contextlib

COUNT = 0


def branches(flag):
    if flag:
        flag = 2


def early(flag):
    """Has a docstring."""
    global COUNT
    for _ in range(2):
        if flag:
            return 1
    with contextlib.suppress(ValueError):
        raise ValueError


def only_a_docstring():
    """Nothing."""


def never(): return 1


def numbers():
    try:
        yield 1
    finally:
        pass


async def later():
    return locals()


def fails():
    raise KeyError
'''
USES_SHAPES = """\
import asyncio, pickle, os, traceback, warnings
import pytest
import shapes

def test_runs():
    shapes.branches(0), shapes.branches(1), shapes.early(0), shapes.only_a_docstring()
    assert list(shapes.numbers()) == [1]
    assert asyncio.run(shapes.later()) == {}
    assert shapes.early.__doc__ == "Has a docstring."
    assert pickle.loads(pickle.dumps(os.stat)) in os.supports_fd
    assert "PYTEST_PLUGINS" not in os.environ

def test_tracebacks_keep_their_lines():
    with pytest.raises(KeyError) as caught:
        shapes.fails()
    assert traceback.extract_tb(caught.tb)[-1].line == "raise KeyError"

def test_a_warning_at_import_names_the_importer():
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        import outdated
    assert seen[0].filename == __file__
"""
PROJECT = {
    "pytest.ini": "[pytest]\n",
    "shapes.py": SHAPES,
    "outdated.py": "import warnings\nwarnings.warn('old', stacklevel=2)\n",
    "tests/test_shapes.py": USES_SHAPES,
}
TWO_FILES = {
    "pytest.ini": "[pytest]\n",
    "gebühr.py": "\ufeffdef one():\r\n    return 1\r\n\r\ndef two():\r\n    return 2\r\n",
    "tests/test_a.py": "import gebühr\ndef test_1(): gebühr.one()\ndef test_2(): gebühr.two()\n",
    "tests/test_b.py": "import gebühr\ndef test_1(): pass\n",
}


def test_coverage_is_the_same_with_and_without_it(tmp_path):
    write(tmp_path, PROJECT)
    options = ("-p", "pytest_cov", "--cov=shapes", "--cov-branch", "--cov-report=json")

    def report():
        return json.loads((tmp_path / "coverage.json").read_text())["files"]["shapes.py"]

    assert run_pytest(tmp_path, *options).returncode == 0
    plain = report()
    facts = facts_of(record(tmp_path, *options), "tests/test_shapes.py")

    assert report() == plain
    assert "ran:shapes.py:later" in facts
    assert "ran:shapes.py:never" not in facts


def test_probed_bytecode_is_used_again_by_the_recorder_alone_and_for_that_source_alone(tmp_path):
    write(tmp_path, TWO_FILES)
    record(tmp_path)
    made = {file: file.stat().st_ino for file in tmp_path.rglob("*.pyc")}

    write(tmp_path, {"gebühr.py": TWO_FILES["gebühr.py"].replace("return 1", "two()   ")})
    again = record(tmp_path)

    assert len(made) == 3
    assert all("-landing" in file.name for file in made)
    assert [f.name[:6] for f in made if f.stat().st_ino != made[f]] == ["gebühr"]
    assert {"ran:gebühr.py:two", "ran:tests/test_a.py:test_1"} <= {
        *again.uses["test:tests/test_a.py::test_1"]
    }


def test_the_parts_of_xdist_workers_are_put_together(tmp_path):
    project = Recorded(tmp_path, TWO_FILES, "-p", "xdist", "-n", "2")

    for value in ("1", "2"):
        assert project.names(project.edit("gebühr.py", f"return {value}", "return 0")) == {"a"}


def test_it_runs_the_sitecustomize_and_the_plugins_that_it_would_hide(tmp_path):
    files = {
        "site/sitecustomize.py": "import os\nos.environ['CUSTOMISED'] = '1'\n",
        "site/own_plugin.py": "import pytest\n@pytest.fixture\ndef own(): return 1\n",
        "tests/test_a.py": "import os\ndef test_it(own): assert os.environ['CUSTOMISED']\n",
    }
    write(tmp_path, files)

    recording = record(tmp_path, PYTHONPATH=str(tmp_path / "site"), PYTEST_PLUGINS="own_plugin")

    assert "ran:site/own_plugin.py:own" in facts_of(recording, "tests/test_a.py")


def test_a_run_of_single_tests_is_no_evidence_for_their_file(tmp_path):
    write(tmp_path, TWO_FILES)

    assert record(tmp_path, "tests/test_a.py::test_1") is None


def test_a_test_that_did_not_run_to_its_end_has_no_evidence(tmp_path):
    leaves = "import pytest\ndef test_1(): pytest.exit('enough', 0)\ndef test_2(): pass\n"
    write(tmp_path, TWO_FILES | {"tests/test_b.py": leaves})

    uses = record(tmp_path).uses

    assert {test for test in uses if "stale:" in uses[test]} == {
        "test:tests/test_b.py::test_1",
        "test:tests/test_b.py::test_2",
    }


def test_a_process_that_vanishes_leaves_no_recording(tmp_path):
    write(tmp_path, TWO_FILES | {"tests/test_b.py": "import os\ndef test_1(): os._exit(0)\n"})

    assert record(tmp_path) is None


def test_a_module_that_reads_bytecode_gets_no_probes_and_counts_as_a_whole(tmp_path):
    tool = "def pure():\n    return 1\ndef constants():\n    return pure.__code__.co_consts\n"
    test = "import tool\ndef test_it(): assert set(tool.constants()) <= {None, 1}\n"
    project = Recorded(tmp_path, {"tool.py": tool, "tests/test_a.py": test})

    assert project.by_evidence(project.edit("tool.py", "return 1", "return 2")) == {"a"}


def test_only_a_failure_that_speaks_of_recording_is_suspected(tmp_path):
    with Recorder(tmp_path) as recorder:
        assert recorder.suspected("ValueError: unmarshallable object")
        assert not recorder.suspected("assert 120 == 121")


@pytest.mark.parametrize("text", ["", "not base64!", "AAAA", "eJyLjgUAARUAuQ=="])
def test_a_damaged_recording_is_none(text):
    assert Recording.decode(text) is None
