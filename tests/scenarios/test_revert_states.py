"""A reverted landing says `rolled-back` only while the process is without it."""

import pytest

from landing.reports.history import page
from landing.rollout import commands
from landing.submit.reverts import submit_revert
from tests.deploy.deployment import traits

pytest_plugins = ["tests.deploy.fixtures"]

RUNNING, REVERTED = ("running", "released"), ("rolled-back", "by-operator")


@pytest.fixture
def landing(agent):
    landing = agent.start_outside().land("a", traits("v2"))
    agent.deploy_by_command()
    return landing


def revert(project, landing):
    revert = submit_revert(project.lane, [landing]).id
    project.run()
    return revert


def test_it_runs_until_its_revert_does_and_again_once_that_is_reverted(agent, project, landing):
    first = submit_revert(project.lane, [landing]).id
    assert project.show(landing).reverting == first
    project.run()

    view = project.show(landing)
    assert (view.state, view.reverted_by, view.reverting) == ("running", first, first)
    assert f"Landing {first} is under way to revert it." in project.cli("status").out
    agent.deploy_by_command()
    assert (project.fate(landing), project.show(landing).reverting) == (REVERTED, None)

    revert(project, first)
    assert project.fate(landing) == REVERTED
    agent.deploy_by_command()
    assert (project.fate(landing), project.fate(first)) == (RUNNING, REVERTED)


@pytest.mark.parametrize("words", [["failed"], ["ready", "failed"]], ids=["at-once", "probation"])
def test_it_still_runs_if_its_revert_is_rolled_back(agent, project, landing, words):
    failed = revert(project, landing)
    agent.deploy_by_command(*words)
    assert project.fate(landing) == RUNNING
    project.run()

    view = project.show(landing)
    assert (view.state, view.reverted_by, view.reverting) == ("running", None, None)
    assert f"landing {failed}, was itself rolled back" in view.message
    assert [each.id for each in page(project.lane, state="rolled-back").landings] == [failed]
    project.lane.store.rebuild()
    assert project.show(landing) == view


def test_a_revert_that_lands_during_the_build_does_not_keep_it_out(agent, project):
    landing = agent.start_outside().land("a", traits("v2"))
    commands.claim(project.lane)
    revert(project, landing)
    assert project.fate(landing) == REVERTED

    agent.deploy_by_command()
    assert project.fate(landing) == RUNNING
    project.run()
    agent.deploy_by_command()
    assert project.fate(landing) == REVERTED
