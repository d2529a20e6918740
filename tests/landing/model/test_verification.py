import itertools

import pytest

from landing.model.verification import Choice, plan_verification
from landing.policy.classify import Change, protected
from landing.policy.tables import parse_policy

POLICY = parse_policy(b"""
[paths]
hot = ["skills/**", "!skills/**/*.py", "both/**"]
docs = ["docs/**", "*.md"]
ui = ["ui/**", "both/**"]
inert = ["tests/**", "ui/**/*.test.ts"]
protected = ["SAFETY.md"]

[[check]]
name = "tests"
runner = "pytest"
[[check]]
name = "types"
run = ["mypy"]
[[check]]
name = "build"
run = "npm run build"
tiers = [2]
[[check]]
name = "header"
run = ["check", "{file}"]
tiers = [1, 2, 3]
paths = ["skills/**"]
""")


def edit(path, old="100644", new="100644"):
    return Change(path, old, new, "a", "b")


class Selector:
    def __init__(self, *tests):
        self.tests, self.asked = tests, []

    def __call__(self, check, changed):
        self.asked.append(changed)
        return Choice(why={test: (test,) for test in self.tests}, total=9)


def plan(*changes, choose=None, policy=POLICY):
    changes = [edit(each) if isinstance(each, str) else each for each in changes]
    return plan_verification(policy, changes, choose or Selector("tests/test_a.py"))


def outcomes(verification):
    return {check.name: check.reason or check.outcome for check in verification.checks}


@pytest.mark.parametrize(
    ("path", "kind", "tier"),
    [
        ("docs/a/b.txt", "docs", 1),
        ("README.md", "docs", 1),
        ("skills/x/SKILL.md", "hot", 1),
        ("ui/app.ts", "ui", 2),
        ("tests/test_a.py", "inert", 3),
        ("agent/loop.py", "core", 3),
        ("landing.toml", "policy", 3),
        ("skills-other/x", "core", 3),
        ("src/README.md", "core", 3),
        ("skills/x/tool.py", "core", 3),
        ("both/x", "ui", 2),
        ("ui/app.test.ts", "core", 3),
        ("docs/a b\nc.md", "docs", 1),
        ("skills/技能/\udcff.md", "hot", 1),
    ],
)
def test_each_path_has_a_class_and_a_tier(path, kind, tier):
    verification = plan(path)
    assert (verification.paths[0].kind, verification.tier) == (kind, tier)


def test_a_submodule_is_core_wherever_it_lies():
    assert plan(edit("docs/theme", "160000", "160000")).paths[0].kind == "core"


def test_the_strictest_path_sets_the_tier_in_any_order():
    for order in itertools.permutations(["README.md", "ui/a.ts", "agent/loop.py"]):
        verification = plan(*order)
        assert verification.tier == 3
        assert [each.path for each in verification.paths] == sorted(order)


def test_at_tier_one_the_selector_is_not_asked():
    selector = Selector()
    verification = plan("README.md", choose=selector)
    assert set(outcomes(verification).values()) == {"policy"}
    assert selector.asked == []


def test_a_ui_change_only_builds():
    assert outcomes(plan("ui/a.ts")) == {
        "tests": "policy",
        "types": "policy",
        "build": "planned",
        "header": "policy",
    }


def test_tiers_are_not_a_union_and_the_plan_warns_of_it():
    verification = plan("ui/a.ts", "agent/loop.py")
    assert outcomes(verification)["build"] == "policy"
    [warning] = verification.warnings
    assert "build" in warning
    assert "ui/a.ts" in warning
    assert plan("agent/loop.py").warnings == ()


def test_selecting_nothing_is_not_the_same_record_as_not_running():
    assert outcomes(plan("agent/loop.py", choose=Selector())) == {
        "tests": "no-affected-tests",
        "types": "planned",
        "build": "policy",
        "header": "policy",
    }


def test_a_policy_change_asks_for_every_test():
    selector = Selector("tests/test_a.py")
    plan("landing.toml", choose=selector)
    assert selector.asked == [None]


def test_docs_and_hot_files_choose_tests_only_for_a_check_that_asks_for_them():
    selector = Selector()
    plan("README.md", "skills/a.md", "agent/loop.py", choose=selector)
    asking = POLICY.but(checks=(POLICY.check("tests").but(tiers=(1, 3), paths=("skills/**",)),))
    plan("README.md", "skills/a.md", choose=selector, policy=asking)
    assert selector.asked == [["agent/loop.py"], ["skills/a.md"]]


def test_a_file_check_gets_the_changed_files_that_still_exist():
    gone = edit("skills/old.md", new="000000")
    assert plan("skills/b.md", gone, "README.md").checks[3].files == ("skills/b.md",)
    assert outcomes(plan(gone))["header"] == "no-files"


def test_protection_ignores_case():
    changes = [edit("safety.MD"), edit("Landing.TOML"), edit("docs/SAFETY.md")]
    assert protected(changes, POLICY.paths) == ["Landing.TOML", "safety.MD"]
