"""From a submitted branch to trunk."""

import os

import pytest

from landing.submit.commands import cancel, reject, retry
from landing.submit.reverts import submit_revert
from tests.support.checks import Tally, check

LANDED = ("landed", None)


def test_a_core_change_lands_after_only_its_own_tests(project):
    landing = project.start().land("reword", {"shop/receipt.py": "TITLE = 'Thank You'\n"})

    assert (landing.state, landing.done, landing.merged) == ("landed", True, project.trunk())
    [tests] = landing.verification.checks
    assert (tests.outcome, tests.tests) == ("pass", ("tests/test_receipt.py",))
    assert project.git("rev-parse", "main^2") == landing.commit
    assert project.git("for-each-ref", "refs/landing/pins", "refs/landing/candidates") == ""


def test_a_broken_core_change_does_not_ride_on_the_readme_edit_behind_it(project):
    project.start()
    broken = project.submit("raise-tax", {"shop/tax.py": "RATE = 'high'\n"})
    readme = project.submit("readme", {"README.md": "# The shop\n"})
    project.run()

    assert project.landed() == [readme]
    assert project.events("candidate-planned")[0].data["verification"]["tier"] == 3
    assert project.show(readme).verification.tier == 1
    rejected = project.show(broken)
    assert (rejected.state, rejected.reason) == ("rejected", "check-failed")
    assert rejected.verification.checks[0].failures == ("tests/test_tax.py::test_rate",)
    assert rejected.failure.files[0] == "shop/tax.py"


def test_the_pinned_commit_lands_whatever_becomes_of_its_branch(project):
    landing = project.start("").submit("work", {"shop/a.py": "pinned\n"})
    project.branch("work", {"shop/a.py": "forced\n"})
    project.git("branch", "-D", "work")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    project.run()

    assert project.fate(landing) == LANDED
    assert project.on_trunk("shop/a.py") == "pinned\n"


def test_what_changes_nothing_is_rejected(project):
    project.start("[deploy]")
    itself = project.submit("main")
    project.branch("undone", {"shop/tax.py": "RATE = 1\n"})
    undone = project.submit("undone", {"shop/tax.py": "RATE = 20\n"}, start="undone")
    project.run()

    assert [project.fate(each) for each in (itself, undone)] == [("rejected", "no-change")] * 2
    assert project.status().deploy is None


def test_a_move_counts_at_both_ends(project):
    moved = {"shop/receipt.py": None, "docs/receipt.py": "TITLE = 'Receipt'\n"}
    plan = project.start("").land("move", moved).verification

    assert plan.tier == 3
    assert [(each.path, each.kind) for each in plan.paths] == [
        ("docs/receipt.py", "docs"),
        ("shop/receipt.py", "core"),
    ]


def test_any_file_name_is_classified_stored_and_landed(project):
    names = ["docs/a b.md", "docs/line\nbreak", "docs/文書", os.fsdecode(b"docs/\xff"), "docs/[x]"]
    landing = project.start(check("never", "false")).land("odd", dict.fromkeys(names, "x"))

    assert [each.path for each in landing.verification.paths] == sorted(names)
    assert (landing.state, landing.verification.tier) == ("landed", 1)
    assert all((project.path / name).exists() for name in names)
    assert project.cli("show", landing.id).code == 0
    assert len(project.cli("show", landing.id, "--json").json["verification"]["paths"]) == 5


def test_a_conflict_is_rejected_by_name_and_only_once_it_is_with_trunk(project):
    project.start(Tally(project.folder).check())
    bad = project.submit("bad", {"shop/tax.py": "BAD\n"})
    first = project.submit("first", {"shop/tax.py": "RATE = 1\n"})
    second = project.submit("second", {"shop/tax.py": "RATE = 2\n"})
    project.run()

    assert project.fate(bad) == ("rejected", "check-failed")
    assert project.landed() == [first]
    assert project.fate(second) == ("rejected", "conflict")
    assert project.show(second).failure.files == ("shop/tax.py",)


def test_nobodys_merge_settings_can_hide_a_conflict(project):
    project.start("", {"notes.txt": "a\n", ".gitattributes": "* merge=union\n"})
    project.git("config", "merge.default", "union")
    landing = project.submit("ours", {"notes.txt": "b\n"})
    project.commit({"notes.txt": "c\n"})
    project.run()

    assert project.fate(landing) == ("rejected", "conflict")


def test_the_working_copys_policy_counts_for_nothing(project):
    project.start(Tally(project.folder).check())
    project.write({"landing.toml": '[paths]\nhot = ["**"]\n'})

    assert project.land("bad", {"shop/a.py": "BAD"}).state == "rejected"


def test_the_same_commit_is_the_same_landing_unless_that_was_cancelled(project):
    first = project.start("").submit("work", {"shop/a.py": "a"})
    assert project.submit("work") == first
    cancel(project.lane, first)
    second = project.submit("work")
    project.run()

    assert project.landed() == [second] != [first]
    assert project.submit("work") == second


def test_a_newer_commit_supersedes_the_branchs_waiting_one(project):
    old = project.start("").submit("work", {"shop/a.py": "old"})
    new = project.submit("work", {"shop/a.py": "new"}, start="work")
    project.run()

    assert project.fate(old) == ("cancelled", "superseded")
    assert project.landed() == [new]


def test_a_revert_undoes_a_landing_and_a_commit_on_its_branch_brings_it_back(project):
    feature = project.start("").land("feature", {"shop/a.py": "a\n", "shop/b.py": "b\n"})
    project.branch("bystander", {"shop/c.py": "c\n"})
    revert = submit_revert(project.lane, [feature.id])
    assert submit_revert(project.lane, [feature.id]).id == revert.id
    project.run()
    assert (project.show(feature.id).state, project.on_trunk("shop/a.py")) == ("rolled-back", None)

    assert project.land("bystander").state == "landed"
    assert project.on_trunk("shop/a.py") is None

    project.land("feature", {"shop/b.py": "fixed\n"}, start="feature")
    assert [project.on_trunk(f"shop/{name}.py") for name in "abc"] == ["a\n", "fixed\n", "c\n"]


def test_a_reverted_landing_can_be_tried_again(project):
    feature = project.start("").land("feature", {"shop/a.py": "a\n"})
    submit_revert(project.lane, [feature.id])
    project.run()
    retry(project.lane, feature.id)
    project.run()

    assert project.fate(feature.id) == LANDED
    assert project.on_trunk("shop/a.py") == "a\n"


def test_a_revert_that_would_conflict_is_refused(project):
    first = project.start("").land("first", {"shop/a.py": "1\n"})
    project.land("second", {"shop/a.py": "2\n"})

    reply = project.cli("revert", first.id, "--json")
    assert (reply.code, reply.error) == (1, "revert-conflict")


def test_a_sha256_repository_works(project):
    (project.path / ".git").rename(project.folder / "sha1")
    project.git("init", "-q", "-b", "main", "--object-format=sha256")
    landing = project.start().land("reword", {"shop/receipt.py": "TITLE = 'Thanks'\n"})

    assert (landing.state, len(landing.merged)) == ("landed", 64)


def test_every_view_can_be_made_again_from_the_log(project):
    project.start(Tally(project.folder).check() + "[deploy]")
    for name, files in [("a", {"README.md": "a"}), ("b", {"shop/b": "BAD"}), ("c", {"shop/c": ""})]:
        project.land(name, files)
    before = project.status()

    assert project.cli("rebuild", "--json").json == {"events": len(project.events())}
    assert project.status() == before


def test_one_revert_never_brings_back_what_another_took_away(project):
    lines = "one\n" + "\n" * 9 + "two\n"
    project.start("", {"notes": lines}).land("first", {"notes": lines.replace("one", "ONE")})
    project.land("second", {"notes": lines.upper()})
    submit_revert(project.lane, [1])
    submit_revert(project.lane, [2])
    project.run()

    assert project.on_trunk("notes") == lines


def test_a_landing_whose_commit_is_gone_does_not_stop_the_queue(project):
    project.start("").submit("lost", {"shop/a": ""})
    commit = project.show(1).commit
    behind = project.submit("behind", {"shop/b": ""})
    for ref in ("refs/heads/lost", f"refs/landing/pins/{commit}"):
        project.git("update-ref", "-d", ref)
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    project.run()

    assert (project.show(1).state, project.landed()) == ("rejected", [behind])


def test_an_agent_cannot_overrule_a_rejection(project, monkeypatch):
    reject(project.start("").lane, project.submit("work", {"shop/a": ""}))
    with monkeypatch.context() as agent:
        agent.setenv("LANDING_ROLE", "agent")
        assert project.cli("retry", 1, "--json").error == "operator-only"

    assert project.cli("retry", 1, "--json").json["state"] == "queued"


@pytest.mark.parametrize(
    ("role", "options", "reason"),
    [("agent", [], "by-agent"), ("", ["--agent", "ada"], "by-agent"), ("", [], "by-operator")],
)
def test_a_revert_is_recorded_as_whose_it_was(project, monkeypatch, role, options, reason):
    landing = project.start("").land("note", {"docs/a.md": "A\n"}).id
    with monkeypatch.context() as patch:
        patch.setenv("LANDING_ROLE", role)
        assert project.cli("revert", landing, *options).code == 0
    project.run()

    assert project.fate(landing) == ("rolled-back", reason)
