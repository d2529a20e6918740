import hashlib
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from eventstore import locks
from tests.scenarios.test_runners import CASES
from tests.support.checks import check
from tests.support.project import PATHS, PYTEST, SHOP, until
from tests.support.resident import resident, settled

TRUE = '[[check]]\nname = "true"\nrun = ["true"]\ntiers = [2, 3]\n'


def doctor(project, *options):
    """The exit code, and each finding that is not `ok` by its code."""
    reply = project.cli("doctor", "--json", *options)
    found = [each for each in reply.json["findings"] if each["outcome"] != "ok"]
    assert all(each["next"] for each in found)
    assert reply.json["ok"] == (reply.code == 0)
    return reply.code, {each["code"]: each for each in found}


def problems(project, *options):
    _, found = doctor(project, *options)
    return {code: each for code, each in found.items() if each["outcome"] == "problem"}


def test_a_sound_lane_passes_and_is_left_as_it_was(project):
    project.start(PYTEST + '[[check]]\nname = "noticed"\njudge = "tests"\n')
    events = project.events()

    reply = project.cli("doctor")

    assert reply.code == 0, reply.out
    assert "on 2 test files" in reply.out
    assert "It tests the commit: it fails with shop/" in reply.out
    assert (project.events(), project.git("status", "--porcelain")) == (events, "")
    assert project.land("retitle", {"shop/receipt.py": "TITLE = 'Bill'\n"}).state == "landed"


def test_a_good_landing_beside_the_doctor_lands_though_its_check_needs_the_one_port(project):
    port, go = project.folder / "port", project.folder / "go"
    wait = f"until [ -e '{go}' ]; do sleep 0.02; done"
    project.start(check("serve", f"mkdir '{port}' || exit 1; {wait}; rmdir '{port}'"))
    examining = project.spawn("doctor")
    until(port.exists)

    landing = project.submit("retitle", {"shop/receipt.py": "TITLE = 'Bill'\n"})
    with resident(project):
        # The doctor lets go only once the lane waits in line for it, or has run into it.
        line = project.home / "slots" / f"{hashlib.sha256(b'serve').hexdigest()}-next"
        until(lambda: is_waited_for(line) or project.events("check-started"))
        started_beside = project.events("check-started")
        go.touch()
        assert settled(project, landing) == [("landed", None)]
    assert not started_beside
    assert examining.wait(60) == 0


def is_waited_for(lock):
    if free := lock.exists() and locks.take(lock):
        free.close()
    return free is None


def test_a_red_trunk_and_a_missing_tool_are_both_found(project):
    lint = '[[check]]\nname = "lint"\nrun = ["no-such-linter"]\n'
    project.start(PYTEST + lint, {**SHOP, "shop/tax.py": "RATE = 0\n"})

    code, found = doctor(project)

    assert code == 1
    assert "tests/test_tax.py::test_rate" in found["trunk-red"]["message"]
    assert "assert 0 == 20" in Path(found["trunk-red"]["log"]).read_text()
    assert "no-such-linter" in found["no-verdict"]["message"]
    assert problems(project, "--check", "lint").keys() == {"no-verdict"}
    assert project.cli("doctor", "--json", "--check", "lnit").error == "unknown-check"


@pytest.mark.parametrize("options", [(), ("--quick",)])
def test_a_few_red_tests_are_a_warning_where_they_are_tolerated(project, options):
    project.start(PYTEST + 'known_failures = "tolerate"\n', {**SHOP, "shop/tax.py": "RATE = 0\n"})

    code, found = doctor(project, *options)

    assert (code, found.keys() - {"idle-glob", "unchecked"}) == (0, {"known-failures"})
    assert "tests/test_tax.py::test_rate" in found["known-failures"]["message"]
    project.commit({"shop/receipt.py": "TITLE = ''\n"})
    assert problems(project, *options).keys() == {"trunk-red"}


@pytest.mark.slow
def test_a_quick_look_is_not_misled_by_tests_that_skip_or_by_a_glob_for_stubs(project):
    skips = "import pytest\npytest.importorskip('absent')\nimport shop.tax\n"
    tests = {f"tests/test_a{number}.py": skips for number in range(3)}
    project.start(PYTEST + 'paths = ["**/*.py", "**/*.pyi"]\n', {**SHOP, **tests})

    code, found = doctor(project, "--quick")

    assert (code, found.keys() - {"idle-glob", "unchecked"}) == (0, set())
    assert ".pyi" not in str(found)


def test_a_cached_set_up_is_held_against_a_fresh_one(project):
    registry = project.folder / "registry"
    registry.write_text("1")
    run = f"mkdir out && date +%N > out/built && cp {registry} out/rates"
    project.start(f'{TRUE}[[setup]]\nrun = "{run}"\ninputs = ["README.md"]\noutputs = ["out"]\n')
    project.land("retitle", {"shop/receipt.py": "TITLE = 'Bill'\n"})

    registry.write_text("2")
    assert " at out/rates, and" in doctor(project)[1]["setup-stale"]["message"]
    assert "setup-stale" not in doctor(project)[1]
    registry.unlink()
    assert problems(project).keys() == {"setup-failed"}


def test_the_doctor_runs_the_plain_command_with_tests_that_only_the_runner_finds(project):
    project.start(files={**SHOP, "conftest.py": CASES, "vat.case": "assert False\n"})

    assert "vat.case::case" in problems(project)["trunk-red"]["message"]


def test_a_check_that_imports_the_checkout_is_found(project):
    # Started by its path, the interpreter is outside the overlay that would void such a run.
    run = json.dumps([sys.executable, "-P", "-m", "pytest"])
    env = f"env = {{ PYTHONPATH = {json.dumps(str(project.path))} }}\n"
    project.start(f"{PYTEST}run = {run}\n{env}")

    assert problems(project, "--quick").keys() == {"wrong-code"}


def test_a_draft_is_tried_before_it_is_committed(project):
    project.commit(SHOP)
    project.write({"landing.toml": PATHS + '[[check]]\nname = "no"\nrun = ["false"]\n'})
    project.cli("init", "--home", project.home)
    assert problems(project).keys() == {"policy-uncommitted", "trunk-red"}

    project.write({"landing.toml": "[pahts]\n"})
    assert problems(project).keys() == {"invalid-policy"}


def test_doubtful_policies_get_warnings(project):
    policy = TRUE.replace("[2, 3]", "[2]") + '[notify]\ncommand = ["no-such-pager"]\n'
    project.start(policy, {**SHOP, "prompts/build.py": ""})
    project.write({"landing.toml": ""})

    code, found = doctor(project)

    assert code == 0
    expected = "unchecked tier-gap idle-glob hot-code command-missing policy-differs"
    assert found.keys() == set(expected.split())


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_lock_that_would_stop_trunk_is_found(project, lock):
    project.start(TRUE)
    project.write({f".git/{lock}": ""})

    assert lock in problems(project)["git-locked"]["message"]


def test_a_remote_that_takes_no_push_is_found(project, tmp_path):
    project.commit({**SHOP, "landing.toml": PATHS + TRUE})
    project.git("clone", "-q", "--bare", ".", str(tmp_path / "origin.git"))
    project.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    project.cli("init", "--home", project.home, "--remote", "origin")
    assert not problems(project)

    project.git("remote", "set-url", "--push", "origin", str(tmp_path / "nowhere"))
    assert problems(project).keys() == {"trunk-refused"}


def test_a_gap_in_the_log_is_found(project):
    project.start(TRUE)
    project.land("reword", {"README.md": "# The shop\n"})
    with closing(sqlite3.connect(project.home / "events.db")) as database, database:
        for (name,) in database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            database.execute(f"DROP TRIGGER {name}")
        database.execute("DELETE FROM events WHERE position = 3")

    assert "store-damaged" in problems(project)


def test_an_edit_to_the_live_release_is_found(project):
    project.start(TRUE + "[deploy]\n")
    project.land("raise", {"shop/tax.py": "RATE = 21\n"})
    deploy = project.cli("deploy", "next", "--json").json["id"]
    for step in (["release", deploy], ["report", deploy, "ready"], ["report", deploy, "live"]):
        assert project.cli("deploy", *step).code == 0
    assert not problems(project)

    file = Path(project.status().live.path, "shop/tax.py")
    file.chmod(0o644)
    file.write_text("RATE = 0\n")
    assert "shop/tax.py" in problems(project)["release-altered"]["message"]


def test_a_damaged_manifest_is_a_finding_and_no_lane_is_an_error(project):
    project.commit(SHOP)
    assert project.cli("doctor", "--json").error == "not-initialised"

    project.write({".git/landing.json": "{"})
    assert problems(project).keys() == {"manifest-damaged"}
