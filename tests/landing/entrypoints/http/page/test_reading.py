"""Reading the page: what it shows, and how it keeps one's place."""

import os
import re
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from landing.rollout.commands import claim, release, report
from landing.submit.commands import cancel
from ops.bench.support import fill
from tests.landing.checks.workers.fleet import Fleet
from tests.landing.entrypoints.http.page.reader import IN_CHROMIUM, SAFETY, button, link, region
from tests.landing.entrypoints.http.site import OUTSIDE_SUPERVISOR
from tests.support.evals import Eval, prompt
from tests.support.project import PYTEST, SHOP, until

pytestmark = IN_CHROMIUM

MARKUP = "<img src=x onerror=alert(1)><b>bold"


def test_the_overview_follows_the_lane_and_a_landing_shows_its_reasons(project, serve, page):
    through = {"shop/till.py": "from shop.tax import RATE\n"}
    till = {
        "tests/test_till.py": "from shop import till\n\n\ndef test_it():\n    assert till.RATE\n"
    }
    project.start(PYTEST + OUTSIDE_SUPERVISOR, SHOP | through | till)
    page.goto(serve().url)
    expect(region(page, "Needs you")).to_contain_text("No lane is running")

    project.submit("vat", {"shop/tax.py": "RATE = 20  # percent\n"}, agent="ada")
    expect(region(page, "Queue")).to_contain_text(re.compile("vat.*ada.*queued"))
    project.run()
    deploy = release(project.lane, claim(project.lane).id)
    for word in ("ready", "live"):
        report(project.lane, deploy.id, word)
    project.land("kind", {"prompts/system.md": "Be kind.\n"})

    expect(page.locator(".facts")).to_contain_text(f"Live{project.trunk()[:8]}same as trunk")
    expect(region(page, "Deploys")).to_contain_text("for shop/tax.py")
    expect(region(page, "Time to land").locator("rect.spent, rect.over")).to_have_count(2)
    expect(region(page, "Tests avoided")).to_contain_text("1 of 3 test files")
    expect(region(page, "Restarts avoided")).to_contain_text("1 restart for 2 landings")

    region(page, "Finished").get_by_role("link", name="vat").click()
    chain = page.locator(".chain", has_text="test_till").locator("code")
    expect(chain).to_have_text(["shop/tax.py", "shop/till.py", "tests/test_till.py"])
    expect(region(page, "Verification plan")).to_contain_text("Tier 3, set by shop/tax.py")
    expect(region(page, "Deploy plan")).to_contain_text(re.compile("Restart.*shop/tax.py"))
    expect(region(page, "Timeline")).to_contain_text("Landed on trunk")
    expect(region(page, "Logs")).to_contain_text("2 passed")

    link(page, "Deploys").click()
    link(region(page, "Restarts"), "Deploy 1").click()
    expect(region(page, "Restart")).to_contain_text("It carries #1")


def test_markup_stays_text_and_nothing_overflows_a_phone(project, serve, page):
    project.start(
        '[[check]]\nname = "<i>lint"\nrun = "cat shop/noise; test ! -e shop/bad"',
        SHOP | {"shop/noise": ""},
    )
    odd = os.fsdecode(b"caf\xe9")
    files = {f"shop/{MARKUP}{'long' * 40}.py": "", f"shop/{odd}.py": "", "shop/bad": ""}
    noise = f"\x1b[31m{MARKUP}\x1b[0m \u202eevil\n{'wide' * 200}\n"
    project.branch("odd", files | {"shop/noise": noise}, title=MARKUP + "long" * 30)
    project.land("odd", agent=MARKUP)
    project.land("rules", {"SAFETY.md": noise})
    site = serve()
    page.set_viewport_size({"width": 360, "height": 700})

    for route, title in {
        "": "Overview",
        "landings": "Landings",
        "landings/2": "Landing 2",
        "landings/1?diff=1": "Landing 1",
    }.items():
        page.goto(f"{site.url}/#/{route}")
        expect(page).to_have_title(re.compile(title))
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360

    expect(region(page, "Logs")).to_contain_text(f"{MARKUP} \\u{{202e}}evil")
    expect(region(page, "Verification plan")).to_contain_text("caf\\u{dce9}.py")
    expect(page.locator("h3")).to_have_text("<i>lint")


def test_a_reload_or_a_dropped_connection_returns_to_the_same_view(project, serve, page):
    page.expected += ["ERR_CONNECTION", "ERR_EMPTY_RESPONSE"]
    project.start("")
    site = serve()
    for agent in ("ada", "bo"):
        project.submit(f"by-{agent}", {f"docs/{agent}.md": ""}, agent=agent)
    page.goto(f"{site.url}/#/landings")
    page.get_by_label("Search").fill("BO")
    button(page, "Filter").click()
    titles = page.locator(".row .title")
    expect(titles).to_have_text(["by-bo"])
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("BO")

    site.close()
    expect(page.locator("#notices")).to_contain_text("What you see is out of date")
    expect(titles).to_have_text(["by-bo"])
    project.submit("meanwhile", {"docs/more.md": ""}, agent="bo")
    serve(port=urlsplit(site.url).port)

    expect(titles).to_have_text(["meanwhile", "by-bo"])
    expect(page.locator("#notices")).to_be_empty()


@pytest.mark.needs("redis-server")
def test_the_overview_says_who_is_running_what(project, serve, page, tmp_path):
    with closing(Fleet(tmp_path)) as fleet:
        project.start('[[check]]\nname = "slow"\nrun = "sleep 600"', SHOP, "--broker", fleet.url)
        fleet.start_worker("kestrel", project.path, slots=2)
        project.submit("tax", {"shop/tax.py": "RATE = 21\n"})
        lane = project.spawn("run")
        page.goto(serve().url)

        expect(region(page, "Running now")).to_contain_text("slowfor #1 on kestrel")
        expect(region(page, "Running now")).to_contain_text("1 of 2 busy")
        expect(region(page, "Needs you")).to_have_text("Nothing needs you.")
        lane.terminate()
        lane.wait(30)


def test_a_long_log_is_read_in_pages_and_downloads_whole(project, serve, page):
    project.start('[[check]]\nname = "count"\nrun = "seq 30000"')
    project.land("tax", {"shop/tax.py": "RATE = 21\n"})
    page.goto(f"{serve().url}/#/landings/1")
    expect(region(page, "Logs")).to_contain_text("Bytes 0 to 65,536")

    page.get_by_role("link", name="End", exact=True).click()

    expect(page.locator("pre")).to_contain_text("29999 30000")
    with page.expect_download() as download:
        button(page, "Download all").click()
    assert "".join(f"{n}\n" for n in range(1, 30001)) in download.value.path().read_text()


def test_a_private_lane_shows_nothing_until_a_token_is_given(project, serve, page):
    project.start("")
    project.submit("secret-plan", {"docs/plan.md": ""})
    site = serve(private=True)
    page.goto(site.url)

    button(page, "Enter a token").click()
    page.get_by_label("Token").fill(site.token("operator"))
    page.keyboard.press("Enter")
    expect(region(page, "Queue")).to_contain_text("secret-plan")
    button(page, "Pause").click()
    until(lambda: project.status().paused)

    button(page, "Sign out").click()
    expect(button(page, "Enter a token")).to_be_visible()
    assert "secret-plan" not in page.content()


def test_a_page_on_another_port_can_neither_read_nor_write(project, site, page, tmp_path):
    page.expected += ["CORS", "ERR_FAILED", "403"]
    (tmp_path / "other").mkdir()
    (tmp_path / "other/index.html").write_text('<link rel="icon" href="data:,">')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    attempt = "([url, options]) => fetch(url, options).then(() => 'read', () => 'refused')"
    write = {"method": "POST", "headers": site.signed("operator")}

    assert page.evaluate(attempt, [f"{site.url}/api/status", {}]) == "refused"
    assert page.evaluate(attempt, [f"{site.url}/api/pause", write]) == "refused"
    assert not project.status().paused


CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) =>
    e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const hasText = (e) => [...e.childNodes].some((n) => n instanceof Text && n.data.trim());
  return [...document.body.querySelectorAll("*")]
    .filter((e) => hasText(e) && e.checkVisibility())
    .map((e) => {
      const [ink, ground] = [light([getComputedStyle(e).color]), light(behind(e))];
      return [Math.max(ink / ground, ground / ink), e.textContent];
    });
}"""


def test_all_text_has_enough_contrast_in_light_and_dark(project, site, page):
    project.land("kind", {"prompts/system.md": "Be kind.\n"})
    project.land("nothing", {})
    project.land("rules", SAFETY | {"README.md": "# Store\n"})
    grounds = set()

    for route, title in (("", "Overview"), ("landings/3", "Landing 3")):
        page.goto(f"{site.url}/#/{route}")
        expect(page).to_have_title(re.compile(title))
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            grounds.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
            worst, text = min(page.evaluate(CONTRAST))
            assert worst >= 4.5, text

    assert len(grounds) == 2


def test_a_score_is_shown_with_its_trend(page, project, serve):
    Eval(project.folder).start(project, score=0.8)
    ids = [project.land(f"to-{score}", prompt(score)).id for score in (0.86, 0.9, 0.87, 0.6)]
    page.goto(serve().url)
    trend = region(page, "Score of evals")
    expect(trend).to_contain_text("0.87 on trunk; the mark is 0.9")

    trend.locator("svg a").nth(2).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"#{ids[1]}")
    expect(region(page, "Verification plan")).to_contain_text("score 0.9 in 2 runs · mark 0.86")
    expect(trend.locator(".own")).to_have_count(1)


def test_a_list_has_a_count_and_newer_and_keeps_its_place_on_back(project, site, page):
    fill(project.lane, 120)
    page.goto(f"{site.url}/#/landings")
    link(page, "Older").click()
    expect(page.locator(".pages")).to_contain_text("51 to 100 of 120")
    link(page, "Older").click()
    expect(page.locator(".pages")).to_contain_text("101 to 120 of 120")
    link(page, "Newer").click()
    row = page.locator('a[href="#/landings/30"]')
    row.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    assert place > 0

    row.click()
    expect(region(page, "State")).to_be_visible()
    page.go_back()

    expect(row).to_be_focused()
    assert page.evaluate("scrollY") == place


def test_the_focus_follows_a_row_to_another_list(project, site, page):
    for name in "ab":
        project.submit(name, {f"docs/{name}.md": ""})
    page.goto(site.url)
    region(page, "Queue").get_by_role("link").first.focus()

    cancel(project.lane, 1)

    expect(region(page, "Finished").locator(".row")).to_be_focused()


def test_titles_stay_as_written_links_look_like_links_and_terms_explain(project, site, page):
    title = "תיקון `landing up` 12"
    project.branch("kind", {"prompts/system.md": "Be kind."}, title=title)
    project.land("kind")
    page.goto(f"{site.url}/#/landings/1")

    for place in (page.locator("h1"), region(page, "Timeline")):
        expect(place.locator("bdi").first).to_have_text(title)
    expect(link(page, "prompts/system.md")).to_have_css("text-decoration-line", "underline")
    for term, meaning in {"hot": "no restart", "Tier 1": "How much a change must prove"}.items():
        button(page, term).click()
        expect(page.locator("#meaning")).to_be_visible()
        expect(page.locator("#meaning")).to_contain_text(meaning)
        page.keyboard.press("Escape")
