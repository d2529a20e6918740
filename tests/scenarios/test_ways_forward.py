"""Whatever is wrong with trunk or its policy, some change can still land."""

import pytest

from tests.support.checks import Tally, check
from tests.support.project import PATHS, PYTEST, SHOP

pytestmark = pytest.mark.slow

TOLERANT = PYTEST + 'known_failures = "tolerate"\n'
RED = "tests/test_tax.py::test_old"
OLD = "\n\ndef test_old():\n    assert tax.OLD\n"
ONE_RED = {
    **SHOP,
    "shop/tax.py": "RATE = 20\nOLD = False\n",
    "tests/test_tax.py": "from shop import tax\n" + SHOP["tests/test_tax.py"] + OLD,
}
BAD = {"shop/a.py": "BAD = 1\n"}
LINT = check("lint", "! grep -rq BAD shop")


def tax(rate=20, old=False, note=""):
    return {"shop/tax.py": f"RATE = {rate}\nOLD = {old}\n# {note}\n"}


def approved(project, name, policy, files=None):
    landing = project.land(name, {"landing.toml": PATHS + policy, **(files or {})})
    assert project.cli("approve", landing.id).code == 0
    project.run()
    return project.show(landing.id)


def test_a_known_failure_does_not_count_until_it_is_mended(project):
    project.start(TOLERANT, ONE_RED)

    [tests] = project.land("harmless", tax(note="a")).verification.checks
    assert (tests.outcome, tests.reason, tests.failures) == ("pass", "known-failures", (RED,))
    assert RED in project.cli("status").out

    broken = project.land("broken", tax(rate=21))
    assert broken.reason == "check-failed"
    assert [each.id for each in broken.failure.failures] == ["tests/test_tax.py::test_rate"]

    assert project.land("mend", tax(old=True)).state == "landed"
    assert project.status().known_failures == {}
    assert project.land("again", tax(note="b")).reason == "check-failed"


def test_a_known_failure_stays_known_while_the_rest_of_its_file_runs(project):
    red = SHOP["tests/test_tax.py"] + "\n\ndef test_old():\n    assert False\n"
    project.start(TOLERANT, {**ONE_RED, "tests/test_tax.py": red})
    project.cli("record")

    [tests] = project.land("harmless", tax(rate="10 + 10")).verification.checks

    assert "tests/test_tax.py" in tests.tests
    assert (tests.failures, project.status().known_failures) == ((), {"tests": (RED,)})


def test_a_selection_of_nothing_but_a_known_failure_lands(project):
    project.start(TOLERANT, {**ONE_RED, "tests/test_tax.py": "from shop import tax\n" + OLD})
    assert project.land("harmless", tax(note="a")).state == "landed"


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_tax.py": "import shop.tax\nimport absent\n"},
        {"tests/test_tax.py": "from shop import tax\n" + OLD + OLD.replace("_old", "_older")},
    ],
    ids=["collection-error", "most-fail"],
)
def test_a_trunk_that_proves_little_is_still_red(project, files):
    project.start(TOLERANT, {**ONE_RED, **files})
    assert project.land("harmless", tax(note="a")).reason == "trunk-red"


def test_beside_a_known_failure_a_change_that_stops_the_runner_is_rejected(project):
    project.start(TOLERANT, ONE_RED)
    assert project.land("stops", {"conftest.py": "import absent\n"}).reason == "check-failed"


def test_a_red_trunk_names_the_landing_that_broke_it(project):
    project.start(check("lint", "! grep -rq BAD shop prompts"))
    project.land("before", {"shop/a.py": "A = 1\n"})
    culprit = project.land("prompt", {"prompts/system.md": "BAD\n"})
    project.land("after", {"README.md": "# After\n"})

    held = project.land("innocent", {"shop/b.py": "B = 1\n"})

    assert (held.reason, held.failure.broken_by) == ("trunk-red", culprit.id)
    assert f"landing {culprit.id}" in held.message


def test_a_machine_that_has_broken_is_no_landings_fault(project):
    flag = project.folder / "broken"
    project.start(check("lint", f"test ! -e '{flag}'"))
    project.land("one", {"shop/a.py": "A = 1\n"})
    project.land("two", {"shop/a.py": "A = 2\n"})
    flag.touch()

    held = project.land("three", {"shop/a.py": "A = 3\n"})

    assert (held.reason, held.failure.broken_by) == ("trunk-red", None)


def test_an_override_lands_that_commit_alone_and_is_shown(project):
    tally = Tally(project.folder)
    project.start(tally.check())
    bad = project.land("bad", BAD).id
    runs = tally.runs

    assert project.cli("override", bad, "--reason", "The lint is wrong.").code == 0
    project.run()

    view = project.show(bad)
    assert (view.state, view.verification.verdict, tally.runs) == ("landed", "overridden", runs)
    for command in (["status"], ["show", bad], ["show", bad, "--json"], ["events"]):
        assert "The lint is wrong." in project.cli(*command).out
    assert project.land("bad", {"shop/b.py": "B = 1\n"}, start="bad").failure.broken_by == bad


def test_an_override_does_not_pass_to_a_later_commit_or_a_later_try(project):
    project.start(LINT)
    first = project.land("bad", BAD).id
    project.cli("override", first, "--reason", "Just this.")
    second = project.land("bad", {"shop/b.py": "BAD = 2\n"}, start="bad")
    assert (second.reason, second.override) == ("check-failed", None)

    project.cli("override", second.id, "--reason", "This too.")
    project.run()
    project.cli("revert", second.id)
    project.run()
    project.cli("retry", second.id)
    project.run()
    assert project.fate(second.id) == ("rejected", "check-failed")


def test_an_override_is_an_operators_and_never_moves_what_is_in_the_way(project, monkeypatch):
    project.start(LINT)
    bad = project.land("bad", BAD).id

    def override(landing, reason="Why not."):
        return project.cli("override", landing, "--reason", reason, "--json")

    assert override(bad, " ").error == "bad-reason"
    with monkeypatch.context() as patch:
        patch.setenv("LANDING_ROLE", "agent")
        assert override(bad).error == "operator-only"
    follower = project.land("follower", {"shop/b.py": "B = 1\n"}, after=bad)
    assert (follower.reason, override(follower.id).error) == ("dependency", "not-overridable")

    project.write({"shop/a.py": "MINE = 1\n"})
    override(bad)
    project.run()
    assert (project.show(bad).reason, override(bad).error) == ("checkout-dirty", "not-overridable")


@pytest.mark.parametrize(
    "typo",
    [
        check("lint", ["gerp", "BAD"]),
        LINT + check("build", ["npn", "build"], tiers=[2], paths=["ui/**"]),
        LINT + '[[setup]]\nrun = ["mkae"]\n',
    ],
    ids=["run", "a-check-of-other-paths", "setup"],
)
def test_an_approved_policy_must_pass_under_itself(project, typo):
    project.start(LINT)
    view = approved(project, "typo", typo)
    assert (view.reason, view.failure.check.endswith(" (new)")) == ("check-failed", True)
    assert "not found" in project.cli("logs", view.id).out.lower() + view.message


def test_nothing_of_a_policy_runs_before_it_is_approved(project):
    tally = Tally(project.folder)
    project.start(LINT).branch("policy", {"landing.toml": PATHS + LINT + tally.check(name="new")})
    planned = project.cli("plan", "policy", "--json").json["verification"]["checks"]
    assert [each["name"] for each in planned] == ["lint", "new (new)"]
    assert (project.land("policy").reason, tally.runs) == ("protected-path", [])


@pytest.mark.parametrize("stuck", [check("lint", ["gerp"]), check("lint", "false")])
@pytest.mark.parametrize("mended", [LINT, ""], ids=["corrected", "removed"])
def test_an_approved_policy_mends_a_check_that_nothing_could_pass(project, stuck, mended):
    project.start(stuck)
    view = approved(project, "mend", mended)
    assert (view.state, view.verification.checks[0].reason) == ("landed", "replaced")


def test_a_policy_cannot_replace_a_check_that_its_own_change_breaks(project):
    project.start(LINT)
    assert approved(project, "loosen", check("lint", "true"), BAD).reason == "check-failed"


@pytest.mark.parametrize(("options", "state"), [([], "landed"), (["--agent", "ada"], "rejected")])
def test_an_operators_revert_may_restore_an_old_failure(project, options, state):
    project.start(PYTEST, ONE_RED)
    mend = project.land("mend", tax(old=True)).id

    revert = project.cli("revert", mend, *options, "--json").json["id"]
    project.run()

    assert project.show(revert).state == state


def test_a_revert_may_not_bring_a_failure_of_its_own(project):
    project.start(PYTEST, ONE_RED)
    mend = project.land("mend", {**tax(old=True), "shop/unit.py": "UNIT = 1\n"}).id
    project.land("uses", {"shop/receipt.py": "import shop.unit\nTITLE = 'Receipt'\n"})

    revert = project.cli("revert", mend, "--json").json["id"]
    project.run()

    assert [each.test for each in project.show(revert).failure.failures] == [
        "tests/test_receipt.py"
    ]
