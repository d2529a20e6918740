"""A real process runs in the workspace, and is restarted while it is edited."""

import pytest

from landing.rollout import commands
from landing.rollout.undo import undo
from landing.submit.commands import set_paused
from tests.deploy.deployment import CRASHES_AT_ONCE, traits
from tests.support.project import until

pytestmark = pytest.mark.slow


def run_until(project, condition):
    return until(lambda: project.run() or condition(), timeout=180)


def test_a_fatal_edit_that_passes_its_checks_is_rolled_back_to_clean_files(agent, project):
    agent.start()
    fatal = agent.capture(traits("v2", CRASHES_AT_ONCE)).id
    agent.write({"skills/b.md": "Innocent.", "data/memory": "Whole."})

    run_until(project, lambda: project.show(fatal).reverted_by and not agent.log.state().failure)
    run_until(project, lambda: agent.read("skills/b.md") == "Innocent.")

    assert project.fate(fatal)[0] == "rolled-back"
    assert "no such skill" in agent.kept_in(fatal, "agent/traits.py")
    assert agent.read("agent/traits.py") == project.on_trunk("agent/traits.py")
    assert agent.serving("v1")
    assert agent.read("data/memory") == "Whole."


def test_a_process_that_cannot_start_on_its_edits_starts_without_them(agent, project):
    first = agent.start().serving("v1")
    agent.write(traits("BAD", CRASHES_AT_ONCE))

    agent.ask("POST", "/exit?0")

    until(lambda: agent.captured() and agent.serving("v1")["pid"] != first["pid"])
    project.run()
    [broken] = agent.captured()
    assert project.fate(broken) == ("rejected", "check-failed")
    assert project.events("trial-failed") == []


def test_a_process_that_runs_a_rejected_edit_is_restarted(agent, project):
    agent.start()
    agent.write(traits("BAD"))
    agent.ask("POST", "/exit?0")
    agent.serving("BAD")

    agent.capture()
    project.run()

    assert agent.serving("v1")


def test_a_new_process_starts_on_checked_code_and_then_has_its_edits(agent, project):
    agent.start()
    set_paused(project.lane, True)
    agent.capture({"prompts/system.md": "Be kind."})
    agent.write(traits("v2"))

    commands.request(project.lane)

    assert agent.settled().state == "live"
    assert agent.ask()["version"] == "v1"
    assert agent.ask()["prompt"] == "Be kind."
    assert agent.read("agent/traits.py") == traits("v2")["agent/traits.py"]
    set_paused(project.lane, False)
    project.run()
    assert agent.serving("v2")


def test_an_operators_undo_takes_a_capture_out_and_the_process_reloads(agent, project):
    agent.start(reload={"signal": "HUP"})
    agent.capture({"skills/b.md": "Mine."})
    project.run()

    undo(project.lane)
    project.run()

    assert agent.read("skills/b.md") == project.on_trunk("skills/b.md") == "b"
    assert len(agent.captured()) == 1
    until(lambda: agent.log.state().reload_owed is None)
    before = len(project.events("reload-owed"))
    agent.capture({"skills/b.md": "BAD"})
    project.run()
    assert len(project.events("reload-owed")) == before + 1


_KEEPS_WRITING = """
import threading, uuid

def learn():
    while not (FOLDER / "enough").exists():
        name = uuid.uuid4().hex
        Path(f"skills/{name}.md").write_text(name)
        with (FOLDER / "learned").open("a") as file:
            file.write(name + "\\n")
        time.sleep(0.1)

def before():
    threading.Thread(target=learn, daemon=True).start()
"""


def test_an_agent_that_never_stops_writing_loses_nothing_to_skips_and_restarts(agent, project):
    agent.start(code=_KEEPS_WRITING, tables="")
    project.land("skip", {"skills/b.md": "Theirs."})
    agent.release("restart", traits("v2", _KEEPS_WRITING))
    project.land("again", {"skills/b.md": "Again."})
    agent.release("calm", traits("v3"))

    project.run()

    learned = (agent.folder / "learned").read_text().split()
    assert learned
    assert [name for name in learned if project.on_trunk(f"skills/{name}.md") != name] == []
    assert [name for name in learned if agent.read(f"skills/{name}.md") != name] == []
    assert agent.problems() == {}


def test_a_restart_waits_for_an_edit_to_the_code_and_takes_it_along(agent, project):
    agent.start(quiet=1, gather=600)
    agent.stop()
    agent.write({"agent/new.py": "x = 1\n"})
    theirs = project.submit("core", traits("v2"))

    project.spawn("up", "--port", 0)

    until(lambda: agent.captured() and project.show(agent.captured()[0]).done, timeout=180)
    assert project.show(theirs).deploy.release == project.show(agent.captured()[0]).deploy.release
