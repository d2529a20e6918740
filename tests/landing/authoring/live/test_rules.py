"""The pure parts: marks, splicing, finding an element, parameters and the registry."""

import re
from pathlib import Path

import pytest

from landing.authoring import live
from landing.authoring.live import probe
from landing.authoring.live.rules import frameworks, locating, marks, protocol, sheets, splicing
from landing.authoring.live.rules.frameworks import FRAMEWORKS, HTML, JSX, SVELTE, VUE
from landing.authoring.live.rules.jsx import of_jsx
from landing.authoring.live.rules.outline import of_html
from landing.authoring.live.rules.protocol import Seen
from landing.authoring.live.rules.variants import (
    Param,
    Variants,
    check,
    needs_repair,
    values_of,
    with_literals,
)
from landing.authoring.live.server import origins_of
from landing.authoring.rules.comparison import Comparison
from landing.authoring.rules.requests import BadAnswerError
from landing.errors import LaneError
from landing.model.authoring import ChoiceMade, VariantReported, VariantsPublished
from tests.landing.authoring.live.apps import FIXTURES, HERE, PARAMS


def element_of(source, tag, nth=0, read=of_html):
    return [each for each in read(source).elements if each.tag == tag][nth]


def test_every_framework_has_a_fixture():
    assert FRAMEWORKS.keys() == FIXTURES.keys() == {each.name for each in HERE.glob("apps/*/")}


def test_the_bar_uses_every_call_and_no_name_that_the_helper_lacks():
    code = "".join(file.read_text() for file in Path(live.__file__).parent.glob("browser/*.js"))
    used = {*re.findall(r"\bnames\.(call|state|mode|doing)\.(\w+)", code)}
    assert [(kind, name) for kind, name in used if name not in protocol.NAMES[kind]] == []
    assert {name for kind, name in used if kind == "call"} == protocol.CALLS.keys()


@pytest.mark.parametrize(
    ("configs", "packages", "files", "name"),
    [
        ("next.config.mjs\n", [], [], "next"),
        ("", ["next", "react"], ["app/layout.js"], "next"),
        ("vite.config.js\n'@vitejs/plugin-vue'", ["react", "vue", "next"], [], "vue"),
        ("vite.config.js\n", ["react"], ["index.html", "src/App.tsx"], "react"),
        ("vite.config.js\n", ["react", "svelte", "next"], ["index.html", "main.js"], "html"),
    ],
)
def test_the_framework_is_detected(configs, packages, files, name):
    assert frameworks.detect(configs, packages, files).name == name


WRAPPED = [
    (HTML, of_html, '\ufeff<body>🍵\r\n\t<p class="a">Hi</p>\r\n</body>', "p"),
    (SVELTE, of_html, "{#each a as b}<p>{b}</p>{/each}", "p"),
    (VUE, of_html, '<i v-if="a"></i>\n<p :class="a > b" v-else-if="c">Hi</p>', "p"),
    (JSX, of_jsx, "const a = b.map((c) => <p key={c.id}>{c} & é</p>); // end", "p"),
    (JSX, of_jsx, "function A() {\n  return (\n    <Card<T> a={1} />\n  );\n}\n", "Card"),
]


@pytest.mark.parametrize(("dialect", "read", "source", "tag"), WRAPPED)
def test_a_wrap_comes_out_whole_and_leaves_the_users_edits(dialect, read, source, tag):
    element = element_of(source, tag, read=read)
    original = source[element.start : element.end]
    copy = marks.copy_of(original, element, original, marks.mark_of(1, 1, 1), dialect.syntax)
    wrapped = marks.wrap(source, element, marks.mark_of(1, 1, 0), [copy], dialect.syntax)
    marked = marks.inject(wrapped, "http://127.0.0.1:1/main.js", dialect is JSX)
    assert marks.is_marked(marked)
    assert marks.strip(marked) == source
    assert marks.strip(marked.replace("Hi", "Ho", 1)) == source.replace("Hi", "Ho")
    assert dialect is not JSX or of_jsx(wrapped).error is None


def test_a_deleted_marker_costs_no_code():
    page = marks.inject("<b>one</b></body>", "a.js", False).replace(":end", "")
    twice = marks.inject(page.replace("</body>", "<i>mine</i></body>"), "b.js", False)
    assert "<i>mine</i>" in marks.strip(twice)
    assert marks.is_marked(marks.strip(twice))


def test_a_line_is_counted_in_the_file_as_it_is_on_disk():
    source = "<p>a</p>\n<b>b</b>\n"
    copies = ["<p>\n1\n</p>"]
    wrapped = marks.wrap(source, element_of(source, "p"), "1.0", copies, HTML.syntax)
    assert [marks.clean_line(wrapped, line) for line in (1, 2, 3, 4)] == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("source", "markup", "expected"),
    [
        (
            "<div>\r\n\t<p>a</p>\r\n</div>",
            "<ul>\n  <li>\n    a\n  </li>\n\n</ul>\n",
            "<div>\r\n\t<ul>\r\n\t\t<li>\r\n\t\t\ta\r\n\t\t</li>\r\n\r\n\t</ul>\r\n</div>",
        ),
        (
            "<div>\n  <p>a</p>\n</div>",
            "      <b>\n        a\n      </b>",
            "<div>\n  <b>\n    a\n  </b>\n</div>",
        ),
        (
            "<div>\n  🍵 <p>a</p>\n</div>",
            "<b>\n  <pre>\n x\n</pre>\n</b>",
            "<div>\n  🍵 <b>\n    <pre>\n x\n</pre>\n  </b>\n</div>",
        ),
    ],
)
def test_a_splice_keeps_the_files_layout(source, markup, expected):
    assert splicing.spliced(source, element_of(source, "p"), markup) == expected


@pytest.mark.parametrize(
    ("source", "spans", "error"),
    [
        ("<ul><li>a\n<li>b<br>\n</ul>", ["<li>a", "<li>b<br>"], None),
        ("<li><b>a</li></i>", ["<li><b>a</li>"], "<b> is never closed. </i> closes nothing."),
    ],
)
def test_html_may_leave_out_some_end_tags(source, spans, error):
    outline = of_html(source)
    assert [source[e.start : e.end] for e in outline.elements if e.tag == "li"] == spans
    assert outline.error == error


@pytest.mark.parametrize("markup", ["<a><b></a>", "<a></b>", "<a>{x +}</a>", "<a /><b />"])
def test_broken_jsx_is_an_error(markup):
    assert of_jsx(f"const x = ({markup});").error


TWINS = "<div>\n<p>a</p>\n<p>a</p>\n<p>a</p>\n</div>"


@pytest.mark.parametrize(
    ("edited", "line"),
    [
        (f"<h1>New</h1>\n{TWINS}", 4),
        (f"<h1>New</h1>\n{TWINS}<b>New</b>", 4),
        (TWINS.replace("a", "first", 1), 3),
        (TWINS.replace("<p>a</p>\n</div>", "</div>"), None),
        ("<div>\n<p>a</p>\n<p>b</p>\n<p>a</p>\n</div>", None),
        (TWINS.replace("</div>", "<p>a</p>\n</div>"), None),
    ],
)
def test_the_second_twin_is_followed_through_an_edit_or_given_up(edited, line):
    found = locating.follow(element_of(TWINS, "p", 1), TWINS, edited)
    assert (found and locating.position(edited, found.start)[0]) == line


def test_a_pick_is_told_from_its_like_by_text_and_ancestors_and_never_guessed():
    files = {
        "a.jsx": "<nav><b>Item 1</b><b>Item 10</b><i /></nav>",
        "b.jsx": '<ul className="x"><b>{n}</b><i /><i /><Link href="/a">Go</Link></ul>',
    }

    def pick(*chain):
        outlines = {path: of_jsx(text) for path, text in files.items()}
        path, element = locating.picked(chain, files, outlines)
        return files[path][element.start : element.end]

    nav, ul = Seen(tag="nav"), Seen(tag="ul", attributes={"class": "x y"})
    assert pick(Seen(tag="b", text="Item 10"), nav) == "<b>Item 10</b>"
    assert pick(Seen(tag="b", text="7"), ul) == "<b>{n}</b>"
    assert pick(Seen(tag="a", text="Go", attributes={"href": "/a"}), ul).startswith("<Link")
    with pytest.raises(LaneError, match=r"could be any of b\.jsx:1, b\.jsx:1"):
        pick(Seen(tag="i", place=(3, 5)), ul)
    with pytest.raises(LaneError, match="No source"):
        pick(Seen(tag="canvas"), ul)


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.svelte", "<p/>\n", {"a.svelte": "<p/>\n\n<style>\n</style>\n"}),
        ("a.html", "<head>\n</head>", {"a.html": "<head>\n  <style>\n  </style>\n</head>"}),
        (
            "s/A.jsx",
            '"use client";\nimport {\n  a,\n} from "a";\n\nx',
            {
                "s/A.jsx": '"use client";\nimport {\n  a,\n} from "a";\nimport "./A.css";\n\nx',
                "s/A.css": "",
            },
        ),
    ],
)
def test_a_file_with_no_styles_is_given_a_sheet(path, source, expected):
    assert sheets.with_a_sheet(path, source, frameworks.dialect_of(path)) == expected


@pytest.mark.parametrize("href", ["/a.css", "%sveltekit.assets%/a.css"])
def test_a_static_sheet_of_sveltekit_is_found(href):
    assert "web/static/a.css" in sheets.named_in("web/src/app.html", f'<link href="{href}">', "web")


@pytest.mark.parametrize(
    ("css", "unit", "expected"),
    [
        ("calc(var(--p-space) * 1px)", "", "calc(10 * 1px)"),
        ("var( --p-space, calc(1px + var(--x)) ) var(--p-space)", "rem", "10rem 10rem"),
        ("var(--p-spaces) var(--p-round) var(--p-tone)", "", "var(--p-spaces) 0 calm"),
    ],
)
def test_a_parameter_is_baked_as_a_literal(css, unit, expected):
    params = [Param(**PARAMS[0], unit=unit), *(Param(**each) for each in PARAMS[1:])]
    assert with_literals(css, params, values_of(params, {"space": "10"})) == expected


@pytest.mark.parametrize(
    "given", [{"space": 41}, {"space": "nan"}, {"tone": "x"}, {"round": 2}, {"other": 1}]
)
def test_a_value_that_the_variant_does_not_offer_is_refused(given):
    with pytest.raises(LaneError, match=next(iter(given))):
        values_of([Param(**each) for each in PARAMS], given)


@pytest.mark.parametrize(
    "loop", ["{#each teas as t}{t}{/each}", '<li v-for="t in teas" />', "{teas.map((t) => t)}"]
)
def test_a_loop_may_not_be_flattened_into_text(loop):
    check(Variants(variants=[{"markup": loop}, {"markup": "<p/>", "drops": ["teas"]}]), loop)
    with pytest.raises(BadAnswerError, match="flattened"):
        check(Variants(variants=[{"markup": "<ul><li>teas</li></ul>"}]), loop)


def test_the_author_repairs_its_own_faults_twice_and_no_failure_of_delivery():
    def fail(*states):
        comparison.apply(VariantsPublished(revision=1, preview=None, errors=[None]))
        for state in (*states, "failed"):
            comparison.apply(VariantReported(variant=1, state=state))
        return needs_repair(comparison)

    comparison = Comparison()
    assert not fail()
    assert not comparison.is_news(VariantReported(variant=1, state="mounted"))
    for _ in range(2):
        assert fail("fetched")
        comparison.apply(ChoiceMade(action="repair"))
    assert not fail("fetched")
    comparison.apply(ChoiceMade(action="retry"))
    assert fail("fetched")


def test_only_the_dev_servers_own_origin_is_let_in():
    names = {"http://localhost:5173", "http://127.0.0.1:5173", "http://[::1]:5173"}
    assert origins_of("http://LOCALHOST:5173/shop/") == names
    assert origins_of("https://shop.test:443") == {"https://shop.test"}
    assert probe.bases("/shop/", "/shop/a") == ["/", "/shop/", "/shop/a/"]


def test_a_commit_that_holds_a_preview_is_rejected(project):
    page = "<body></body>"
    project.start("", {"index.html": page})
    landing = project.land("swept-up", {"index.html": marks.inject(page, "main.js", False)})
    assert (landing.state, landing.reason) == ("rejected", "live-preview")
    assert project.land("clean", {"index.html": "<body>landing-live</body>"}).state == "landed"
