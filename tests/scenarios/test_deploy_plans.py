"""Skip or restart: the deploy half of the two tables, and the scope that it is applied to."""

import pytest

from landing.rollout.commands import claim
from tests.deploy.deployment import traits
from tests.support.project import PATHS

pytest_plugins = ["tests.deploy.fixtures"]

CORE = traits("v2")
HOT = {"prompts/system.md": "Be kind."}
DOCS = {"README.md": "# Better\n"}
SKIPPED = ("running", "deploy-skipped")
WAITS = ("awaiting-restart", None)


def test_each_class_of_path_gets_its_deploy(agent, project):
    agent.create({"skills/old.md": "A skill that is long enough to look moved.\n"})
    moved = {"skills/old.md": None, "agent/old.md": "A skill that is long enough to look moved.\n"}
    cases = [
        (HOT, []),
        ({**DOCS, "docs/guide.md": "x"}, []),
        ({"tests/test_new.py": ""}, []),
        ({"ui/app.js": "x", **HOT}, ["ui/app.js"]),
        ({"skills-other/x": "x", "src/README.md": "x"}, ["skills-other/x", "src/README.md"]),
        (moved, ["agent/old.md"]),
        ({"agent/__init__.py": None, "skills/__init__.py": ""}, ["agent/__init__.py"]),
        ({"landing.toml": agent.policy()["landing.toml"] + "[queue]\nbatch = 2\n"}, []),
        (agent.policy(probation=7), ["landing.toml"]),
        (
            {"landing.toml": agent.policy()["landing.toml"] + '[[setup]]\nrun = "x"'},
            ["landing.toml"],
        ),
        (
            {
                "landing.toml": agent.policy()["landing.toml"].replace(
                    "interpreter", "# interpreter"
                )
            },
            ["landing.toml"],
        ),
    ]
    for files, because in cases:
        project.branch("change", files)
        plan = project.cli("plan", "change", "--json").json["deploy"]

        action = "restart" if because else "skip"
        assert plan == {"action": action, "because": because, "release": None}, files


def test_a_skip_makes_no_release_and_no_history_but_is_on_record(agent, project):
    before = agent.start_outside().live

    landing = agent.land("tune", HOT)

    assert project.fate(landing) == SKIPPED
    assert project.show(landing).deploy.action == "skip"
    assert (agent.live.commit, agent.live.release) == (project.trunk(), before.release)
    assert (agent.files / "prompts/system.md").read_text() == "Be kind."
    assert len(agent.history()) == len(list((agent.home / "releases").iterdir())) == 1
    (event,) = project.events("deploy-skipped")
    assert (event.stream, event.data["why"]) == (
        "landing-1",
        "Only hot files changed; they are live.",
    )


def test_before_any_release_a_skip_writes_nothing(agent, project):
    landing = agent.create().land("tune", HOT)

    assert project.fate(landing) == SKIPPED
    assert (agent.live, agent.history()) == (None, [])
    assert not (agent.home / "releases").exists()


def test_a_docs_landing_does_not_cancel_a_restart_that_is_owed(agent, project):
    before = agent.start_outside().live
    core = agent.land("core", CORE)

    docs = agent.land("docs", DOCS)

    assert project.fate(core) == project.fate(docs) == WAITS
    assert agent.live == before
    assert (agent.files / "README.md").read_text() == "# Agent\n"
    assert [each.state for each in agent.history()] == ["live", "superseded", "pending"]
    pending = project.status().deploy
    assert (pending.landings, pending.because) == ((core, docs), ("agent/traits.py",))
    assert pending.target == project.trunk()


def test_a_core_change_that_a_later_landing_undoes_still_restarts(agent, project):
    agent.start_outside()

    changed, undone = agent.land("change", CORE), agent.land("undo", traits("v1"))

    assert project.fate(changed) == project.fate(undone) == WAITS


@pytest.mark.parametrize("released", [True, False])
def test_a_commit_made_straight_on_trunk_counts(agent, project, released):
    agent.start_outside() if released else agent.create()
    project.commit(CORE)

    docs = agent.land("docs", DOCS)

    assert project.fate(docs) == WAITS
    assert project.show(docs).deploy.because == ("agent/traits.py",)


def test_a_hot_commit_made_straight_on_trunk_is_published(agent, project):
    agent.start_outside()
    project.commit(HOT)

    project.run()

    assert agent.live.commit == project.trunk()
    assert (agent.files / "prompts/system.md").read_text() == "Be kind."


def test_a_submodule_restarts_even_in_a_hot_folder(agent, project):
    agent.start_outside()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.trunk()},skills/pack")
    project.commit({})

    project.run()

    assert project.status().deploy.because == ("skills/pack",)


def test_a_waiting_restart_that_has_become_hot_only_ends_as_skipped(agent, project):
    agent.start_outside()
    lore = agent.land("lore", {"lore/origin.txt": "Once."})
    assert project.fate(lore) == WAITS

    wider = agent.policy()["landing.toml"].replace('"skills/**"', '"skills/**", "lore/**"')
    policy = agent.land("policy", {"landing.toml": wider})

    assert project.fate(lore) == project.fate(policy) == SKIPPED
    assert (agent.files / "lore/origin.txt").read_text() == "Once."
    assert [each.state for each in agent.history()] == ["live", "superseded"]


def test_landings_wait_while_a_restart_is_claimed_and_then_share_one(agent, project):
    agent.start_outside()
    first = agent.land("first", CORE)
    claimed = claim(project.lane)

    later = [agent.land("hot", HOT), agent.land("second", traits("v3"))]

    assert [project.fate(each) for each in later] == [("landed", None)] * 2
    assert agent.deploy_by_command().id == claimed.id
    assert project.fate(first) == ("running", "released")
    assert (agent.files / "prompts/system.md").read_text() == "Be brief."
    project.run()
    assert agent.deploy_by_command().landings == tuple(later)
    assert (agent.files / "prompts/system.md").read_text() == "Be kind."


def test_a_landing_that_trunk_has_lost_is_never_called_running(agent, project):
    agent.start_outside()
    before, landing = project.trunk(), agent.land("core", CORE)
    project.git("reset", "-q", "--hard", before)

    project.run()

    assert project.fate(landing) == ("landed", None)
    assert project.status().deploy is None


def test_the_live_commit_outlives_a_rewritten_trunk_and_gc(agent, project):
    agent.start_outside()
    project.git("commit", "-q", "--amend", "-m", "Another beginning")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")

    assert project.fate(agent.land("tune", HOT)) == SKIPPED


def test_removing_the_deploy_table_ends_the_wait(agent, project):
    agent.start_outside()
    core = agent.land("core", CORE)

    policy = agent.land("policy", {"landing.toml": PATHS})

    assert all(project.show(each).succeeded for each in (core, policy))
    assert project.fate(core) == ("landed", None)
    assert project.status().deploy is None


def test_every_view_of_deploys_can_be_rebuilt_from_the_log(agent, project):
    agent.start_outside().land("tune", HOT)
    agent.land("core", CORE)
    agent.deploy_by_command("ready", "failed")
    project.run()
    before = project.status(), agent.history()

    project.lane.store.rebuild()

    assert (project.status(), agent.history()) == before
