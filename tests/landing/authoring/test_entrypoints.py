"""Jobs in `status`, over MCP and HTTP, on the page and in the demo."""

import json
import shutil
import subprocess
import sys

import anyio
import pytest
from mcp import Client

from landing.entrypoints.mcp import build_server
from tests.landing.authoring import scripted
from tests.landing.entrypoints.http.site import Site, refused
from tests.support.project import landing, until


def test_an_agent_refactors_over_mcp(trial, project):
    trial.set_up()

    async def refactor():
        async with Client(build_server(project.path, "ada")) as client:

            async def call(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            assert (await call("refactor", spec="goal ="))["error"]["code"] == "invalid-spec"
            job = await call("refactor", spec=trial.spec().read_text())
            assert job == await call("job_show", id=1) == trial.job("show").json
            while job["requests"]:
                answer = scripted.answer(request := job["requests"][0])
                job = await call("job_answer", id=1, request=request["id"], answer=answer)
            assert (await call("job_cancel", id=1))["error"]["code"] == "too-late"
            return await call("status", agent="ada")

    status = anyio.run(refactor)

    assert [(each["state"], each["landing"]) for each in status["jobs"]] == [("done", 1)]
    assert [each["id"] for each in status["landings"]] == [1]


def test_status_shows_a_job_and_an_operator_approves_it_over_http(trial, project):
    trial.set_up(trial.command).start()
    assert "landing job approve 1" in project.cli("status").out
    script = (
        "import sys; from landing.entrypoints.cli import run; run(['status'])\n"
        "assert not {'landing.authoring', 'pydantic_ai'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=project.path, check=True)

    with Site(project) as site:
        assert site.get("/api/jobs/1").json() == trial.job("show").json
        assert refused(site.get("/api/jobs/2")) == (404, "unknown-job")
        assert refused(site.post("/api/jobs/1/approve", "agent")) == (403, "operator-only")
        assert site.post("/api/jobs/1/approve", "operator").json()["state"] == "working"
        until(lambda: site.get("/api/jobs").json()[0]["state"] == "done")


@pytest.mark.slow
@pytest.mark.needs("chromium")
def test_an_operator_reads_and_approves_on_the_page(trial, project):
    from playwright.sync_api import expect, sync_playwright

    goal = "Rename <b>OLD</b> to NEW"
    trial.set_up(trial.command).start(goal=goal)
    faults = []
    with Site(project) as site, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(site.server.link(site.token("operator")))
        page.get_by_role("link", name="Review job 1").click()
        expect(page.get_by_role("group", name="The scope")).to_contain_text(goal, timeout=60_000)
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_contain_text("landing 1", timeout=120_000)
        page.get_by_role("link", name="Jobs").click()
        expect(page.get_by_role("region", name="1 job")).to_contain_text("done", timeout=60_000)

    assert faults == []


@pytest.mark.slow
def test_the_demo_holds_its_claims_and_says_that_it_is_scripted():
    reply = landing("demo", "refactor", "--json")

    assert (reply.code, reply.json["job"]["state"]) == (0, "done")
    assert "author is scripted" in reply.err
