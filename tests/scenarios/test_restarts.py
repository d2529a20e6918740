"""The built-in supervisor and a real process: the switch, and what comes after it."""

import os
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from eventstore import Store, StoreError, StoreUnavailableError
from landing.rollout.commands import request
from landing.wiring import loop_of, open_lane
from tests.deploy.deployment import traits
from tests.support.project import LANDING, until

pytest_plugins = ["tests.deploy.fixtures"]
pytestmark = pytest.mark.slow

RELEASED = ("running", "released")
HOT = {"prompts/system.md": "Be kind."}


def test_a_prompt_goes_live_in_the_same_process_and_core_code_in_a_new_one(agent, project):
    first = agent.start().ask()
    assert (
        first["env"].items()
        >= {
            "LANDING_REPO": str(project.path),
            "LANDING_RELEASE": agent.live.release,
            "LANDING_COMMIT": project.trunk(),
            "LANDING_ROLE": "agent",
        }.items()
    )

    agent.land("tune", HOT)
    assert (agent.ask()["pid"], agent.ask()["prompt"]) == (first["pid"], "Be kind.")

    landing = agent.release("core", traits("v2", "print('Hello from v2')"))
    second = agent.ask()
    assert (second["version"], second["prompt"]) == ("v2", "Be kind.")
    assert second["release"] == second["cwd"] == agent.live.path != first["release"]
    assert agent.instances() == [second["pid"]]
    assert (project.fate(landing), agent.problems()) == (RELEASED, {})
    assert "Hello from v2" in project.cli("logs", landing).out
    assert "Hello from v2" in project.cli("deploy", "logs").out


def test_one_supervisor_runs_and_its_process_ends_with_it(agent, project):
    agent.start()

    assert project.cli("supervise", "--json").error == "supervisor-running"
    assert project.cli("deploy", "next", "--json").error == "supervisor-running"
    agent.stop()
    assert (agent.instances(), list(agent.problems())) == ([], ["supervisor-stopped"])
    agent.supervise()
    assert agent.serving("v1")["release"] == agent.live.path
    assert len(agent.history()) == 1


def test_an_agent_that_is_killed_after_submitting_comes_back_with_its_change(agent, project):
    submits = f"""
        def listening(server):
            if (FOLDER / "go").exists():
                subprocess.run([*{LANDING}, "submit", "core"], check=True)
                os.killpg(0, signal.SIGKILL)
    """
    agent.start(code=submits)
    project.branch("core", traits("v2"))
    (agent.folder / "go").touch()
    agent.ask("POST", "/exit?0")
    until(
        lambda: any("signal 9" in each.data["detail"] for each in project.events("process-exited"))
    )

    project.run()

    agent.serving("v2")
    until(lambda: project.fate(1) == RELEASED)


def test_an_agent_that_waits_for_its_own_restart_is_told_to_end_its_turn(
    agent, project, monkeypatch
):
    agent.start(drain={"http": f"{agent.url}/drain"})
    agent.ask("POST", f"/job?{agent.folder}/turn-over")
    landing = agent.land("core", traits("v2"))
    until(lambda: "asked-to-drain v1" in agent.notes())

    with monkeypatch.context() as inside:
        for name, value in agent.ask()["env"].items():
            inside.setenv(name, value)
        reply = project.cli("wait", landing, "--json")

    assert reply.code == 4
    assert "Finish your turn" in reply.json["next"]
    (agent.folder / "turn-over").touch()
    assert agent.settled().state == "live"


def test_a_submit_that_is_repeated_after_each_boot_costs_one_restart(agent, project):
    landing = agent.start().release("core", traits("v2"))

    for boot in range(2, 5):
        agent.ask("POST", "/exit?0")
        until(lambda boot=boot: agent.notes().count("started v2") == boot and agent.ask())
        assert agent.land("core") == landing

    assert [each.landings for each in agent.history()] == [(), (landing,)]


def test_a_stubborn_process_and_its_grandchild_are_gone_before_the_new_start(agent, project):
    stubborn = """
        def listening(server):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            if os.fork() == 0:  # It inherits the listening socket, and leaves the process group.
                os.setsid()
                if os.fork() == 0:
                    time.sleep(600)
                os._exit(0)
            os.wait()
    """
    agent.start(code=stubborn, stop_timeout=0.2)
    assert len(agent.instances()) == 2

    landing = agent.release("core", traits("v2"))

    assert project.fate(landing) == RELEASED
    assert agent.instances() == [agent.ask()["pid"]]
    assert project.events("old-release-stopped")[-1].data["killed"]


@pytest.mark.parametrize(
    "leaving",
    [
        "os._exit(0)",
        "os.execv(sys.executable, [sys.executable, '-m', 'agent'])",
        "subprocess.Popen(['sleep', '600'], start_new_session=True), os._exit(0)",
    ],
)
def test_an_agent_that_restarts_itself_in_probation_is_not_rolled_back(agent, project, leaving):
    agent.start(ready={"http": f"{agent.url}/health", "interval": 0.02, "failures": 2000})
    code = f"def probed(count):\n    if count == 2 and first_time('left'): {leaving}"

    landing = agent.release("core", traits("v2", code))

    assert project.fate(landing) == RELEASED
    assert agent.notes().count("started v2") == 2
    assert agent.instances() == [agent.ask()["pid"]]


def test_a_job_that_is_under_way_finishes_before_the_stop(agent, project):
    agent.start(drain={"http": f"{agent.url}/drain"})
    agent.ask("POST", f"/job?{agent.folder}/done")
    agent.land("core", traits("v2"))
    until(lambda: agent.notes().count("asked-to-drain v1") >= 2)

    (agent.folder / "done").touch()

    assert not agent.settled().cut_off
    assert agent.notes().index("finished v1") < agent.notes().index("started v2")


def test_a_drain_that_never_ends_is_cut_off_on_record(agent, project):
    agent.start(drain={"run": "sleep 600", "timeout": 0.2})

    landing = agent.release("core", traits("v2"))

    assert project.fate(landing) == RELEASED
    assert agent.history()[-1].cut_off


def test_a_drain_that_never_ends_can_postpone_the_restart_instead(agent, project):
    drain = {"http": f"{agent.url}/drain", "timeout": 0.2, "on_timeout": "postpone"}
    old = agent.start(drain=drain).ask()
    agent.ask("POST", f"/job?{agent.folder}/done")

    landing = agent.release("core", traits("v2"))
    project.run()

    assert (agent.ask(), project.fate(landing)) == (old, ("landed", None))
    assert "answered 503" in agent.problems()["drain-timeout"]
    (agent.folder / "done").touch()
    until(lambda: "finished v1" in agent.notes())
    request(project.lane)
    assert agent.settled().landings == (landing,)
    assert project.fate(landing) == RELEASED


@pytest.mark.parametrize("probe", ["http", "run", "notify"])
def test_probation_starts_only_when_a_slow_release_is_ready(agent, project, probe):
    connects = f"import socket; socket.create_connection(('127.0.0.1', {agent.port}))"
    probes = {
        "http": f"{agent.url}/health",
        "run": [sys.executable, "-Sc", connects],
        "notify": True,
    }
    agent.start(ready={probe: probes[probe]})
    slow = "def before():\n    while not (FOLDER / 'booted').exists(): time.sleep(0.01)"
    landing = agent.land("core", traits("v2", slow))
    until(lambda: "started v2" in agent.notes())

    assert project.fate(landing) == ("awaiting-restart", None)
    (agent.folder / "booted").touch()
    agent.settled()
    assert project.fate(landing) == RELEASED


def test_a_crash_after_probation_is_restarted_and_a_loop_shows_in_status(agent, project):
    fragile = "def before():\n    if (FOLDER / 'broken').exists(): sys.exit('The disk is on fire')"
    landing = agent.start(watch=0).release("core", traits("v2", fragile))
    first = agent.ask()["pid"]
    os.kill(first, signal.SIGKILL)
    until(lambda: (agent.ask() or {}).get("pid", first) != first)
    assert agent.problems() == {}

    (agent.folder / "broken").touch()
    agent.ask("POST", "/exit?1")

    assert "exited with 1" in until(agent.problems)["crash-loop"]
    assert "The disk is on fire" in project.cli("deploy", "logs").out
    assert project.fate(landing) == RELEASED
    agent.release("fix", traits("v3"))
    assert (agent.ask()["version"], agent.problems()) == ("v3", {})


def test_a_crash_during_a_long_build_is_restarted(agent, project):
    agent.start(build=[f"while test -e {agent.folder}/slow; do sleep 0.02; done"])
    (agent.folder / "slow").touch()
    agent.land("core", traits("v2"))
    until(lambda: project.status().deploy.step == "building")

    agent.ask("POST", "/exit?1")

    until(lambda: agent.notes().count("started v1") == 2)
    (agent.folder / "slow").unlink()
    assert agent.settled().state == "live"


def test_a_reload_signal_follows_hot_files_but_not_docs(agent, project):
    agent.start(reload={"signal": "HUP"})

    agent.land("docs", {"README.md": "# Better\n"})
    assert project.events("reload-owed") == []
    agent.land("tune", HOT)

    until(lambda: project.events("reloaded"))
    until(lambda: agent.notes() == ["started v1", "reloaded v1"])


def test_a_failed_reload_shows_as_published_but_not_reloaded(agent, project):
    agent.start(reload={"run": "! grep broken skills/*"})

    landing = agent.land("skill", {"skills/new.md": "broken header"})

    assert project.fate(landing) == ("running", "deploy-skipped")
    problem = agent.problems()["reload-failed"]
    assert "published but not reloaded" in problem
    assert "broken header" in problem
    agent.land("mend", {"skills/new.md": "sound header"})
    assert agent.problems() == {}


def test_the_queue_goes_on_beside_a_slow_reload_which_a_stop_ends(agent, project):
    waits = f'echo reloading >> "$NOTES"; test -e {agent.folder}/quick || sleep 600'
    agent.start_outside(reload={"run": waits, "timeout": 600})
    lane = project.spawn("run")
    project.submit("tune", HOT)
    until(lambda: agent.notes() == ["reloading"])

    docs = project.submit("docs", {"README.md": "# Better\n"})
    until(lambda: project.show(docs).done)
    lane.terminate()

    assert (lane.wait(60), agent.instances(), project.events("reloaded")) == (0, [], [])
    (agent.folder / "quick").touch()
    project.run()
    assert len(project.events("reloaded")) == 1


def test_under_up_the_agent_outlives_the_lane_and_the_store(agent, project):
    up = agent.create().project.spawn("up", "--port", 0)
    agent.settled()
    pid, said = agent.ask()["pid"], project.folder / "process-0.log"

    with closing(sqlite3.connect(agent.home / "events.db", isolation_level=None)) as store:
        store.execute("UPDATE documents SET body = 'damaged' || body")
        until(lambda: "The lane, which keeps trying, has failed" in said.read_text())
        assert (up.poll(), agent.ask()["pid"]) == (None, pid)
        store.execute("UPDATE documents SET body = replace(body, 'damaged', '')")

    landing = project.submit("tune", HOT)
    until(lambda: project.show(landing).succeeded)
    assert agent.ask()["pid"] == pid


def test_a_fixed_working_directory_does_not_make_python_import_the_checkout(agent, project):
    agent.create(
        workdir=".",
        command=["python", "-m", "agent", "{release}/settings"],
        code="def extra(): return sys.argv[1]",
    )
    project.write(traits("uncommitted"))

    agent.supervise()

    about = agent.serving("v1")
    assert about["cwd"] == str(project.path)
    assert about["extra"] == f"{about['release']}/settings"


@pytest.mark.parametrize(
    "error",
    [
        StoreUnavailableError("store-unavailable", "It is away.", "Wait."),
        StoreError("store-too-new", "It is too new.", "Upgrade."),
        ValueError("A document is damaged."),
    ],
    ids=str,
)
def test_a_crash_is_restarted_whatever_is_wrong_with_the_store(agent, project, monkeypatch, error):
    def away(_):
        raise error

    first = agent.start().ask()["pid"]
    monkeypatch.setattr(Store, "read", away)
    monkeypatch.setattr(Store, "write", away)

    agent.ask("POST", "/exit?1")

    assert agent.serving("v1")["pid"] != first


def test_stopping_the_supervisor_in_probation_blames_nobody(agent, project):
    landing = agent.start().land("core", {**traits("v2"), **agent.policy(probation=600)})
    until(lambda: project.fate(landing) == ("probation", None))

    agent.stop()
    agent.supervise()

    until(lambda: agent.notes().count("started v2") == 2)
    assert (project.fate(landing), project.events("rollback-begun")) == (("probation", None), [])


def test_a_burst_costs_two_restarts_though_it_lands_one_by_one(agent, project):
    agent.start(tables="[queue]\nbatch = 1")
    burst = [project.submit(f"part-{n}", {f"agent/part_{n}.py": ""}) for n in range(8)]

    with open_lane(project.path) as lane, loop_of(lane) as loop:
        until(lambda: not loop.tick() and all(project.show(each).done for each in burst))

    assert {project.fate(each) for each in burst} == {RELEASED}
    assert len([each for each in agent.history() if each.state == "live" and each.landings]) <= 2


def test_a_restart_waits_for_the_queue_only_as_long_as_gather_allows(agent, project):
    stuck = '[[check]]\nname = "stuck"\nrun = "sleep 600"\npaths = ["agent/slow.py"]'
    agent.start(tables=f"{stuck}\n[queue]\nbatch = 1", gather=1.5).release("first", traits("v2"))
    second = project.submit("second", traits("v3"))
    slow = project.submit("slow", {"agent/slow.py": ""})

    with open_lane(project.path) as lane, loop_of(lane) as loop:
        until(lambda: not loop.tick() and project.fate(second) == RELEASED)

        assert project.fate(slow) == ("verifying", None)
