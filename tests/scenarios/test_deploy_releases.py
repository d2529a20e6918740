"""Releases on disk: what they hold, their hot layer, their shared state, and pruning."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from landing.rollout.commands import live_differences, request
from tests.deploy.deployment import traits

pytest_plugins = ["tests.deploy.fixtures"]

SKIPPED = ("running", "deploy-skipped")


def commit_all(project):
    project.git("add", "-A")
    project.commit({})
    project.run()


def test_a_release_holds_its_commit_and_its_build_and_is_read_only(agent, project):
    files = {".gitattributes": "kept.txt export-ignore\n", "kept.txt": "Kept."}
    agent.create(files, command=None, build=['echo "$LANDING_COMMIT" > built.txt'])
    project.write({"README.md": "Not committed.", "untracked.txt": ""})
    request(project.lane)

    agent.deploy_by_command()

    held = {str(each.relative_to(agent.files)): each for each in agent.files.rglob("*")}
    files = {name: each for name, each in held.items() if each.is_file()}
    assert set(files) == {*project.git("ls-files").split("\n"), "built.txt"}
    assert files["built.txt"].read_text().strip() == project.trunk()
    assert files["README.md"].read_text() == "# Agent\n"
    assert not any(each.stat().st_mode & 0o222 for each in files.values())


def test_a_launched_command_imports_the_release_wherever_it_starts(agent, project):
    agent.start_outside(env={"NOTES": "it's $HOME"}, workdir="/")
    project.write(traits("uncommitted"))
    program = "import os, agent.traits as t; print(t.VERSION, os.environ['NOTES'], os.getcwd())"

    said = subprocess.check_output(
        [agent.home / "launch", "python", "-c", program],
        env={**os.environ, "PYTHONPATH": str(project.path)},
    )

    assert said == b"v1 it's $HOME /\n"


def test_a_skip_writes_replaces_and_deletes_whatever_the_name(agent, project):
    odd = ["skills/-a b\n[c].md", "skills/日本語.md", os.fsdecode(b"skills/caf\xe9.md")]
    agent.start_outside({"skills/gone/only.md": "x", "skills/run.sh": "x", "skills/turns": "x"})
    with (agent.files / "prompts/system.md").open() as being_read:
        project.write({"skills/gone/only.md": None, "skills/turns": None})
        project.write({"prompts/system.md": "Be kind.", "skills/turns/into.md": "a folder"})
        project.write(dict.fromkeys(odd, "odd"))
        (project.path / "skills/run.sh").chmod(0o755)

        commit_all(project)

        assert being_read.read() == "Be brief.", "a reader never sees half of each"
    assert (agent.live.commit, live_differences(project.lane)) == (project.trunk(), [])
    assert [(agent.files / name).read_text() for name in odd] == ["odd"] * 3
    assert not (agent.files / "skills/gone").exists()
    assert (agent.files / "skills/run.sh").stat().st_mode & 0o333 == 0o111
    assert agent.problems() == {}


def test_a_skip_replaces_a_tracked_link_and_writes_nothing_through_it(agent, project):
    outside, link = agent.folder / "outside", project.path / "skills/pack"
    project.write({"a.md": "Mine."}, cwd=outside)
    agent.start_outside({"skills/other.md": ""})
    link.symlink_to(outside)
    commit_all(project)
    assert (agent.files / "skills/pack").readlink() == outside

    link.unlink()
    project.write({"skills/pack/a.md": "Tracked."})
    commit_all(project)
    assert (agent.files / "skills/pack/a.md").read_text() == "Tracked."

    project.git("revert", "--no-edit", "HEAD")
    project.run()
    assert (agent.files / "skills/pack").readlink() == outside
    assert [each.read_text() for each in outside.iterdir()] == ["Mine."]
    assert (len(agent.history()), agent.problems()) == (1, {})


def test_a_skip_that_would_go_through_a_strange_link_becomes_a_restart(agent, project):
    agent.start_outside()
    outside = (agent.files / "prompts").rename(agent.folder / "outside")
    (agent.files / "prompts").symlink_to(outside)
    assert live_differences(project.lane) == ["prompts/system.md"]

    landing = agent.land("tune", {"prompts/system.md": "Be kind."})

    assert (outside / "system.md").read_text() == "Be brief."
    assert project.fate(landing) == ("awaiting-restart", None)
    agent.deploy_by_command()
    assert (agent.files / "prompts/system.md").read_text() == "Be kind."


def test_a_file_that_was_changed_in_the_release_is_kept_aside_and_reported(agent, project):
    agent.start_outside()
    (agent.files / "prompts/system.md").unlink()
    theirs = {"prompts/system.md": "My own idea.", "skills/new.md/draft": "In the way."}
    project.write(theirs, cwd=agent.files)

    landing = agent.land("tune", {"prompts/system.md": "Be kind.", "skills/new.md": "New."})

    aside = Path(project.events("skip-finished")[0].data["aside"])
    assert {name: (aside / name).read_text() for name in theirs} == theirs
    assert "prompts/system.md" in agent.problems()["files-kept-aside"]
    assert str(aside) in project.show(landing).message
    assert (project.fate(landing), live_differences(project.lane)) == (SKIPPED, [])


def test_a_hot_module_leaves_no_bytecode_that_could_pass_for_current(agent, project):
    agent.start_outside({"skills/sum.py": "N = 1", "skills/old/tool.py": ""})
    subprocess.run([agent.live.launch, "python", "-m", "compileall", "-q", "skills"], check=True)

    agent.land("skill", {"skills/sum.py": "N = 2", "skills/old/tool.py": None})

    assert [each.name for each in (agent.files / "skills").rglob("*")] == ["sum.py"]


def test_shared_state_is_adopted_from_the_checkout_once_and_only_seeded_after(agent, project):
    tracked = {"prompts/memory/notes.md": "Seed.", "prompts/memory/rules.md": "Rules."}
    agent.create(tracked, command=None, shared=["prompts/memory/", ".env", "cache/", "later.txt"])
    project.write({".env": "KEY=1", "prompts/memory/notes.md": "Learnt."})
    (project.path / "prompts/memory/rules.md").unlink()
    with closing(sqlite3.connect(project.path / "prompts/memory/db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (7)")
        request(project.lane)
        agent.deploy_by_command()
    project.write({".env": "KEY=2", "cache/x": "x", "later.txt": "y"}, cwd=agent.files)
    assert (project.path / ".env").read_text() == "KEY=1"

    agent.land("core", traits("v2"))
    agent.deploy_by_command()

    wanted = {**tracked, "prompts/memory/notes.md": "Learnt.", ".env": "KEY=2", "later.txt": "y"}
    assert {name: (agent.files / name).read_text() for name in wanted} == wanted
    assert (agent.files / "prompts/memory/rules.md").stat().st_mode & 0o200
    with closing(sqlite3.connect(agent.files / "prompts/memory/db")) as db:
        assert db.execute("SELECT n FROM t").fetchall() == [(7,)]


def test_a_skip_never_overwrites_shared_state_and_says_so(agent, project):
    agent.start_outside({"skills/own/a.md": "Seed."}, shared=["skills/own/"])

    landing = agent.land("tune", {"skills/own/a.md": "Other.", "skills/own/b.md": "New."})

    assert (agent.files / "skills/own/a.md").read_text() == "Seed."
    assert (agent.files / "skills/own/b.md").read_text() == "New."
    assert "skills/own/a.md is shared state" in project.show(landing).message


def test_a_path_that_becomes_shared_keeps_what_the_process_wrote_there(agent, project):
    agent.start_outside()
    project.write({"data/memory": "Learnt in the release."}, cwd=agent.files)

    agent.land("policy", agent.policy(shared=["data/"]))
    agent.deploy_by_command()

    assert (agent.files / "data").is_symlink()
    assert (agent.files / "data/memory").read_text() == "Learnt in the release."


def test_pruning_spares_the_live_release_the_one_before_it_and_the_state(agent, project):
    agent.start_outside({"data/memory": "Kept."}, keep=2, shared=["data/"])

    def again(*words):
        request(project.lane)
        return agent.deploy_by_command(*words).release

    before, live = again(), again()
    again("failed"), again("failed")

    for folder in ("releases", "environments"):
        assert sorted(os.listdir(agent.home / folder)) == [before, live]
    assert (agent.files / "data/memory").read_text() == "Kept."
