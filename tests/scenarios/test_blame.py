"""Finding the culprit, and never blaming anyone else."""

from datetime import UTC, datetime, timedelta

import pytest

from landing.git.repository import Repository
from landing.reports.status import flaky_tests
from landing.submit.commands import retry
from tests.support.checks import NOTHING_BAD, Gate, Tally, check, is_gone
from tests.support.project import PYTEST, SHOP, until
from tests.support.resident import resident, settled

REJECTED, NO_VERDICT, RED = (
    ("rejected", "check-failed"),
    ("held", "no-verdict"),
    ("held", "trunk-red"),
)


@pytest.fixture
def tally(project):
    return Tally(project.folder)


def submit_twenty(project, good, bad):
    for n in range(1, 21):
        project.submit(f"b{n}", {f"shop/m{n}.py": bad if n in (6, 15) else good})
    project.run()
    assert project.landed() == [n for n in range(1, 21) if n not in (6, 15)]
    assert [project.fate(6), project.fate(15)] == [REJECTED] * 2


def test_two_culprits_among_twenty_cost_at_most_fourteen_runs(project, tally):
    submit_twenty(project.start(tally.check()), "fine", "BAD")
    assert len(tally.runs) <= 14


def test_a_test_that_one_member_reaches_points_at_it(project):
    test = "from shop.m{} import OK\n\n\ndef test_it():\n    assert OK\n"
    files = {f"shop/m{n}.py": "OK = 1\n" for n in range(1, 21)}
    files |= {f"tests/test_m{n}.py": test.format(n) for n in range(1, 21)}
    submit_twenty(project.start(PYTEST, files), "OK = 2\n", "OK = 0\n")
    assert len(project.events("check-started")) <= 6


def test_a_pair_that_fails_only_together_is_named(project):
    project.start(check("lint", "! test -e shop/a -a -e shop/b"))
    first, _, _, second = (project.submit(name, {f"shop/{name}": name}) for name in "axyb")
    project.run()

    assert project.fate(second) == REJECTED
    assert project.show(second).failure.together_with == first
    assert f"together with landing {first}" in project.show(second).message


def test_one_that_fails_alone_has_no_partner(project, tally):
    project.start(tally.check())
    _, bad = project.submit("good", {"shop/a": ""}), project.submit("bad", {"shop/b": "BAD"})
    project.run()

    assert project.show(bad).failure.together_with is None


def test_a_missing_command_blames_nobody_and_is_named(project):
    project.start(check("lint", ["no-such-linter"]))
    before = project.trunk()
    held = [project.submit(name, {f"shop/{name}": name}) for name in "ab"]
    project.run()

    assert [project.fate(each) for each in held] == [NO_VERDICT] * 2
    assert project.trunk() == before
    view = project.show(held[0])
    assert "no-such-linter" in view.message
    assert (view.verification.verdict, view.verification.checks[0].outcome) == (
        "none",
        "no-verdict",
    )


def test_a_change_that_removes_the_checks_command_is_to_blame(project):
    project.start(check("lint", "sh shop/lint.sh"), {"shop/lint.sh": "true\n", "shop/x": ""})
    landing = project.land("remove", {"shop/lint.sh": "exit 127\n"})

    assert (landing.state, landing.reason) == REJECTED
    assert (landing.verification.verdict, landing.verification.checks[0].outcome) == (
        "fail",
        "fail",
    )


def test_a_change_that_hangs_the_check_is_to_blame(project):
    project.start(check("lint", f"{NOTHING_BAD} || sleep 600", timeout=3))
    landing = project.land("hang", {"shop/a": "BAD"})

    assert (landing.state, landing.reason, landing.failure.retry_can_help) == (*REJECTED, True)


def test_exit_75_is_no_verdict_and_spares_the_rest_of_the_batch(project):
    project.start(check("lint", f"{NOTHING_BAD} || exit 75"))
    busy, fine = project.submit("busy", {"shop/a": "BAD"}), project.submit("fine", {"shop/b": ""})
    project.run()

    assert (project.fate(busy), project.landed()) == (NO_VERDICT, [fine])


def test_an_old_pass_of_the_base_is_no_proof_once_the_machine_has_broken(project):
    outage = project.folder / "outage"
    project.start(check("lint", f"! test -e '{outage}'")).land("first", {"shop/a": ""})
    outage.touch()
    second = project.land("second", {"shop/b": ""})
    assert (second.state, second.reason) == RED

    outage.unlink()
    project.run()
    assert project.landed() == [1, second.id]


def test_a_held_landing_comes_back_after_its_back_off(project):
    outage, later = project.folder / "outage", timedelta()
    outage.touch()
    landing = project.start(check("lint", f"! test -e '{outage}' || exit 75")).submit(
        "a", {"x": ""}
    )
    with resident(project, now=lambda: datetime.now(UTC) + later):
        assert settled(project, landing) == [NO_VERDICT]
        outage.unlink()
        later = timedelta(hours=1)
        until(lambda: project.landed() == [landing])


def test_a_red_trunk_holds_everyone_until_a_repair_lands(project, tally):
    project.start(tally.check(), {**SHOP, "shop/rot": "BAD"})
    held = [project.submit(f"b{n}", {f"shop/{n}": "fine"}) for n in range(8)]
    project.run()
    assert {project.fate(each) for each in held} == {RED}

    repair = project.submit("repair", {"shop/rot": "mended"})
    project.run()
    assert project.landed() == [repair, *held]


def test_on_a_red_trunk_a_new_failure_is_still_the_changes_own(project):
    tests = (
        "from shop.tax import RATE\ndef test_old(): assert 0\ndef test_rate(): assert RATE == 20\n"
    )
    project.start(files={**SHOP, "tests/test_tax.py": tests})

    assert project.land("worse", {"shop/tax.py": "RATE = 1\n"}).reason == "check-failed"
    assert project.land("same", {"shop/tax.py": "RATE = 10 + 10\n"}).reason == "trunk-red"


def test_a_new_test_that_fails_is_judged_against_a_base_whose_tool_starts(project):
    landing = project.start().land("new", {"tests/test_new.py": "def test_new(): assert 0\n"})
    assert (landing.state, landing.reason) == REJECTED


def test_code_that_makes_its_tests_skip_does_not_pass(project):
    dodge = "import pytest\npytest.skip('no', allow_module_level=True)\n"
    assert project.start().land("dodge", {"shop/tax.py": dodge}).state == "rejected"


def test_where_the_chosen_tests_never_run_the_whole_suite_vouches(project):
    elsewhere = "import pytest, shop.odd\n@pytest.mark.skip\ndef test_odd(): pass\n"
    project.start(files={**SHOP, "shop/odd.py": "A = 1\n", "tests/test_odd.py": elsewhere})
    landing = project.land("odd", {"shop/odd.py": "A = 2\n"})

    assert (landing.state, len(landing.verification.checks[0].tests)) == ("landed", 3)


def test_a_pass_is_reused_for_the_same_tree(project, tally):
    landing = project.start(tally.check()).submit("work", {"shop/a": "a"})
    project.write({"shop/a": "in the way"})
    project.run()
    (project.path / "shop/a").unlink()
    project.run()

    assert project.show(landing).verification.checks[0].reason == "cached"
    assert (project.landed(), tally.runs) == ([landing], ["lint"])


def test_a_retry_runs_the_check_again(project):
    once = project.folder / "failed-once"
    project.start(check("lint", f"test -e '{once}' || {{ touch '{once}'; false; }}"))
    landing = project.land("work", {"shop/a": "a"})
    assert landing.state == "rejected"

    retry(project.lane, landing.id)
    project.run()
    assert project.landed() == [landing.id]


def test_only_failed_tests_are_retried_and_repeat_offenders_are_listed(project):
    ran = project.folder / "ran"
    tests = (
        "import shop.tax\n"
        f"def note(name):\n    with open({str(ran)!r}, 'a+') as file:\n"
        "        print(name, file=file)\n"
        "        file.seek(0)\n        return shop.tax.RATE and file.read().count(name)\n"
        "def test_steady(): note('steady')\n"
        "def test_moody(): assert note('moody') % 2 == 0\n"
    )
    project.start(f"{PYTEST}retries = 2", {**SHOP, "tests/test_tax.py": tests})
    landings = [project.land(f"b{n}", {"shop/tax.py": f"RATE = {n}\n"}) for n in (1, 2)]

    assert {(each.state, each.verification.checks[0].reason) for each in landings} == {
        ("landed", "flaky")
    }
    assert ran.read_text().split() == ["steady", "moody", "moody"] * 2
    [offender] = flaky_tests(project.lane)
    assert (offender.id, offender.times) == ("tests/test_tax.py::test_moody", 2)


def test_a_check_waits_for_what_it_needs_and_is_spared_by_its_failure(project, tally):
    project.start(tally.check("true", "slow", needs=["lint"]) + tally.check())
    project.land("good", {"shop/a": ""})
    assert tally.runs == ["lint", "slow"]

    slow, lint = project.land("bad", {"shop/b": "BAD"}).verification.checks
    assert (slow.outcome, slow.reason, lint.outcome) == ("skipped", "earlier-failure", "fail")
    assert tally.runs.count("slow") == 1


def test_independent_checks_run_side_by_side(project):
    def meets(me, other):
        wait = f"until [ -e '{project.folder / other}' ]; do sleep 0.02; done"
        return check(me, f"touch '{project.folder / me}'; {wait}", timeout=30)

    project.start(meets("a", "b") + meets("b", "a"))
    assert project.land("work", {"shop/a": ""}).state == "landed"


def test_the_check_that_was_quickest_goes_first(project, tally):
    project.start(
        "[queue]\nslots = 1\n" + tally.check("sleep 1", "slow") + tally.check("true", "quick")
    )
    project.land("first", {"shop/a": ""})
    project.land("second", {"shop/b": ""})

    assert tally.runs == ["slow", "quick", "quick", "slow"]


def test_a_check_that_something_else_kills_gets_a_second_run(project):
    once = project.folder / "killed-once"
    project.start(check("lint", f"test -e '{once}' || {{ touch '{once}'; kill $$; }}"))

    assert project.land("work", {"shop/a": "a"}).state == "landed"


def test_a_cancel_while_the_base_is_being_checked_leaves_the_lane_running(project, monkeypatch):
    gate = Gate(project.folder)
    on_the_base = gate.check("true").replace('run = "', 'run = "grep -rq BAD shop && exit 1; ')
    project.start(on_the_base)
    unpin = Repository.unpin

    def once_the_base_run_has_ended(repository, kind, commits):
        if commits:
            until(lambda: is_gone(base_run))
        unpin(repository, kind, commits)

    with resident(project):
        bad = project.submit("bad", {"shop/a.py": "BAD = 1\n"})
        base_run = gate.reached()
        monkeypatch.setattr(Repository, "unpin", once_the_base_run_has_ended)
        project.cli("cancel", bad)
        until(lambda: is_gone(base_run))
        gate.open()
        good = project.submit("good", {"shop/b.py": "B = 1\n"})

        assert settled(project, bad, good) == [("cancelled", "by-request"), ("landed", None)]
