import json
import subprocess

import pytest

from landing.errors import LaneError, RefusedError
from landing.submit.proposals import propose
from tests.support.project import LANDING, SHOP
from tests.support.proposals import as_bytes, digest, proposal

PROMPT = "prompts/system.md"


@pytest.fixture
def shop(project):
    return project.start("")


def send(project, document, **options):
    return propose(project.lane, as_bytes(document), **options)


def new_files(*paths):
    files = [{"path": path, "beforeDigest": None, "content": "x"} for path in paths]
    return {"title": "Add", "files": files}


def refusal(project, content):
    with pytest.raises(LaneError) as raised:
        propose(project.lane, content if isinstance(content, bytes) else as_bytes(content))
    return raised.value


def test_a_proposal_adds_changes_and_deletes_files(shop):
    files = {PROMPT: "Sé breve.\r\n", "skills/a b\n[c].md": "", "ui/app.js": None}

    view = send(shop, proposal(shop, files, "Tune\n\nLanding-Id: 9"), agent="ada", priority=3)
    shop.run()

    assert (view.title, view.agent, view.priority) == ("Tune Landing-Id: 9", "ada", 3)
    assert shop.landed() == [view.id]
    assert {path: shop.on_trunk(path) for path in files} == files
    assert shop.on_trunk("shop/tax.py") == SHOP["shop/tax.py"]


def test_proposing_leaves_the_checkout_and_its_index_alone(shop):
    shop.write({PROMPT: "Staged.\n"})
    shop.git("add", PROMPT)

    view = send(shop, proposal(shop, {"skills/x.md": "x"}))

    assert shop.git("diff", "--name-only", "main", view.commit) == "skills/x.md"
    assert shop.git("status", "--porcelain") == f"M  {PROMPT}"


def test_a_sparse_checkout_with_a_split_index_makes_no_difference(shop):
    shop.git("config", "core.splitIndex", "true")
    shop.git("sparse-checkout", "set", "--sparse-index", "shop")
    files = {PROMPT: "Be kind.\n", "ui/app.js": None}

    view = send(shop, proposal(shop, files))

    assert set(shop.git("diff", "--name-only", "main", view.commit).split()) == set(files)


def test_a_script_stays_executable_and_bytes_are_not_filtered(shop):
    shop.write({"run.sh": "old\n"})
    (shop.path / "run.sh").chmod(0o755)
    shop.commit({"run.sh": "old\n", ".gitattributes": "* text=auto\n"})

    view = send(shop, proposal(shop, {"run.sh": "new\r\n"}))

    assert shop.git("ls-tree", view.commit, "run.sh").startswith("100755")
    assert shop.lane.repository.read(view.commit, "run.sh") == b"new\r\n"


@pytest.mark.parametrize(
    "files", [{"README.md": None, "README.md/x": "x"}, {"ui/app.js": None, "ui": "x"}]
)
def test_a_file_and_a_folder_can_trade_places(shop, files):
    view = send(shop, proposal(shop, files))

    assert set(shop.git("diff", "--name-only", "main", view.commit).split()) == set(files)


def test_a_name_that_is_not_utf8_can_be_proposed(shop):
    odd = "skills/caf\udce9\n.md"
    shop.commit({odd: "Old.\n"})

    view = send(shop, proposal(shop, {odd: "New.\n", "shop/__init__.py": "x = 1\n"}))

    assert shop.lane.repository.read(view.commit, odd) == b"New.\n"


@pytest.mark.parametrize(
    ("path", "before"), [(PROMPT, "Older.\n"), (PROMPT, None), ("absent.md", "Gone.\n")]
)
def test_one_stale_digest_refuses_the_whole_proposal(shop, path, before):
    document = new_files("skills/sound.md")
    document["files"].append({"path": path, "beforeDigest": digest(before), "content": "New.\n"})

    error = refusal(shop, document)

    assert (type(error), error.code) == (RefusedError, "stale-digest")
    assert path in error.message
    assert "sound" not in error.message
    assert shop.status().landings == ()


def test_the_same_proposal_is_one_landing_before_and_after_it_lands(shop):
    document = proposal(shop, {PROMPT: "Be kind.\n", "skills/x.md": "x"})
    first = send(shop, document)
    shop.commit({"README.md": "Trunk moves.\n"})
    reworded = {"title": "In other words", "files": document["files"][::-1]}
    respelled = json.dumps(reworded, indent=4).replace("\n", "\r\n").encode("utf-8-sig")

    assert propose(shop.lane, respelled).id == first.id
    shop.run()
    again = send(shop, document)

    assert (again.id, again.state) == (first.id, "landed")


def test_a_cancelled_proposal_can_be_made_again(shop):
    document = proposal(shop, {PROMPT: "Be kind.\n"})
    first = send(shop, document)
    shop.cli("cancel", first.id)

    assert send(shop, document).id != first.id


def test_a_reverted_proposal_does_not_come_back_by_being_repeated(shop):
    document = proposal(shop, {PROMPT: "Be kind.\n"})
    first = send(shop, document)
    shop.run()
    shop.cli("revert", first.id)
    shop.run()

    again = send(shop, document)

    assert (again.id, again.state) == (first.id, "rolled-back")


def test_a_change_that_later_work_undid_can_be_made_again(shop):
    kind = proposal(shop, {PROMPT: "Be kind.\n"})
    send(shop, kind)
    shop.run()
    send(shop, proposal(shop, {PROMPT: SHOP[PROMPT]}))
    shop.run()

    third = send(shop, kind)
    shop.run()

    assert shop.landed() == [1, 2, third.id]
    assert shop.on_trunk(PROMPT) == "Be kind.\n"
    assert send(shop, kind).id == third.id


def test_a_proposal_meets_the_same_guards_as_a_branch(shop):
    view = send(shop, new_files("SAFETY.md"))
    shop.run()

    assert shop.fate(view.id) == ("held", "protected-path")


def test_paths_that_are_no_place_for_a_file_are_refused(shop):
    (shop.path / "link").symlink_to("prompts")
    shop.git("add", "link")
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{shop.trunk()},vendor")
    shop.commit({})
    faults = {
        "outside the repository": [["../x"], ["/x"], ["a/../../x"]],
        "inside .git": [[".git/config"], ["a/.GIT/x"], ["git~1/x"], [".git. /x"], [".g\u200cit/x"]],
        "not a plain path": [[""], ["a//b"], ["./a"], ["a/"], ["a\\b"], ["a\0"]],
        "given twice": [["a", "a"]],
        "symbolic link": [["link"], ["link/x.md"]],
        "submodule": [["vendor/x"]],
        "is a folder": [["prompts"], ["a", "a/b"]],
        "through a file": [["README.md/x"]],
        "longer than": [["x" * 256], ["x/" * 600 + "x"]],
        "no file name": [["\ud800"]],
        "escaped bytes": [["caf\udcc3\udca9"]],
    }

    for fault, cases in faults.items():
        for paths in cases:
            error = refusal(shop, new_files(*paths))
            assert (error.code, fault in error.message) == ("bad-path", True), paths
    assert shop.status().landings == ()


def test_a_malformed_proposal_is_told_what_is_wrong(shop):
    def with_file(**file):
        return {"title": "T", "files": [{"path": "a", **file}]}

    mistakes = [
        (b"", "not JSON"),
        (b"\xff{", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ([], "must be an object"),
        ({"title": "T", "files": []}, "at least 1"),
        ({**new_files("a"), "title": " "}, "blank"),
        (with_file(beforeDigest=None), "`files[1].content` is missing"),
        (with_file(before_digest=None, content=""), "Did you mean `beforeDigest`?"),
        (with_file(beforeDigest="abc", content=""), "64 hex digits"),
        (with_file(beforeDigest=None, content=None), "gives no beforeDigest"),
        (with_file(beforeDigest=None, content="\ud800"), "surrogate"),
        (new_files(*map(str, range(1001))), "at most 1000"),
    ]

    for content, words in mistakes:
        error = refusal(shop, content)
        assert error.code == "invalid-proposal"
        assert words in error.message


def test_the_command_refuses_more_than_two_mebibytes(shop):
    file = shop.folder / "proposal.json"
    exactly = as_bytes(new_files("a")).ljust(2 * 1024 * 1024)

    file.write_bytes(exactly + b" ")
    reply = shop.cli("propose", file, "--json")
    assert (reply.code, reply.error) == (1, "proposal-too-large")

    file.write_bytes(exactly)
    assert shop.cli("propose", file, "--json").json["state"] == "queued"


def test_the_command_reads_stdin_and_exits_as_wait_does(shop):
    first = send(shop, new_files("a"))
    options = ["--agent", "ada", "--after", str(first.id), "--wait", "--timeout", "0", "--json"]

    done = subprocess.run(
        [*LANDING, "-C", shop.path, "propose", "-", *options],
        input=as_bytes(new_files("b")),
        capture_output=True,
    )

    reply = json.loads(done.stdout)
    assert (done.returncode, reply["agent"], reply["after"]) == (4, "ada", first.id)
