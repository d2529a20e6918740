"""An agent that lands a fatal change serves again without a person, and can find out why."""

import errno
import http.server
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from landing.rollout.commands import request
from landing.rollout.undo import roll_back
from tests.deploy.deployment import CRASHES_AT_ONCE, CRASHES_IN_PROBATION, traits
from tests.support.project import until

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.deploy.fixtures"]

HOT = {"prompts/system.md": "Be kind."}
KEEPS_A_DATABASE = """
import sqlite3
database = sqlite3.connect("data/memory.db", isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("CREATE TABLE IF NOT EXISTS boots (version)")
database.execute("INSERT INTO boots VALUES (?)", [VERSION])

def extra():
    return [version for (version,) in database.execute("SELECT * FROM boots")]
"""


def test_a_fatal_change_is_rolled_back_reverted_and_then_fixed(agent, project):
    old = agent.start().live
    feature = {**traits("v2", CRASHES_IN_PROBATION), **HOT, "agent/feature.py": ""}

    fatal = agent.release("feature", feature)

    assert project.fate(fatal) == ("rolled-back", "crashed")
    assert project.show(fatal).message == "The process exited with 3 during probation."
    assert project.show(fatal).failure.excerpt == "Out of tokens"
    assert (agent.live, agent.ask()["version"], agent.ask()["prompt"]) == (old, "v1", "Be brief.")

    project.run()
    assert project.on_trunk("agent/feature.py") is None
    assert (agent.live.commit, agent.problems()) == (project.trunk(), {})
    assert agent.notes() == ["started v1", *["started v2", "started v1"] * 2]

    fix = agent.release("feature", traits("v3"), start="feature")
    assert project.fate(fix) == ("running", "released")
    assert (agent.ask()["version"], agent.ask()["prompt"]) == ("v3", "Be kind.")
    assert (agent.files / "agent/feature.py").exists()


@pytest.mark.parametrize(
    ("code", "settings", "reason", "says"),
    [
        (CRASHES_AT_ONCE, {}, "crashed", "RuntimeError: no such skill"),
        ("def before(): time.sleep(600)", {"start_timeout": 0.2}, "not-ready", "within 0.2 s"),
        ("def probed(count): return 500 * (count > 1)", {}, "not-ready", "answered 500"),
        ("def probed(count): count == 2 and os._exit(0)", {}, "crashed", "3 times in a row"),
        ("", {"command": ["no-such-agent"]}, "crashed", "command not found"),
        ("", {"migrate": "echo Bad column; exit 1"}, "migrate-failed", "Bad column"),
    ],
    ids=["at-once", "hangs", "sickens", "exit-loop", "no-command", "migration"],
)
def test_however_a_release_fails_the_previous_one_returns(
    agent, project, code, settings, reason, says
):
    old = agent.start().live

    landing = agent.release("fatal", {**traits("v2", code), **agent.policy(**settings)})

    view = project.show(landing)
    assert (view.state, view.reason) == ("rolled-back", reason)
    assert says in view.message + view.failure.excerpt
    assert (agent.live, agent.ask()["version"]) == (old, "v1")
    assert agent.instances() == [agent.ask()["pid"]]


def test_a_failed_build_stops_nothing(agent, project):
    before = agent.start(build=[["python", "-m", "py_compile", "agent/traits.py"]]).ask()

    landing = agent.release("typo", traits("v2", "def (  # No space left on device"))

    assert project.fate(landing) == ("rolled-back", "build-failed")
    assert "SyntaxError" in project.show(landing).failure.excerpt
    assert agent.ask() == before


def test_a_full_disk_leaves_the_agent_running_and_reverts_nobody(agent, project):
    def no_room(*_):
        raise OSError(errno.EDQUOT, "Der zugewiesene Plattenplatz ist überschritten")

    before = agent.start(build=[f"test ! -e {agent.folder}/full"]).ask()
    (agent.folder / "full").touch()

    with mock.patch("os.posix_fallocate", no_room):
        landing = agent.release("core", traits("v2"))
    project.run()

    assert (agent.ask(), project.fate(landing)) == (before, ("landed", None))
    assert (list(agent.problems()), project.landed()) == (["disk-full"], [landing])
    (agent.folder / "full").unlink()
    request(project.lane)
    agent.settled()
    assert project.fate(landing) == ("running", "released")


def test_each_release_keeps_the_environment_that_it_was_built_with(agent, project):
    installs = f"""
        [[setup]]
        run = "mkdir packages; cp lock packages; echo installed $(cat lock) >> {agent.notes_file}"
        inputs = ["lock"]
        outputs = ["packages"]
    """
    uses = "def extra(): return Path('packages/lock').read_text()\n"
    agent.start({"lock": "1.0"}, uses, installs, drain={"http": f"{agent.url}/drain"})
    agent.release("same-lock", traits("v2", uses))

    agent.release("upgrade", {"lock": "2.0", **traits("v3", uses + CRASHES_IN_PROBATION)})

    assert agent.notes() == [
        *("installed 1.0", "started v1", "asked-to-drain v1", "started v2"),
        *("installed 2.0", *["asked-to-drain v2", "started v3", "started v2"] * 2),
    ]
    assert agent.ask()["extra"] == "1.0"


def test_a_database_that_a_fatal_release_altered_is_restored_and_kept_aside(agent, project):
    agent.start(code=KEEPS_A_DATABASE, shared=["data/"], snapshot=["data/memory.db"])
    alters = KEEPS_A_DATABASE + "database.execute('ALTER TABLE boots ADD COLUMN mood')\n"

    agent.release("fatal", traits("v2", alters + CRASHES_IN_PROBATION))

    # No process closed the database, so each row was only ever in its write-ahead log.
    assert agent.ask()["extra"] == ["v1"] * 3
    with closing(sqlite3.connect(Path(agent.history()[-1].aside, "data/memory.db"))) as failed:
        assert failed.execute("SELECT * FROM boots").fetchall() == [("v1", None)] * 2 + [
            ("v2", None)
        ]


@pytest.mark.parametrize(
    ("options", "boots"), [((), ["v1", "v1"]), (("--keep-state",), ["v1", "v2", "v1"])]
)
def test_an_operator_rolls_back_code_hot_files_and_state_together(agent, project, options, boots):
    agent.start(code=KEEPS_A_DATABASE, shared=["data/"], snapshot=["data/"])
    agent.land("early", {"prompts/system.md": "Be exact."})
    old = agent.live
    core = agent.release("core", traits("v2", KEEPS_A_DATABASE))
    late = agent.land("late", HOT)

    reply = project.cli("deploy", "rollback", *options, "--json")

    assert (reply.json["state"], reply.json["reason"]) == ("failed", "by-operator")
    about = agent.ask()
    assert (agent.live, about["version"], about["prompt"]) == (old, "v1", "Be exact.")
    assert about["extra"] == boots
    assert (project.fate(core), project.fate(late)) == (
        ("rolled-back", "by-operator"),
        ("landed", None),
    )
    project.run()
    assert (project.fate(late)[0], agent.ask()["prompt"]) == ("running", "Be kind.")
    assert project.cli("deploy", "rollback", "--json").error == "no-previous-release"


@pytest.mark.parametrize(
    ("settings", "step"), [({"probation": 600}, "ready"), ({"build": ["sleep 600"]}, "building")]
)
def test_an_operator_need_not_wait_for_a_restart_to_end(agent, project, settings, step):
    landing = agent.start().land("slow", {**traits("v2"), **agent.policy(**settings)})
    until(lambda: project.status().deploy.step == step)

    assert roll_back(project.lane).state == "failed"

    assert project.fate(landing) == ("rolled-back", "by-operator")
    assert agent.ask()["version"] == "v1"
    assert agent.instances() == [agent.ask()["pid"]]


def test_a_previous_release_that_does_not_come_back_is_reported_and_tried_again(agent, project):
    agent.start(code="def before(): (FOLDER / 'poison').exists() and sys.exit(1)")

    agent.release("fatal", traits("v2", "def before(): first_time('poison'), sys.exit(1)"))

    assert "did not come back" in agent.problems()["rollback-failed"]
    (agent.folder / "poison").unlink()
    agent.serving("v1")
    until(lambda: "rollback-failed" not in agent.problems())


def test_a_first_release_that_fails_is_not_tried_again_until_trunk_changes(agent, project):
    agent.create(code=CRASHES_AT_ONCE).supervise()
    assert agent.settled().state == "failed"
    project.run()
    assert (agent.live, list(agent.problems())) == (None, ["revert-blocked"])

    agent.release("fix", traits("v2"))

    assert [each.state for each in agent.history()] == ["failed", "live"]
    assert agent.notes() == ["started v1", "started v2"]


def test_a_stranger_on_the_port_is_not_taken_for_the_new_release(agent, project):
    class Healthy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", agent.port), Healthy) as stranger:
        threading.Thread(target=stranger.serve_forever, args=[0.02]).start()
        try:
            agent.create().supervise()
            assert agent.settled().reason == "already-serving"
        finally:
            stranger.shutdown()

    assert (agent.live, agent.notes(), list(agent.problems())) == (None, [], ["already-serving"])


def test_a_secret_in_the_crash_output_is_not_recorded(agent, project, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", "made-up-for-this-test")
    agent.start()

    landing = agent.release(
        "fatal", traits("v2", "sys.exit('Bad key ' + os.environ['MODEL_API_KEY'])")
    )

    assert project.show(landing).failure.excerpt == "Bad key ***"


def test_an_operator_is_told_if_the_previous_release_does_not_come_back(agent, project):
    agent.start(code="def before(): first_time('v1') or sys.exit(1)").release("core", traits("v2"))

    reply = project.cli("deploy", "rollback", "--json")

    assert (reply.code, reply.error) == (1, "rollback-failed")
