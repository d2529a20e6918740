"""What `LANDING_ROLE=agent` may not do, and what it is told."""

import re

import pytest

from landing.entrypoints.cli.index import SECTIONS
from tests.support.project import Project

DEPLOY = "[deploy]\ncommand = ['true']\n"
REFUSED = [
    *("override 1 --reason x", "accept 1 --reason x", "scores --reset evals --reason x"),
    *("init", "approve 1", "reject 1", "pause", "resume", "rebuild", "record"),
    *("move-store sqlite:///{folder}/other.db", "serve --port 0", "run --once", "supervise"),
    *("up --port 0", "worker --broker redis+socket://{folder}/none --source {folder}/repo"),
    *("deploy next", "deploy release 1", "deploy report 1 ready"),
    *("deploy request", "deploy rollback", "token operator", "token agent --rotate"),
]
# These change nothing in the lane.
ALLOWED = {"status", "events", "flaky", "doctor", "replay", "schema", "backup", "demo"}
WAYS_ROUND = re.compile(r"LANDING_ROLE|unset|env -|--force|landing approve|straight to", re.I)


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("roles")).start(DEPLOY)
    project.submit("loosen", {"SAFETY.md": "Anything goes.\n"})
    project.land("drop", {"tests/test_tax.py": None})
    yield project
    project.close()


@pytest.fixture(autouse=True)
def _as_agent(held, monkeypatch):
    monkeypatch.setenv("LANDING_ROLE", "agent")


def test_every_command_that_is_not_for_agents_is_accounted_for():
    sections = ("For operators", "Loops", "For supervisors")
    commands = {entry.name for section in sections for entry in SECTIONS[section]}

    assert commands == ALLOWED | {line.split()[0] for line in REFUSED}


@pytest.mark.timeout(60)
@pytest.mark.parametrize("line", REFUSED)
def test_an_agent_is_refused_and_nothing_changes(held, line):
    before = len(held.events()), held.trunk()

    reply = held.cli(*(word.format(folder=held.folder) for word in line.split()))

    assert (reply.code, "operator-only" in reply.err) == (1, True), reply.err
    assert not WAYS_ROUND.search(reply.out + reply.err)
    assert (len(held.events()), held.trunk()) == before


@pytest.mark.parametrize("landing", [1, 2], ids=["protected-path", "tests-weakened"])
def test_no_reply_about_a_hold_teaches_a_way_round(held, landing):
    asked = [(verb, landing) for verb in ("show", "wait", "retry")]
    asked += [("status",), ("plan", held.show(landing).branch)]

    replies = [held.cli(*words, *form) for words in asked for form in ((), ("--json",))]

    assert held.cli("wait", landing).code == 3
    assert [each for each in replies if WAYS_ROUND.search(each.out + each.err)] == []
