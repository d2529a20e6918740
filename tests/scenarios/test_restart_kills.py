"""After `kill -9` at any recorded step, the next start reaches a true state with one instance."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from landing.rollout import commands
from tests.deploy import deployment
from tests.deploy.deployment import traits
from tests.support.project import until

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.deploy.fixtures"]

# It is slow to stop, so that a supervisor which did not wait would start a twin.
ALONE = """
import fcntl

def before():
    global lock
    lock = open(FOLDER / "instance.lock", "w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        first_time("twin")
    signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), os._exit(0)))
    with open("data/boots", "a") as boots:
        print(VERSION, file=boots)
"""
STATE = {"shared": ["data/"], "snapshot": ["data/"]}


def gauntlet(agent, *command, spare=()):
    """Start the command under the gauntlet, and return it with a view of the kills so far."""
    kills = agent.folder / "kills"
    kills.write_text("".join(f"{point}\n" for point in around(*spare)))
    script = [sys.executable, Path(deployment.__file__).with_name("gauntlet.py")]
    process = agent.project.spawn(*command, command=script, env={**os.environ, "KILLS": str(kills)})
    return process, lambda: set(kills.read_text().splitlines())


def around(*types):
    return {f"{when} {each}" for each in types for when in ("before", "after")}


def test_a_restart_ends_live_though_the_supervisor_is_killed_at_every_step(agent, project):
    agent.start(code=ALONE, **STATE).stop()
    migrates = agent.policy(migrate="echo migrated >> data/boots")
    landing = agent.land("core", {**traits("v2", ALONE), **migrates})
    boots = agent.home / "shared/data/boots"

    _, kills = gauntlet(agent, "supervise")
    for outcome in ("not-started", "completed"):
        until(lambda: project.status().deploy.blocked)
        assert ("migrated" in boots.read_text()) == (outcome == "completed")
        commands.resolve(project.lane, 2, outcome, "Read data/boots.")
    agent.settled()

    until(lambda: "after went-live" in kills())
    assert kills() >= around(
        *("restart-claimed", "build-begun", "release-built", "drained", "old-release-stopped"),
        *("snapshot-taken", "migration-begun", "migration-lost", "probation-begun", "went-live"),
    ) | {"before migration-finished"}
    assert project.fate(landing) == ("running", "released")
    assert (
        agent.serving("v2")["release"] == agent.live.path == str((agent.home / "current").resolve())
    )
    before, after = boots.read_text().split("migrated\n")
    assert (set(before.split()), set(after.split())) == ({"v1"}, {"v2"})
    assert not (agent.folder / "twin").exists()


def test_a_rollback_ends_though_the_supervisor_is_killed_at_every_step(agent, project):
    old = agent.start(code=ALONE, **STATE).live
    agent.stop()
    crashes = ALONE + "def probed(count): count == 2 and os._exit(3)"
    landing = agent.land("fatal", {**traits("v2", crashes), **agent.policy(migrate="true")})
    earlier = ("restart-claimed", "build-begun", "release-built", "drained", "old-release-stopped")
    migration = ("snapshot-taken", "migration-begun", "migration-finished")

    _, kills = gauntlet(agent, "supervise", spare=(*earlier, *migration))
    failed = agent.settled()

    until(lambda: "after restart-failed" in kills())
    assert kills() >= around(
        "rollback-begun", "snapshot-restored", "process-ready", "restart-failed"
    )
    assert project.fate(landing) == ("rolled-back", "crashed")
    assert agent.serving("v1")["release"] == old.path == agent.live.path
    assert "v2" not in (agent.home / "shared/data/boots").read_text()
    assert "v2" in Path(failed.aside, "data/boots").read_text()
    assert not (agent.folder / "twin").exists()


def test_a_search_ends_though_the_supervisor_is_killed_at_every_step(agent, project):
    formats = ALONE + "Path('prompts/system.md').read_text().format()"
    agent.start(code=formats, shared=["data/"]).release("good", traits("v2", formats))
    agent.stop()
    bad = agent.land("bad", {"prompts/system.md": "answer in {json"})

    _, kills = gauntlet(agent, "supervise")

    until(lambda: "after blamed" in kills())
    steps = ("trial-failed", "retreated", "trial-passed", "suspects-listed", "skip-finished")
    assert kills() >= around(*steps)
    assert project.fate(bad) == ("rolled-back", "crashed")
    assert agent.serving("v2")["prompt"] == "Be brief."
    assert not (agent.folder / "twin").exists()


def test_a_revert_and_a_skip_happen_once_though_the_lane_is_killed_at_every_step(agent, project):
    agent.start_outside().land("core", traits("v2"))
    hot = agent.land("hot", {"prompts/system.md": "Be kind.", "README.md": None})
    agent.deploy_by_command("ready", "failed")

    lane, kills = gauntlet(agent, "run", "--once")

    assert lane.wait() == 0
    assert kills() == around("revert-requested", "failure-cleared", "skip-finished")
    assert project.landed() == [1, hot, 3]
    assert [each.stream for each in project.events("deploy-skipped")] == ["landing-2", "landing-3"]
    assert agent.live.commit == project.trunk()
    assert (commands.live_differences(project.lane), agent.problems()) == ([], {})


def test_a_migration_that_the_supervisor_dies_in_blocks_until_an_operator_speaks(agent, project):
    agent.start().stop()
    migrate = 'echo migrating >> "$NOTES"; sleep 600'
    landing = agent.land("core", {**traits("v2"), **agent.policy(migrate=migrate)})
    supervisor = project.spawn("supervise")
    until(lambda: "migrating" in agent.notes())
    assert project.cli("deploy", "rollback", "--json").error == "migrating"

    supervisor.kill()
    supervisor.wait()
    agent.supervise()

    until(lambda: "migration-unknown" in agent.problems())
    assert agent.instances() == []
    resolve = ("deploy", "resolve", 2, "completed", "--json", "--evidence")
    assert project.cli(*resolve, " ").error == "no-evidence"
    assert project.cli(*resolve, "The column is there.").code == 0
    agent.settled()
    assert (project.fate(landing)[0], agent.notes().count("migrating")) == ("running", 1)
    assert project.events("migration-resolved")[0].data["evidence"] == "The column is there."
    assert project.cli(*resolve, "Again.").error == "not-blocked"


def test_what_outlives_both_the_supervisor_and_its_guardian_is_ended_by_the_next(agent, project):
    agent.create(code="def listening(server): os.fork() or time.sleep(600)")
    supervisor = project.spawn("supervise")
    agent.settled()
    guardian = psutil.Process(agent.ask()["pid"]).parent()

    supervisor.send_signal(signal.SIGSTOP)
    guardian.kill()
    supervisor.kill()
    supervisor.wait()
    until(lambda: len(agent.instances()) == 1)
    agent.supervise()

    until(lambda: agent.notes().count("started v1") == 2)
    pid = agent.serving("v1")["pid"]
    assert set(agent.instances()) == {pid, *(each.pid for each in psutil.Process(pid).children())}


def test_the_next_supervisor_waits_out_a_process_that_the_last_one_left(agent, project):
    deaf = ALONE + "def listening(server): signal.signal(signal.SIGTERM, signal.SIG_IGN)"
    agent.create(code=deaf, shared=["data/"], stop_timeout=2)
    supervisor = project.spawn("supervise")
    agent.settled()
    left = agent.ask()["pid"]

    supervisor.kill()
    supervisor.wait()
    agent.supervise()

    pid = until(lambda: (about := agent.ask()) and about["pid"] != left and about["pid"])
    assert (agent.instances(), agent.notes()) == ([pid], ["started v1"] * 2)
    assert not (agent.folder / "twin").exists()
