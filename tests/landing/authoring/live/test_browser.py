"""The conformance suite, and the faults: real Chromium against real dev servers."""

import re

import pytest
from playwright.sync_api import expect

from landing.authoring.live.rules.frameworks import FRAMEWORKS
from tests.landing.authoring.live.apps import COLOURS, FIXTURES, three
from tests.landing.authoring.live.person import Person

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium", "npm"), pytest.mark.timeout(1500)]

MOUNTED = ["mounted"] * 3
TEAS = ["Sencha: 4.00", "Assam: 3.00"]


@pytest.fixture
def visit(browser):
    """Any 404 fails the test, unless it has taken that off `missed`."""
    people = []

    def visit(app):
        people.append(Person(browser, app))
        return people[-1].open()

    yield visit
    for person in people:
        person.leave()
    assert [url for person in people for url in person.missed] == []


def is_tuned(person):
    expect(person.shown(".card")).to_have_css("padding-top", "24px")
    expect(person.shown(".card")).to_have_css("border-top-left-radius", "12px")
    expect(person.shown(".card")).to_have_css("border-top-width", "0px")
    expect(person.shown("h3.title")).to_have_css("color", "rgb(200, 0, 0)")
    expect(person.shown("li")).to_have_text(TEAS)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_conformance(live_app, visit, framework):
    app, fixture = live_app(framework), FIXTURES[framework]
    assert app.status()["roots"]["framework"] == framework
    person = visit(app)
    count, card = person.count(), person.shown(".card")

    # Pick, go, and all mount, with the page's state kept.
    person.pick(card)
    expect(person.bar).to_contain_text(app.line_of('"card"').rpartition("/")[2])
    person.say("What should change?", "Bolder")
    expect(person.bar).to_contain_text("Waiting for your agent")
    asked = app.request()
    assert fixture.loop in asked["input"]["markup"]
    assert re.findall(r"\.\w+(?= \{)", asked["input"]["css"]) == [".card", ".title", ".card"]
    job = app.answer(three)["id"]
    person.sees(job, *MOUNTED)
    for number, colour in enumerate(COLOURS, 1):
        person.show(f"Variant {number}")
        expect(card).to_have_css("background-color", colour)
        expect(person.shown("li")).to_have_text(TEAS)
    person.show("Original")
    expect(card).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(card).to_have_css("border-top-width", "1px")

    # Tune.
    person.show("Variant 2")
    expect(person.shown(".title")).to_have_css("color", "rgb(0, 0, 90)")
    person.bar.get_by_role("slider", name="Space").fill("24")
    person.show("loud")
    person.bar.get_by_role("switch", name="Round").check()
    is_tuned(person)

    # A follow-up fails to mount. The author hears of it, and nothing is reset.
    def one_throws(markup):
        broken = markup.replace("</h2>", f"{fixture.throws}</h2>") if fixture.throws else "Text"
        return [{"markup": broken}, *three(markup)[1:]]

    person.say("Ask for a change", "Sunnier")
    assert app.request()["input"]["previous"]["shown"] == 2
    app.answer(one_throws)
    person.sees(job, "failed", "mounted", "mounted")
    error = app.job(job)["variants"][0]["error"]
    assert re.search("missing|'name'|renders nothing", error)
    expect(person.cards).to_contain_text(error.partition("\n")[0])
    expect(person.cards).to_contain_text(app.url)
    assert app.request()["input"]["errors"] == [f"Variant 1: {error}"]
    is_tuned(person)
    app.answer(three)
    person.sees(job, *MOUNTED)
    expect(person.cards).to_be_hidden()
    assert [each["revision"] for each in app.job(job)["variants"]] == [3, 3, 3]
    assert len(app.revisions()) == 1
    assert person.is_on_the_same_page()
    expect(person.page.locator("#count")).to_have_text(count)

    # A reload with nothing stored, and another browser, come back to the same.
    person.page.evaluate("localStorage.clear(), sessionStorage.clear()")
    person.page.reload()
    is_tuned(person)
    is_tuned(other := visit(app))
    expect(other.bar.get_by_role("slider", name="Space")).to_have_value("24")
    other.leave()

    # The gate.
    before = app.source.read_bytes()
    person.show("Variant 3")
    person.button("Accept").click()
    expect(person.cards).to_contain_text("`var(--p-stray` is left")
    assert app.source.read_bytes() == before

    # Accept.
    person.show("Variant 2")
    person.button("Accept").click()
    expect(person.cards).to_contain_text("Variant 2 is in")
    expect(person.page.locator("[data-landing-live]")).to_have_count(0)
    is_tuned(person)
    assert app.cli("live", "stop").code == 0
    assert sorted(app.changed()) == sorted({fixture.source, fixture.sheet})
    assert app.revisions() == []
    diff = app.project.git("diff", "--unified=0").splitlines()
    lines = [line[0] + line[1:].strip() for line in diff if re.match(r"[+-](?![+-])", line)]
    [old, new] = [line for line in lines if "title" in line]
    assert new == "+" + old[1:].replace("h2", "h3")
    assert [line for line in lines if "title" not in line] == [
        "-padding: 8px;",
        "-border: 1px solid gray;",
        "+padding: calc(24 * 1px);",
        f"+background: {COLOURS[1]};",
        "+border-radius: 12px;",
        "-color: rgb(20, 20, 20);",
        "+color: rgb(200, 0, 0);",
    ]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_picked_one_of_repeated_siblings_is_replaced(live_app, visit, framework):
    person = visit(app := live_app(framework))
    person.count()
    person.pick(person.shown(".note").nth(1))
    person.say("What should change?", "Older")
    job = app.answer(lambda markup: [{"markup": markup.replace("Fresh", "Aged")}])["id"]
    person.sees(job, "mounted")
    expect(person.shown(".note")).to_have_text(["Fresh", "Aged", "Fresh"])
    expect(person.shown(".note").nth(1)).to_have_css("font-style", "italic")
    assert app.cli("live", "accept", job, 1).code == 0
    assert re.findall("Fresh|Aged", app.source.read_text()) == ["Fresh", "Aged", "Fresh"]


@pytest.mark.parametrize("framework", ["sveltekit", "react", "vue"])
def test_an_item_of_a_list_varies_in_every_row(live_app, visit, framework):
    person = visit(app := live_app(framework))
    person.count()
    person.pick(person.shown("li").nth(1))
    person.say("What should change?", "Starred")
    job = app.answer(lambda markup: [{"markup": re.sub(r"\s*</li>", " ★</li>", markup)}])["id"]
    person.sees(job, "mounted")
    expect(person.shown("li")).to_have_text([f"{tea} ★" for tea in TEAS])
    person.button("Discard").click()
    expect(person.shown("li")).to_have_text(TEAS)
    person.until(lambda: FIXTURES[framework].source not in app.changed())


def test_a_svelte_variant_follows_and_drives_the_state_of_the_page(live_app, visit):
    person = visit(app := live_app("sveltekit"))
    count = person.count()
    job = app.ask('"basket"', lambda markup: [{"markup": markup.replace("div", "aside")}])
    person.sees(job, "mounted")
    basket = person.shown("aside")
    expect(basket).to_have_text("Add Room for more 2")
    basket.get_by_label("Tea").press_sequentially("Puer")
    basket.get_by_role("button", name="Add Puer").click()
    expect(person.shown("li")).to_have_text([*TEAS, "Puer: 1.00"])
    expect(basket).to_have_text("Add Puer Puer 3")
    expect(basket).to_have_class(re.compile("full"))
    expect(basket).to_have_css("width", "300px")
    expect(basket.locator("b")).to_have_attribute("title", "Last: Puer")
    expect(person.page.locator("#count")).to_have_text(count)
    assert app.changed() == ["apps/web/src/app.html"]


def test_a_svelte_variant_that_reads_more_than_the_page_shows_is_wrapped(live_app, visit):
    person = visit(app := live_app("sveltekit"))
    person.count()

    def counting(markup):
        more = markup.replace("</h2>", ", {teas.length * 21}</h2>")
        throws = markup.replace("</h2>", "{missing(teas)}</h2>")
        return [{"markup": more, "css": ".card h2 { color: rgb(1, 2, 3) }"}, {"markup": throws}]

    person.sees(app.ask('"card"', counting), "mounted", "failed")
    assert "missing is not defined" in app.request()["input"]["errors"][0]
    expect(person.shown(".title")).to_contain_text(", 42")
    expect(person.shown(".title")).to_have_css("color", "rgb(1, 2, 3)")
    assert FIXTURES["sveltekit"].source in app.changed()


def test_the_keyboard_alone_does_it_all_inside_a_modal(live_app, visit):
    person = visit(app := live_app("sveltekit"))
    person.count()
    person.page.add_style_tag(content="* { visibility: inherit; color: red !important }")
    person.page.locator("#open").click()
    press = person.page.keyboard.press
    for key in ("Alt+l", "ArrowDown", "Enter"):
        press(key)
    expect(person.bar).to_contain_text("p.hint")
    expect(person.bar).not_to_have_css("color", "rgb(255, 0, 0)")
    person.page.keyboard.type("Shorter\n")
    words = ("Wait", "Brew")
    job = app.answer(lambda markup: [{"markup": markup.replace("Steep", w)} for w in words])["id"]
    person.sees(job, "mounted", "mounted")
    expect(person.bar.get_by_role("radio", name="Variant 1")).to_be_focused()
    press("ArrowRight")
    expect(person.shown(".hint")).to_have_text("Brew it")
    expect(person.button("Accept")).to_be_enabled()
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        press(key)
    person.until(lambda: app.job(job)["state"] == "done")
    assert "Brew it" in app.source.read_text()


def test_a_deleted_variant_is_not_called_ready_and_retry_brings_it_back(live_app, visit):
    app = live_app("sveltekit")
    job = app.ask('"card"', three)
    assert app.states(job) == ["published"] * 3
    [first] = app.revisions()
    (first / "v2.svelte").unlink()
    person = visit(app)
    person.sees(job, "mounted", "failed", "mounted")
    expect(person.cards).to_contain_text(f"{first.name}/v2.svelte")
    person.page.reload()
    expect(person.cards).to_contain_text("404")
    person.show("Variant 2")
    expect(person.button("Accept")).to_be_disabled()
    person.cards.get_by_role("button", name="Retry").click()
    person.sees(job, *MOUNTED)
    person.show("Variant 2")
    expect(person.shown(".card")).to_have_css("background-color", COLOURS[1])
    assert not first.exists()

    # Nor is the author to blame for one that goes missing after it has mounted.
    [second] = app.revisions()
    (second / "v2.json").unlink()
    person.page.reload()
    expect(person.cards).to_contain_text(f"{second.name}/v2.json")
    expect(person.button("Accept")).to_be_disabled()
    person.cards.get_by_role("button", name="Retry").click()
    expect(person.shown(".card")).to_have_css("background-color", COLOURS[1])
    assert app.job(job)["metrics"]["requests"] == 1
    person.missed[:] = [url for url in person.missed if "/v2." not in url]


def test_a_follow_up_that_comes_to_nothing_says_so_and_the_variants_stay(live_app, visit):
    person = visit(app := live_app("html"))
    person.sees(job := app.ask('"card"', three), *MOUNTED)
    person.say("Ask for a change", "Sunnier")
    (file := app.project.folder / "answer.json").write_text("{}")
    for _ in range(3):
        app.cli("job", "answer", job, app.request()["id"], file)
    expect(person.cards).to_contain_text("Nothing has changed")
    expect(person.shown(".card")).to_have_css("background-color", COLOURS[0])
    expect(person.button("Accept")).to_be_enabled()


def test_a_wrong_root_is_named_with_its_url(live_app, new_app, browser):
    served, wrong = live_app("react"), new_app("html")
    person = Person(browser, served)
    wrong.start(served.url)
    problem = person.until(lambda: wrong.status()["problem"])
    assert (problem["code"], problem["root"]) == ("preview_unreachable", str(wrong.root))
    assert problem["url"].startswith(f"{served.url}node_modules/")

    # A page that does load this bar says the same.
    served.cli("live", "stop")
    person.page.goto(served.url)
    person.page.add_script_tag(url=f"{wrong.status()['helper']}/main.js", type="module")
    expect(person.cards).to_contain_text(f"does not serve {wrong.root}")
    assert not wrong.status()["attached"]
    person.leave()


def test_accept_works_with_the_dev_server_stopped(new_app, visit):
    person = visit(app := new_app("html").serve().start())
    person.sees(job := app.ask('"card"', three), *MOUNTED)
    app.stop_serving()
    person.button("Accept and submit").click()
    person.until(lambda: app.job(job)["state"] == "done")
    app.project.run()
    assert app.project.fate(app.job(job)["landing"])[0] == "landed"
    assert '"card sunny"' in app.project.on_trunk("index.html")
    app.cli("live", "stop")
    assert app.changed() == []
