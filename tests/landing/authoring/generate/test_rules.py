from xml.etree import ElementTree

import pytest

from landing.authoring.generate import stacks
from landing.authoring.generate.rules import answers, facts, faults, npm, skills, tokens
from landing.authoring.generate.rules.app import App
from landing.authoring.generate.rules.sources import Sources
from landing.authoring.rules.requests import BadAnswerError
from landing.policy.tables import parse_policy
from tests.landing.authoring.generate.scripted import planned

APP = App(folder="my site", stack=stacks.load("next"))
HOME, ABOUT, CARD, LAYOUT = map(
    APP.path, ("app/page.tsx", "app/about/page.tsx", "components/card.tsx", "app/layout.tsx")
)
SOURCES = Sources(APP, {HOME: "", ABOUT: 'import "@/components/card";', CARD: "", LAYOUT: ""})
PAGES = answers.Plan.model_validate(planned("/", "/about")).pages


@pytest.mark.parametrize(
    ("route", "code"),
    [
        *((it, "route-leaves-app") for it in ("/../a", "..", "//host/a", "https://a", "/a\\b")),
        *((it, "bad-route") for it in ("a", "", "/a b", "/[id]", "/a//b", "/_next", "/a\n")),
        ("/", "duplicate-route"),
    ],
)
def test_a_route_is_refused_by_name(route, code):
    with pytest.raises(BadAnswerError, match=f"^{code}:"):
        answers.check_plan(answers.Plan.model_validate(planned("/", route)))


@pytest.mark.parametrize(
    ("path", "may"),
    [
        *((it, True) for it in ("app/a/hero.tsx", "app/page.module.css", "public/logo.svg")),
        *((it, False) for it in ("next.config.js", ".npmrc", "app/b/page.jsx", "app/b/route.ts")),
        *((it, False) for it in ("content/x.json", "lib/package.json", "lib/.env", "../lib/a.ts")),
    ],
)
def test_an_author_may_add_only_sources(path, may):
    assert APP.may_add(APP.path(path)) == may


@pytest.mark.parametrize(
    ("fact", "text", "is_shown"),
    [
        ("Open daily", "OPEN\n\u00a0DAILY", True),
        ("£45", "From £45.", True),
        ("毎日9時から", "営業は毎日9時からです", True),
        ("£45/day", "£\n45\n/day", True),
        ("£45", "£4\n5 stages", False),
        ("Ely", "Lately, in Elysium", False),
        ("£45", "£450 or £45.50", False),
        ("5 kg", "15 kg or 2.5 kg", False),
        ("a.c", "abc", False),
    ],
)
def test_a_fact_is_shown_whole_or_not_at_all(fact, text, is_shown):
    assert facts.is_shown(fact, text) == is_shown


def test_facts_keep_the_spelling_of_the_brief():
    assert facts.from_brief(["Open daily", "open  daily"], "We are open\ndaily.") == ["open daily"]


@pytest.mark.parametrize(
    "value", ["red; } a {", "url(x)", "rgb(1 2", '"Inter', "a /* b", "", "a\nb", "</style>"]
)
def test_no_token_can_break_the_stylesheet(value):
    with pytest.raises(BadAnswerError, match=r"^bad-token"):
        tokens.complete({"a": value})


def test_a_token_cannot_change_the_meaning_of_tailwinds_classes():
    given = tokens.complete({"spacing-sm": "calc((1px + 2px) * 2)", "font-sans": '"A (b)", serif'})
    theme, root = tokens.stylesheet("", given).split(":root")
    assert '--font-sans: "A (b)", serif;' in theme
    assert "--spacing-sm: calc((1px + 2px) * 2);" in root


def test_a_placeholder_holds_its_description_as_text():
    picture = answers.Picture(path="/images/a.svg", alt="</title><script>&\0", height=16)
    svg = ElementTree.fromstring(tokens.placeholder(picture, tokens.complete({"color-a": '"x"'})))
    assert svg[0].text == "</title><script>&"


def test_only_real_imports_name_packages():
    code = """import a from "clsx/lite"; export * from "@scope/b/c"; import "@fontsource/d/400.css";
    import "fs"; import "node:os"; import "@/e"; import "./f"; import "components/g";
    import "--global"; import "https://h/i"; import "j.tgz"; import "k@1"; import("lazy");
    // import "commented";
    const x = <p>We import "wine" from "paris"</p>; say("hello"); const = broken"""
    found = Sources(APP, {HOME: code, APP.path("app/a.css"): '@import "reset/a.css";'}).packages()
    assert sorted(found) == ["@fontsource/d", "@scope/b", "clsx", "lazy", "reset"]


@pytest.mark.parametrize(
    ("output", "paths"),
    [
        ("./app/about/page.tsx:3:1\nExpected ';'", [ABOUT]),
        ("app/page.tsx(1,7): error TS2322", [HOME]),
        ("at my site/components/card.tsx:1 in node_modules/x/app/page.tsx", [CARD]),
        ("""Module '"@/components/card"' has no exported member""", [CARD]),
        ('Error occurred prerendering page "/about". Read more', [ABOUT, CARD]),
        ("Failed to collect page data for /\n", [HOME]),
        ("Something broke", [HOME, ABOUT, CARD, LAYOUT]),
    ],
)
def test_a_failed_build_implicates_what_it_names(output, paths):
    assert list(faults.of_build(SOURCES, output).paths) == paths


def test_what_is_wrong_with_every_page_implicates_the_layout():
    def implicated(*routes):
        visits = [faults.Visit(route=it, device="phone", errors=("Oh",)) for it in routes]
        [fault] = faults.of_visits(SOURCES, visits, PAGES, (), ())
        return set(fault.paths)

    assert implicated("/about") == {ABOUT, CARD}
    assert implicated("/", "/about") == {HOME, ABOUT, CARD, LAYOUT}


def test_a_fact_must_be_where_the_plan_puts_it_at_each_width():
    def lost(pages, *showing):
        visits = [
            faults.Visit(route=route, device=it, text="£45" * (f"{route} {it}" in showing))
            for route in ("/", "/about")
            for it in ("phone", "desktop")
        ]
        found = faults.of_visits(SOURCES, visits, pages, ["£45"], ())
        return [fault.text.partition(":")[0] for fault in found]

    placed = [PAGES[0], PAGES[1].but(facts=("£45",))]
    assert lost(placed, "/ phone", "/about desktop") == ["At /about, on a phone"]
    assert lost(PAGES, "/about phone", "/about desktop") == []
    assert lost(PAGES) == ["At /, on a phone and desktop"]


def test_a_page_needs_a_default_export():
    sources = Sources(APP, {HOME: "export { Home as default };", ABOUT: "export const About = 1;"})
    assert [it.paths for it in faults.of_exports(sources, ["/", "/about"])] == [(ABOUT,)]


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: other\ndescription: d\n---\n",
        "---\nname: a\n---\n",
        "---\nname: a\ndescription: [\n---\n",
        "---\nname: a\ndescription: d\nmetadata: x\n---\n",
        "---\nname: a\ndescription: d\n",
    ],
)
def test_a_skill_that_breaks_the_format_says_how(text):
    with pytest.raises(ValueError, match=r"^its? "):
        skills.read_skill("a", text.splitlines(keepends=True))


def test_finding_a_skill_stops_short_of_its_body():
    lines = iter(["---\n", "name: a\n", "description: d\n", "---\n", "The body"])
    assert (skills.read_skill("a", lines).id, list(lines)) == ("a", ["The body"])


@pytest.mark.parametrize("has_deploy", [False, True])
def test_the_suggested_lines_are_a_policy(has_deploy):
    policy = parse_policy(npm.policy_lines(APP, "/", has_deploy).encode())
    assert (policy.checks[0].cwd, policy.deploy.command is None) == ("my site", has_deploy)
