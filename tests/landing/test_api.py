import json
from pathlib import Path

import pytest

from eventstore import codec
from landing import api
from tests.support.proposals import proposal

POLICY = """
[[check]]
name = "rate"
run = "echo checking the rate; grep -q 20 shop/tax.py"
"""


@pytest.fixture
def lane(project, monkeypatch):
    project.start(POLICY)
    monkeypatch.setenv("LANDING_REPO", str(project.path))
    monkeypatch.chdir(project.folder)
    with api.connect() as lane:
        yield lane


def test_an_agent_can_follow_its_changes_to_the_end(project, lane):
    project.branch("broken", {"shop/tax.py": "RATE = 0\n"})
    assert lane.plan("broken").verification.tier == 3

    broken = lane.submit("broken", agent="ada")
    sound = lane.propose(proposal(project, {"skills/café.md": "Olé 🎉\n"}), agent="ada")
    project.run()

    assert lane.wait(sound.id).succeeded
    assert project.on_trunk("skills/café.md") == "Olé 🎉\n"
    assert lane.show(broken.id).reason == "check-failed"
    assert "checking the rate" in lane.logs(broken.id).text
    assert lane.retry(broken.id).state == "queued"
    assert lane.cancel(broken.id).state == "cancelled"
    assert lane.revert(sound.id).reverts == (sound.id,)
    printed = project.cli("status", "--agent", "ada", "--json").json
    assert json.loads(codec.dumps(lane.status("ada"))) == printed


def test_a_refusal_and_a_wrong_call_are_told_apart(project, lane):
    stale = proposal(project, {"README.md": "Mine.\n"})
    project.commit({"README.md": "Theirs.\n"})

    with pytest.raises(api.RefusedError) as refused:
        lane.propose(stale)
    with pytest.raises(api.SetupError) as wrong:
        lane.show(7)

    assert (refused.value.code, wrong.value.code) == ("stale-digest", "unknown-landing")


def test_the_stores_errors_arrive_as_the_lanes(project):
    project.start("")
    manifest = json.loads((project.path / ".git/landing.json").read_text())
    Path(manifest["store"].removeprefix("sqlite:///")).unlink()

    with pytest.raises(api.LaneError) as raised:
        api.connect(str(project.path))

    assert raised.value.code == "store-missing"
