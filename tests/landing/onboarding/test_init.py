"""`landing init`, and what becomes of a lane whose roots no longer fit."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from tests.support.project import SHOP, landing


def error(*arguments):
    reply = landing(*arguments, "--json")
    assert reply.code == 2
    assert reply.json["error"]["next"]
    return reply.error


def test_the_draft_for_a_plain_python_repository_works_once_committed(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    project.commit({name: text for name, text in SHOP.items() if name.endswith(".py")})
    reply = project.cli("init")
    assert "commit it" in reply.out
    assert error("-C", project.path, "submit") == "policy-uncommitted"

    project.git("add", "landing.toml")
    project.git("commit", "-q", "-m", "Add the policy")
    assert project.land("bad", {"shop/tax.py": "RATE = 1\n"}).state == "rejected"
    assert project.land("fine", {"shop/receipt.py": "TITLE = 'Thanks'\n"}).state == "landed"
    assert not project.lane.manifest.home.is_relative_to(project.path)


def test_init_keeps_a_policy_and_running_it_again_keeps_the_lane(project):
    project.commit(SHOP)
    project.write({"landing.toml": "# mine\n"})
    assert project.cli("init", "--json").json["policy"] == "kept"
    project.commit({"landing.toml": (project.path / "landing.toml").read_text()})
    project.submit("work", {"shop/a": ""})

    assert project.cli("init", "--json").json["policy"] == "committed"
    (project.path / ".git/landing.json").unlink()
    assert error("-C", project.path, "status") == "not-initialised"
    assert project.cli("init").code == project.cli("show", 1).code == 0
    assert project.on_trunk("landing.toml") == "# mine\n"


def test_what_cannot_have_a_lane_is_told_why(project, tmp_path):
    assert error("-C", tmp_path, "init") == "not-a-repository"
    assert error("-C", project.path, "init") == "no-commits"
    project.commit(SHOP)
    project.commit({"more": ""})
    project.git("clone", "-q", "--depth=1", f"file://{project.path}", str(tmp_path / "shallow"))

    assert error("-C", tmp_path / "shallow", "init") == "shallow-clone"
    assert error("-C", project.path, "init", "--trunk", "main~") == "unknown-trunk"
    assert error("-C", project.path, "init", "--remote", "origin") == "unknown-remote"
    assert error("-C", project.path, "init", "--home", project.path / "x") == "home-in-checkout"
    assert error("-C", project.path, "init", "--store", "nonsense") == "bad-store-url"
    assert error("-C", project.path, "status") == "not-initialised"


def test_a_git_that_is_too_old_or_absent_is_named(project, tmp_path, monkeypatch):
    project.commit(SHOP)
    real = f'exec {shutil.which("git")} "$@"'
    old = f'#!/bin/sh\ncase "$*" in *version) echo git version 2.34.1;; *) {real};; esac'
    project.write({"bin/git": old}, tmp_path)
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert error("-C", project.path, "init") == "git-too-old"

    monkeypatch.setenv("PATH", str(tmp_path))
    assert error("-C", project.path, "status") == "git-missing"


def test_an_invalid_policy_on_trunk_is_named(project):
    project.start("[queu]")

    for command in ("submit", "plan", "run"):
        assert error("-C", project.path, command) == "invalid-policy"
    assert project.cli("status").code == 0


def test_a_moved_repository_keeps_its_lane_and_a_copy_gets_its_own(project, tmp_path):
    project.start("").submit("work", {"shop/a": ""})
    copy = shutil.copytree(project.path, tmp_path / "copy")
    assert error("-C", copy, "status") == "repository-moved"
    assert landing("-C", copy, "init").code == 0
    assert landing("-C", copy, "status", "--json").json["landings"] == []

    moved = project.path.rename(tmp_path / "moved")
    assert error("-C", moved, "status") == "repository-moved"
    assert landing("-C", moved, "init").code == landing("-C", moved, "run", "--once").code == 0
    assert landing("-C", moved, "show", 1, "--json").json["state"] == "landed"


def test_a_lost_home_never_becomes_a_second_empty_lane(project):
    project.start("")
    elsewhere = project.home.rename(project.folder / "elsewhere")

    assert error("-C", project.path, "status") == "store-missing"
    assert error("-C", project.path, "init") == "home-missing"
    assert project.cli("init", "--home", elsewhere).code == project.cli("status").code == 0


def test_a_damaged_manifest_or_a_newer_store_is_refused_clearly(project):
    project.start("")
    with closing(sqlite3.connect(project.home / "events.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert error("-C", project.path, "status") == "store-too-new"

    project.write({".git/landing.json": "{"})
    assert error("-C", project.path, "status") == "manifest-damaged"
