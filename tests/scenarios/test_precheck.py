"""`landing check`: what a landing would run, before there is one."""

import json
import os
import subprocess

import pytest

from landing.queue import precheck
from tests.support.checks import Gate, Tally, check, is_gone
from tests.support.project import PATHS, PYTEST, SHOP, until

GOOD, BAD = {"shop/extra.py": "X = 'good'\n"}, {"shop/extra.py": "X = 'BAD'\n"}


@pytest.fixture
def desk(project):
    """A worktree on a branch of its own, in which the agent edits."""

    def make(files):
        project.git("worktree", "add", "-q", "-b", "work", str(project.folder / "desk"))
        project.write(files, project.folder / "desk")
        return project.folder / "desk"

    return make


def resident(project):
    lane = project.spawn("run")
    until(project.lane.store.has_leader)
    return lane


def test_uncommitted_work_is_checked_and_then_lands_with_no_second_run(project, desk):
    tally = Tally(project.folder)
    project.start(tally.check() + PYTEST)
    folder = desk({**GOOD, "shop/tax.py": "RATE = 10 + 10\n", ".env": "BAD"})
    before = project.git("status", "--porcelain", cwd=folder)

    reply = project.cli("-C", folder, "check", "--json")

    assert (reply.code, reply.json["verdict"]) == (0, "pass")
    assert reply.json["verification"]["checks"][1]["tests"] == ["tests/test_tax.py"]
    assert project.git("status", "--porcelain", cwd=folder) == before
    assert project.status().landings == ()
    project.git("add", "-A", cwd=folder)
    project.git("commit", "-qm", "Work", cwd=folder)
    landed = project.land("work")
    assert [(c.outcome, c.reason) for c in landed.verification.checks] == [("pass", "cached")] * 2
    assert (landed.succeeded, tally.runs) == (True, ["lint"])


def test_a_pass_counts_for_no_other_content_and_trunks_policy_judges(project, desk):
    project.start(Tally(project.folder).check())
    folder = desk(GOOD)
    assert project.cli("-C", folder, "check").code == 0
    project.write({**BAD, "landing.toml": PATHS}, folder)

    reply = project.cli("-C", folder, "check")

    assert reply.code == 1
    assert "The check lint failed" in reply.out
    assert "It would be held (protected-path)" in reply.out
    assert project.land("bad", BAD).reason == "check-failed"


def test_a_tolerated_failure_is_not_run_again_either(project):
    red = "def test_old():\n    assert False\n\n\n" + SHOP["tests/test_tax.py"]
    project.start(PYTEST + 'known_failures = "tolerate"\n', {**SHOP, "tests/test_tax.py": red})
    project.branch("work", {"shop/tax.py": "RATE = 10 + 10\n"})
    assert project.cli("check", "work").code == 0
    started = len(project.events("check-started"))

    assert project.land("work").succeeded

    assert len(project.events("check-started")) == started
    assert project.status().known_failures == {"tests": ("tests/test_tax.py::test_old",)}


def test_a_pass_in_another_environment_does_not_count(project, monkeypatch):
    project.start(check("lint", '[ "$MODE" = lax ]', pass_env=["MODE"], paths=["shop/**"]))
    project.branch("work", GOOD)
    monkeypatch.setenv("MODE", "lax")
    assert project.cli("check", "work").code == 0
    monkeypatch.delenv("MODE")

    assert not project.land("work").succeeded


def test_a_running_lane_checks_in_its_own_environment(project, monkeypatch):
    tally = Tally(project.folder)
    project.start(tally.check('[ -z "$MODE" ]', pass_env=["MODE"]))
    project.branch("work", GOOD)
    resident(project)
    monkeypatch.setenv("MODE", "lax")
    monkeypatch.setenv("PATH", f"{project.folder}:{os.environ['PATH']}")
    monkeypatch.setenv("LANDING_ROLE", "agent")

    view = precheck.check(project.lane, "work")
    refusal = project.cli("check", "--json")

    assert (view.verdict, view.warnings) == ("pass", ())
    assert (refusal.code, refusal.error) == (1, "no-change")
    assert project.cli("submit", "work", "--wait").code == 0
    assert tally.runs == ["lint"]


def test_asking_again_joins_the_run_and_a_lane_that_stops_leaves_it_to_the_caller(project):
    gate = Gate(project.folder)
    project.start(gate.check())
    project.branch("work", GOOD)
    lane = resident(project)
    for _ in range(2):
        assert project.cli("check", "work", "--timeout", "0").code == 3
    assert len(project.events("precheck-requested")) == 1
    first = gate.reached()
    caller = project.spawn("check", "work", "--json", stdout=subprocess.PIPE)

    lane.terminate()
    gate.reached(2)
    gate.open()

    assert json.loads(caller.communicate(timeout=120)[0])["verdict"] == "pass"
    assert until(lambda: is_gone(first))


def test_with_no_lane_the_checks_end_when_the_time_is_up(project):
    project.start(Gate(project.folder).check())
    project.branch("work", GOOD)

    view = precheck.check(project.lane, "work", timeout=0.2)

    assert (view.verdict, view.next) == ("none", "They were ended, so ask with more time.")
