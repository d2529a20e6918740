"""kill -9 the lane anywhere: each change lands exactly once, and the user's work is whole."""

import itertools
import random
import signal
import time

import pytest

from tests.support.checks import Gate, Tally, check, is_gone
from tests.support.crashes import run_and_die
from tests.support.origin import Origin
from tests.support.project import until

pytestmark = pytest.mark.slow

MINE = {"README.md": "an edit of mine", "notes": "untracked", ".env": "ignored"}


def assert_whole(project):
    assert {name: (project.path / name).read_text() for name in MINE} == MINE
    assert project.git("status", "-s").split() == ["M", "README.md", "??", "notes"]
    assert not list((project.path / ".git").rglob("*.lock"))


@pytest.mark.parametrize("trunk", ["local", "remote"])
def test_a_kill_at_every_boundary_lands_the_change_once_and_plans_its_deploy(project, trunk):
    project.start(check("lint", "true", tiers=[1]) + "[deploy]").write(MINE)
    if trunk == "remote":
        Origin(project)
    project.run()
    for boundary in itertools.count(1):
        landing = project.submit(f"b{boundary}", {f"docs/{boundary}": ""})
        killed = run_and_die(project, at_boundary=boundary)
        project.run()

        assert project.fate(landing) == ("running", "deploy-skipped")
        assert project.landed() == list(range(1, boundary + 1))
        assert len(project.events("landing-landed")) == boundary
        assert len(project.events("deploy-skipped")) == boundary
        assert_whole(project)
        if not killed:
            break
    assert boundary > 15


def test_kills_at_random_moments_change_no_verdict(project):
    project.start(Tally(project.folder).check()).write(MINE)
    project.submit("timing", {"shop/timing": ""})
    started = time.monotonic()
    project.run()
    one_landing = time.monotonic() - started
    for n in range(2, 10):
        project.submit(f"b{n}", {f"shop/{n}": "BAD" if n % 4 == 0 else "fine"})
    moments = random.Random(7)
    for _ in range(12):
        run_and_die(project, after_seconds=moments.uniform(0, 2 * one_landing))
    project.run()

    assert project.landed() == [1, 2, 3, 5, 6, 7, 9]
    assert [project.fate(4), project.fate(8)] == [("rejected", "check-failed")] * 2
    assert_whole(project)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_the_lane_ends_no_check_is_orphaned_and_the_queue_is_intact(project, stop):
    gate = Gate(project.folder)
    landing = project.start(gate.check()).submit("work", {"shop/a": ""})
    lane = project.spawn("run")
    child = gate.reached()
    assert project.cli("run", "--once", "--json").error == "already-running"

    lane.send_signal(stop)
    assert lane.wait(30) == (-stop if stop == signal.SIGKILL else 0)
    until(lambda: is_gone(child))
    assert stop == signal.SIGKILL or project.fate(landing) == ("queued", None)

    gate.open()
    project.run()
    assert project.landed() == [landing]
