"""The pytest runner passes only on a whole, clean report."""

import subprocess
import sys
import venv

import pytest

from tests.landing.checks.local.bench import PYTEST

GOOD = "def test_good(): pass\n"
BAD = "def test_bad(): assert 1 == 2\n"
FORGIVE = "def pytest_sessionfinish(session): session.exitstatus = 0\n"
QUIT = "import pytest\ndef test_quit(): pytest.exit('enough', 0)\n"


@pytest.mark.parametrize(
    ("test", "conftest", "options", "outcome"),
    [
        pytest.param(GOOD, "", "", "pass", id="a test passes"),
        pytest.param(BAD, "", "", "fail", id="a test fails"),
        pytest.param("import nowhere", "", "", "fail", id="collection error"),
        pytest.param(GOOD + "def test_k(): raise KeyboardInterrupt", "", "", "broken", id="ctrl-c"),
        pytest.param("import sys; sys.exit(0)", "", "", "broken", id="a module exits"),
        pytest.param(GOOD, "def pytest_runtestloop(): 1 / 0", "", "broken", id="internal error"),
        pytest.param(GOOD, "", "--no-such-flag", "broken", id="bad flag"),
        pytest.param(GOOD, "import nowhere", "", "broken", id="conftest cannot be imported"),
        pytest.param(None, "", "", "empty", id="missing path"),
        pytest.param("", "", "", "empty", id="no tests"),
        pytest.param(GOOD, "import os; os._exit(0)", "", "broken", id="conftest exits hard"),
        pytest.param(GOOD, "import sys; sys.exit(0)", "", "broken", id="conftest exits"),
        pytest.param("import os\ndef test_x(): os._exit(0)", "", "", "broken", id="a test exits"),
        pytest.param(BAD, FORGIVE, "", "fail", id="conftest resets the exit status"),
        pytest.param(GOOD, FORGIVE.replace("0", "1"), "", "fail", id="only the exit status fails"),
        pytest.param("import pytest\ndef test_s(): pytest.skip()", "", "", "empty", id="skipped"),
        pytest.param(GOOD, "", "--collect-only", "broken", id="collect only"),
        pytest.param(GOOD + QUIT + BAD, "", "", "broken", id="pytest.exit midway"),
        pytest.param(BAD, "collect_ignore = ['test_a.py']", "", "empty", id="conftest ignores it"),
    ],
)
def test_the_outcome_follows_the_report(bench, test, conftest, options, outcome):
    files = {"conftest.py": conftest, "pytest.ini": f"[pytest]\naddopts = {options}\n"}
    bench.commit(files | ({} if test is None else {"test_a.py": test}))

    assert bench.run(**PYTEST, tests=["test_a.py"]).outcome == outcome, bench.log.read_text()


def test_a_missing_pytest_is_named(bench, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    bench.commit({"test_a.py": GOOD})

    for tests in (["test_a.py"], []):
        result = bench.run(**PYTEST, tests=tests, interpreter=str(tmp_path / "bare/bin/python"))
        assert result.outcome == "broken"
        assert result.detail == "`python -m pytest` could not be run: No module named pytest."


def test_with_no_tests_it_is_enough_that_pytest_starts(bench):
    bench.commit({"test_a.py": BAD})

    assert bench.run(**PYTEST).outcome == "pass"


def test_a_failure_says_where_and_how_to_see_it_again(bench):
    test = "from tax import rate\n\ndef test_rate():\n    assert rate()\n" + GOOD
    bench.commit({"api/tax.py": "def rate():\n    return 1 / 0\n", "api/tests/test_tax.py": test})

    result = bench.run(**PYTEST, cwd="api", tests=["api/tests/test_tax.py"])

    [failure] = result.failures
    assert failure.id == "api/tests/test_tax.py::test_rate"
    assert (failure.test, failure.file, failure.line) == ("api/tests/test_tax.py", "api/tax.py", 2)
    assert failure.message == "ZeroDivisionError: division by zero"
    assert result.implicated == ("api/tax.py", "api/tests/test_tax.py")
    assert result.durations["api/tests/test_tax.py"] > 0
    again = result.reproduce.replace("python", sys.executable)
    seen = subprocess.run(again, shell=True, cwd=bench.path, capture_output=True, text=True)
    assert "1 failed in" in seen.stdout


def test_a_syntax_error_is_placed_and_does_not_hide_other_failures(bench):
    files = {"shop.py": "\ndef (:\n", "test_a.py": "import shop", "test_b.py": BAD}
    bench.commit(files | {"pytest.ini": "[pytest]\naddopts = -x\n"})

    broken, other = bench.run(**PYTEST, tests=["test_a.py", "test_b.py"]).failures

    assert (broken.id, broken.file, broken.line) == ("test_a.py", "shop.py", 2)
    assert "SyntaxError" in broken.message
    assert other.id == "test_b.py::test_bad"


def test_only_the_failed_tests_run_again(bench):
    cases = "import pytest\n@pytest.mark.parametrize('n', ['a::b', 'c'])\n"
    bench.commit({"test_a.py": cases + "def test_n(n): assert n != 'c'\n", "test_b.py": BAD})

    result = bench.run(**PYTEST, tests=["test_a.py", "test_b.py"], only=["test_a.py::test_n[a::b]"])

    assert result.outcome == "pass"
    assert "1 passed" in bench.log.read_text()


def test_an_id_that_is_gone_on_the_retry_runs_its_whole_file(bench):
    bench.commit({"test_a.py": GOOD + BAD})
    only = ["test_a.py::test_good", "test_a.py::test_random[81]"]

    assert bench.run(**PYTEST, tests=["test_a.py"], only=only).outcome == "fail"


def test_a_command_of_the_policy_still_owes_a_report(bench):
    bench.commit({"test_$(exit 1).py": GOOD})
    tests = ["test_$(exit 1).py"]

    assert bench.run("pytest -q\n", **PYTEST, tests=tests).outcome == "pass"
    assert "no whole test report" in bench.run(["true"], **PYTEST, tests=tests).detail


def test_tests_that_xdist_shares_out_are_all_counted(bench):
    bench.commit({"test_a.py": GOOD + BAD})

    result = bench.run(["pytest", "-p", "xdist", "-n1", "{tests}"], **PYTEST, tests=["test_a.py"])

    assert [failure.id for failure in result.failures] == ["test_a.py::test_bad"]


def test_settings_outside_the_commit_are_not_obeyed(bench, tmp_path, monkeypatch):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -k good\n")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k good")
    bench.commit({"test_a.py": GOOD + BAD})

    result = bench.run(**PYTEST, tests=["test_a.py"])

    assert [failure.id for failure in result.failures] == ["test_a.py::test_bad"]


def test_a_passed_value_is_masked_in_the_report_too(bench, monkeypatch):
    monkeypatch.setenv("API", "hunter2-hunter2")
    test = "import os, pytest\n@pytest.mark.parametrize('key', [os.environ['API']])\n"
    bench.commit({"test_a.py": test + "def test_key(key): raise ValueError('x' * 275 + key)\n"})

    result = bench.run(**PYTEST, pass_env=["API"], tests=["test_a.py"])

    assert result.failures[0].id == "test_a.py::test_key[***]"
    assert "hunter" not in repr(result) + bench.log.read_text()
