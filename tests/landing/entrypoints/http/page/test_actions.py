"""Acting from the page: who may, what they are told first, and what cannot happen by accident."""

import re

import pytest
from playwright.sync_api import expect

from landing.admin import tokens
from landing.submit.commands import set_paused
from tests.deploy.deployment import traits
from tests.landing.entrypoints.http.page.proxy import tls_proxy
from tests.landing.entrypoints.http.page.reader import (
    IN_CHROMIUM,
    SAFETY,
    button,
    confirm,
    link,
    region,
    sign_in,
)
from tests.support.checks import NOTHING_BAD, check
from tests.support.project import until

pytestmark = IN_CHROMIUM
pytest_plugins = ["tests.deploy.fixtures"]


def open_as_operator(page, site, landing):
    sign_in(page, site, f"landings/{landing}")
    expect(region(page, "Changes")).to_contain_text("as merged onto")


def tab_to(page, control):
    expect(control).to_be_enabled()
    for _ in range(60):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError("the keyboard cannot reach it")


def stop_the_clock(page):
    """From here on, only the test lets time pass in the page."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 3600)


def test_an_operator_signs_in_and_approves_by_keyboard_alone(project, site, page):
    project.land("rules", SAFETY)
    page.goto(site.url)
    expect(page).to_have_title(re.compile(r"^\(2\) Overview"))

    tab_to(page, page.get_by_role("link", name="Review landing 1"))
    page.keyboard.press("Enter")
    expect(region(page, "Changes").locator(".added")).to_contain_text("+Ask first.")
    tab_to(page, button(page, "Approve"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("dialog")).to_contain_text("That token is not this lane's.")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(f"{site.token('operator')}\n")

    expect(region(page, "State")).to_contain_text("An operator approved it.")
    project.run()
    expect(region(page, "State")).to_contain_text("It is on trunk.")


def test_a_half_typed_rejection_survives_news_and_an_empty_one_is_not_sent(project, site, page):
    page.clock.set_fixed_time(0)  # The page's timed look never falls due: only events reach it.
    project.land("rules", SAFETY)
    open_as_operator(page, site, 1)
    assert "token" not in page.url
    page.get_by_role("textbox").press("Enter")
    page.keyboard.type("Not ")

    site.post("/api/pause", "operator")
    expect(page).to_have_title(re.compile(r"^\(3\)"))
    page.keyboard.type("today.\n")

    expect(region(page, "State")).to_contain_text("An operator rejected it: Not today.")


def test_a_diff_that_has_changed_is_not_approved_and_the_error_stays(project, site, page):
    page.expected += ["409"]
    lines = "".join(f"{n}\n" for n in range(9))
    project.commit({"SAFETY.md": f"Top\n{lines}"})
    project.land("rules", {"SAFETY.md": f"Top\n{lines}Ask first.\n"})
    open_as_operator(page, site, 1)
    project.commit({"SAFETY.md": f"Other\n{lines}"})
    project.run()

    button(page, "Approve").click()
    notice = page.locator("#notices")
    expect(notice).to_contain_text("no longer what you looked at")
    expect(region(page, "Changes")).to_contain_text(project.trunk()[:8])
    page.reload()
    expect(region(page, "Changes")).to_be_visible()
    expect(notice).to_contain_text("Approve landing 1: failed")
    assert project.fate(1) == ("held", "protected-path")

    button(page, "Dismiss").click()
    expect(notice).to_be_empty()


def test_a_live_landing_is_reverted_undone_and_rolled_back_each_after_asking(
    agent, project, serve, page
):
    state = {"shared": ["data/"], "snapshot": ["data/"]}
    core = agent.start(**state).release("core", traits("v2"))
    kind, rude = (agent.land(name, {f"prompts/{name}.md": name}) for name in ("kind", "rude"))
    sign_in(page, serve(), f"landings/{rude}")

    confirm(page, "Undo", f"Reverted on trunk#{rude} rude")
    expect(region(page, "State")).to_contain_text("An operator undid it.")
    project.run()
    button(page, "Retry…").click()
    expect(page.get_by_role("dialog")).to_contain_text("goes live again")
    button(page, "Not now").click()

    page.goto(page.url.replace(f"landings/{rude}", f"landings/{kind}"))
    expect(page.locator("h1")).to_contain_text("kind")
    confirm(page, "Revert", re.compile("prompts/kind.md.*needs no restart.*No lane is running"))
    expect(region(page, "State")).to_contain_text("is under way to revert it")
    set_paused(project.lane, True)
    expect(region(page, "State")).to_contain_text(re.compile(r"Revert #\d+: The lane is paused"))
    set_paused(project.lane, False)
    project.run()

    link(page, "Deploys").click()
    confirm(page, "Roll back", re.compile(f"#{core} core.*data/ goes back to"))
    expect(page.locator("#notices")).to_contain_text("came back")
    assert agent.ask()["version"] == "v1"
    assert {project.fate(each)[0] for each in (core, kind, rude)} == {"rolled-back"}


def test_an_override_asks_why_and_a_hopeless_retry_is_not_offered(project, serve, page):
    project.start(check("lint", NOTHING_BAD))
    project.branch("clash", {"README.md": "# Mine\n"})
    project.commit({"README.md": "# Theirs\n"})
    project.land("clash"), project.land("bad", {"shop/tax.py": "BAD"})
    sign_in(page, serve(), "landings/1")
    expect(region(page, "State")).to_contain_text("It conflicts")
    expect(region(page, "State").locator(".buttons button")).to_have_count(0)

    page.goto(page.url.replace("landings/1", "landings/2"))
    confirm(page, "Override", "no check and no guard", reason="The linter is wrong.")

    until(lambda: project.show(2).override == "The linter is wrong.")


def test_a_second_click_does_not_land_on_the_button_that_came_next(project, site, page):
    page.clock.install()
    sign_in(page, site)
    expect(button(page, "Pause")).to_be_visible()
    stop_the_clock(page)
    posted = []
    page.on("request", lambda sent: sent.method == "POST" and posted.append(sent.url))
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()

    page.clock.run_for(500)
    button(page, "Resume").click(force=True)
    page.keyboard.press("Enter")

    expect(button(page, "Resume")).to_be_disabled()
    assert (len(posted), project.status().paused) == (1, True)
    page.clock.resume()
    button(page, "Resume").click()
    until(lambda: not project.status().paused)


def test_a_request_that_hangs_shows_blocks_nothing_else_and_times_out(project, site, page):
    page.clock.install()
    project.land("rules", SAFETY)
    sign_in(page, site)
    page.route("**/api/pause", lambda _: None)
    expect(button(page, "Pause")).to_be_visible()
    stop_the_clock(page)
    button(page, "Pause").click()
    page.clock.run_for(2000)
    notices = page.locator("#notices")
    expect(notices).to_contain_text("Pause the laneWaiting for the server")

    link(page, "Review landing 1").click()
    expect(button(page, "Approve")).to_be_disabled()  # It may lie where that link was.
    page.clock.run_for(2000)
    button(page, "Approve").click()
    expect(region(page, "State")).to_contain_text("An operator approved it.")

    page.clock.fast_forward(20_000)
    expect(notices).to_contain_text("Pause the lane: no answer")
    link(page, "Landings").click()
    expect(notices).to_be_empty()


@pytest.mark.needs("openssl")
def test_tokens_behind_a_tls_proxy(project, serve, page):
    page.expected += ["401", "502", "ERR_"]
    project.start("")
    site, notices, role = serve(), page.locator("#notices"), page.locator(".role")
    page.set_viewport_size({"width": 360, "height": 700})
    with tls_proxy(site.url, project.folder) as url:
        page.goto(url)
        expect(button(page, "Enter a token")).to_be_visible()
        page.goto(f"{url}#token={site.token('agent')}")
        expect(role).to_be_in_viewport(ratio=1)
        expect(role).to_contain_text("agent, read only")

        button(page, "Pause").click()
        expect(page.get_by_role("dialog")).to_contain_text("you are signed in as the agent")
        page.get_by_label("Token").fill(old := site.token("operator"))
        page.keyboard.press("Enter")
        until(lambda: project.status().paused)
        project.submit("news", {"docs/news.md": ""})
        expect(region(page, "Queue")).to_contain_text("news")

        new = tokens.token(project.lane, "operator", rotate=True)
        expect(notices).to_contain_text("It has been rotated")
        page.goto(f"{url}#token={new}")
        expect(role).to_contain_text("operator")
        page.goto(f"{url}#token={old}")
        expect(notices).to_contain_text("The one that you had is kept.")
        expect(role).to_contain_text("operator")

        site.close()
        expect(notices).to_contain_text("What you see is out of date")
        button(page, "Sign out").click()
        expect(button(page, "Sign in")).to_be_visible()
        expect(page.locator("main")).to_be_empty()
        assert page.evaluate("localStorage.length") == 0
