"""`landing live` with no browser: accepts, edits, kills, and who may talk to the helper."""

import json
import os
import signal
import socket
import sys
from contextlib import contextmanager
from unittest.mock import Mock, patch

import pytest

from landing.authoring.live import checkout
from tests.landing.authoring.live.apps import COLOURS, PATIENCE, request, three
from tests.landing.authoring.provider import Provider, completion
from tests.support.project import landing, until

pytestmark = [pytest.mark.slow, pytest.mark.needs("npm")]


@pytest.fixture
def url():
    """A port of ours, where no dev server answers."""

    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def edit(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode(), 1))


def test_the_roots_are_found_from_any_folder_and_a_stop_sweeps(new_app, url):
    app = new_app("sveltekit").start(url)
    repository, elsewhere = app.project.path, app.project.folder / "worktree"
    app.project.git("worktree", "add", "-q", "--detach", str(elsewhere))
    second = landing("-C", elsewhere, "live", "--url", url, "--json").json
    assert second["pid"] == app.helper.pid
    assert (second["roots"]["app"], second["roots"]["context"]) == (str(app.root), str(repository))

    (repository / "DESIGN.md").write_text("Cold steel.")
    asked = landing("-C", app.root / "src", "live", "ask", "routes/+page.svelte:16", "x", "--json")
    given = asked.json["requests"][0]["input"]
    assert given["markup"].startswith("<ul>\n\t{#each teas")
    assert (given["framework"], given["count"]) == ("sveltekit", 3)
    assert "Cold steel." in given["context"]
    job = app.answer(lambda markup: [{"markup": markup}])
    assert (job["state"], job["reason"]) == ("waiting", "choice")

    assert landing("-C", elsewhere, "live", "stop").code == 0
    assert app.helper.wait(PATIENCE) == 0
    assert app.project.git("status", "--porcelain", "--ignored") == "M DESIGN.md"


def test_a_kill_leaves_nothing_in_the_source_and_the_next_start_goes_on(new_app, url):
    app = new_app("react").start(url)
    job = app.ask('"card"', three)
    assert app.changed() == ["index.html", "src/App.jsx"]
    stale = app.source.read_bytes()
    os.killpg(app.helper.pid, signal.SIGKILL)
    until(lambda: not app.changed() and not app.revisions(), PATIENCE)

    app.source.write_bytes(stale)  # An editor saves what it had.
    app.start(url)
    until(lambda: len(app.changed()) == 2 and app.revisions(), PATIENCE)
    assert app.cli("live", "accept", job, 1).code == 0
    app.cli("live", "stop")
    assert app.changed() == ["src/App.css", "src/App.jsx"]
    assert "anding" not in app.project.git("diff")


class KilledError(BaseException):
    pass


@contextmanager
def before(step, file, action):
    """Something happens once, just before that step of writing the file."""
    real, due = getattr(checkout, step), [action]

    def late(written, text):
        if written == file and due:
            due.pop()()
        real(written, text)

    with patch.object(checkout, step, late):
        yield


def die_between_two_files(app):
    job = app.ask('"card"', three)
    dying = before("_put", app.root / "src/App.css", Mock(side_effect=KilledError))
    with dying, pytest.raises(KilledError):
        app.cli("live", "accept", job, 1)
    return job


@pytest.mark.parametrize(
    ("is_edited", "then"), [(False, "stop"), (True, "stop"), (False, "discard 1")]
)
def test_an_accept_that_dies_between_two_files_is_finished_or_taken_back(new_app, is_edited, then):
    job, sheet = die_between_two_files(app := new_app("react")), app.root / "src/App.css"
    assert app.changed() == ["src/App.jsx"]
    if is_edited:
        edit(sheet, "italic", "normal")
    app.cli("live", *then.split())
    ended = app.job(job)
    assert (ended["state"], ended["reason"]) == (("done", None), ("blocked", "drift"))[is_edited]
    assert ("sunny" in app.source.read_text(), "sunny" in sheet.read_text()) == (not is_edited,) * 2
    assert ("normal" in sheet.read_text()) == is_edited


def test_a_running_helper_finishes_an_accept_that_died(new_app, url):
    job = die_between_two_files(app := new_app("react").start(url))
    until(lambda: app.job(job)["state"] == "done", PATIENCE)
    assert "sunny" in (app.root / "src/App.css").read_text()


def test_an_accept_writes_nothing_on_a_full_disk_or_over_a_save_at_the_last_moment(new_app):
    app = new_app("react")
    job, sheet = app.ask('"card"', three), app.root / "src/App.css"
    with before("_write_aside", sheet, Mock(side_effect=OSError(28, "No space left"))):
        refused = app.cli("live", "accept", job, 1).json
    assert (refused["reason"], app.changed()) == ("choice", [])
    assert "No space left" in refused["message"]

    with before("_write_aside", sheet, lambda: edit(sheet, "italic", "oblique")):
        assert app.cli("live", "accept", job, 1).json["reason"] == "drift"
    assert (app.changed(), "oblique" in sheet.read_text()) == (["src/App.css"], True)


def test_an_edit_meanwhile_is_kept_and_the_accept_says_so(new_app, url):
    app = new_app("react")
    job, sheet = app.ask('"card"', three), app.root / "src/App.css"

    for file, old, new in [(app.source, "Seen", "Viewed"), (sheet, "gray", "black")]:
        edit(file, old, new)
        refused = app.cli("live", "accept", job, 2)
        assert (refused.code, refused.json["reason"]) == (3, "drift")
        assert new in file.read_text()
        edit(file, new, old)

    app.start(url)
    until(lambda: "card sunny" in app.source.read_text(), PATIENCE)
    edit(app.source, "Sencha", "Matcha")
    edit(app.source, '"card sunny"', '"card mine"')
    tuned = ("--set", "space=12", "--set", "tone=loud", "--submit")
    accepted = app.cli("live", "accept", job, 2, *tuned).json
    assert "You edited src/App.jsx meanwhile, and your edit is kept." in accepted["message"]
    assert "No browser has shown it." in accepted["message"]
    assert "Matcha" in app.source.read_text()
    [kept] = (app.project.home / "live/kept").iterdir()
    assert "card mine" in kept.read_text()
    assert str(kept) in accepted["message"]

    app.project.run()
    assert "Sencha" in app.project.on_trunk("src/App.jsx")
    assert "padding: calc(12 * 1px)" in app.project.on_trunk("src/App.css")
    assert "anding" not in app.project.on_trunk("index.html")


def test_the_formatter_runs_and_a_file_keeps_its_line_ends(new_app):
    app = new_app("react")
    crlf = app.source.read_text().replace("\n", "\r\n")
    app.project.commit({".prettierrc": '{"jsxSingleQuote": true}', "src/App.jsx": crlf})
    job = app.ask("Fresh", lambda _: [{"markup": '<p   className="new">Aged</p>'}])
    assert app.cli("live", "accept", job, 1).code == 0
    assert b"      <p className='new'>Aged</p>\r\n" in app.source.read_bytes()


def test_a_variant_that_does_not_compile_goes_back_and_is_never_written(new_app):
    app = new_app("vue")

    def broken(markup):
        return [{"markup": markup.replace("count", "count +")}, {"markup": markup, "css": "a {"}]

    job = app.ask('"card"', lambda markup: [*broken(markup), three(markup)[0]])
    assert app.states(job) == ["failed", "failed", "published"]
    assert len(app.request()["input"]["errors"]) == 2
    assert app.cli("live", "accept", job, 1).error == "variant-failed"
    assert app.cli("live", "accept", job, 4).error == "unknown-variant"
    assert app.cli("live", "accept", job, 3, "--set", "a=1").error == "unknown-param"
    assert app.changed() == []
    assert app.cli("live", "accept", job, 3).json["state"] == "done"
    assert f"\n\n.sunny {{\n  background: {COLOURS[0]};\n}}\n\n@media" in app.source.read_text()
    assert app.cli("live", "accept", job, 3).error == "no-variants"


def test_what_cannot_be_varied_is_refused_by_name(new_app):
    app = new_app("react")
    element = "export default () => <p>a</p>;\n"
    app.project.write(
        {
            "src/a.jsx": f"// @generated\n{element}",
            "dist/b.jsx": element,
            "src/c.jsx": element,
            ".gitattributes": "c.jsx linguist-generated\n",
        }
    )
    for place, code in {
        "src/a.jsx:2": "generated-file",
        "dist/b.jsx:1": "generated-file",
        "src/c.jsx:1": "generated-file",
        "src/App.jsx:1": "element-not-found",
        "src/App.css:1": "unreadable-source",
        "src/None.jsx:1": "unreadable-source",
        "src/App.jsx": "usage",
    }.items():
        assert (place, app.cli("live", "ask", place, "Bolder").error) == (place, code)
    assert app.cli("live", "ask", "src/App.jsx:13", " ").error == "bad-instruction"
    assert app.cli("live", "--url", "ftp://127.0.0.1").error == "bad-url"
    assert app.cli("live", "wait", "--timeout", 0).code == 4


@pytest.mark.parametrize("kind", ["command", "model"])
def test_a_command_or_a_model_answers_before_ask_returns(new_app, kind):
    answer = json.dumps({"variants": [{"markup": "<p>Aged</p>"}]})
    with Provider() as provider:
        provider.reply = lambda *_: completion(answer)
        authors = {
            "command": f"command = {json.dumps([sys.executable, '-c', f'print({answer!r})'])}",
            "model": provider.settings,
        }
        app = new_app("html", f"[author]\n{authors[kind]}\n")
        asked = app.cli("live", "ask", app.line_of("Fresh"), "Older", "--count", 1)
    assert (asked.code, asked.json["reason"]) == (3, "choice")
    assert [(each["state"], each["revision"]) for each in asked.json["variants"]] == [
        ("published", 1)
    ]
    assert app.cli("live", "discard", asked.json["id"]).json["state"] == "cancelled"
    assert app.project.git("branch", "--format=%(refname:short)") == "main"


def test_no_other_site_can_read_the_token_or_drive_the_helper(new_app, url):
    app = new_app("html").start(url)
    helper, ours = app.status()["helper"], {"Origin": url}
    [probe] = app.root.glob("node_modules/.landing-live/*/probe.json")
    probed = {"url": "", **json.loads(probe.read_text())}
    token = json.loads(request(f"{helper}/probed", probed, **ours)[2])["token"]
    assert token not in app.source.read_text() + probe.read_text()
    assert request(f"{helper}/watch", {"seen": -1, "token": token}, **ours)[0] == 200
    assert request(f"{helper}/watch", {"seen": -1, "token": "other"}, **ours)[0] == 403
    assert b"token" not in request(f"{helper}/probed", {"url": "", "proof": "x"}, **ours)[2]
    for headers in ({}, {"Origin": helper}, {"Origin": "null"}, {**ours, "Host": "shop.test"}):
        for path, body in [("main.js", None), ("probed", probed), ("watch", {"token": token})]:
            status, told, _ = request(f"{helper}/{path}", body, **headers)
            assert (status, told["Access-Control-Allow-Origin"]) == (403, None)


@pytest.mark.needs("chromium")
def test_the_demo_holds():
    told = landing("demo", "live", "--json")
    assert told.code == 0, told.out
    assert [each["state"] for each in told.json["job"]["variants"]] == ["mounted"] * 3
    assert told.json["job"]["landing"] == 1
