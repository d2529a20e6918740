"""A runaway is slowed or stopped, the owner is told once, and the way back stays open."""

from datetime import UTC, datetime, timedelta

import pytest

from landing.notify import problems as problem_watch
from landing.wiring import loop_of, open_lane
from tests.deploy.deployment import CRASHES_AT_ONCE, traits
from tests.landing.guards.test_secrets import RANDOM
from tests.scenarios.test_notifications import Inbox
from tests.support.project import SHOP, until
from tests.support.resident import resident, settled

pytest_plugins = ["tests.deploy.fixtures"]
pytestmark = pytest.mark.slow

LANDED, LIMITED = ("landed", None), ("held", "rate-limit")
KEY = {"shop/llm.py": f'import os\n\nKEY = "sk-{RANDOM}"\n'}


@pytest.fixture
def inbox(project, monkeypatch):
    monkeypatch.setattr(problem_watch, "STEADY", 0)
    return Inbox(project)


def later(minutes):
    return lambda: datetime.now(UTC) + timedelta(minutes=minutes)


def run_in(project, minutes):
    with open_lane(project.path, now=later(minutes)) as lane, loop_of(lane, once=True) as loop:
        loop.run()


def note(project, number):
    return project.submit(f"n{number}", {f"docs/{number}.md": "A note.\n"})


def test_landings_past_the_limit_wait_for_their_time_with_one_notice(project, inbox):
    project.start("[limits]\nlandings_per_hour = 2\n" + inbox.policy())
    ids = [note(project, number) for number in range(5)]
    project.run()
    assert [project.fate(each) for each in ids] == [LANDED] * 2 + [LIMITED] * 3
    held, first = project.show(ids[2]), project.show(ids[0])
    assert held.retry_at == first.landed_at + timedelta(hours=1)
    assert f"{held.retry_at:%H:%M:%S}" in held.message

    before = len(project.events())
    run_in(project, minutes=59)
    assert len(project.events()) == before
    run_in(project, minutes=61)
    assert [project.fate(each) for each in ids[2:]] == [LANDED, LANDED, LIMITED]
    assert inbox.news() == [("problem", "rate-limit")]

    offset = [62]
    with resident(project, now=lambda: later(offset[0])()):
        assert settled(project, note(project, 5)) == [LIMITED]
        offset[0] = 125
        until(lambda: len(project.landed()) == 6 and len(inbox.news()) == 2)
    assert inbox.news()[1] == ("cleared", "rate-limit")


def test_an_operators_revert_and_override_are_not_limited_and_an_agents_revert_is(project):
    project.start("[limits]\nlandings_per_hour = 2\n")
    one, two, three = (note(project, number) for number in range(3))
    project.run()
    by_agent = project.cli("revert", one, "--agent", "ada", "--json").json["id"]
    by_operator = project.cli("revert", two, "--json").json["id"]
    project.cli("override", three, "--reason", "It cannot wait.")
    project.run()
    assert [project.fate(e) for e in (by_agent, by_operator, three)] == [LIMITED, LANDED, LANDED]


def test_restarts_past_the_limit_wait_and_share_one(agent, project, inbox):
    agent.start_outside(tables="[limits]\nrestarts_per_hour = 1\n" + inbox.policy(), gather=0)
    agent.land("v2", traits("v2"))
    agent.deploy_by_command()
    assert project.fate(agent.land("hot", {"prompts/system.md": "Be kind."}))[0] == "running"

    waiting = [agent.land(name, traits(name)) for name in ("v3", "v4")]
    assert (project.status().deploy, [*agent.problems()]) == (None, ["restart-limit"])
    assert "1 restart an hour" in project.cli("wait", waiting[0], "--timeout", 0).out
    assert inbox.news() == [("problem", "restart-limit")]

    run_in(project, minutes=61)
    assert "restart-limit" not in agent.problems()
    assert list(agent.deploy_by_command().landings) == waiting

    project.cli("revert", waiting[1])
    project.run()
    assert agent.deploy_by_command().state == "live"


def test_rollbacks_in_a_row_pause_the_lane_but_not_its_revert(agent, project, inbox):
    agent.start(tables="[limits]\nrollbacks_in_a_row = 2\n" + inbox.policy(), gather=0)
    with resident(project):
        for name in ("v2", "v3"):
            bad = project.submit(name, traits(name, CRASHES_AT_ONCE))
            until(lambda: project.show(bad).reverted_by)  # noqa: B023
        until(lambda: ("problem", "rollback-limit") in inbox.news())
    following = project.land("v4", traits("v4"))

    assert (following.state, project.status().paused) == ("queued", True)
    assert "'v1'" in project.on_trunk("agent/traits.py")
    assert inbox.news().count(("problem", "rollback-limit")) == 1
    project.cli("resume")
    project.run()
    assert (agent.serving("v4")["version"], project.status().paused) == ("v4", False)


def test_a_likely_secret_is_held_and_never_repeated(project, inbox):
    project.start("[limits]\n" + inbox.policy())
    held = project.land("key", KEY)
    assert (held.state, held.reason) == ("held", "likely-secret")
    assert "shop/llm.py:3" in held.message
    said = [project.cli(*words).out for words in (["events"], ["plan", "key"], ["logs", held.id])]
    assert RANDOM[:10] not in f"{said}{inbox.notices()}"

    project.branch("key", {"shop/llm.py": "KEY = None\n"}, start="key")
    still = project.land("key")
    assert (still.reason, "of an earlier commit" in still.message) == ("likely-secret", True)
    assert project.land("key", {"shop/llm.py": "KEY = None\n"}).state == "landed"

    approved = project.land("public", KEY).id
    project.cli("approve", approved)
    project.run()
    moved = project.land(
        "move", {"shop/llm.py": None, "shop/ai.py": KEY["shop/llm.py"] + "A = 1\n"}
    )
    assert (project.fate(approved), moved.state) == (LANDED, "landed")


@pytest.mark.parametrize(("limits", "reason"), [("", None), ("[limits]\n", "shared-path")])
def test_committed_state_is_held_only_with_the_table(project, limits, reason):
    project.start(f'{limits}[deploy]\nshared = ["data/"]\n', SHOP)
    held = project.land("all", {"data/memory.json": "{}\n", "database.md": ""})
    assert (held.reason if held.state == "held" else None) == reason
    assert (project.land("key", KEY).state == "held") == bool(limits)
