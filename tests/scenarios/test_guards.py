"""What stops a landing before any check runs, and what an approval does and does not cover."""

import subprocess
import sys

import pytest

from tests.support.project import PATHS, PYTEST, SHOP

TESTS = "tests/test_tax.py"
SKIPPED = SHOP[TESTS].replace("def ", "import pytest\n\n\n@pytest.mark.skip\ndef ")
SAFETY = "Be kind.\n\n\n\n\nAsk first.\n"
CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> branch\n"
LANDED = "landed", None


@pytest.fixture
def unchecked(project):
    return project.start("", {**SHOP, "SAFETY.md": SAFETY})


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("SAFETY.md", "Anything goes.\n"),
        ("SAFETY.md", None),
        ("safety.MD", "Anything goes.\n"),
        ("landing.toml", PATHS.replace('"SAFETY.md"', "")),
        ("Landing.TOML", ""),
    ],
    ids=["edited", "deleted", "other case", "the policy", "the policy in another case"],
)
def test_a_protected_path_is_held_whatever_its_tier_or_case(unchecked, path, content):
    before = unchecked.trunk()

    held = unchecked.land("loosen", {path: content})

    assert (held.state, held.reason) == ("held", "protected-path")
    assert path in held.message
    assert unchecked.trunk() == before


def test_moving_a_protected_file_away_is_held(unchecked):
    held = unchecked.land("move", {"SAFETY.md": None, "docs/old.md": SAFETY})

    assert held.reason == "protected-path"


def test_a_held_landing_lets_others_pass_and_lands_once_approved(unchecked):
    held = unchecked.submit("loosen", {"SAFETY.md": "Anything goes.\n"})
    other = unchecked.land("docs", {"README.md": "# Store\n"}).id
    assert unchecked.landed() == [other]
    assert unchecked.cli("retry", held, "--json").error == "needs-approval"

    assert unchecked.cli("approve", held).code == 0
    unchecked.run()

    assert unchecked.landed() == [other, held]


def test_an_operator_may_reject_it_and_a_retry_is_held_again(unchecked):
    held = unchecked.land("loosen", {"SAFETY.md": "Anything goes.\n"}).id

    unchecked.cli("reject", held, "--reason", "Too loose.")
    assert unchecked.fate(held) == ("rejected", "by-operator")
    unchecked.cli("retry", held)
    unchecked.run()

    assert unchecked.fate(held) == ("held", "protected-path")


def test_approval_does_not_cover_other_merged_content(unchecked):
    held = unchecked.land("loosen", {"SAFETY.md": SAFETY.replace("kind", "curt")}).id
    unchecked.cli("approve", held)
    unchecked.commit({"SAFETY.md": SAFETY.replace("first", "twice")})

    unchecked.run()
    assert unchecked.fate(held) == ("held", "protected-path")

    unchecked.cli("approve", held)
    unchecked.commit({"README.md": "# Unrelated\n"})
    unchecked.run()
    assert unchecked.on_trunk("SAFETY.md") == "Be curt.\n\n\n\n\nAsk twice.\n"


def test_approval_does_not_pass_to_a_newer_commit_of_the_branch(unchecked):
    first = unchecked.land("loosen", {"SAFETY.md": "Anything goes.\n"}).id
    unchecked.cli("approve", first)

    second = unchecked.land("loosen", {"shop/tax.py": "RATE = 0\n"}, start="loosen")

    assert unchecked.fate(first) == ("cancelled", "superseded")
    assert (second.state, second.reason) == ("held", "protected-path")


def test_a_held_commit_cannot_ride_in_on_another_branch(unchecked):
    unchecked.land("loosen", {"SAFETY.md": "Anything goes.\n"})

    rider = unchecked.land("rider", {"README.md": "# Store\n"}, start="loosen")

    assert rider.state == "held"
    assert unchecked.on_trunk("SAFETY.md") == SAFETY


def test_a_path_that_trunk_comes_to_protect_needs_a_new_approval(unchecked):
    held = unchecked.land("both", {"SAFETY.md": "Go.\n", "prompts/system.md": "Go.\n"}).id
    unchecked.cli("approve", held)
    unchecked.commit({"landing.toml": PATHS.replace('"SAFETY.md"', '"SAFETY.md", "prompts/**"')})

    unchecked.run()

    assert "prompts/system.md" in unchecked.show(held).message
    assert unchecked.landed() == []


@pytest.mark.parametrize(
    ("policy", "said"),
    [("[paths\n", "line 1"), ("[queue]\nbacth = 2\n", "batch"), (None, "deleted")],
)
def test_a_policy_that_would_not_load_is_rejected_without_troubling_anyone(unchecked, policy, said):
    rejected = unchecked.land("policy", {"landing.toml": policy})

    assert (rejected.state, rejected.reason) == ("rejected", "invalid-policy")
    assert said in rejected.message


def test_a_branch_that_calls_core_hot_is_judged_by_trunks_policy(project):
    project.start()
    loose = PATHS.replace('"skills/**"', '"shop/**"')
    held = project.land("loosen", {"landing.toml": loose, "shop/tax.py": "RATE = 'high'\n"}).id

    project.cli("approve", held)
    project.run()

    rejected = project.show(held)
    assert (rejected.reason, rejected.verification.tier) == ("check-failed", 3)
    assert {each.path: each.kind for each in rejected.verification.paths}["shop/tax.py"] == "core"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_conflict_markers_are_rejected_with_file_and_line(unchecked, newline):
    text = f"Be brief.\n{CONFLICT}".replace("\n", newline)

    rejected = unchecked.land("merge", {"prompts/system.md": text})

    assert (rejected.state, rejected.reason) == ("rejected", "conflict-markers")
    assert [(f.file, f.line) for f in rejected.failure.failures] == [("prompts/system.md", 2)]


def test_conflict_markers_are_seen_in_a_file_that_git_is_told_not_to_diff(project):
    project.start("", {**SHOP, ".gitattributes": "*.lock -diff\n"})

    assert project.land("merge", {"uv.lock": CONFLICT}).reason == "conflict-markers"


def test_markers_that_were_there_may_move_but_not_multiply(project):
    project.start("", {**SHOP, "tests/a.txt": CONFLICT})

    moved = {
        "tests/a.txt": None,
        "tests/data/b.txt": f"{CONFLICT}\n",
        "README.md": "Shop\n=======\n",
    }
    assert project.land("move", moved).state == "landed"

    assert project.land("more", {"tests/data/b.txt": CONFLICT * 2}).reason == "conflict-markers"


HEADER_CHECK = """
[[check]]
name = "skill-header"
run = ["python", "tools/check_skill.py", "{file}"]
tiers = [1, 2, 3]
paths = ["skills/**"]
"""
CHECK_SKILL = """\
import sys
if not open(sys.argv[1]).read().splitlines()[1].startswith("name: "):
    sys.exit(f"{sys.argv[1]}:2: the header has no name")
"""


def test_a_skill_with_a_broken_header_is_rejected_at_tier_1_with_file_and_line(project):
    project.start(PYTEST + HEADER_CHECK, {**SHOP, "tools/check_skill.py": CHECK_SKILL})

    skills = {"skills/add.md": "---\nname: add\n---\n", "skills/pay.md": "---\nname pay\n---\n"}
    rejected = project.land("skills", skills)

    assert (rejected.reason, rejected.verification.tier) == ("check-failed", 1)
    assert [(f.file, f.line) for f in rejected.failure.failures] == [("skills/pay.md", 2)]
    assert [check.outcome for check in rejected.verification.checks] == ["skipped", "fail"]


def test_removing_a_failing_test_and_adding_three_is_held_by_name(project):
    project.start()
    claims = {"positive": "RATE > 0", "small": "RATE < 100", "whole": "RATE == int(RATE)"}
    others = "".join(f"def test_rate_{name}():\n    assert {c}\n" for name, c in claims.items())
    change = {"shop/tax.py": "RATE = 25\n", TESTS: f"from shop.tax import RATE\n{others}"}
    project.branch("raise", change)
    assert "tests-weakened" in project.cli("plan", "raise", "--json").out

    held = project.land("raise")

    assert (held.state, held.reason) == ("held", "tests-weakened")
    assert f"{TESTS}::test_rate is removed" in held.message
    assert [(f.file, f.line) for f in held.failure.failures] == [(TESTS, 4)]
    project.cli("approve", held.id)
    project.run()
    assert project.fate(held.id) == LANDED


def test_a_moved_test_and_one_that_goes_with_its_code_need_nobody(unchecked):
    moved = unchecked.submit("move", {TESTS: None, "tests/unit/test_vat.py": SHOP[TESTS]})
    dropped = unchecked.submit("drop", {"shop/receipt.py": None, "tests/test_receipt.py": None})

    unchecked.run()

    assert unchecked.landed() == [moved, dropped]


def test_a_batch_does_not_excuse_one_landing_by_another(unchecked):
    unchecked.submit("copy", {"tests/test_copy.py": SHOP[TESTS]})
    removal = unchecked.submit("remove", {TESTS: None})

    unchecked.run()

    assert unchecked.fate(removal) == ("held", "tests-weakened")


def test_one_hold_binds_both_a_protected_path_and_weakened_tests(unchecked):
    held = unchecked.land("both", {"SAFETY.md": "Go.\n", TESTS: SKIPPED})
    assert held.reason == "protected-path"
    assert "SAFETY.md" in held.message
    assert "test_rate gains skip" in held.message

    unchecked.cli("approve", held.id)
    unchecked.commit({TESTS: f"# Taxes.\n{SHOP[TESTS]}"})
    unchecked.run()
    assert unchecked.show(held.id).state == "held"

    unchecked.cli("approve", held.id)
    unchecked.run()
    assert unchecked.fate(held.id) == LANDED


def test_an_approved_ignore_does_not_cover_tests_that_came_since(project):
    project.start("", {**SHOP, "tests/slow/test_a.py": SHOP[TESTS]})
    held = project.land("ignore", {"pytest.ini": "[pytest]\nnorecursedirs = slow\n"}).id
    project.cli("approve", held)
    project.commit({"tests/slow/test_b.py": "def test_b():\n    assert b()\n"})

    project.run()

    assert "test_b.py is no longer collected" in project.show(held).message


def test_a_revert_takes_the_tests_with_the_code_but_not_tests_alone(unchecked):
    test = "from shop.tax import RATE\ndef test_high():\n    assert RATE == 25\n"
    fix = unchecked.land("fix", {"shop/tax.py": "RATE = 25\n", "tests/test_high.py": test}).id
    only = unchecked.land("only", {"tests/test_more.py": "def test_more():\n    assert m()\n"}).id

    reverts = [unchecked.cli("revert", each, "--json").json["id"] for each in (fix, only)]
    unchecked.run()

    assert [unchecked.fate(each) for each in reverts] == [LANDED, ("held", "tests-weakened")]


def test_no_parser_is_loaded_for_a_change_that_touches_no_test(unchecked):
    unchecked.submit("raise", {"shop/tax.py": "RATE = 25\n"})
    script = (
        "import sys; from landing.entrypoints import cli; cli.run(['run', '--once']); "
        "sys.exit('tree_sitter' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", script], cwd=unchecked.path).returncode == 0
    assert unchecked.fate(1) == LANDED
