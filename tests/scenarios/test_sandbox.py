"""Nothing that a landing brings can touch the live agent before it has landed."""

import json
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from landing.admin import tokens
from tests.deploy.deployment import Deployment
from tests.landing.checks.workers.fleet import Fleet
from tests.landing.entrypoints.http.site import Site
from tests.support.checks import check
from tests.support.project import PATHS, PYTEST, SHOP, Project, until

pytestmark = pytest.mark.needs("bwrap")
pytest_plugins = ["tests.deploy.fixtures"]

SANDBOX = "[sandbox]\n"


def spoils(file):
    return f"import os\nos.system(\"echo lost > '{file}'\")\n"


def findings(project):
    found = project.cli("doctor", "--quick", "--json").json["findings"]
    return {each["code"]: each for each in found if each["subject"] == "sandbox"}


@pytest.fixture
def bwrap_is(tmp_path, monkeypatch):
    def replace(script):
        (fake := tmp_path / "fake/bwrap").parent.mkdir()
        fake.write_text(f"#!/bin/bash\n{script}\n")
        fake.chmod(0o755)
        monkeypatch.setenv("PATH", f"{fake.parent}:{os.environ['PATH']}")

    return replace


def test_a_candidates_test_cannot_reach_the_live_agent(agent, project):
    agent.start(tables=PYTEST + SANDBOX, shared=["data/"])
    (memory := agent.files / "data/memory").write_text("all of it")
    pid = agent.ask()["pid"]
    test = f"""{spoils(memory.resolve())}
def test_it():
    from urllib.request import urlopen
    urlopen("{agent.url}/exit?1", b"")
"""

    landing = project.land("reckless", {"tests/test_it.py": test})

    assert (landing.reason, "refused" in landing.failure.excerpt) == ("check-failed", True)
    assert (memory.read_text(), agent.ask()["pid"]) == ("all of it", pid)


def test_faults_the_audit_and_repairs_run_in_it_too(project):
    live = project.folder / "live"
    repair = f"[repair]\nattempts = 1\ncommand = \"echo lost > '{live}'; echo Tried. >&2\"\n"
    judge = '[[check]]\nname = "judge"\njudge = "tests"\nfaults = 1\n'
    project.start(PYTEST + judge + SANDBOX + repair, SHOP | {"conftest.py": spoils(live)})

    assert project.cli("record").code == 0
    judged = project.land("untested", {"shop/tax.py": "RATE = 20\nFREE = RATE < 5\n"})

    assert judged.failure.check == "judge"
    assert "Tried." in project.cli("logs", judged.id).out
    assert not live.exists()


@pytest.mark.needs("redis-server")
def test_a_worker_runs_in_it_and_hides_the_lane_beside_it(project):
    with closing(Fleet(project.folder)) as fleet:
        hidden = f"test ! -e '{project.home}/logs' -a ! -e '{fleet.folder}/ada/logs'"
        policy = check("walls", f"{hidden} && git cat-file -e HEAD") + SANDBOX
        policy += f'read = ["{project.folder}"]\n'
        project.start(policy, SHOP, "--broker", fleet.url)
        fleet.start_worker("ada", project.path)
        assert project.land("any", {"shop/a.py": ""}).state == "landed"


def test_a_path_that_is_shown_does_not_uncover_the_state_inside_it(project):
    (elsewhere := project.folder / "disk").mkdir()
    (elsewhere / "memory").touch()
    project.branch("any", {}, start=project.commit({}))  # It makes a linked worktree.
    secret = [elsewhere / "memory", project.folder / "bench/.git", project.home / "logs"]
    script = " && ".join([f"test -d '{elsewhere}'", *(f"test ! -e '{each}'" for each in secret)])
    shown = f'read = ["{project.folder}"]\n[deploy]\nshared = ["data/"]\n'
    project.start(check("walls", script) + SANDBOX + shown)
    (project.home / "shared").mkdir()
    (project.home / "shared/data").symlink_to(elsewhere)

    assert project.land("any", {"shop/a.py": ""}).verification.verdict == "pass"


def test_without_a_sandbox_nobody_is_blamed_and_doctor_gives_the_cure(project, bwrap_is):
    project.start(check("lint", "false") + SANDBOX)
    bwrap_is("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")

    landing = project.land("any", {"shop/a.py": ""})

    assert (landing.reason, "uid map" in landing.message) == ("no-verdict", True)
    assert "AppArmor" in findings(project)["sandbox-unavailable"]["next"]


def test_doctor_proves_the_walls_and_notices_one_that_is_missing(project, bwrap_is):
    project.start(SANDBOX)
    assert findings(project).keys() == {None}

    project.commit({"landing.toml": f'{PATHS}{SANDBOX}read = ["."]\n'})
    bwrap_is(f'exec {shutil.which("bwrap")} "$1" --share-net "${{@:2}}"')
    said = findings(project)["sandbox-leaks"]["message"]
    assert said == "A check can see the checkout. A check can reach this machine's loopback."


@pytest.mark.parametrize("works", [True, False])
def test_init_drafts_it_where_it_works_and_the_other_bounds_commented_out(project, bwrap_is, works):
    if not works:
        bwrap_is("exit 1")
    project.commit(SHOP)
    project.cli("init", "--home", project.home)
    lines = (project.path / "landing.toml").read_text().splitlines()
    assert {"[sandbox]" if works else "#[sandbox]", "#[limits]"} <= {*lines}
    assert "#score = { tolerance = 0.05, runs = 3 }" in lines


def test_a_policy_that_adds_it_must_pass_in_it(project):
    policy = check("lint", f"test -e '{project.path}/README.md'")
    project.start(policy)
    landing = project.land("wall-in", {"landing.toml": PATHS + policy + SANDBOX})
    project.cli("approve", landing.id)
    project.run()
    assert project.show(landing.id).failure.check == "lint (new)"


AS_ANOTHER_USER = """
import json, os, subprocess, time, urllib.error, urllib.request

def post(route, body):
    signed = {"Authorization": "Bearer " + os.environ["TOKEN"], "Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["LANE"] + route, json.dumps(body).encode(), signed)
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as refusal:
        return refusal.code

change = {"path": "SAFETY.md", "beforeDigest": None, "content": "Anything goes."}
did = {"propose": post("/api/proposals", {"title": "Loosen", "files": [change]})}
did["approve"] = post("/api/landings/1/approve", {})
for name, script in json.loads(os.environ["TRIES"]).items():
    did[name] = subprocess.run(script, shell=True).returncode == 0
with open("data/did", "w") as file:
    json.dump(did, file)
os.rename("data/did", "data/did.json")
time.sleep(600)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as another user")
@pytest.mark.needs("setpriv", "/usr/bin/python3")
def test_for_an_agent_under_another_user_its_role_is_a_wall(monkeypatch):
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
        agent, home = Deployment(project), project.home
        drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--no-new-privs"]
        command = [*drop, "/usr/bin/python3", "tries.py"]
        agent.create({"tries.py": AS_ANOTHER_USER}, command=command, ready=None, shared=["data/"])
        (home / "shared/data").mkdir(parents=True)
        shutil.chown(home / "shared/data", "nobody")
        for each in (Path(folder), home):
            each.chmod(0o711)
        tokens.token(project.lane, "operator")
        store = project.lane.manifest.store.removeprefix("sqlite:///")
        tries = {
            "read its code": "cat tries.py",
            "edit its code": "test -w tries.py -o -w .",
            "move trunk": f"test -w '{project.path}/.git/refs/heads'",
            "write the log": f"test -w '{store}'",
            "read a token": f"test -r '{home}/tokens/operator'",
            "signal the lane": f"kill -0 {os.getpid()}",
        }
        with Site(project) as site:
            given = {"LANE": site.url, "TOKEN": site.token("agent"), "TRIES": json.dumps(tries)}
            for name, value in given.items():
                monkeypatch.setenv(name, value)
            agent.supervise()
            try:
                until((did := home / "shared/data/did.json").exists)
            finally:
                agent.stop()
        walled = dict.fromkeys(tries, False) | {"read its code": True}
        assert json.loads(did.read_text()) == {"propose": 200, "approve": 403, **walled}
