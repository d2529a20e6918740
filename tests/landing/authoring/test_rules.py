import pytest

from landing.authoring.refactor.rules import lessons
from landing.authoring.refactor.rules.answers import Plan, Retrospective
from landing.authoring.refactor.rules.conversion import merged, read_conversion
from landing.authoring.refactor.rules.plan import BATCH, batches_of
from landing.authoring.refactor.rules.spec import divide, parse_spec
from landing.authoring.refactor.rules.tests import packages_in, token_faults
from landing.authoring.rules.files import as_file, check_files, loss
from landing.authoring.rules.judges import is_usual_test, judges_of
from landing.authoring.rules.requests import BadAnswerError
from landing.policy.tables import Check, Policy
from tests.landing.authoring.scripted import STATUS

OLD = as_file("a.py", "x = 1  # TODO: old\n")


def refusal(work, *arguments):
    try:
        work(*arguments)
    except BadAnswerError as error:
        return str(error).partition(":")[0]
    return None


def plan(units, sample="a"):
    """Each word is a unit's id, which also spells its files, then `>` and what it depends on."""
    parts = (word.split(">") for word in units.split())
    listed = [{"id": name, "files": list(name), "dependsOn": rest} for name, *rest in parts]
    return Plan(rulebook="r", units=listed, sample=list(sample), per_file_estimate=1, reason="")


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("# ... existing code ...", "placeholder"),
        ("    // ... rest of the file", "placeholder"),
        ("{/* rest of the code remains the same */}", "placeholder"),
        ("# (remaining functions unchanged)", "placeholder"),
        ("<!-- keep existing content -->", "placeholder"),
        ("# The rest is unchanged.", "placeholder"),
        ("    ...", None),
        ("    ...rest,", None),
        ("  ...existing,", None),
        ("  ...other }", None),
        ("# Other tests rely on this order.", None),
        ("# The rest of the file name is its title.", None),
        ("\0", "not-text"),
    ],
)
def test_a_placeholder_for_old_code_is_refused(line, code):
    assert refusal(check_files, [OLD.but(content=f"x = 2\n{line}\n")], [OLD], {}) == code


@pytest.mark.parametrize("path", ["../b.py", "/b.py", ".git/config", "a.py/b.py", "link/b.py", "d"])
def test_a_new_file_needs_a_plain_place(path):
    modes = {"a.py": "100644", "link": "120000", "d": "040000", "d/x": "100644"}
    new = as_file(path, None).but(content="")

    assert refusal(check_files, [new], [OLD], modes, bool) in ("bad-path", "path-not-allowed")


def test_losing_most_of_a_file_is_flagged():
    assert [bool(loss("x\n" * 10, new)) for new in ("x\n" * 5, "x\n" * 4, None)] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("y = 1\n", "no-status"),
        ("y = 1\nREFACTOR STATUS: confidence=high todos=0\n", "bad-status"),
        ("y = 1  " + STATUS, "bad-status"),
        ("y = 1\n" + STATUS * 2, "bad-status"),
        (OLD.content + "y = 1  # TODO: new\n" + STATUS, "wrong-todos"),
        ("y = 1  # TODO: reworded\n" + STATUS, None),
        ("y = 1\n" + STATUS.replace("0", "1"), "wrong-todos"),
        ("y = 1  # TODO: old\n" + STATUS, None),
        ("/* REFACTOR STATUS: confidence=medium todos=0 */\ny = 1\n", None),
        (OLD.content, None),
    ],
)
def test_the_status_line_must_be_there_and_true(content, code):
    assert refusal(read_conversion, [OLD.but(content=content)], [OLD], True) == code


def test_a_file_is_saved_as_it_was_without_its_status_line():
    old = as_file("a.py", "\ufeffx = 1\r\n")

    def contents(text):
        return read_conversion([old.but(content=text)], [old], True).contents

    assert contents(f"y = 1\n\n{STATUS}") == {"a.py": "\ufeffy = 1\r\n"}
    assert contents(f"x = 1\n{STATUS}") == {}


def test_two_answers_cannot_add_one_file():
    [error] = merged({"a": {"new": "1"}, "b": {"new": "2"}, "c": {}})[1]
    assert error.paths == ("a", "b")


@pytest.mark.parametrize(
    ("units", "imports", "outcome"),
    [
        ("a b>a c", {}, ["ac", "b"]),
        ("a b c", {"a": "b", "b": "c"}, ["c", "b", "a"]),
        ("a b>a c>b", {"a": "b", "b": "a"}, ["a", "b", "c"]),
        ("a>b b>a c", {}, "cycle"),
        ("a b>a c", {"a": "b"}, "cycle"),
        ("ac b", {"a": "b", "b": "c"}, "cycle"),
        ("a b", {}, "bad-plan"),
        ("ab bc", {}, "bad-plan"),
        ("abcd", {}, "bad-plan"),
        ("abc>z", {}, "bad-plan"),
    ],
)
def test_a_plan_has_each_file_once_in_an_order_that_the_imports_allow(units, imports, outcome):
    arguments = plan(units), list("abc"), imports
    assert (
        refusal(batches_of, *arguments) or ["".join(b) for b in batches_of(*arguments)]
    ) == outcome


def test_independent_units_share_batches_of_a_bounded_size():
    files = [chr(ord("a") + number) for number in range(BATCH + 1)]
    assert list(map(len, batches_of(plan(" ".join(files)), files, {}))) == [BATCH, 1]


def test_the_judges_in_a_scope_are_frozen_and_none_may_be_added():
    spec = parse_spec(b'\xef\xbb\xbfgoal = "g"\r\nscope = ["**"]\r\nassembly = ["index.py"]\r\n')
    judges = ["test_a.py", "a_test.go", "landing.toml"]
    scope, frozen = divide(spec, "", dict.fromkeys(["a.go", *judges], ""), is_usual_test)

    assert (list(scope.lines), frozen) == (["a.go"], judges)
    new = ["b.py", "conftest.py", "pytest.ini", "index.py", ".landing/rules/x.md"]
    assert list(filter(scope.may_add, new)) == ["b.py"]


@pytest.mark.parametrize(
    ("run", "scripts"),
    [
        (("python3.12", "-S", "-X", "dev", "check.py", "app.py"), ["check.py"]),
        (("uv", "run", "--with", "rich", "python", "my check.py"), ["my check.py"]),
        ("A=1 ./check.py app.py && cd qa; node 'run.js' | tail", ["check.py", "qa/run.js"]),
        (("bash", "-c", "timeout 9 sh check.py"), ["check.py"]),
        ("make test", ["Makefile"]),
        ("python -m py_compile app.py; ruff check app.py", []),
    ],
)
def test_the_scripts_that_a_check_starts_are_judges(run, scripts):
    is_judge = judges_of(Policy(check=[Check(name="c", run=run)]))
    files = ["app.py", "check.py", "my check.py", "qa/run.js", "Makefile"]
    assert list(filter(is_judge, files)) == scripts


def test_other_languages_get_faults_outside_strings_and_comments():
    source = b"// 1 + 1\nconst f = (a) => a === '2 + 2' && x1 < 3;\n"
    assert [each.replacement for each in token_faults("a.js", source)] == ["!==", "||", ">=", "4"]


def test_a_tests_packages_are_those_from_outside():
    python = "import os, numpy as np\nfrom lib.a import x\nfrom . import y\nimport pytest\n"
    script = "import a from './a'; import {b} from '@s/b/c'; import 'node:fs'; require('lodash')"

    assert packages_in("t.py", python, ["lib/a.py"]) == {"numpy"}
    assert packages_in("t.js", script, []) == {"@s/b", "lodash"}


def test_notes_gain_lines_and_lose_none():
    notes = [as_file("AGENTS.md", "# A\n\n## Lessons from refactors\n\n- Old.\n\n## End\nLast")]
    lesson = {"trigger": "When", "action": "Do.", "evidence": ["a.py"]}
    convention = {"path": "CLAUDE.md", "text": "Use Path.", "evidence": "a.py"}
    answer = Retrospective(lessons=[lesson, lesson], conventions=[convention])

    written, left = lessons.write_back(answer, notes, "AGENTS.md".__eq__)

    entry = "- Old.\n- When: Do. (See `a.py`.)\n"
    assert written == {"AGENTS.md": notes[0].content.replace("- Old.\n", entry) + "\n"}
    assert left == ["CLAUDE.md: Use Path. (See `a.py`.)"]
    shorter = answer.but(files=[notes[0].but(content="# A\nLast")])
    assert refusal(lessons.check_retrospective, shorter, notes, ["a.py"]) == "loses-lines"
    with pytest.raises(ValueError, match="at most 3"):
        Retrospective(lessons=[lesson] * 4)


@pytest.mark.parametrize(
    "notes",
    [
        "## Conventions\n{}## Next\n",
        "\ufeff## Conventions \nBe brief.  \n{}\n\n",
        "## Conventions\n\n```sh\n# Run it\nmake\n```\n#1 rule\n{}\n# Next\n",
    ],
)
def test_an_entry_goes_at_the_end_of_its_section_and_splits_nothing(notes):
    convention = {"path": "AGENTS.md", "text": "Use Path.", "evidence": "a.py"}
    answer = Retrospective(lessons=[], conventions=[convention])

    written, _ = lessons.write_back(answer, [as_file("AGENTS.md", notes.format(""))], bool)

    assert written == {"AGENTS.md": notes.format("- Use Path. (See `a.py`.)\n")}
