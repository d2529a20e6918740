"""Merging, baking and scaffolding, by the real postcss and the real Svelte."""

import json
import random
import re
import subprocess

import pytest

from landing.authoring.live import tools
from landing.authoring.live.rules import sheets
from landing.authoring.live.rules.frameworks import SVELTE, VUE
from landing.authoring.live.rules.variants import Variant, values_of, with_literals
from tests.landing.authoring.live.apps import HERE, PARAMS

pytestmark = [pytest.mark.slow, pytest.mark.needs("npm")]

A = ".a {\n  color: red;\n}\n"
WIDE = "@media (min-width: 9px) {\n  .a {\n    top: 0;\n  }\n}\n"
ODD = "/* é */\n.q::after{content:'\\201C' ;background:URL( a.png )}\n\n\n"
MERGES = {
    "a rule is replaced, and no other byte": (
        f"\ufeff{ODD}{A}{ODD}",
        ".a{color:blue;top:0}",
        f"\ufeff{ODD}.a {{\n  color: blue;\n  top: 0;\n}}\n{ODD}",
    ),
    "the same rule changes nothing": (".a{color:red}", A, ".a{color:red}"),
    "a selector is known however it is spaced": (
        "a>b,[c='d'] { top: 0; }",
        'a > b,\n[c="d"] { top: 1px }',
        "a>b,[c='d'] { top: 1px; }",
    ),
    "a new rule goes above the queries": (
        f"{A}\n{WIDE}",
        ".b { top: 1px }",
        f"{A}\n.b {{\n  top: 1px;\n}}\n\n{WIDE}",
    ),
    "inside a query too": (
        f"{A}\n{WIDE}",
        "@media (min-width:9px) { .a { top: 1px } .b { top: 2px } }",
        f"{A}\n@media (min-width: 9px) {{\n  .a {{\n    top: 1px;\n  }}\n\n"
        "  .b {\n    top: 2px;\n  }\n}\n",
    ),
    "a query above its new rule is not reused": (
        f"{WIDE}\n{A}",
        ".b { top: 0 } @media (min-width: 9px) { .b { top: 1px } }",
        f"{WIDE}\n{A}\n.b {{\n  top: 0;\n}}\n\n"
        "@media (min-width: 9px) {\n  .b {\n    top: 1px;\n  }\n}\n",
    ),
    "tabs and CRLF": (
        ".a {\r\n\tcolor: red;\r\n}\r\n",
        ".a {\n  color: blue;\n}\n@media print {\n  .b { top: 0 }\n}",
        ".a {\r\n\tcolor: blue;\r\n}\r\n\r\n"
        "@media print {\r\n\t.b {\r\n\t\ttop: 0;\r\n\t}\r\n}\r\n",
    ),
    "an empty rule deletes": (f"{A}\n{WIDE}", "@media (min-width: 9px) { .a {} }", A),
    "an empty sheet": ("", ".a { color: red }", A),
    "after the imports": ('@import "x";\n', A, f'@import "x";\n\n{A}'),
    "a range in calc()": (
        A,
        ".a { top: calc(var(--p-space, 2) * 1px + 1em) }",
        ".a {\n  top: calc(8 * 1px + 1em);\n}\n",
    ),
    "the chosen step joins its plain rule, wherever it is written": (
        A,
        ".a[data-p-tone=calm] { color: blue } .a { color: red; top: 0 }"
        '[data-p-tone="loud"] { a: b }',
        ".a {\n  color: blue;\n  top: 0;\n}\n",
    ),
    "a branch alone adds to the sheet's rule": (
        A,
        '[data-p-tone="calm"] .a { top: 0 } .a:not([data-p-round]) { left: 0 }',
        ".a {\n  color: red;\n  top: 0;\n  left: 0;\n}\n",
    ),
    "a bare tag does not escape the root": (
        "",
        '[data-p-round="false"] h2, [data-p-round="true"] h3 { top: 0 }',
        ".a h2 {\n  top: 0;\n}\n",
    ),
    "a pseudo-class is the root's only where the test stood": (
        f"{A}/* End */\n",
        ".a[data-p-tone=calm] :checked { top: 0 } [data-p-tone=calm]:hover { top: 0 }",
        f"{A}/* End */\n.a :checked {{\n  top: 0;\n}}\n.a:hover {{\n  top: 0;\n}}\n",
    ),
    "a nested branch, and one in a query": (
        f"{A}\n{WIDE}",
        ".a { color: red; &[data-p-tone='calm'] { color: blue } }"
        "@media (min-width: 9px) { .a[data-p-round='off'] { top: 1px } }",
        f"{A}\n{WIDE}".replace("red", "blue").replace("top: 0", "top: 1px"),
    ),
    "a branch of no parameter is left for the gate": (
        "",
        "[data-p-other] { top: 0 }",
        "[data-p-other] {\n  top: 0;\n}\n",
    ),
}


@pytest.fixture(scope="module")
def merged(packages):
    def call(sheet, css, _):
        variant = Variant(markup='<p class="a"><h2/></p>', params=PARAMS)
        values = values_of(variant.params, {})
        baked = variant.but(css=with_literals(css, variant.params, values))
        given = {"sheets": [sheets.whole("a.css", sheet)], "variant": baked, "values": values}
        return "css.merge", given

    results = tools.call(packages, [call(*case) for case in MERGES.values()])
    return dict(zip(MERGES, results, strict=True))


@pytest.mark.parametrize("case", MERGES)
def test_css_is_merged_and_baked(merged, case):
    assert merged[case].get("texts", merged[case]) == [MERGES[case][2]]


def test_only_what_the_compiler_now_calls_unused_is_pruned(packages):
    css = "\n\t.dead { a: b }\n\t.a, .b { a: b }\n\t@media print {\n\t\t.a { a: b }\n\t}\n"
    before = f'\ufeff🍵<p class="a b"></p>\n<style>{css}</style>\n'
    after = before.replace('"a b"', '"b"')
    [pruned] = tools.call(packages, [("svelte.prune", {"before": before, "after": after})])
    assert pruned["source"] == after.replace(css, "\n\t.dead { a: b }\n\t.b { a: b }\n")


def test_offsets_count_code_points_whatever_the_compiler_counts(packages):
    sources = [
        (SVELTE, "\ufeff🍵🍵\r\n<p>🍵</p>"),
        (VUE, "\ufeff<template>🍵\r\n<p>🍵</p></template>"),
    ]
    outlines, _ = tools.outlines(packages, sources)
    for (_, source), outline in zip(sources, outlines, strict=True):
        assert [source[each.start : each.end] for each in outline.elements] == ["<p>🍵</p>"]


EXPRESSIONS = ["title", "(title)", "user?.name ?? '🍵'", "format(count, { a: '}' })", "`${count}`"]
ATTRIBUTES = [
    *('class="a {E} 🍵"', "title={E}", 'id="{E}"', "{title}", "class:on={E}", "class:count"),
    *("style:top={E}", 'style:left="{E}px"', "onclick={() => count++}", "hidden={E}", 'lang="é"'),
]
BLOCKS = [
    "{#each items as item, i (item.id)}{@const twice = item.n * 2}{i}{twice} B{:else}B{/each}",
    "{#each (user.tags) as { name, n = 1 }}\r\n\t<i>{name}</i>B{/each}",
    "{#if E}B{:else if count > 1}B{:else}B{/if}",
    "{#await promise}B{:then { value }}{value}B{:catch error}{error.message}{/await}",
    "{#await promise then value}B{value}{/await}",
    "<div>{#snippet rowN(a, b)}{a}{b}B{/snippet}{@render rowN(E, 1)}</div>",
    "{#key E}B{/key}",
    "<div A>B</div>",
    "<div A>\n\tB <!-- {🍵} --> B\n</div>",
]
LEAVES = ["🍵 &amp; 字", "{E}", "{@html E}", "a {E} b", "<br />", "<input bind:value={title} />"]
SCRIPTS = [
    "<script module>export const format = (n) => `🍵${n}`;</script>\n<script>",
    '\ufeff<script lang="ts">const format = (n: number) => n;',
]


def markup(chance, depth):
    text = chance.choice(BLOCKS if depth else LEAVES).replace("N", str(chance.getrandbits(32)))
    makers = {
        "A": lambda: " ".join(chance.sample(ATTRIBUTES[:3] + ATTRIBUTES[4:], 2)),
        "B": lambda: markup(chance, chance.randrange(depth)),
    }
    text = re.sub(r"\b[AB]\b", lambda found: makers[found[0]](), text)
    return re.sub(r"\bE\b", lambda _: chance.choice(EXPRESSIONS), text)


def test_restoring_a_scaffold_gives_the_source_back_and_blocks_stay_blocks(packages):
    chance = random.Random(21)
    state = "let { items, user, promise } = $props(); let title = $state(), count = $state(0);"
    after = "</main><style>main .a { top: 0 } .elsewhere h1 { top: 1px }</style>"
    cases = [
        (
            f"{chance.choice(SCRIPTS)}{state}</script>\n<main>🍵",
            f'<section class="a" {ATTRIBUTES[3]}>{markup(chance, 3)}</section>',
            after,
        )
        for _ in range(150)
    ]
    done = subprocess.run(
        ["node", HERE / "round_trip.mjs"],
        cwd=packages,
        input=json.dumps(cases).encode(),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    for (_, source, _), result in zip(cases, json.loads(done.stdout), strict=True):
        stub, _, style = result["component"].rpartition("</script>")[2].partition("<style>")
        assert result["restored"] == source
        stub = re.sub(r'\["(?:[^"\\]|\\.)*"\]', "", stub)  # The keys quote the source.
        assert re.findall(r"\{[#:/@]\w+", stub) == re.findall(r"\{[#:/@]\w+", source)
        assert not re.search(r"\b(items|user|promise|title|count|format)\b(?!=)", stub)
        assert style.split("\n")[0] == ":global(main) .a { top: 0 }"


@pytest.mark.parametrize(
    ("variant", "is_scaffolded"),
    [
        ("<ol>{#each teas as tea, i}<li>{i + 1} {tea.name} {total}</li>{/each}</ol>", True),
        ("<p>{#if open}{secret}{/if}</p>", True),
        ("<p>{secret}</p>", False),
        ("<ol>{#each teas as tea}{tea.price}{/each}</ol>", False),
        ("<p><Icon /></p>", False),
        ("<p use:tip></p>", False),
    ],
)
def test_a_stub_may_read_only_what_the_original_shows(packages, variant, is_scaffolded):
    given = {
        "before": "<script>let { teas, total, open, secret, Icon, tip } = $props();</script>",
        "original": "<p>{total}{#each teas as tea}<b>{tea.name}</b>{/each}"
        "{#if open}<i>{secret}</i>{/if}</p>",
        "after": "",
        "variants": [variant],
    }
    [result] = tools.call(packages, [("svelte.scaffold", given)])
    assert bool(result["components"][0]) == is_scaffolded
