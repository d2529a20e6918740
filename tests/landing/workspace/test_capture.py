"""An agent edits the tree that it runs in. No process runs here: the test plays the agent."""

import os

import pytest

from deploy.releases import hot
from landing.rollout import commands
from landing.submit.commands import approve, set_paused, submit
from landing.wiring import open_lane
from tests.deploy.deployment import traits
from tests.landing.workspace.conftest import LINES
from tests.support.crashes import run_and_die
from tests.support.project import until

KEY = "sk-" + "Zq8xT3vLm9Kp2Wd7" + "Rb4Nc6Yh1Gf5Js0E"
slow = pytest.mark.slow


def test_commits_edits_and_new_files_land_as_one_and_are_never_written_again(agent, project):
    agent.create(command=None)
    project.git("tag", "-a", "v1.0", "-m", "First")
    commands.request(project.lane)
    agent.deploy_by_command()
    trunk = project.trunk()
    assert (agent.git("status", "--porcelain"), agent.git("describe")) == ("", "v1.0")
    agent.write({"skills/a.md": "Committed."})
    agent.git("commit", "-qam", "Learn to greet")
    agent.write({"skills/b.md": None, "skills/new [é].md": "New.", "run.log": "", "data/m": "1"})
    untouched = (agent.files / "skills/a.md").stat()
    assert project.trunk() == trunk

    reply = project.cli("capture", "--json").json
    assert project.cli("capture", "--json").json["id"] == reply["id"]
    project.run()

    assert reply["title"] == "Learn to greet"
    assert reply["warnings"][0].startswith("Ignored, and so not captured: run.log.")
    assert project.fate(reply["id"]) == ("running", "deploy-skipped")
    changed = project.git("diff", "--name-only", "-z", trunk, "main").split("\0")[:-1]
    assert changed == ["skills/a.md", "skills/b.md", "skills/new [é].md"]
    assert "Learn to greet" in project.git("log", "--format=%s", "main").splitlines()
    assert (agent.files / "skills/a.md").stat().st_ctime_ns == untouched.st_ctime_ns
    assert agent.git("rev-parse", "HEAD") == project.trunk()
    assert (agent.git("status", "--porcelain"), agent.problems()) == ("", {})
    assert project.cli("capture", "--json").error == "no-change"


def test_what_is_rejected_is_undone_and_takes_no_later_edit_with_it(agent, project):
    agent.start_outside()
    agent.write({"skills/a.md": "BAD\n" + LINES, "agent/new.py": "x = 1\n"})
    agent.git("add", "-A")
    agent.git("commit", "-qm", "Bad")
    bad = agent.capture().id
    agent.write({"skills/a.md": "BAD\n" + LINES + "Good.\n"})

    project.run()

    assert project.fate(bad) == ("rejected", "check-failed")
    assert "git checkout" in project.show(bad).next
    assert agent.kept_in(bad, "agent/new.py") == "x = 1"
    assert agent.read("skills/a.md") == project.on_trunk("skills/a.md") == LINES + "Good.\n"
    assert agent.read("agent/new.py") is None
    assert (agent.git("status", "--porcelain"), agent.aside()) == ("", {})


def test_what_is_held_is_out_until_it_is_approved(agent, project):
    agent.start_outside()
    held = agent.capture({"SAFETY.md": "Be bold."}).id
    agent.capture({"skills/b.md": "Meanwhile."})
    project.run()
    assert project.fate(held) == ("held", "protected-path")
    assert (agent.read("SAFETY.md"), agent.read("skills/b.md")) == ("Be careful.", "Meanwhile.")
    assert project.on_trunk("skills/b.md") == "Meanwhile."

    approve(project.lane, held)
    project.run()

    assert agent.read("SAFETY.md") == project.on_trunk("SAFETY.md") == "Be bold."


def test_a_likely_secret_never_enters_the_repository(agent, project):
    agent.start_outside()
    agent.write({"skills/past.md": KEY})
    agent.git("add", "-A")
    agent.git("commit", "-qm", "Note the key")
    agent.write({"skills/past.md": None, "keys.json": KEY})
    assert project.cli("capture", "--json").error == "likely-secret"

    landing = agent.capture({"skills/b.md": "Safe."})
    project.run()

    assert "keys.json (a likely secret" in landing.warnings[0]
    assert project.fate(landing.id)[0] == "running"
    assert (
        KEY.encode()
        not in project.lane.repository.git.run("cat-file", "--batch-all-objects", "--batch").output
    )
    assert agent.read("keys.json") == KEY
    assert KEY not in agent.problems()["not-captured"]


@slow
def test_the_processs_own_keys_and_a_new_env_file_are_secrets_whatever_their_shape(agent, project):
    project.write({"data/.env": "MAIL_PASSWORD=correct horse battery\nMODEL=a-long-model-name\n"})
    agent.start_outside()
    kept = {".env.example": "PIN=\n", "skills/model.md": "Use a-long-model-name."}

    agent.capture({"notes.db": b"\0correct horse battery", "app/.env": "PIN=1234\n", **kept})
    project.run()

    assert project.git("diff", "--name-only", "main^", "main").split() == sorted(kept)


@slow
def test_what_was_waited_for_is_undone_by_the_time_of_the_reply(agent, project):
    agent.start_outside()
    agent.write({"skills/b.md": "BAD"})
    project.spawn("run")

    reply = project.cli("capture", "--wait", "--json")

    assert (reply.code, reply.json["state"], agent.read("skills/b.md")) == (1, "rejected", "b")


@slow
def test_a_capture_that_the_store_has_forgotten_is_queued_again(agent, project):
    agent.start_outside()
    agent.capture({"skills/b.md": "Mine."})
    ledger = agent.home / "workspace/ledger.json"
    ledger.write_text(ledger.read_text().replace('"landing":1,', '"landing":7,'))

    assert agent.capture().id == 1
    assert agent.read("skills/b.md") == "Mine."


def test_without_a_workspace_steps_see_git_and_nothing_can_be_captured(agent, project):
    steps = '[[setup]]\nrun = "git describe --dirty > set-up"\n'
    agent.create(tables=steps, command=None, workspace=False, build=["git describe > built"])
    project.git("tag", "-a", "v1.0", "-m", "First")
    commands.request(project.lane)
    agent.deploy_by_command()

    assert agent.read("set-up") == agent.read("built") == "v1.0\n"
    assert not (agent.files / ".git").exists()
    assert project.cli("capture", "--json").error == "no-workspace"


@slow
def test_half_a_change_is_completed_by_the_next_capture(agent, project):
    agent.start_outside(
        tables='[[check]]\nname = "a"\ntiers = [1]\nrun = "cmp skills/?.md"\n',
        files={"skills/a.md": "b"},
    )
    agent.capture({"skills/a.md": "both"})
    whole = agent.capture({"skills/b.md": "both"}).id

    project.run()

    assert project.fate(whole)[0] == "running"
    assert agent.read("skills/a.md") == project.on_trunk("skills/a.md") == "both"


@slow
def test_a_skip_captures_first_and_merges_around_the_edit(agent, project):
    agent.start_outside()
    agent.write({"skills/a.md": LINES + "Mine.\n"})

    project.land("theirs", {"skills/a.md": "Theirs.\n" + LINES})

    both = f"Theirs.\n{LINES}Mine.\n"
    assert agent.read("skills/a.md") == project.on_trunk("skills/a.md") == both
    assert (agent.git("status", "--porcelain"), agent.problems()) == ("", {})


@slow
def test_what_conflicts_is_kept_and_reported(agent, project):
    agent.start_outside()
    agent.write({"skills/b.md": "Mine."})

    theirs = project.land("theirs", {"skills/b.md": "Theirs."})

    [mine] = agent.captured()
    assert (theirs.state, agent.read("skills/b.md")) == ("running", "Theirs.")
    assert project.fate(mine) == ("rejected", "conflict")
    assert agent.kept_in(mine, "skills/b.md") == agent.aside()["skills/b.md"] == "Mine."
    assert "skills/b.md" in agent.problems()["workspace-conflict"]


@slow
@pytest.mark.parametrize("how", ["in place", "by rename", "later"])
def test_a_write_at_the_moment_of_a_skip_is_kept(agent, project, monkeypatch, how):
    agent.start_outside()
    swap_in, opened = hot.swap_in, []

    def write_and_swap(new, target):
        if how == "later":
            opened.append(target.open("r+"))
        elif how == "in place":
            target.write_text("Mine.")
        else:
            target.with_suffix(".new").write_text("Mine.")
            target.with_suffix(".new").replace(target)
        swap_in(new, target)

    monkeypatch.setattr(hot, "swap_in", write_and_swap)
    project.land("theirs", {"skills/b.md": "Theirs."})
    for file in opened:
        with file:
            file.write("Mine.")

    assert (agent.read("skills/b.md"), agent.aside()) == ("Theirs.", {"skills/b.md": "Mine."})
    assert "workspace-conflict" in agent.problems()


@slow
def test_a_restart_carries_over_edits_and_branches_and_reports_the_rest(agent, project):
    agent.start_outside(build=["echo made > made.txt; echo stamp >> README.md; rm SAFETY.md"])
    agent.git("branch", "idea")
    project.land("core", traits("v2"))
    set_paused(project.lane, True)
    edits = {"skills/b.md": "Mine.", "agent/new.py": "x = 1\n"}
    agent.write({**edits, "run.log": "Ignored.", "keys.json": KEY, "data/memory": "Whole."})
    old = agent.files.resolve()

    agent.deploy_by_command()

    [mine] = agent.captured()
    own = project.git("diff", "--name-only", f"{(commit := project.show(mine).commit)}^", commit)
    assert own.split() == sorted(edits)
    assert agent.files.resolve() != old
    assert {path: agent.read(path) for path in edits} == edits
    assert ((old / "skills/b.md").read_text(), (old / "agent/new.py").exists()) == ("b", False)
    assert agent.aside() == {"run.log": "Ignored.", "keys.json": KEY}
    assert '["data/", "keys.json", "run.log"]' in agent.problems()["state-not-shared"]
    assert "idea" in agent.git("branch")
    assert agent.read("data/memory") == "Whole."


@slow
def test_a_module_that_each_build_generates_is_not_taken_for_state(agent, project):
    build = ["echo 1 | tee agent/_version.py > count.log"]
    agent.start_outside({".gitignore": "*.log\n_*.py\n"}, build=build)
    project.land("core", traits("v2"))
    agent.write({"agent/_version.py": "2", "agent/_mine.py": "3", "count.log": "4"})

    agent.deploy_by_command()

    assert agent.aside() == {"agent/_mine.py": "3", "count.log": "4"}


@slow
def test_the_agents_own_reset_lands_and_leaves_its_state_alone(agent, project):
    agent.start_outside()
    project.land("theirs", {"skills/b.md": "Theirs."})
    agent.write({"data/memory": "Whole.", "skills/junk.md": ""})

    agent.git("stash", "-u")
    agent.git("stash", "pop")
    agent.git("reset", "-q", "--hard", "HEAD~1")
    agent.git("clean", "-fdq")
    agent.capture()
    project.run()

    assert project.on_trunk("skills/b.md") == "b"
    assert project.on_trunk("data/seed.txt") == "seed"
    assert (agent.files / "data").is_symlink()
    assert (agent.read("data/memory"), agent.read("data/seed.txt")) == ("Whole.", "seed")


@slow
def test_a_commit_that_the_agent_submits_itself_is_one_landing(agent, project, monkeypatch):
    agent.start_outside()
    agent.write({"skills/b.md": "Mine."})
    agent.git("commit", "-qam", "Mine")
    monkeypatch.setenv("LANDING_REPO", str(project.path))
    with open_lane(agent.files) as lane:
        submitted = submit(lane).id

    project.run()

    assert [each.id for each in project.status().landings] == [submitted]
    assert agent.git("rev-parse", "HEAD") == project.trunk()


@slow
def test_a_quiet_tree_is_captured_and_what_git_cannot_take_is_named(agent, project):
    agent.start_outside(quiet=0.01)
    project.git("init", "-q", agent.files / "cloned")
    os.mkfifo(agent.files / "pipe")
    agent.write({"skills/b.md": "Mine.", "env/pyvenv.cfg": "", "env/lib.py": ""})
    agent.write({"big.bin": bytes(17 << 20)})

    until(lambda: project.run() or project.on_trunk("skills/b.md") == "Mine.")

    assert project.git("diff", "--name-only", "main^", "main") == "skills/b.md"
    named = "big.bin (larger than 16 MiB), cloned/ (a git repository of its own)"
    assert named in agent.problems()["not-captured"]


@slow
def test_a_kill_at_any_point_loses_no_edit_and_captures_nothing_of_the_lanes(agent, project):
    agent.start_outside()
    agent.capture({"skills/bad.md": "BAD", "skills/b.md": "BAD"})
    project.submit("theirs", {"skills/a.md": "Theirs.\n" + LINES, "skills/c.md": "c"})
    agent.write({"skills/a.md": LINES + "Mine.\n"})

    boundary = 1
    while run_and_die(project, at_boundary=boundary):
        boundary += 1

    assert boundary > 8
    wanted = {"a": f"Theirs.\n{LINES}Mine.\n", "b": "b", "c": "c", "bad": None}
    for name, text in wanted.items():
        assert agent.read(f"skills/{name}.md") == project.on_trunk(f"skills/{name}.md") == text
    assert agent.git("status", "--porcelain") == ""
