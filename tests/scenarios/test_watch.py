"""The agent is watched for life, and only a change that is shown to be guilty is reverted."""

import shutil

import psutil
import pytest

from eventstore import Store, StoreUnavailableError
from tests.deploy.deployment import CRASHES_AT_ONCE, traits
from tests.support.project import until

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.deploy.fixtures"]

RELEASED = ("running", "released")
BAD_PROMPT = {"prompts/system.md": "answer in {json"}
FORMATS = """
def prompt():
    return Path("prompts/system.md").read_text().format()
"""
NEEDS_A_SERVICE = "def before(): (FOLDER / 'down').exists() and sys.exit('No database')\n"


def late(what):
    """The first probe finds it ready, and the second ends its probation."""
    return f"def probed(count):\n    if count > 3: {what}\n"


def rolled_back(agent, landing):
    until(lambda: agent.project.fate(landing)[0] == "rolled-back")
    agent.project.run()
    assert agent.project.show(landing).reverted_by
    return agent.project.show(landing)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def probed(count):\n    try: prompt()\n    except ValueError: os._exit(1)", "crashed"),
        ("def probed(count): prompt()", "not-ready"),
    ],
    ids=["kills", "fails-requests"],
)
def test_a_bad_hot_edit_is_taken_back_and_reverted(agent, project, code, reason):
    agent.start(code=FORMATS + code, start_timeout=2)
    good = agent.land("good", {"skills/good.md": "Good."})

    bad = agent.land("bad", BAD_PROMPT)

    assert rolled_back(agent, bad).reason == reason
    assert agent.serving("v1")["prompt"] == project.on_trunk("prompts/system.md") == "Be brief."
    assert (project.fate(good)[0], len(agent.history())) == ("running", 1)
    assert "start 1-" in project.cli("logs", bad).out


@pytest.mark.parametrize(
    ("what", "reason"), [("os._exit(3)", "crashed"), ("time.sleep(600)", "not-ready")]
)
def test_a_late_failure_is_rolled_back_and_keeps_the_state(agent, project, what, reason):
    boots = "def before(): print(VERSION, file=open('data/boots', 'a'))\n"
    ready = {"http": f"{agent.url}/health", "interval": 0.02, "timeout": 0.3, "failures": 2}
    agent.start(code=boots, shared=["data/"], snapshot=["data/"], ready=ready)

    bad = agent.release("bad", traits("v2", boots + late(what)))

    assert rolled_back(agent, bad).reason == reason
    assert agent.instances() == [agent.serving("v1")["pid"]]
    assert "v2" in (agent.files / "data/boots").read_text()
    assert agent.problems() == {}


def test_a_late_rollback_that_would_cross_a_migration_is_left_to_a_person(agent, project):
    agent.start(migrate="true")

    bad = agent.release("bad", traits("v2", late("os._exit(3)")))

    until(lambda: "migration-in-the-way" in agent.problems())
    assert (project.fate(bad), project.events("retreat-begun")) == (RELEASED, [])
    assert project.cli("deploy", "undo", "--json").json["crosses_migration"]
    agent.serving("v1")
    assert agent.problems() == {}


def test_with_no_watch_a_hang_is_restarted_and_shows_in_status(agent, project):
    ready = {"http": f"{agent.url}/health", "interval": 0.02, "timeout": 0.3, "failures": 1}
    agent.start(watch=0, ready=ready)
    process = project.status().process
    assert (process.health, process.pid, process.exits) == ("serving", agent.ask()["pid"], ())
    assert 0 < process.uptime < project.status().process.uptime

    bad = agent.release("bad", traits("v2", late("time.sleep(600)")))

    assert "stopped answering" in until(agent.problems)["crash-loop"]
    assert "timed out" in project.status().process.exits[0].detail
    assert "Exited" in project.cli("status").out
    assert (project.fate(bad), project.events("trial-failed")) == (RELEASED, [])
    agent.stop()
    assert project.status().process.health == "stopped"


def test_a_cause_outside_the_code_blames_nobody_and_the_newest_code_returns(agent, project):
    earlier = agent.start(code=NEEDS_A_SERVICE).land("earlier", {"skills/new.md": "New."})
    (agent.folder / "down").touch()

    harmless = agent.land("harmless", traits("v2", NEEDS_A_SERVICE))

    until(lambda: "outside-cause" in agent.problems())
    project.run()
    assert project.fate(harmless) == ("landed", None)
    (agent.folder / "down").unlink()
    project.spawn("run")
    until(lambda: project.fate(harmless) == RELEASED)
    assert (agent.ask()["version"], project.fate(earlier)[0]) == ("v2", "running")
    assert (project.landed(), agent.problems()) == ([earlier, harmless], {})


def test_a_cause_that_ends_by_itself_convicts_nobody(agent, project):
    landing = agent.start().release("core", traits("v2", "first_time('blip') and sys.exit(1)"))

    assert (project.fate(landing), agent.problems()) == (RELEASED, {})
    assert agent.notes() == ["started v1", "started v1", "started v2"]


def test_a_build_that_fails_for_the_old_commit_too_blames_nobody(agent, project):
    agent.start(build=[f"test ! -e {agent.folder}/registry-down"])
    (agent.folder / "registry-down").touch()

    landing = agent.release("core", traits("v2"))

    assert project.fate(landing) == ("landed", None)
    assert "does not build either" in agent.problems()["host-error"]


def test_of_those_that_share_a_restart_only_the_guilty_are_reverted(agent, project):
    loads = "for each in Path('agent').glob('part_*.py'): exec(each.read_text())"
    agent.start(code=loads).stop()
    parts = {"a": "sys.exit('A')", "b": "", "c": "sys.exit('C')", "d": ""}
    a, b, c, d = (agent.land(name, {f"agent/part_{name}.py": parts[name]}) for name in parts)

    agent.supervise()
    project.spawn("run")

    until(lambda: project.fate(b) == project.fate(d) == RELEASED and not project.status().deploy)
    assert [project.show(each).failure.excerpt for each in (a, c)] == ["A", "C"]
    assert [each.reverts for each in map(project.show, project.landed()[4:])] == [(a,), (c,)]
    assert sorted(each.stem for each in agent.files.glob("agent/part_*")) == ["part_b", "part_d"]


def test_a_hot_suspect_is_running_only_once_its_trial_has_passed(agent, project):
    reads = FORMATS + "prompt()"
    agent.start(code=reads).stop()
    agent.land("core", traits("v2", reads))
    good, bad = agent.land("good", {"skills/good.md": "Good."}), agent.land("bad", BAD_PROMPT)

    agent.supervise()

    until(lambda: project.fate(bad)[0] == "rolled-back")
    assert project.fate(good)[0] == "running"
    assert project.events("deploy-skipped") == []
    assert bad not in {
        id for each in project.events("trial-passed") for id in each.data["landings"]
    }


def test_a_guilty_prompt_whose_revert_conflicts_stays_out_until_it_is_mended(agent, project):
    agent.start(code=FORMATS + "prompt()").stop()
    bad = agent.land("bad", {"prompts/system.md": "answer in {json\nBe brief.\n"})
    later = agent.land("later", {"prompts/system.md": "answer in {json\nBe kind.\n"})
    agent.supervise()
    until(lambda: project.fate(bad)[0] == "rolled-back")

    docs = agent.land("docs", {"README.md": "# Better\n"})

    assert list(agent.problems()) == ["revert-blocked"]
    assert f"Landing {bad} cannot be undone" in agent.problems()["revert-blocked"]
    assert project.fate(later) == project.fate(docs) == ("landed", None)
    assert agent.ask()["prompt"] == "Be brief."
    agent.land("fix", {"prompts/system.md": "Be kind."})
    assert (project.fate(docs)[0], agent.ask()["prompt"]) == ("running", "Be kind.")


def test_a_prompt_that_only_a_start_reads_is_found_behind_an_innocent_restart(agent, project):
    reads = FORMATS + "prompt()"
    bad = agent.start(code=reads).land("bad", BAD_PROMPT)

    innocent = agent.land("innocent", traits("v2", reads))

    rolled_back(agent, bad)
    until(lambda: project.fate(innocent) == RELEASED)
    assert agent.ask()["prompt"] == "Be brief."


def test_a_bad_commit_from_outside_convicts_no_landing(agent, project):
    agent.start().stop()
    project.commit(traits("bad", CRASHES_AT_ONCE))
    innocent = agent.land("innocent", {"agent/part.py": ""})

    agent.supervise()

    until(lambda: "revert-blocked" in agent.problems())
    project.run()
    assert (project.fate(innocent), project.status().deploy) == (("landed", None), None)


def test_a_guardian_that_is_killed_in_probation_costs_only_a_new_start(agent, project):
    landing = agent.start().land("core", {**traits("v2"), **agent.policy(probation=600)})

    for starts in range(1, 5):
        until(lambda starts=starts: agent.notes().count("started v2") == starts)
        psutil.Process(agent.serving("v2")["pid"]).parent().kill()

    until(lambda: agent.notes().count("started v2") == 5)
    assert project.events("rollback-begun") == []
    until(lambda: project.fate(landing) == ("probation", None))


def test_a_live_release_that_is_deleted_is_built_again(agent, project):
    first = agent.start({"data/memory": "Kept."}, shared=["data/"]).ask()["pid"]
    agent.land("tune", {"prompts/system.md": "Be kind."})

    shutil.rmtree(agent.files)

    about = until(lambda: (about := agent.ask()) and about["pid"] != first and about)
    assert (about["prompt"], about["release"]) == ("Be kind.", agent.live.path)
    assert (agent.files / "data").is_symlink()
    assert agent.problems() == {}


@pytest.fixture
def full(agent, monkeypatch):
    """While this file is there, nothing can be recorded."""
    file, write = agent.folder / "full", Store.write

    def write_if_there_is_room(store):
        if file.exists():
            raise StoreUnavailableError("store-unavailable", "It is full.", "Make room.")
        return write(store)

    monkeypatch.setattr(Store, "write", write_if_there_is_room)
    return file


def test_a_disk_that_fills_during_the_migration_leaves_the_new_release_running(
    agent, project, full
):
    gate = agent.folder / "gate"
    agent.start(drain={"run": f"test -e {gate}"})
    landing = agent.land("core", {**traits("v2"), **agent.policy(migrate=f"touch {full}")})

    gate.touch()

    pid = agent.serving("v2")["pid"]
    assert list(agent.problems()) == ["supervisor-stalled"]
    full.unlink()
    agent.settled()
    assert (project.fate(landing), agent.ask()["pid"]) == (RELEASED, pid)


def test_a_disk_that_fills_during_the_stop_leaves_a_release_running(agent, project, full):
    fills = """
        def fill(*_):
            first_time("stopped") and first_time("full")
            os._exit(0)

        signal.signal(signal.SIGTERM, fill)
    """
    gate = agent.folder / "gate"
    agent.start(code=fills, drain={"run": f"test -e {gate}"})
    landing = agent.land("core", traits("v2"))

    gate.touch()
    assert "It is full" in until(agent.problems)["supervisor-stalled"]
    until(lambda: agent.notes() == ["started v1"] * 2 and agent.ask())
    assert project.fate(landing) == ("awaiting-restart", None)
    assert project.status().process.health == "unknown"
    full.unlink()
    agent.settled()

    assert agent.notes() == ["started v1", "started v1", "started v2"]
    assert (project.fate(landing), until(lambda: not agent.problems())) == (RELEASED, True)


@pytest.mark.parametrize("files", [traits("v2"), {"skills/new.md": "New."}], ids=["core", "hot"])
def test_a_landing_that_a_reset_of_trunk_took_away_says_that_it_is_gone(agent, project, files):
    kept = agent.start().land("kept", {"skills/kept.md": "Kept."})
    before, landing = project.trunk(), agent.release("lost", files)

    project.git("reset", "-q", "--hard", before)
    project.run()

    assert (project.fate(landing), project.fate(kept)[0]) == (("rolled-back", "gone"), "running")
    agent.settled()
    assert agent.live.commit == before
    assert project.cli("deploy", "undo", "--json").error == "no-previous-release"
    assert project.cli("retry", landing).code == 0
    project.run()
    until(lambda: project.fate(landing)[0] == "running")
