"""A long run of tests stops at its first failure, and may share the cores."""

import re

import pytest

from landing.checks import rules
from tests.support.project import PYTEST, SHOP

NOTED = """
import os, pytest

@pytest.fixture(autouse=True)
def _noted(request):
    with open({file!r}, "a") as file:
        print(request.node.name, os.getpid(), file=file)
"""
USES_TAX = "from shop.tax import RATE\n\n\ndef test_{}():\n    assert {}\n"
GRAPH = "[affected]\nevidence = false\n"


@pytest.fixture
def ran(project, monkeypatch):
    """Start a lane whose suite counts as long. Return what reads the tests that ran, by process."""
    monkeypatch.setattr(rules, "LONG", 0)
    (file := project.folder / "ran").touch()

    def start(policy, **assertions):
        tests = {f"tests/test_{k}.py": USES_TAX.format(k, v) for k, v in assertions.items()}
        files = {path: text for path, text in SHOP.items() if not path.startswith("tests/")}
        conftest = {"conftest.py": NOTED.format(file=str(file))}
        project.start(PYTEST + policy + GRAPH, files | tests | conftest)
        return lambda: [line.split() for line in file.read_text().splitlines()]

    return start


def test_a_rejection_does_not_wait_for_the_rest_of_the_suite(project, ran):
    lines = ran("", a="RATE == 20", z="RATE")

    view = project.land("raise", {"shop/tax.py": "RATE = 21\n"})

    assert (view.reason, view.failure.failures[0].id) == ("check-failed", "tests/test_a.py::test_a")
    assert {name for name, _ in lines()} == {"test_a"}


def test_a_tolerated_failure_that_comes_first_hides_no_later_one(project, ran):
    ran('known_failures = "tolerate"\n', a="False", b="RATE", c="RATE", z="RATE == 20")

    view = project.land("raise", {"shop/tax.py": "RATE = 21\n"})

    assert (view.reason, view.failure.failures[0].id) == ("check-failed", "tests/test_z.py::test_z")


def test_a_known_failure_costs_the_base_only_that_test(project, ran):
    lines = ran('known_failures = "tolerate"\n', a="False", b="RATE", c="RATE")
    project.cli("record")
    before = len(lines())

    assert project.land("same", {"shop/tax.py": "RATE = 10 + 10\n"}).succeeded

    assert sorted(name for name, _ in lines()[before:]) == ["test_a", "test_a", "test_b", "test_c"]


def test_a_known_failure_neither_stops_a_run_nor_delays_a_rejection(project, ran):
    lines = ran('known_failures = "tolerate"\n', a="False", b="RATE == 20", z="RATE")
    project.cli("record")
    before = len(lines())

    view = project.land("raise", {"shop/tax.py": "RATE = 21\n"})

    assert [each.id for each in view.failure.failures] == ["tests/test_b.py::test_b"]
    assert {name for name, _ in lines()[before:]} == {"test_a", "test_b"}


def test_a_test_that_fails_only_in_company_still_rejects(project, ran):
    pollutes = "__import__('os').environ.update(RATE=str(RATE)) is None"
    ran("", a=pollutes, z="__import__('os').environ.get('RATE') != '21'")

    assert project.land("raise", {"shop/tax.py": "RATE = 21\n"}).reason == "check-failed"


@pytest.mark.parametrize(("policy", "processes"), [("", 1), ("parallel = true\n", 2)])
def test_only_a_parallel_check_shares_the_cores(project, ran, monkeypatch, policy, processes):
    lines = ran(policy, a="RATE", b="RATE")
    monkeypatch.setattr("landing.checks.run.costs", lambda job, _: dict.fromkeys(job.tests, 60))

    assert project.land("same", {"shop/tax.py": "RATE = 10 + 10\n"}).succeeded

    assert sorted(name for name, _ in lines()) == ["test_a", "test_b"]
    assert len({pid for _, pid in lines()}) == processes


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    ("policy", "second", "in_one_process"),
    [
        ("", "RATE", "1"),
        ("network = true\n", "RATE", "2"),
        ("", "RATE and __import__('string').left", "2"),
    ],
    ids=["apart", "with the network", "a test needs an earlier one"],
)
def test_a_sandbox_shares_the_cores(project, monkeypatch, policy, second, in_one_process):
    first = "vars(__import__('string')).setdefault('left', RATE)"
    tests = {"a": first, "b": second, "idle": "True"}
    files = {path: text for path, text in SHOP.items() if not path.startswith("tests/")}
    files |= {f"tests/test_{k}.py": USES_TAX.format(k, v) for k, v in tests.items()}
    project.start(PYTEST + policy + "[sandbox]\n", files)
    project.cli("record")
    monkeypatch.setattr(rules, "LONG", 0)
    monkeypatch.setattr("landing.checks.run.costs", lambda job, _: dict.fromkeys(job.tests, 60))

    assert project.land("same", {"shop/tax.py": "RATE = 10 + 10\n"}).succeeded

    logs = "".join(each.read_text() for each in project.lane.manifest.logs.glob("candidate-*/*"))
    assert max(re.findall(r"(\d) passed", logs)) == in_one_process


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(("rate", "reason"), [("10 + 10", None), ("21", "check-failed")])
def test_beside_a_known_failure_every_shard_counts(project, monkeypatch, rate, reason):
    tests = {"a": "not RATE", "b": "RATE", "c": "RATE", "d": "RATE == 20", "idle": "True"}
    files = {path: text for path, text in SHOP.items() if not path.startswith("tests/")}
    files |= {f"tests/test_{k}.py": USES_TAX.format(k, v) for k, v in tests.items()}
    project.start(PYTEST + 'known_failures = "tolerate"\n[sandbox]\n', files)
    project.cli("record")
    monkeypatch.setattr(rules, "LONG", 0)
    monkeypatch.setattr("landing.checks.run.costs", lambda job, _: dict.fromkeys(job.tests, 60))

    view = project.land("change", {"shop/tax.py": f"RATE = {rate}\n"})

    assert (view.state == "landed", view.failure and view.reason) == (not reason, reason)
    logs = "".join(each.read_text() for each in project.lane.manifest.logs.glob("candidate-*/*"))
    assert reason or max(re.findall(r"(\d) passed", logs)) == "2"
