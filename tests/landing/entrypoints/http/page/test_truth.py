"""The page must never mislead."""

import re

from playwright.sync_api import expect

from landing.rollout import commands
from landing.submit.commands import cancel, retry, set_paused
from landing.submit.reverts import submit_revert
from tests.deploy.deployment import traits
from tests.landing.entrypoints.http.page.reader import IN_CHROMIUM, SAFETY, button, link, region
from tests.support.checks import check
from tests.support.project import PYTEST, SHOP, until

pytestmark = IN_CHROMIUM
pytest_plugins = ["tests.deploy.fixtures"]

TALKS = (
    "def before(): print(*range(500), sep='\\n', flush=True); (FOLDER / 'down').exists() and 1 / 0"
)


def test_an_agent_that_goes_down_is_not_green_and_its_log_opens_at_the_end(agent, serve, page):
    agent.start(code=TALKS, watch=0)
    page.goto(serve().url)
    health = page.locator(".facts > div", has_text="Agent")
    expect(health).to_contain_text(re.compile(r"ServingUp for \d"))
    expect(health.locator(".good")).to_be_visible()

    agent.ask("POST", "/exit?3")
    expect(health).to_contain_text(re.compile("Unsteady.*1 recent exit"))
    expect(region(page, "Recent exits")).to_contain_text("exited with 3")

    (agent.folder / "down").touch()
    agent.ask("POST", "/exit?3")
    expect(region(page, "Needs you")).to_contain_text("keeps going down")
    expect(health).to_contain_text("Down")
    agent.stop()
    expect(health).to_contain_text("Stopped")
    outage = region(page, "Needs you").locator("li", has_text="keeps going down")
    expect(outage).to_contain_text("its supervisor has stopped")
    expect(page.locator(".facts .good, .deploys .good")).to_have_count(0)

    link(outage, "Open the log").click()
    log = region(page, "Log: process").locator("pre")
    expect(log).to_contain_text("ZeroDivisionError")
    expect(log).to_be_in_viewport()
    top, rest = log.evaluate("e => [e.scrollTop, e.scrollHeight - e.clientHeight - e.scrollTop]")
    assert top > 2 > rest


def test_health_is_unknown_while_the_server_does_not_answer(agent, serve, page):
    page.expected += ["ERR_"]
    agent.start()
    site = serve()
    page.goto(site.url)
    health = page.locator(".facts > div", has_text="Agent")
    expect(health).to_contain_text("Serving")

    site.close()

    expect(health).to_have_text("AgentUnknownLog")


def test_a_landing_whose_revert_crashes_says_that_it_runs(agent, project, serve, page):
    first = agent.start().release("a", {"agent/sums.py": ""})
    agent.release("b", traits("v2", "import agent.sums"))
    agent.stop()
    revert = submit_revert(project.lane, [first]).id
    project.run()
    page.goto(f"{serve().url}/#/landings/{first}")
    state = region(page, "State")
    expect(state).to_contain_text(re.compile("^running"))
    expect(state).to_contain_text("But the agent is stopped.")
    expect(link(state, f"Landing {revert}")).to_have_attribute("href", f"#/landings/{revert}")

    agent.supervise()
    until(lambda: (project.run(), project.show(revert).reverted_by)[1], timeout=180)

    expect(state).to_contain_text(re.compile("^running.*was itself rolled back"))
    link(page, "Overview").click()
    expect(region(page, "Restarts avoided")).to_contain_text(re.compile("s0% .* 1 rolled back"))
    expect(region(page, "Tests avoided")).to_contain_text("No check has chosen")

    page.goto(f"{page.url}landings/{project.show(revert).reverted_by}")
    expect(region(page, "Deploy plan")).to_contain_text("already without what it undoes")


def test_no_deploy_of_a_change_that_failed_later_looks_merely_old(agent, project, serve, page):
    late = agent.start().land("late", traits("v2", "def probed(count): count < 9 or os._exit(3)"))
    until(lambda: (project.run(), project.show(late).reverted_by)[1], timeout=180)

    page.goto(f"{serve().url}/#/deploys")

    row = region(page, "Restarts").locator("li", has=link(page, "Deploy 2"))
    expect(row).to_contain_text("taken back")


def test_a_batch_says_whose_each_path_is_and_a_failed_deploy_what_came_back(
    agent, project, serve, page
):
    old = agent.start_outside().live
    core, hot = project.submit("core", traits("v2")), agent.land("hot", {"prompts/a.md": "A"})
    site = serve()
    page.goto(f"{site.url}/#/landings/{hot}")
    expect(region(page, "Deploy plan")).to_contain_text("no path of its own needs one")
    for plan in ("Verification plan", "Deploy plan"):
        theirs = region(page, plan).locator("li", has_text="agent/traits.py")
        expect(link(theirs, f"#{core}")).to_be_visible()

    deploy = commands.release(project.lane, commands.claim(project.lane).id)
    commands.report(project.lane, deploy.id, "failed", output="No tokens.")
    link(page, "Deploys").click()
    rows = [re.compile(f"failed.*Release {old.release} came back"), re.compile("live")]
    expect(region(page, "Restarts").locator("li")).to_have_text(rows)
    link(page, "Deploy 2").click()
    expect(region(page, "Log: failure")).to_contain_text("No tokens.")


def test_lists_find_parts_and_tell_of_a_pause_and_of_what_finished_last(project, site, page):
    for name in ("sums", "other", "last"):
        project.submit(name, {f"shop/{name}.py": ""}, agent="bobby" if name == "last" else "ada")
    for landing in (2, 1):
        cancel(project.lane, landing)
    set_paused(project.lane, True)
    page.goto(site.url)
    expect(region(page, "Queue")).to_contain_text("bobby · The lane is paused")
    expect(region(page, "Finished").locator(".title")).to_have_text(["sums", "other"])

    for query, found in {
        "q=Bob": ["last"],
        "q=SUMS.py": ["sums"],
        "path=shop/other.py": ["other"],
        "state=failed": [],
        "state=broken&before=x": ["last", "other", "sums"],
    }.items():
        page.goto(f"{site.url}/#/landings?{query}")
        expect(page.locator(".row .title")).to_have_text(found)
    expect(page.locator("main")).to_contain_text("No state is called “broken”")


def test_a_cut_diff_has_its_true_counts_and_can_be_read_to_its_end(project, site, page):
    lines = f"{'wide ' * 60}\n" * 1000 + "The last line.\n"
    project.land("big", SAFETY | {"a.txt": lines, "b.txt": "x " * 150_000 + "The last word.\n"})
    page.goto(f"{site.url}/#/landings/1")
    expect(page.locator(".tally")).to_contain_text(["+1 ", "+1,001 ", "+1 "])
    expect(page.locator(".decision")).to_contain_text("Some of this change is not shown")

    for name, end in {"a.txt": "+The last line.", "b.txt": "x The last word."}.items():
        file = page.locator(".file", has_text=name)
        button(file, "Show more").click()
        expect(file.locator("td").last).to_contain_text(end)
    expect(page.locator(".decision .warning")).to_have_count(0)


def test_a_failure_names_its_cause_opens_whole_and_outlasts_a_retry(project, serve, page):
    build = check("build", "sh ui/build.sh", tiers=[2])
    project.start(PYTEST + build, SHOP | {"ui/build.sh": "true"})
    docs = {f"docs/{name}.md": "" for name in "abcd"}
    project.land("ui", docs | {"ui/build.sh": "echo No such style; exit 1"})
    tests = "".join(f"def test_{n}(): assert 0\n" for n in range(5))
    project.land("tests", {"tests/test_new.py": tests})
    site = serve()
    page.goto(f"{site.url}/#/landings/2")
    region(page, "Failure").get_by_text("2 more").click()
    expect(
        region(page, "Failure").get_by_text("test_new.py::test_4", exact=False).first
    ).to_be_visible()

    page.goto(f"{site.url}/#/landings/1")
    expect(region(page, "Failure").locator("li", has_text="Files")).to_have_text(
        "Files: ui/build.sh"
    )
    retry(project.lane, 1)
    project.run()

    expect(region(page, "Logs")).to_contain_text("attempt 1: build")
    expect(region(page, "Earlier attempts")).to_contain_text("The check build failed")
    link(region(page, "Earlier attempts"), "Open the log").click()
    expect(region(page, "Logs").locator("pre")).to_have_text(
        re.compile("^== attempt 1: build: fail.*No such style", re.DOTALL)
    )
