"""The lane learns from its own runs, and audits what it left out."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from landing.reports.plan import plan_of
from landing.wiring import loop_of, open_lane
from tests.support import project as support
from tests.support.project import until

PYTEST = support.PYTEST + 'env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }\n'
CART = "def total():\n    return 120\n\n\ndef title():\n    return 'Receipt'\n"
FILES = {
    "shop/__init__.py": "from shop import cart\n",
    "shop/cart.py": CART,
    "prompts/system.md": "Be brief.\n",
    "tests/test_total.py": "import shop\n\ndef test_it():\n    assert shop.cart.total() > 100\n",
    "tests/test_title.py": "import shop\n\ndef test_it():\n    assert shop.cart.title()\n",
}
BOTH = ("tests/test_title.py", "tests/test_total.py")
# The second file leans on a change that the first makes to the standard library, which no
# selection can see. Alone, it passes too.
MEDDLING = {
    "shop/locale.py": "def digits():\n    return '0123456789'\n",
    "tests/test_a.py": "import string\nfrom shop import locale\n\n"
    "def test_it():\n    string.digits = locale.digits()\n",
    "tests/test_b.py": "import string\n\ndef test_it():\n    assert len(string.digits) == 10\n",
}


def cart(old, new):
    return {"shop/cart.py": CART.replace(old, new)}


def planned(project, files):
    project.branch("trial", files)
    return plan_of(project.lane, "trial").verification.checks[0]


def is_auditing():
    return any(thread.name.startswith("audit") for thread in threading.enumerate())


def problems(project):
    return [(each.code, each.message) for each in project.status().problems]


def test_after_record_only_the_tests_that_ran_a_changed_function_run(project):
    project.start(PYTEST, FILES)
    assert planned(project, cart("120", "121")).tests == BOTH

    reply = project.cli("record")

    assert (reply.code, "evidence for 2 of 2 test files" in reply.out) == (0, True)
    choice = planned(project, cart("120", "121")).choice
    assert choice.by == {"tests/test_total.py": "evidence: it ran total in shop/cart.py"}
    assert choice.left_out == {"tests/test_title.py": "evidence: nothing that it used has changed"}
    affected = ("affected", "--base", "main", "--head", "trial", "--json")
    assert project.cli(*affected).json["by"] == choice.by
    assert project.cli(*affected, "--why", "test_title.py").json["by"] == choice.left_out
    assert project.land("cheat", cart("120", "1")).reason == "check-failed"

    for file in (project.home / "cache" / "evidence").iterdir():
        file.write_bytes(file.read_bytes()[:-3])
    assert planned(project, cart("120", "121")).tests == BOTH


def recorded(project, files):
    project.start(PYTEST, FILES | files)
    assert project.cli("record").code == 0


def test_single_tests_run_and_a_new_name_only_has_its_module_imported(project, tmp_path):
    notes = f"def test_{{0}}():\n    print('{{0}}', file=open({str(tmp_path / 'ran')!r}, 'a'))\n"
    both = "import shop\n" + "".join(
        f"{notes.format(name)}    assert shop.cart.{name}()\n" for name in ("total", "title")
    )
    recorded(project, {"tests/test_both.py": both})
    (tmp_path / "ran").unlink()

    [edited] = project.land("edit", cart("120", "121")).verification.checks
    grown = CART.replace("120", "121") + "LIMIT = 3\n"
    [added] = project.land("add", {"shop/cart.py": grown}).verification.checks

    assert edited.ids == ("tests/test_both.py::test_total", "tests/test_total.py")
    assert (added.outcome, added.tests) == ("pass", ())
    comment = {"tests/test_both.py": f"# MIT\n{both}", "tests/test_new.py": "def test_it(): pass\n"}
    assert project.land("comment", comment).verification.checks[0].tests == ("tests/test_new.py",)
    assert (tmp_path / "ran").read_text() == "total\n"
    assert project.land("typo", {"shop/cart.py": grown + "MORE = LIMT\n"}).reason == "check-failed"


def test_recording_stops_while_it_saves_nothing_and_is_tried_again(project, tmp_path, monkeypatch):
    monkeypatch.setattr("landing.checks.rules.LONG", 0)
    monkeypatch.setattr("landing.checks.rules._PATIENCE", 1)
    monkeypatch.setattr("landing.checks.rules._RETRY", 3)
    test = f"""\
import os, shop
def test_it():
    shop.cart.total()
    print('LANDING_RECORD_INTO' in os.environ, file=open({str(tmp_path / "ran")!r}, 'a'))
"""
    project.start(PYTEST, {path: FILES[path] for path in FILES.keys() - BOTH} | {BOTH[1]: test})
    assert project.cli("record").code == 0
    (tmp_path / "ran").unlink()

    states = {project.land(f"try-{n}", cart("120", n)).state for n in ("121", "122", "123")}

    assert states == {"landed"}
    assert (tmp_path / "ran").read_text().split() == ["True", "False", "True"]
    untested = CART.replace("120", "123").replace("Receipt", "Bill")
    assert planned(project, {"shop/cart.py": untested}).tests == ()


def test_a_change_that_begins_to_alter_shared_state_is_held_against_its_readers(project):
    options = """\
DEFAULTS = {"size": 1}
def defaults():
    return DEFAULTS
def merged(own):
    every = dict(defaults())
    every.update(own)
    return every
"""
    files = {
        "shop/options.py": options,
        "tests/test_a.py": "from shop.options import merged\ndef test_it(): merged({'size': 2})\n",
        "tests/test_b.py": "from shop.options import DEFAULTS\n"
        "def test_it(): assert DEFAULTS['size'] == 1\n",
    }
    recorded(project, files)
    change = {"shop/options.py": options.replace("dict(defaults())", "defaults()")}
    assert planned(project, change).tests == ("tests/test_a.py",)

    for name, note in (("first", ""), ("again", "# again\n")):
        landing = project.land(name, {path: text + note for path, text in change.items()})
        assert landing.verification.checks[0].failures == ("tests/test_b.py::test_it",)


def test_state_that_is_left_only_in_a_part_of_the_suite_widens_one_run_and_no_more(project):
    head = "from shop import cart, memo\ndef test_it():\n    "
    files = {
        "shop/memo.py": "first = second = 0\n",
        "tests/test_a.py": head + "memo.first = 1 + memo.second\n",
        "tests/test_b.py": head + "cart.title()\n    if not memo.first: memo.second = 1\n",
    }
    recorded(project, files)

    landings = [project.land(title, cart("Receipt", title)) for title in ("Bill", "Invoice")]

    ran = [each.verification.checks[0].tests for each in landings]
    assert ["tests/test_a.py" in tests for tests in ran] == [True, False]


def test_an_import_that_fails_quietly_runs_all_that_load_the_module(project):
    files = {
        "shop/extra.py": "ON = True\n",
        "tests/test_extra.py": "try:\n    from shop import extra\nexcept ImportError:\n"
        "    extra = None\ndef test_it(): assert extra\n",
    }
    recorded(project, files)

    landing = project.land("bad", {"shop/extra.py": "ON = True\nfrom os import nothing\n"})

    assert landing.verification.checks[0].failures == ("tests/test_extra.py::test_it",)


def test_a_test_that_needs_the_one_before_it_is_not_blamed_for_running_alone(project):
    pair = (
        "import shop, string\ndef test_1(): string.ready = True\n"
        "def test_2(): assert string.ready and shop.cart.total()\n"
    )
    recorded(project, {"tests/test_pair.py": pair})

    assert project.land("edit", cart("120", "121")).succeeded


def test_landings_alone_make_evidence_and_keep_it_fresh(project):
    project.start(PYTEST, FILES)
    first = project.land("first", cart("120", "121"))
    second = project.land("second", cart("120", "122"))

    third = planned(project, {"shop/cart.py": CART.replace("120", "122").replace("Rec", "Dec")})

    assert first.verification.checks[0].tests == BOTH
    assert second.verification.checks[0].tests == ("tests/test_total.py",)
    assert third.tests == ("tests/test_title.py",)


def test_evidence_does_not_count_under_other_settings_or_when_switched_off(project, monkeypatch):
    policy = PYTEST + 'pass_env = ["SHOP_MODE"]\n[affected]\nfoundations = ["rates.csv"]\n'
    project.start(policy, FILES | {"rates.csv": "20"})
    project.cli("record")

    def tests():
        return planned(project, cart("120", "121")).tests

    assert tests() == ("tests/test_total.py",)
    with monkeypatch.context() as patch:
        patch.setenv("SHOP_MODE", "other")
        assert tests() == BOTH
    project.commit({"rates.csv": "21"})
    assert tests() == BOTH
    off = project.on_trunk("landing.toml") + "evidence = false\n"
    project.commit({"rates.csv": "20", "landing.toml": off})
    assert tests() == BOTH


def test_an_escape_is_traced_to_its_landing_shown_and_learned_from(project):
    project.start(PYTEST, FILES | MEDDLING)
    project.cli("record")
    culprit = project.land("shorten", {"shop/locale.py": "def digits():\n    return '01'\n"})
    project.land("innocent", cart("120", "121"))
    assert "tests/test_b.py" not in culprit.verification.checks[0].tests

    reply = project.cli("record", "--json")

    assert reply.code == 1
    [escape] = reply.json["escapes"]
    assert (escape["test"], escape["landing"]) == ("tests/test_b.py", culprit.id)
    message = f"Landing {culprit.id} broke tests/test_b.py, and its checks did not notice."
    assert problems(project) == [("escape", message)]

    mended = project.land("mend", {"shop/locale.py": MEDDLING["shop/locale.py"]})
    assert "tests/test_b.py" in mended.verification.checks[0].tests
    assert project.cli("record").code == 0
    assert problems(project) == []


def test_a_failure_from_a_commit_straight_on_trunk_blames_no_landing(project):
    project.start(PYTEST, FILES)
    project.commit(cart("120", "1"))
    project.land("prompt", {"prompts/system.md": "Be kind.\n"})

    [check] = project.cli("record", "--json").json["checks"]

    assert (check["failing"], check["recorded"]) == (["tests/test_total.py"], 1)
    assert [code for code, _ in problems(project)] == ["audit-failed"]
    assert not project.events("escape-found")


def test_an_idle_lane_audits_when_the_time_has_come(project):
    project.start(PYTEST + "[affected]\naudit = 3600\n", FILES)
    ahead = timedelta()

    with open_lane(project.path, lambda: datetime.now(UTC) + ahead) as lane, loop_of(lane) as loop:
        loop.tick()
        assert not is_auditing()
        ahead = timedelta(hours=1)
        until(lambda: (loop.tick(), project.events("trunk-audited"))[1])

    assert planned(project, cart("120", "121")).tests == ("tests/test_total.py",)


@pytest.mark.parametrize(("audit", "audits"), [(3600, True), (0, False)])
def test_an_idle_lane_audits_once_trunk_has_moved(project, audit, audits):
    project.start(PYTEST + f"[affected]\naudit = {audit}\n", FILES)
    project.land("prompt", {"prompts/system.md": "Be kind.\n"})

    with loop_of(project.lane) as loop:
        if audits:
            until(lambda: (loop.tick(), project.events("trunk-audited"))[1])
            until(lambda: (loop.tick(), not is_auditing())[1])
        loop.tick()
        assert not is_auditing()

    assert len(project.events("trunk-audited")) == audits


@pytest.mark.parametrize(
    ("policy", "role", "code"), [("", "", "no-tests"), (PYTEST, "agent", "operator-only")]
)
def test_record_refuses_what_it_cannot_do(project, monkeypatch, policy, role, code):
    project.start(policy, FILES)
    monkeypatch.setenv("LANDING_ROLE", role)

    assert project.cli("record", "--json").error == code


def test_an_audit_reports_a_set_up_that_no_longer_works_afresh(project, tmp_path):
    (source := tmp_path / "source").write_text("data")
    step = f'[[setup]]\nrun = "cp {source} made"\ninputs = ["README.md"]\noutputs = ["made"]\n'
    project.start(step + PYTEST)
    assert project.cli("record").code == 0

    source.unlink()

    assert project.cli("record").code == 1
    assert "setup-stale" in [problem.code for problem in project.status().problems]
