"""The operator's two ways back."""

import os
import pty
import shutil

import pytest

from tests.deploy.deployment import traits
from tests.landing.entrypoints.http.site import Site
from tests.support.project import until

pytest_plugins = ["tests.deploy.fixtures"]
pytestmark = pytest.mark.slow

UNDONE = ("rolled-back", "by-operator")
STATE = {"shared": ["data/"], "snapshot": ["data/"]}


def prompt(text):
    return {"prompts/system.md": text}


def undo(project, *options):
    return project.cli("deploy", "undo", "--json", *options)


def test_rollback_says_first_what_it_will_undo_and_asks_on_a_terminal(agent, project):
    old = agent.start(**STATE).live
    core, hot = agent.release("core", traits("v2")), agent.land("rude", prompt("Be rude."))

    plan = project.cli("deploy", "rollback", "--dry-run", "--json").json

    assert (plan["to"], plan["restores"]) == (old.commit, ["data/"])
    assert (plan["reverts"], plan["returns"]) == ({str(core): "core"}, {str(hot): "rude"})
    for answer, code, version in ((b"n\n", 1, "v2"), (b"y\n", 0, "v1")):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        assert project.spawn("deploy", "rollback", stdin=terminal).wait() == code
        assert agent.ask()["version"] == version
        os.close(keyboard), os.close(terminal)
    assert "data/ goes back to" in (project.folder / "process-0.log").read_text()


@pytest.mark.parametrize("lane_between", [True, False])
def test_undo_takes_back_one_change_at_a_time_and_keeps_the_state(agent, project, lane_between):
    first = agent.start(**STATE).land("first", prompt("Be kind."))
    core, last = agent.release("core", traits("v2")), agent.land("last", prompt("Be rude."))
    (agent.files / "data/memory").write_text("A week of it.")
    began, pid = project.git("rev-list", "--max-parents=0", "main"), agent.ask()["pid"]
    assert undo(project, "--dry-run").json["reverts"] == {str(last): "last"}

    for landing, *wanted in (
        (last, "v2", "Be kind."),
        (core, "v1", "Be kind."),
        (first, "v1", "Be brief."),
    ):
        assert undo(project).json["done"]
        about = agent.serving(wanted[0])
        assert (about["prompt"], project.fate(landing)) == (wanted[1], UNDONE)
        assert (about["pid"] == pid) == (landing == last)
        if lane_between:
            project.run()

    assert undo(project).error == "no-previous-release"
    project.run()
    assert (project.git("diff", began, "main"), agent.live.commit) == ("", project.trunk())
    assert ((agent.files / "data/memory").read_text(), agent.problems()) == ("A week of it.", {})


def test_undo_reverts_only_the_newest_of_those_that_went_live_together(agent, project):
    agent.start().stop()
    core, hot = agent.land("core", traits("v2")), agent.land("rude", prompt("Be rude."))
    agent.supervise()
    agent.settled()

    assert undo(project).json["returns"] == {str(core): "core"}

    project.run()
    assert (agent.serving("v2")["prompt"], project.fate(hot)) == ("Be brief.", UNDONE)


def test_what_the_agent_wrote_over_an_undone_file_is_kept_and_reported(agent, project):
    agent.start_outside().land("rude", prompt("Be rude."))
    (agent.files / "prompts/system.md").unlink()
    project.write(prompt("My own idea."), cwd=agent.files)

    undo(project)
    project.run()

    (kept,) = (agent.home / "aside").iterdir()
    assert (kept / "prompts/system.md").read_text() == "My own idea."
    assert str(kept) in agent.problems()["files-kept-aside"]
    shutil.rmtree(kept)
    assert agent.problems() == {}


def test_undo_does_not_wait_for_a_build(agent, project):
    slow = agent.folder / "slow"
    agent.start(build=[f"while test -e {slow}; do sleep 0.02; done"]).land("rude", prompt("Rude."))
    slow.touch()
    core = agent.land("core", traits("v2"))
    until(lambda: project.status().deploy.step == "building")

    assert undo(project).json["done"]

    assert agent.ask()["prompt"] == "Be brief."
    slow.unlink()
    project.run()
    until(lambda: project.fate(core) == ("running", "released"))


def test_with_an_outside_supervisor_undo_returns_hot_files_and_hands_a_release_over(
    agent, project, monkeypatch
):
    old = agent.start_outside().live
    core = agent.land("core", traits("v2"))
    agent.deploy_by_command()
    agent.land("rude", prompt("Be rude."))

    assert undo(project).json["done"]
    assert (agent.files / "prompts/system.md").read_text() == "Be brief."
    project.run()
    assert (project.on_trunk("prompts/system.md"), agent.problems()) == ("Be brief.", {})
    assert not undo(project).json["done"]
    assert project.cli("deploy", "report", 2, "failed").code == 0
    assert (agent.live, project.fate(core)) == (old, UNDONE)
    monkeypatch.setenv("LANDING_ROLE", "agent")
    assert undo(project).error == "operator-only"


def test_over_http_a_dry_run_changes_nothing(agent, project):
    core = agent.start().release("core", traits("v2"))

    with Site(project) as site:
        for way in ("rollback", "undo"):
            plan = site.post(f"/api/deploys/{way}", "operator", {"dry_run": True}).json()
            assert (plan["reverts"], agent.ask()["version"]) == ({str(core): "core"}, "v2")
        assert site.post("/api/deploys/undo", "operator").json()["done"]

    assert (agent.ask()["version"], project.fate(core)) == ("v1", UNDONE)
