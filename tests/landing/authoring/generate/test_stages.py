"""The pipeline up to its first build. A forbidden import is a fault that needs no npm."""

import base64
import json
import re
import struct
import zlib

import pytest

from tests.landing.authoring.generate import scripted
from tests.landing.authoring.provider import completion
from tests.landing.authoring.trial import in_turn, report

pytestmark = pytest.mark.needs("npm")

FETCHES = f'import {{ Inter }} from "next/font/google";\n{scripted.PLAIN}'
SKILL = (
    "\ufeff---\r\nname: {0}\r\ndescription: For {1}.\r\nmetadata:\r\n  sections: {1}\r\n"
    "  keywords: raw, pottery\r\n---\r\nThe body of {0}.\r\n"
)


def chunk(kind, data):
    return struct.pack(">I4s", len(data), kind) + data + zlib.crc32(kind + data).to_bytes(4)


PNG = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
PNG += chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")


def new(path):
    return {"path": f"site/{path}", "beforeDigest": None, "content": "export {};\n"}


def test_the_stages_come_in_order_and_a_job_beyond_repair_keeps_its_work(
    pottery, project, monkeypatch
):
    monkeypatch.setenv("LANDING_GENERATE_PAGE_EXTRA_RULES", "house")
    trunk = pottery.set_up(files={".landing/rules/house.md": "Never use teal."}).project.trunk()
    (shot := pottery.folder / "shot.png").write_bytes(PNG)
    first = pottery.start("--screenshot", shot)

    def page(given):
        is_home = given["page"]["route"] == "/"
        return scripted.page(given) if is_home else scripted.written(given, FETCHES)

    job = pottery.play(first, page=page, repair=lambda given: {"files": []})

    assert len(first.json["requests"]) == 3
    kinds = [each["kind"][9:] for each in sorted(pottery.asked, key=lambda each: each["id"])]
    assert kinds == [
        *("analyze", "intent", "extract", "plan", "layout", "design", "architect"),
        *["skill"] * 2 + ["page"] * 2 + ["repair"] * 5,
    ]
    assert base64.b64decode(pottery.inputs("layout")[0]["screenshot"]["data"]) == PNG
    assert [each["id"] for each in pottery.asked if "teal" in each["system"]] == [11, 10]
    given = pottery.inputs("page")[0]
    layout, stylesheet, main = given["files"]
    assert layout["content"].endswith("// by the architect\n")
    assert {"  --color-accent: #b4532a;", "  --gap: 3px;"} < set(stylesheet["content"].split("\n"))
    assert main == {"path": "site/app/classes/page.tsx", "beforeDigest": None, "content": None}
    assert (given["facts"], given["layout"]) == (scripted.FACTS, "Two columns.")
    assert [file["path"] for file in pottery.inputs("repair")[4]["files"]] == [main["path"]]

    assert (job["state"], job["reason"], project.trunk()) == ("failed", "out-of-repairs", trunk)
    assert json.loads(pottery.on_branch(job, "site/content/facts.json")) == scripted.FACTS
    assert "A &lt;kiln&gt;" in pottery.on_branch(job, "site/public/images/kiln.svg")
    assert "/.next/" in pottery.on_branch(job, "site/.gitignore")
    assert not (project.path / "site").exists()
    assert "Nothing was rendered" in report(job)
    assert not re.search(r"(?<!\\)<", re.sub(r"(?ms)^```$.*?^```$", "", report(job)))


def test_an_answer_that_oversteps_is_refused_by_name(pottery):
    def with_stylesheet(given):
        return scripted.written(given, FETCHES, given["files"][1] | {"content": ""})

    def with_card(given):
        return scripted.written(given, FETCHES, new("components/card.tsx"))

    job = pottery.play(
        pottery.set_up().start(),
        "repair",
        extract=in_turn(lambda given: {"facts": ["Since 1901"]}, scripted.extract),
        plan=in_turn(
            lambda given: scripted.planned("/", "/../up"),
            lambda given: scripted.planned("/", "/a", "/A/"),
            scripted.plan,
        ),
        architect=in_turn(lambda given: {"files": [new("app/page.tsx")]}, scripted.architect),
        page=in_turn(
            with_stylesheet,
            with_card,
            with_card,
            lambda given: {"files": []},
            lambda given: scripted.written(given, FETCHES),
        ),
    )

    assert (job["stage"], pottery.problems()) == (
        "build",
        [
            *("not-in-brief", "route-leaves-app", "duplicate-route", "path-not-allowed"),
            *("path-not-allowed", "path-taken", "file-needed"),
        ],
    )


def test_keywords_choose_where_the_author_fails_and_only_chosen_bodies_are_sent(pottery):
    skills = {
        ".landing/skills/clay/SKILL.md": SKILL.format("clay", "hero"),
        ".landing/skills/prices/SKILL.md": SKILL.format("prices", "pricing"),
        ".landing/skills/broken/SKILL.md": "No front matter.",
    }
    (pottery.notes / "no-skill").touch()
    (pottery.notes / "no-page").touch()
    pottery.set_up(pottery.command, skills).start()

    job = pottery.job("resume").json

    assert (job["reason"], job["stage"]) == ("author-unavailable", "pages")
    [asked, _] = pottery.inputs("skill")
    assert [each["id"] for each in asked["candidates"]] == [
        *("bold", "brutalist", "clay", "glassmorphism", "minimal")
    ]
    assert pottery.inputs("page")[0]["skills"] == [{"id": "clay", "body": "The body of clay."}]
    assert {each["kind"] for each in pottery.heard() if "The body of" in str(each)} == {
        "generate.page"
    }
    assert "hero: clay, by keyword score" in report(job)
    assert "broken/SKILL.md: it must start with front matter" in report(job)


def test_a_choice_that_is_no_candidate_or_no_answer_costs_no_second_request(pottery):
    choices = in_turn(lambda given: {"skill": "baroque"}, lambda given: "not JSON")

    job = pottery.play(pottery.set_up().start(), "page", skill=choices)

    chosen = [[it["id"] for it in each["input"]["skills"]] for each in job["requests"]]
    assert (chosen, len(pottery.inputs("skill"))) == ([["brutalist"]] * 2, 2)


def test_a_model_is_shown_the_screenshot_as_an_image(pottery, provider):
    steps = [scripted.analyze, scripted.intent, scripted.extract, scripted.plan, scripted.layout]
    provider.reply = lambda system, given, problem: completion(json.dumps(steps.pop(0)(given)))
    (shot := pottery.folder / "shot.png").write_bytes(PNG)

    pottery.set_up(provider.settings + "parallel = 1\nmax_requests = 5")
    job = pottery.start("--screenshot", shot).json

    text, image = provider.calls[-1][1]["messages"][1]["content"]
    data = base64.b64encode(PNG).decode()
    assert image["image_url"]["url"] == f"data:image/png;base64,{data}"
    assert (data in text["text"], job["reason"], job["stage"]) == (False, "budget", "design")


def test_a_bad_order_has_a_name_and_starts_nothing(pottery, project, monkeypatch):
    pottery.set_up(files={"docs/a.md": "", "kept/.gitkeep": ""})
    project.write({"draft/notes.txt": "mine", "cut.png": PNG[:-20], "big.png": PNG + bytes(2**21)})
    (project.path / "docs/a.md").unlink()
    (project.path / "out").symlink_to(pottery.notes)
    start = pottery.start

    assert start(brief="\ufeff \r\n").error == "empty-brief"
    assert {start(brief=it).error for it in ("caf\udce9", "draft/notes.txt")} == {"bad-brief"}
    assert {start(into=it).error for it in ("docs", "draft", ".")} == {"folder-not-empty"}
    unfit = ("../x", "out/x", ".git/x", "author.py", "author.py/x", "cut.png", "a*b", "")
    assert {start(into=it).error for it in unfit} == {"bad-folder"}
    unreadable = (project.path / it for it in ("cut.png", "absent.png", "author.py", "draft"))
    assert {start("--screenshot", it).error for it in unreadable} == {"unreadable-screenshot"}
    assert start("--screenshot", project.path / "big.png").error == "screenshot-too-large"
    assert start("--stack", "../rules").error == "unknown-stack"
    with monkeypatch.context() as patch:
        patch.setattr("shutil.which", lambda program: None)
        assert start().error == "node-missing"

    assert project.cli("job", "list", "--json").json == []
    assert (project.path / "draft/notes.txt").read_text() == "mine"
    assert start(into="./kept/").json["title"].startswith("Generate kept: A raw site")


@pytest.mark.slow
def test_a_failed_install_blocks_and_spends_no_repair(pottery, monkeypatch):
    monkeypatch.setenv("NPM_CONFIG_OFFLINE", "true")
    monkeypatch.setenv("NPM_CONFIG_CACHE", str(pottery.folder / "empty"))

    job = pottery.set_up(pottery.command).start(brief=f"{scripted.BRIEF} It is faulty.").json

    assert (job["state"], job["reason"], pottery.inputs("repair")) == ("blocked", "no-verdict", [])
    assert "packages.log" in job["next"]
