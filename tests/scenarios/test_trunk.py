"""Moving trunk where it is checked out, where it is bare, and where it is someone else's."""

import os
import subprocess

import psutil
import pytest

from landing.git.gateway import Git
from landing.submit.commands import retry
from tests.support.checks import check
from tests.support.origin import Origin
from tests.support.project import landing, until
from tests.support.resident import resident, settled

DIRTY, REFUSED = ("held", "checkout-dirty"), ("held", "trunk-refused")


def test_the_checkout_moves_with_trunk_and_keeps_unrelated_work(project):
    project.start("").write({"README.md": "edited", "notes": "untracked", "ui/app.js": "staged"})
    project.git("add", "ui/app.js")
    os.utime(project.path / "shop/tax.py", (1, 1))
    project.land("work", {"shop/tax.py": "RATE = 1\n", "shop/new.py": "", "shop/receipt.py": None})

    assert (project.path / "shop/tax.py").read_text() == "RATE = 1\n"
    assert not (project.path / "shop/receipt.py").exists()
    assert project.git("status", "-s").split() == [
        "M",
        "README.md",
        "M",
        "ui/app.js",
        "??",
        "notes",
    ]


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("shop/tax.py", "shop/tax.py"),
        ("notes", "notes"),
        (".env", ".env"),
        (".env", ".env/inside"),
        ("__pycache__/kept", "__pycache__"),
    ],
)
def test_a_collision_holds_by_name_and_loses_nothing(project, mine, theirs):
    project.start("").write({mine: "mine"})
    collides = project.submit("collides", {theirs: "theirs"})
    innocent = project.submit("innocent", {"shop/other.py": ""})
    project.run()

    assert (project.fate(collides), project.landed()) == (DIRTY, [innocent])
    assert mine in project.show(collides).message
    assert (project.path / mine).read_text() == "mine"


def test_a_landing_follows_by_itself_once_the_checkout_is_clear(project):
    project.start("").write({"notes": "mine"})
    held = project.submit("notes", {"notes": "theirs"})
    with resident(project):
        assert settled(project, held) == [DIRTY]
        (project.path / "notes").unlink()
        until(lambda: project.landed() == [held])


def test_trunk_waits_for_a_rebase_of_it(project):
    project.start("").commit({"a": ""})
    subprocess.run(["git", "rebase", "-x", "false", "HEAD~"], cwd=project.path, capture_output=True)
    held = project.land("work", {"shop/a": ""})
    assert (held.reason, "rebase" in held.message) == ("checkout-dirty", True)

    project.git("rebase", "--abort")
    project.run()
    assert project.landed() == [held.id]


def test_a_checkout_on_another_branch_is_left_alone(project):
    project.start("").git("checkout", "-q", "-b", "mine")
    project.land("work", {"shop/a": ""})

    assert project.landed() == [1]
    assert (project.git("status", "-s"), (project.path / "shop/a").exists()) == ("", False)


def test_a_lock_left_in_the_repository_is_reported_and_never_removed(project):
    lock = project.start("").path / ".git/index.lock"
    work = project.submit("work", {"shop/a": ""})
    lock.touch()
    project.run()

    assert project.fate(work) == DIRTY
    assert "index.lock" in project.show(work).message
    assert lock.exists()


def test_a_git_that_is_killed_while_it_moves_trunk_leaves_no_lock(project):
    old, new = project.start("").trunk(), project.branch("work", {"shop/a": ""})

    def kill_git():
        [git] = (each for each in psutil.Process().children() if "update-ref" in each.cmdline())
        git.kill()

    assert project.lane.trunk.advance(old, new, kill_git) is not None
    assert project.lane.trunk.advance(old, new, lambda: None) is None
    assert (project.trunk(), project.git("status", "-s")) == (new, "")


def test_a_git_that_is_killed_is_not_taken_to_have_said_no(project):
    once = "alias.once=!test -e tried || { touch tried; kill -9 $PPID; }"

    assert Git(project.path).with_settings(once).run("once", ok=None).code == 0


def test_neither_hooks_nor_a_hooks_variables_reach_the_lanes_git(project, monkeypatch):
    work = project.start(check("lint", "true")).submit("work", {"shop/a": ""})
    project.write({".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n"})
    (project.path / ".git/hooks/reference-transaction").chmod(0o755)
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(project.folder / "nowhere"))
        hook.setenv("GIT_INDEX_FILE", str(project.folder / "index"))
        project.run()

    assert (project.landed(), project.git("status", "-s")) == ([work], "")


def test_a_landing_that_was_wiped_off_trunk_shows_in_status_and_can_land_again(project):
    project.start("").land("work", {"shop/a": ""})
    project.git("reset", "-q", "--hard", "main~")

    assert [each.code for each in project.status().problems] == ["trunk-rewritten"]
    assert project.show(project.submit("work")).state == "queued"
    project.run()
    assert (project.landed(), project.status().problems) == ([1], ())


def test_a_bare_repository_takes_submissions_from_a_separate_clone(project, monkeypatch):
    bare, clone = project.folder / "bare.git", project.folder / "clone"
    project.start(check("lint", "test -e shop/a")).git("clone", "-q", "--bare", ".", str(bare))
    project.git("clone", "-q", str(bare), str(clone))
    assert landing("-C", bare, "init", "--home", project.folder / "bare-home").code == 0
    project.git("checkout", "-q", "-b", "work", cwd=clone)
    commit = project.commit({"shop/a": ""}, cwd=clone)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("LANDING_REPO", str(bare))

    assert landing("plan", "--json").json["verification"]["tier"] == 3
    assert landing("submit", "--json").json["branch"] == "work"
    assert landing("run", "--once").code == 0
    assert project.git("rev-parse", "main^2", cwd=bare) == commit


def test_a_remote_trunk_is_fetched_pushed_and_followed(project):
    origin = Origin(project.start(""))
    theirs = project.branch("theirs", {"shop/theirs": ""})
    project.git("push", "-q", "origin", "theirs:main")
    work = project.land("work", {"shop/a": ""})

    assert origin.trunk() == work.merged == project.trunk() == project.status().trunk.commit
    assert project.git("rev-parse", "main^1") == theirs


def test_the_lease_keeps_a_commit_that_was_pushed_during_the_check(project):
    once, remote = project.folder / "once", project.folder / "origin.git"
    push = f"touch '{once}'; git -C '{project.path}' push '{remote}' theirs:main"
    origin = Origin(project.start(check("race", f"test -e '{once}' || ({push})")))
    theirs = project.branch("theirs", {"shop/theirs": ""})
    work = project.land("work", {"shop/a": ""})

    assert origin.trunk() == work.merged
    assert project.git("rev-parse", f"{work.merged}^1") == theirs


def test_a_refused_push_is_held_in_the_remotes_words_and_the_next_is_tried(project):
    origin = Origin(project.start(""))
    refuse = 'read old new ref; ! git cat-file -e "$new:secret" || { echo No secrets.; exit 1; }'
    origin.hook("pre-receive", refuse)
    refused, fine = project.submit("a", {"secret": ""}), project.submit("b", {"shop/b": ""})
    for _ in range(10):
        project.run()

    assert (project.fate(refused), project.landed()) == (REFUSED, [fine])
    assert "No secrets." in project.show(refused).message
    assert len(project.events("landing-held")) == 8

    origin.hook("pre-receive", "true")
    retry(project.lane, refused)
    project.run()
    assert project.landed() == [fine, refused]


def test_a_push_whose_answer_is_lost_is_settled_by_looking(project):
    origin = Origin(project.start(""))
    away = project.folder / "away.git"
    lose = f"git receive-pack \"$1\"; mv '{origin.path}' '{away}'; exit 1"
    project.write({"lose-answer": lose}, project.folder)
    project.git("config", "remote.origin.receivepack", f"sh '{project.folder}/lose-answer'")
    work = project.submit("work", {"shop/a": ""})

    assert project.cli("run", "--once", "--json").error == "remote-unreachable"
    assert project.cli("cancel", work, "--json").error == "too-late"
    assert not project.show(work).done

    away.rename(origin.path)
    project.run()
    assert project.show(work).merged == origin.trunk()
    assert len(project.events("landing-landed")) == 1


def test_a_resident_lane_outlasts_an_invalid_policy_on_trunk(project):
    sound = project.start("").on_trunk("landing.toml")
    with resident(project):
        until(lambda: project.events("lane-began"))
        project.commit({"landing.toml": "[pathz]"})
        until(lambda: [each.code for each in project.status().problems] == ["invalid-policy"])
        project.commit({"landing.toml": sound})
        assert settled(project, project.submit("work", {"shop/a": ""})) == [("landed", None)]
        until(lambda: not project.status().problems)


def test_work_in_a_submodules_folder_is_not_overwritten(project):
    project.start("").git("update-index", "--add", "--cacheinfo", f"160000,{project.trunk()},lib")
    project.commit({}, "Add a submodule")
    project.git("worktree", "add", "-q", "-b", "inline", "../other")
    project.git("rm", "-q", "lib", cwd=project.folder / "other")
    project.commit({"lib": "now a file"}, cwd=project.folder / "other")
    project.write({"lib/mine": "mine"})

    assert project.fate(project.land("inline").id) == DIRTY
    assert (project.path / "lib/mine").read_text() == "mine"
