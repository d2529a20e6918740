"""Nothing that the agent writes is lost without a word, and its secrets stay its own."""

import json
import shutil

import pytest

from deploy.releases import written
from deploy.releases.copying import publish_copy
from tests.deploy.deployment import traits
from tests.support.project import until

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.deploy.fixtures"]

SECRET, PASSWORD = "made-up-for-this-test", "open-sesame"


def aside(agent):
    files = (file for file in agent.home.glob("aside/*/**/*") if file.is_file())
    return {"/".join(file.relative_to(agent.home).parts[2:]): file.read_text() for file in files}


def test_what_the_agent_wrote_is_kept_and_named_with_the_line_that_would_keep_it(agent, project):
    agent.start({"skills/given.md": "Given."}, shared=["data/"], keep=2)
    learned = {"memory.json": "[1]", "skills/learned.md": "Learned."}
    project.write(learned, cwd=agent.files)

    for version in ("v2", "v3", "v4"):
        agent.release(version, traits(version))
        assert aside(agent) == learned

    [(code, message)] = agent.problems().items()
    assert code == "state-not-shared"
    assert '`shared = ["data/", "memory.json", "skills/learned.md"]`' in message
    shutil.rmtree(agent.home / "aside")
    assert agent.problems() == {}


def test_the_line_that_is_named_keeps_the_file_and_ends_the_problem(agent, project):
    agent.start()
    project.write({"memory.json": "[1]"}, cwd=agent.files)
    agent.release("v2", traits("v2"))
    project.write({"memory.json": "[2]"}, cwd=agent.files)

    agent.release("share", agent.policy(shared=["memory.json"]))

    assert (agent.files / "memory.json").read_text() == "[2]"
    assert agent.problems() == {}


def test_the_line_never_names_a_folder_that_holds_code(agent, project):
    agent.start()
    project.write(dict.fromkeys(("agent/a", "agent/b", "agent/notes/c"), ""), cwd=agent.files)

    agent.release("v2", traits("v2"))

    assert '["agent/a", "agent/b", "agent/notes/"]' in agent.problems()["state-not-shared"]


def test_a_commit_to_a_shared_file_is_a_problem_until_that_is_written(agent):
    agent.start({"data/rules.py": "first", "data/memory": "seed"}, shared=["data/"])
    (agent.files / "data/memory").write_text("grown")

    agent.release("rules", {"data/rules.py": "second"})
    agent.release("v2", traits("v2"))
    assert "changed data/rules.py, but" in agent.problems()["shared-file-changed"]

    (agent.files / "data/rules.py").write_text("second")
    assert agent.problems() == {}


def test_caches_build_outputs_skips_and_what_was_committed_are_no_news(agent, project):
    agent.start(build=["mkdir dist && echo built > dist/app.js"], shared=["data/"], keep=2)
    agent.land("hot", {"prompts/system.md": "Be kind.", "skills/new.md": "New."})
    caches = ("agent/__pycache__/a.pyc", ".pytest_cache/v", "x/CACHEDIR.TAG", "x/y", "data/state")
    project.write({**dict.fromkeys(caches, "..."), "skills/mine.md": "Mine."}, cwd=agent.files)

    agent.release("v2", {**traits("v2"), "skills/mine.md": "Mine."})
    for version in ("v3", "v4"):
        agent.release(version, traits(version))

    assert (aside(agent), agent.problems()) == ({}, {})


def test_a_tracked_file_that_the_agent_rewrote_is_kept(agent, project):
    agent.start()
    project.write({"prompts/system.md": None}, cwd=agent.files)
    project.write({"prompts/system.md": "Be bold."}, cwd=agent.files)

    agent.release("v2", traits("v2"))

    assert aside(agent) == {"prompts/system.md": "Be bold."}


def test_a_file_with_the_longest_name_is_kept_and_so_is_one_that_cannot_be_copied(
    agent, project, monkeypatch
):
    def copy_if_small(source, target):
        if source.name == "large":
            raise OSError("no room")
        publish_copy(source, target)

    monkeypatch.setattr(written, "publish_copy", copy_if_small)
    notes = dict.fromkeys(("large", "n" * 255, "z"), "A note.")
    project.write(notes, cwd=agent.start().files)

    agent.release("v2", traits("v2"))

    assert aside(agent) == notes


def test_what_a_failed_release_wrote_is_kept(agent):
    agent.start()

    agent.release("v2", traits("v2", "Path('note').write_text('Last words.'); sys.exit(1)"))

    assert aside(agent) == {"note": "Last words."}


def test_what_was_written_after_the_stop_is_kept_before_the_release_is_pruned(agent, project):
    first = agent.start(keep=2).files
    agent.release("v2", traits("v2"))
    project.write({"late": "Late."}, cwd=first)

    agent.release("v3", traits("v3"))
    agent.stop()

    assert (first.exists(), aside(agent)) == (False, {"late": "Late."})


def test_a_shared_file_that_is_saved_by_a_rename_stays_shared(agent, project):
    agent.start({"memory.json": "[]"}, shared=["memory.json"])
    project.write({"draft": "[1]"}, cwd=agent.files)
    (agent.files / "draft").replace(agent.files / "memory.json")

    agent.release("v2", traits("v2"))

    assert ((agent.files / "memory.json").read_text(), agent.problems()) == ("[1]", {})


def test_a_key_that_is_rotated_in_the_checkout_alone_gets_a_warning(agent, project):
    project.write({".env": "KEY=first"})
    agent.start(shared=[".env"])
    (agent.files / ".env").write_text("KEY=second")
    assert agent.problems() == {}

    agent.release("v2", traits("v2"))
    project.write({".env": "KEY=third"})
    assert list(agent.problems()) == ["env-changed"]
    assert "third" not in agent.problems()["env-changed"]

    shutil.copy(project.path / ".env", agent.home / "shared")
    assert agent.problems() == {}


def test_a_crash_gives_away_no_value_of_a_shared_env_file_and_no_password(agent, project):
    project.write(
        {".env": f'\ufeffexport MODEL="{SECRET}" # ours\r\nPORT=8080\r\nnonsense here\r\n'}
    )
    project.write({"config/prod/.env": "DB=s3cr3t"})
    inbox = project.folder / "inbox"
    agent.start(
        shared=[".env", "config/"], tables=f"[notify]\ncommand = {json.dumps(f'cat >> {inbox}')}"
    )
    words = f"No {SECRET} or s3cr3t at db://ada:{PASSWORD}@host:8080"

    landing = agent.release("fatal", traits("v2", f"sys.exit({words!r})"))
    until(lambda: (project.run(), project.show(landing).state == "rolled-back")[1])

    assert project.show(landing).failure.excerpt == "No *** or *** at db://***@host:8080"
    logs = [file.read_text() for file in (inbox, *agent.home.glob("deploy-logs/*/*"))]
    said = "".join([project.cli("events", "--json").out, *logs])
    assert SECRET not in said
    assert PASSWORD not in said


def test_a_check_that_loads_the_env_file_gives_no_key_away(agent, project):
    project.write({".env": f"API_KEY={SECRET}\n"})
    check = f"[[check]]\nname = 'env'\nrun = '! (test -e fail && cat {project.path}/.env)'"
    agent.start(shared=[".env"], tables=check)

    landing = project.land("fails", {"fail": ""})

    assert landing.failure.excerpt == "API_KEY=***"
