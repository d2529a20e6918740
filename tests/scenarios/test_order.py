"""Who goes first, and what happens when the queue or trunk changes under a check."""

from datetime import UTC, datetime, timedelta

import pytest

from landing.checks.rules import costs
from landing.submit import commands
from landing.wiring import open_lane
from tests.support.checks import Gate, Tally, check, is_gone
from tests.support.project import PYTEST, until
from tests.support.resident import resident, settled

LANDED, WAITS = ("landed", None), ("held", "dependency")


@pytest.fixture
def gate(project):
    return Gate(project.folder)


def test_priority_goes_first_until_age_outweighs_it(project):
    project.start("").branch("old", {"old": ""})
    with open_lane(project.path, now=lambda: datetime.now(UTC) - timedelta(hours=1)) as earlier:
        old = commands.submit(earlier, "old").id
    plain, high, highest = (project.submit(f"p{n}", {f"p{n}": ""}, priority=n) for n in (0, 5, 9))
    project.run()

    assert project.landed() == [highest, old, high, plain]


def test_after_holds_a_landing_until_the_other_has_landed(project):
    outage = project.folder / "outage"
    outage.touch()
    project.start(check("lint", f"! test -e shop/a -a -e '{outage}'"))
    first = project.submit("first", {"shop/a": ""})
    second = project.submit("second", {"shop/b": ""}, after=first, priority=9)
    project.run()
    assert (project.fate(second), project.landed()) == (WAITS, [])

    outage.unlink()
    commands.retry(project.lane, first)
    project.run()
    assert project.landed() == [first, second]


def test_a_commit_goes_after_a_submission_that_it_contains(project):
    project.start("").branch("base", {"shop/a": ""})
    top = project.submit("top", {"shop/b": ""}, start="base", priority=9)
    base = project.submit("base")
    project.run()

    assert project.landed() == [base, top]


@pytest.mark.parametrize("end", [commands.cancel, commands.reject])
def test_a_withdrawn_commit_does_not_arrive_through_one_built_on_it(project, end):
    base = project.start("").submit("base", {"shop/a": ""})
    top = project.submit("top", {"shop/b": ""}, start="base")
    end(project.lane, base)
    project.run()
    commands.retry(project.lane, top)
    project.run()

    assert (project.fate(top), project.on_trunk("shop/a")) == (WAITS, None)


def test_a_commit_on_one_that_checks_rejected_may_be_the_fix(project):
    base = project.start(Tally(project.folder).check()).land(
        "base", {"shop/a": "BAD", "shop/b": ""}
    )
    fix = project.land("fix", {"shop/a": "mended"}, start="base")

    assert (base.state, fix.state) == ("rejected", "landed")
    assert [each.path for each in fix.verification.paths] == ["shop/a", "shop/b"]


def test_a_policy_change_goes_alone_and_judges_what_follows(project):
    project.start("")
    stricter = project.on_trunk("landing.toml") + Tally(project.folder).check()
    policy = project.land("policy", {"landing.toml": stricter}).id
    commands.approve(project.lane, policy)
    early = project.submit("early", {"shop/a": ""}, priority=1)
    late = project.submit("late", {"shop/b": "BAD"})
    project.run()

    assert project.landed() == [early, policy]
    assert project.fate(late) == ("rejected", "check-failed")


def test_a_pause_keeps_trunk_still(project):
    landing = project.start("").submit("work", {"shop/a": ""})
    assert project.cli("pause", "--json").json == {"paused": True}
    project.run()
    assert (project.status().paused, project.fate(landing)) == (True, ("queued", None))
    assert "paused" in project.cli("wait", landing, "--timeout", 0).out

    project.cli("resume")
    project.run()
    assert project.landed() == [landing]


def test_a_cancel_ends_the_running_check_and_the_rest_land_without_it(project, gate):
    project.start(gate.check())
    stays, leaves = project.submit("a", {"shop/a": ""}), project.submit("b", {"shop/b": ""})
    with resident(project):
        child = gate.reached()
        assert [each.landings for each in project.status().lane.checks] == [(stays, leaves)]
        commands.cancel(project.lane, leaves)
        until(lambda: is_gone(child))
        gate.open()
        assert settled(project, stays) == [LANDED]

    assert (project.landed(), project.on_trunk("shop/b")) == ([stays], None)
    too_late = project.cli("cancel", stays, "--json")
    assert (too_late.code, too_late.error) == (1, "too-late")


def test_a_commit_on_trunk_during_the_check_survives_and_blames_nobody(project, gate):
    landing = project.start(gate.check()).submit("work", {"shop/a": ""})
    with resident(project):
        gate.reached()
        outside = project.commit({"shop/theirs": "kept"})
        gate.open()
        assert settled(project, landing) == [LANDED]

    assert project.git("rev-parse", "main^1") == outside
    assert len(project.events("candidate-planned")) == 2


def test_a_trunk_that_keeps_moving_shows_in_status(project, gate):
    landing = project.start(gate.check()).submit("work", {"shop/a": ""})
    with resident(project):
        for n in (1, 2, 3):
            gate.reached(n)
            project.commit({"shop/theirs": str(n)})
            commands.set_paused(project.lane, True)  # news, so that the lane looks at once
            commands.set_paused(project.lane, False)
        until(lambda: [each.code for each in project.status().problems] == ["trunk-moving"])
        gate.open()
        settled(project, landing)

    assert project.status().problems == ()


def test_spare_slots_verify_ahead_and_trunk_still_moves_in_order(project, gate):
    project.start(f"[queue]\nbatch = 1\nslots = 3\n{gate.check()}")
    first, bad, last = (project.submit(n, {f"shop/{n}": n}) for n in ("first", "BAD", "last"))
    with resident(project):
        gate.reached(3)
        gate.open()
        assert settled(project, first, bad, last) == [LANDED, ("rejected", "check-failed"), LANDED]

    assert project.landed() == [first, last]
    assert [each.data["landings"] for each in project.events("candidate-planned")][:3] == [
        (1,),
        (2,),
        (3,),
    ]


def test_a_failed_batchs_probes_run_side_by_side(project, gate):
    whole = "if [ -e shop/BAD ]; then exit 1; fi; "
    project.start("[queue]\nslots = 3\n" + gate.check().replace('run = "', f'run = "{whole}'))
    landings = [project.submit(n, {f"shop/{n}": n}) for n in ("a", "b", "c", "BAD")]
    with resident(project):
        gate.reached(3)
        gate.open()
        settled(project, *landings)

    assert project.landed() == landings[:3]


def test_a_long_selection_is_shared_out_by_recorded_durations(project, monkeypatch):
    def longer(job, seconds):
        return costs(job, {test: 1000 * took for test, took in seconds.items()})

    monkeypatch.setattr("landing.checks.run.costs", longer)
    slow = "import time, rate\ndef test_it():\n    time.sleep(0.1)\n    assert rate.RATE < {}\n"
    files = {"rate.py": "RATE = 0\n", "test_a.py": slow.format(9), "test_b.py": slow.format(3)}
    project.start(f"[queue]\nslots = 2\n{PYTEST}", files)

    def runs_for(rate):
        before = len(project.events("check-started"))
        landing = project.land(f"rate{rate}", {"rate.py": f"RATE = {rate}\n"})
        started = project.events("check-started")[before:]
        return landing, sum(not each.data["on_base"] for each in started)

    assert [runs_for(1)[1], runs_for(2)[1]] == [1, 2]
    assert runs_for(3)[0].verification.checks[0].failures == ("test_b.py::test_it",)


@pytest.mark.parametrize("rejected_first", [False, True])
def test_after_is_satisfied_by_the_fix_on_the_same_branch(project, rejected_first):
    first = project.start(Tally(project.folder).check()).submit("first", {"shop/a": "BAD"})
    second = project.submit("second", {"shop/b": ""}, after=first)
    if rejected_first:
        project.run()
    fix = project.submit("first", {"shop/a": "mended"}, start="first")
    project.run()

    assert project.landed() == [fix, second]


def test_after_and_ancestry_cannot_make_a_circle(project):
    project.start("").branch("base", {"shop/a": ""})
    top = project.submit("top", {"shop/b": ""}, start="base")
    project.submit("base", after=project.submit("middle", {"shop/c": ""}, after=top))
    project.run()

    assert project.landed() == [1, 2]
