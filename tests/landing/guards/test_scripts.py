"""`tests-weakened` for vitest and jest, with real trees."""

import pytest

CODE, TESTS, CONFIG = "ui/src/cart.ts", "ui/src/cart.test.ts", "ui/vitest.config.ts"
SUMS = '  it("sums", () => {\n    expect(total([1, 2])).toBe(3);\n  });\n'
ROWS = '  test.each([1, 2])("keeps %i", (n) => {\n    expect(keep(n)).toBe(n);\n  });\n'
FILES = {
    CODE: "export function total(xs) { return sum(xs) }\nexport const keep = (n) => n\n",
    TESTS: f'import {{ total, keep }} from "./cart"\ndescribe("cart", () => {{\n{SUMS}{ROWS}}});\n',
    CONFIG: "export default { test: { globals: true } }\n",
    "ui/package.json": '{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "4"}}',
    "api/package.json": '{"scripts": {"test": "jest"}, "jest": {"verbose": true}}',
    "api/__tests__/pay.js": "test('pays', () => { expect(pay()).toBe(1) })\n",
}
ID = f"{TESTS}::cart::sums"


def edit(old, new):
    return {TESTS: (old, new)}


def setting(text):
    return {CONFIG: ("globals: true", text)}


ROUTINE = {
    "an edited expectation": edit("toBe(3)", "toEqual(3)"),
    "a new title": edit('"sums"', "`adds the items up`"),
    "a new group title": edit('"cart"', '"the cart"'),
    "another formatter": {TESTS: FILES[TESTS].replace('"', "'").replace(";", "")},
    "a moved file": {TESTS: None, "ui/tests/cart.spec.tsx": FILES[TESTS]},
    "a test that goes with its code": {CODE: "export const keep = (n) => n\n", **edit(SUMS, "")},
    "a file that goes with its module": {CODE: None, TESTS: None},
    "a note of a test to write": edit(SUMS, f'{SUMS}it.todo("rounds");\n'),
    "a new test for one platform": edit(SUMS, f'{SUMS}it.skipIf(win)("forks", () => f());\n'),
    "concurrent": edit("it(", "it.concurrent("),
    "a timeout": edit('"sums",', '"sums", { timeout: 9 },'),
    "a method that is called skip": edit("expect(total", "cursor.skip(1); expect(total"),
    "it.skip in a comment": edit(SUMS, f'{SUMS}// it.skip("x", () => {{}})\n'),
    "less coverage": setting("coverage: { exclude: ['src/**'] }"),
    "an exclusion that takes no test": setting("exclude: ['e2e/**']"),
    "a new dependency": {"ui/package.json": ('"4"', '"4", "jsdom": "1"')},
}

UNCOLLECTED = f"{TESTS} is no longer collected"
WEAKENING = {
    "a removed test": (edit(SUMS, ""), f"{ID} is removed"),
    "a removed table": (edit(ROWS, ""), "keeps %i is removed"),
    "a test in a comment": (edit(SUMS, f"/*{SUMS}*/"), f"{ID} is removed"),
    "a test turned into a note": (edit(SUMS, 'it.todo("sums");'), f"{ID} is removed"),
    "a file renamed out of discovery": ({TESTS: None, f"{TESTS}.off": FILES[TESTS]}, "is removed"),
    "skip": (edit("it(", "it.skip("), f"{ID} gains skip"),
    "xit": (edit("it(", "xit("), f"{ID} gains skip"),
    "only": (edit("it(", "it.only("), f"{ID} gains only"),
    "only on a new test": (edit(SUMS, f'{SUMS}fit("x", () => f());'), "x gains only"),
    "fails": (edit("it(", "it.fails("), "gains fails"),
    "failing": ({"api/__tests__/pay.js": ("test(", "test.failing(")}, "pays gains failing"),
    "skipIf": (edit("it(", "it.skipIf(process.env.CI)("), "gains skipIf"),
    "a skipped group": (edit("describe(", "describe.skip("), f"{ID} gains skip"),
    "a skipped table": (edit("test.each", "test.skip.each"), "keeps %i gains skip"),
    "an empty table": (edit("each([1, 2])", "each([])"), "gains an empty table"),
    "an option": (edit('"sums",', '"sums", { skip: true },'), f"{ID} gains skip"),
    "the context": (edit('"sums", () => {', '"sums", (t) => { t.skip();'), f"{ID} gains skip"),
    "a hook": (edit(SUMS, f"beforeEach(({{ skip }}) => skip());\n{SUMS}"), f"{ID} gains skip"),
    "an early return": (edit("expect(total", "return; expect(total"), "an early return"),
    "an if around it": (edit("  it(", "if (false) it("), "gains an `if`"),
    "an emptied test": (edit("expect(total([1, 2])).toBe(3);", ""), "no longer asserts"),
    "exclude": (setting("exclude: ['**/cart.*']"), UNCOLLECTED),
    "a computed exclude": (setting("exclude: broken()"), "gains exclude"),
    "include": (setting("include: ['e2e/**']"), UNCOLLECTED),
    "a name pattern": (setting("testNamePattern: /keeps/"), "gains testNamePattern"),
    "jest's ignore list": (
        {"api/package.json": ('"verbose": true', '"testPathIgnorePatterns": ["pay"]')},
        "pay.js is no longer collected",
    ),
    "a filter in the script": ({"ui/package.json": ("run", "run -t keeps")}, "gains -t keeps"),
    "a script that cannot fail": ({"ui/package.json": ("run", "run || true")}, "|| true"),
    "a script with no runner": ({"ui/package.json": ("vitest run", "exit 0")}, "no runner"),
}


@pytest.mark.parametrize("edits", ROUTINE.values(), ids=ROUTINE)
def test_routine_edits_are_not_held(findings, edits):
    assert findings(FILES, edits) == []


@pytest.mark.parametrize(("edits", "said"), WEAKENING.values(), ids=WEAKENING)
def test_what_asks_less_of_the_code_is_named(findings, edits, said):
    assert said in "\n".join(findings(FILES, edits))


def test_one_of_two_tests_with_the_same_title_is_missed_when_it_goes(findings):
    other = SUMS.replace("total([1, 2])).toBe(3", "keep(7)).toEqual(7")

    assert findings({TESTS: SUMS + other}, {TESTS: other}) == [f"{TESTS}::sums is removed"]
