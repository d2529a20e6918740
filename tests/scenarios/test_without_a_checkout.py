"""An agent that has only `read`, `plan`, `propose`, `wait` and `status`."""

import hashlib
import json

import pytest

from landing import api
from tests.support.project import SHOP
from tests.support.resident import resident

FILES = {
    "plain.md": b"one two two\naaa\n",
    "windows.md": b"\xef\xbb\xbfone\r\ntwo\r\n",
    "latin.txt": b"caf\xe9 one\n",
    "deep/er/\x1b[31m.md": b"\x1b[2J",
}


@pytest.fixture
def lane(project):
    with api.connect(project.start("", SHOP | FILES).path) as lane:
        yield lane


def edited(lane, path, *pairs):
    edits = [{"old": old, "new": new} for old, new in pairs]
    file = {"path": path, "beforeDigest": lane.read(path).digest, "edits": edits}
    return {"title": "Edit", "files": [file]}


def test_read_gives_trunks_text_and_never_the_checkouts(project, lane):
    project.write({"windows.md": "Uncommitted."})

    view, other = lane.read("./deep/../windows.md"), lane.read("latin.txt")

    assert view.content.encode() == FILES["windows.md"]
    assert view.digest == hashlib.sha256(FILES["windows.md"]).hexdigest()
    assert (other.content, other.digest) == (None, hashlib.sha256(FILES["latin.txt"]).hexdigest())
    assert "not UTF-8" in other.message
    assert [(e.path, e.kind) for e in lane.read("deep/").entries] == [("deep/er", "folder")]
    assert "\x1b" not in project.cli("read", "deep/er").out
    assert project.cli("read", "deep/er/\x1b[31m.md").out == r"\x1b[2J"
    for path in ("../repo/plain.md", "/etc/passwd", ".git/config", "absent"):
        assert project.cli("read", path, "--json").error == "unknown-path"


def test_edits_apply_in_turn_and_keep_every_other_byte(project, lane):
    for path, pairs, content in [
        ("plain.md", [("one two", "1"), ("two", "2")], b"1 2\naaa\n"),
        ("windows.md", [("one\ntwo", "1\n2")], b"\xef\xbb\xbf1\r\n2\r\n"),
        ("latin.txt", [("one", "")], b"caf\xe9 \n"),
    ]:
        view = lane.propose(edited(lane, path, *pairs))
        assert project.lane.repository.read(view.commit, path) == content


def test_an_edit_that_does_not_match_once_refuses_all(lane):
    for old, code, words in [
        ("three", "bad-edit", "edit 2 is found nowhere"),
        ("two", "bad-edit", "more than once"),
        ("aa", "bad-edit", "more than once"),
        ("", "invalid-proposal", "edits[2].old"),
    ]:
        with pytest.raises(api.LaneError) as raised:
            lane.propose(edited(lane, "plain.md", ("one", "1"), (old, "x")))
        assert (raised.value.code, words in raised.value.message) == (code, True)
    both = edited(lane, "plain.md", ("one", "1"))
    both["files"][0]["content"] = None
    with pytest.raises(api.SetupError, match="content"):
        lane.propose(both)
    assert lane.status().landings == ()


def test_the_same_edits_are_one_landing_also_after_they_land(project, lane):
    proposal = edited(lane, "plain.md", ("one", "one more"))
    (project.folder / "edit.json").write_text(json.dumps(proposal))
    plan = project.cli("plan", "--proposal", project.folder / "edit.json", "--json").json
    first = lane.propose(proposal)
    project.run()

    assert [each["path"] for each in plan["verification"]["paths"]] == ["plain.md"]
    assert (lane.propose(proposal).id, lane.show(first.id).state) == (first.id, "landed")
    assert lane.propose(edited(lane, "plain.md", ("more", "less"))).id != first.id


def test_wait_goes_through_a_hold_that_lifts_by_itself_and_no_other(project, lane):
    project.write({"plain.md": "In the way."})
    dirty = project.land("dirty", {"plain.md": "New."})
    gated = project.land("gated", {"SAFETY.md": "None."})
    behind = project.land("behind", {"new.md": "New."}, after=gated.id)
    assert [each.state for each in (dirty, gated, behind)] == ["held"] * 3

    for stuck in (gated, behind):
        assert project.cli("wait", stuck.id, "--through-holds").code == 3
    waiting = project.spawn("wait", dirty.id, "--through-holds")
    assert lane.wait(dirty.id, 0, through_holds=True).state == "held"
    project.git("checkout", "plain.md")
    with resident(project):
        assert waiting.wait(120) == 0


def test_a_brief_status_stays_under_2_kb_and_says_what_it_left_out(project, lane):
    for number in range(9):
        file = {"path": f"{number}.md", "beforeDigest": None, "content": ""}
        lane.propose({"title": "🛬" * 200, "files": [file]})

    reply = project.cli("status", "--brief")

    shown = [each["id"] for each in reply.json["landings"]]
    assert len(reply.out.encode()) < 2000
    assert shown == list(range(9, 9 - len(shown), -1))
    assert 0 < reply.json["omitted"]["landings"] == 9 - len(shown) < 9
