"""Commits that reach trunk without the lane are deployed only once they have passed its checks."""

import pytest

from landing.rollout.commands import request
from tests.deploy.deployment import traits
from tests.support.origin import Origin

pytest_plugins = ["tests.deploy.fixtures"]

CHECK = '[[check]]\nname = "sound"\nrun = "! grep broken agent/traits.py"'


@pytest.fixture(params=["on-trunk", "pushed"])
def from_outside(request, agent, project):
    """Make the first release live, and give a way to put a commit on trunk."""
    agent.start_outside(tables=CHECK)
    if request.param == "on-trunk":
        return project.commit
    Origin(project)
    vars(project).pop("lane").close()

    def push(files):
        commit = project.commit(files)
        project.git("push", "-q", "origin", "main")
        return commit

    return push


def test_a_good_commit_is_deployed_and_a_bad_one_waits_for_its_fix(agent, project, from_outside):
    good = from_outside(traits("v2"))
    project.run()
    assert agent.deploy_by_command().target == good

    bad = from_outside(traits("broken"))
    project.run()

    assert bad[:12] in agent.problems()["outside-commit-failed"]
    assert (project.status().deploy, project.status().landings) == (None, ())
    fix = from_outside(traits("v3"))
    project.run()
    assert (project.status().deploy.target, agent.problems()) == (fix, {})


def test_later_landings_wait_behind_a_bad_commit_until_one_mends_it(agent, project):
    old = agent.start_outside(tables=CHECK).live
    project.commit(traits("broken"))

    hot = agent.land("hot", {"prompts/system.md": "Be kind."})
    assert (hot, project.fate(hot), agent.live) == (1, ("landed", None), old)
    assert "from outside the lane" in project.show(hot).message

    fix = agent.land("fix", traits("v3"))
    assert (project.status().deploy.landings, agent.problems()) == ((hot, fix), {})


def test_an_operator_deploys_trunk_as_it_is(agent, project):
    agent.start_outside(tables=CHECK)
    bad = project.commit(traits("broken"))
    project.run()

    assert request(project.lane).target == bad
    assert agent.problems() == {}


def test_the_first_release_is_not_gated(agent, project):
    agent.create(tables=CHECK, command=None)
    bad = project.commit(traits("broken"))

    project.run()

    assert project.status().deploy.target == bad
