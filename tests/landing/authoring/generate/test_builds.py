"""Real installs, builds and browsers."""

import json
import re
from pathlib import Path

import pytest

from landing.policy.tables import parse_policy
from tests.landing.authoring.generate import scripted
from tests.landing.authoring.trial import report
from tests.support.project import landing, until

pytestmark = [pytest.mark.slow, pytest.mark.needs("npm", "chromium"), pytest.mark.timeout(1800)]


def names(given):
    return [file["path"].removeprefix("site/") for file in given["files"]]


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(("stack", "pages"), [("next", "app"), ("vite-react", "src/pages")])
def test_a_faulty_site_is_repaired_across_a_kill_and_lands(pottery, project, stack, pages):
    sandbox = f"[sandbox]\nwrite = [{json.dumps(str(pottery.notes))}]"
    workspace = {"package.json": '{"workspaces": ["*"]}', "package-lock.json": "{}"}
    pottery.set_up(pottery.command + 'on_unknown = "ask-again"', workspace, sandbox)
    policy = project.on_trunk("landing.toml")
    (pottery.notes / "hold").touch()
    brief = f"{scripted.BRIEF} It is faulty."
    driver = project.spawn("generate", brief, "--into", "site", "--stack", stack)
    until(lambda: len(pottery.inputs("repair")) == 2 or driver.poll() is not None, 1500)
    assert driver.poll() is None, pottery.job("show").out
    driver.kill()
    driver.wait()
    (pottery.notes / "hold").unlink()

    resumed = pottery.job("resume")

    job, text = resumed.json, report(resumed.json)
    assert job["state"] == "done", text
    assert re.findall(r"Round (\d): building", resumed.err) == ["3", "4"]
    assert [each["id"] for each in pottery.heard()] == [*range(1, 13), 12, 13]
    unknown, mistyped, _, thrown = repairs = pottery.inputs("repair")
    assert [names(each) for each in repairs] == [[f"{pages}/classes/page.tsx"]] * 4
    assert "@landing-lane/no-such-package cannot be installed" in unknown["output"]
    assert "not assignable to type 'number'" in mistyped["output"]
    assert re.search("At /classes, on a phone and desktop: .*The kiln is cold", thrown["output"])
    assert re.search(r"`clsx` \d+\.\d+\.\d+ is installed", text)
    shots = [Path(job["report"]).parent / it for it in re.findall(r"!\[\w+\]\((.*?)\)", text)]
    assert [int.from_bytes(shot.read_bytes()[16:20]) for shot in shots] == [390, 1280] * 2

    project.run()
    assert project.show(job["landing"]).state == "landed"
    assert project.on_trunk("landing.toml") == policy
    assert "clsx" in json.loads(project.on_trunk("site/package.json"))["dependencies"]
    assert "resolved" not in project.on_trunk("site/package-lock.json")
    assert project.git("diff", "--name-only", "main^", "main", "--", ":!site") == ""


def test_a_browser_finds_what_a_build_cannot(pottery):
    bodies = {
        "/": '<h1>{facts[0]}0</h1><p className="w-9 truncate">{facts[1]}</p>'
        '<p className="sr-only">{facts[1]}</p><p className="opacity-0">{facts[1]}</p>'
        '<p className="max-md:hidden">{facts[0]}<b className="ml-2">0</b></p>',
        "/blank": '<div className="h-96" />',
        "/wide": '<p className="w-[600px]">Wide</p>',
        "/dead": '<a href="/nowhere">Go</a><img src="/gone.png" />',
        "/outside": '<img src="https://cdn.invalid/a.png" />{void console.error("Oh")}',
        "/sound": '<a href="/wide/#top">Go</a>'
        '<div className="overflow-auto"><p className="w-300"/></div>',
    }

    def page(given):
        body = bodies[given["page"]["route"]]
        head = 'import facts from "@/content/facts.json";\nexport default function Page()'
        return scripted.written(given, f"{head} {{ return <>{body}</>; }}")

    # The page that the repository ignores must still get its styles.
    started = pottery.set_up(files={".gitignore": "wide/\n"}).start("--stack", "vite-react")
    pottery.play(started, "repair", plan=lambda given: scripted.planned(*bodies), page=page)

    [given] = pottery.inputs("repair")
    assert sorted(re.sub(", as far as .*| The routes.*", "", given["output"]).split("\n\n")) == [
        f"At /, on a phone and desktop: facts[1] is not shown whole: {scripted.FACTS[1]}",
        f"At /, on a phone: facts[0] is not shown whole: {scripted.FACTS[0]}",
        "At /blank, on a phone and desktop: The page shows nothing of its own inside the layout.",
        "At /dead, on a phone and desktop: /gone.png is a 404.",
        "At /dead, on a phone and desktop: A link leads to /nowhere, which is a 404.",
        "At /outside, on a phone and desktop: It loads https://cdn.invalid/a.png from another "
        "host. All must be local.",
        "At /outside, on a phone and desktop: The console has an error: Oh",
        "At /wide, on a phone: The page scrolls sideways. It is 600 px wide in a window of 390",
    ]
    assert 'as far as <p class="w-[600px]">' in given["output"]
    folders = ["blank/", "dead/", "outside/", "", "wide/"]
    assert names(given) == [f"src/pages/{folder}page.tsx" for folder in folders]


@pytest.mark.needs("bwrap")
def test_a_build_is_walled_in_and_the_suggested_policy_checks_it(pottery, project, monkeypatch):
    """A Tailwind plugin is code that the build runs."""
    plugin = f"""import {{ existsSync }} from "node:fs";
    import {{ networkInterfaces }} from "node:os";
    const isOut = existsSync({json.dumps(str(project.path / "landing.toml"))});
    throw new Error(`checkout=${{isOut}} network=${{Object.keys(networkInterfaces())}}.`);
    """

    def page(given):
        if given["page"]["route"] == "/":
            return scripted.page(given)
        more = {"probe.js": plugin, "probe.css": '@plugin "./probe.js";\n@tailwind utilities;'}
        files = [
            {"path": f"site/src/{name}", "beforeDigest": None, "content": content}
            for name, content in more.items()
        ]
        return scripted.written(given, f'import "@/probe.css";\n{scripted.PLAIN}', *files)

    def repair(given):
        return {"files": [f | {"content": ""} for f in given["files"] if "probe" in f["path"]]}

    monkeypatch.setenv("LANDING_BROWSER", "")
    started = pottery.set_up(policy="[sandbox]").start("--stack", "vite-react")
    job = pottery.play(started, page=page, repair=repair)

    assert "checkout=false network=lo." in pottery.inputs("repair")[0]["output"]
    assert (job["state"], "Nothing was rendered" in report(job)) == ("done", True)
    [lines] = re.findall(r"(?s)```\n(\[paths\].*?)```", report(job))
    assert parse_policy(lines.encode()).deploy.command[:4] == ("npm", "--prefix", "site", "start")
    project.run()
    project.commit({"landing.toml": lines.partition("[deploy]")[0]})
    broken = project.land("broken", {"site/src/pages/page.tsx": "export default Absent;\n"})
    assert (broken.state, broken.reason) == ("rejected", "check-failed")


def test_the_demo_needs_no_key():
    reply = landing("demo", "generate", "--json")

    assert (reply.code, reply.json["job"]["state"]) == (0, "done"), reply.err
