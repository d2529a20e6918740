"""Landing in repositories as people clone and configure them."""

import os
import shutil
import stat

import pytest

from tests.support.checks import check
from tests.support.origin import Origin
from tests.support.project import SHOP, landing

SEES_IT = check("lint", "test -e shop/a && test -e ui/app.js")


def reinitialised(project, *options):
    shutil.rmtree(project.path / ".git")
    project.git("init", "-q", "-b", "main", "--template=", *options)
    return project


def global_settings(project, monkeypatch, **settings):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.folder / "gitconfig"))
    for name, value in settings.items():
        project.git("config", "--global", name.replace("_", "."), value)


def cloned(project, *options, remote=True):
    """A second lane, in a clone of an origin that has the project's branches."""
    origin, clone = project.folder / "origin.git", project.folder / "clone"
    project.git("clone", "-q", "--bare", ".", str(origin))
    project.git("config", "uploadpack.allowFilter", "true", cwd=origin)
    project.git("clone", "-q", *options, origin.as_uri(), str(clone))
    asked = ("--home", project.folder / "clone-home", *(["--remote", "origin"] if remote else []))
    assert landing("-C", clone, "init", *asked).code == 0
    return origin, clone


def land_in(folder, ref):
    submitted = landing("-C", folder, "submit", ref, "--json").json
    landing("-C", folder, "run", "--once")
    return landing("-C", folder, "show", submitted["id"], "--json").json


def findings(project):
    return {each["code"] for each in project.cli("doctor", "--quick", "--json").json["findings"]}


@pytest.mark.parametrize("refs", ["files", "links", "reftable"])
def test_trunk_waits_for_a_merge_into_it_however_refs_are_stored(project, refs):
    if refs == "reftable":
        try:
            reinitialised(project, "--ref-format=reftable")
        except AssertionError:
            pytest.skip("this git is older than reftable; .ci/run tries a newer one too")
    project.start(SEES_IT).branch("mine", {"mine": ""})
    if refs == "links":  # as with reftable, the file HEAD does not say which branch it is
        project.git("-c", "core.preferSymlinkRefs", "symbolic-ref", "HEAD", "refs/heads/main")
    project.git("merge", "--no-commit", "--no-ff", "mine")

    held = project.land("work", {"shop/a": ""})
    assert (held.reason, "merge" in held.message) == ("checkout-dirty", True)

    project.git("merge", "--abort")
    project.run()
    assert (project.landed(), project.git("status", "-s")) == ([held.id], "")


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_what_a_merge_and_a_check_need(project, kind):
    lines = "".join(f"{number}\n" for number in range(20))
    both = check("lint", "grep -q first shop/list && grep -q last shop/list && grep -q a shop/a")
    project.start(both, {**SHOP, "shop/list": lines})
    project.branch("work", {"shop/list": f"first\n{lines}", "shop/a": "a"})
    project.commit({"shop/list": f"{lines}last\n"})
    origin, clone = cloned(project, f"--filter={kind}")

    assert land_in(clone, "origin/work")["state"] == "landed"
    assert project.git("show", "main:shop/list", cwd=origin) == f"first\n{lines}last"


def test_a_merge_that_a_partial_clone_cannot_fetch_for_stops_only_its_own_landing(project):
    project.start("").branch("far", {"shop/far": "far"})
    origin, clone = cloned(project, "--filter=blob:none", remote=False)
    project.git("checkout", "-q", "-b", "near", cwd=clone)
    project.commit({"shop/near": "near"}, cwd=clone)
    origin.rename(project.folder / "away.git")

    far = land_in(clone, "origin/far")
    assert (far["state"], far["reason"]) == ("held", "no-verdict")
    assert "partial clone" in far["message"]
    assert land_in(clone, "near")["state"] == "landed"


def test_a_mirror_pushes_trunk_alone(project):
    project.start(SEES_IT).branch("work", {"shop/a": ""})
    origin, clone = cloned(project, "--mirror")

    assert land_in(clone, "work")["merged"] == project.git("rev-parse", "main", cwd=origin)
    assert project.git("for-each-ref", "refs/landing", cwd=origin) == ""
    assert landing("-C", clone, "doctor", "--quick").code == 0


def test_settings_in_the_environment_reach_fetch_and_push(project, monkeypatch):
    origin = Origin(project.start(""))
    project.git("remote", "set-url", "origin", "/nowhere/origin.git")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{project.folder}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "/nowhere/")

    assert project.land("work", {"shop/a": ""}).merged == origin.trunk()


def test_a_relative_remote_is_found_and_no_setting_makes_a_fetch_delete_tags(project):
    origin = Origin(project.start(""))
    project.git("remote", "set-url", "origin", "../origin.git")
    project.git("config", "fetch.prune", "true")
    project.git("config", "fetch.pruneTags", "true")
    project.git("config", "push.followTags", "true")
    project.git("tag", "-m", "Mine", "mine")

    assert project.land("work", {"shop/a": ""}).merged == origin.trunk()
    assert (project.git("tag"), project.git("tag", cwd=origin.path)) == ("mine", "")


def test_a_trunk_that_was_renamed_on_the_remote_is_missing_and_not_unreachable(project):
    origin = Origin(project.start(""))
    project.git("branch", "-m", "main", "next", cwd=origin.path)

    assert project.cli("run", "--once", "--json").error == "trunk-missing"
    assert project.cli("init", "--trunk", "next").code == 0
    merged = project.land("work", {"shop/a": ""}).merged
    assert merged == project.git("rev-parse", "next", cwd=origin.path)


def test_init_takes_the_remotes_default_branch_as_it_is_now(project):
    origin, clone = project.folder / "origin.git", project.folder / "clone"
    project.start("").git("clone", "-q", "--bare", ".", str(origin))
    project.git("clone", "-q", str(origin), str(clone))
    project.git("branch", "-m", "main", "next", cwd=origin)

    assert landing("-C", clone, "init", "--remote", "origin", "--json").json["trunk"] == "next"


def test_explicit_bare_repositories_stop_only_one_hidden_in_a_checkout(project, monkeypatch):
    project.git("init", "-q", "--bare", "hidden.git")
    global_settings(project, monkeypatch, safe_bareRepository="explicit")
    bare = project.folder / "bare.git"
    assert project.start(SEES_IT).land("work", {"shop/a": ""}).state == "landed"
    assert project.cli("doctor", "--quick").code == 0

    project.branch("more", {"shop/b": ""})
    project.git("clone", "-q", "--bare", ".", str(bare))
    assert landing("-C", bare, "init", "--home", project.folder / "bare-home").code == 0
    assert land_in(bare, "more")["state"] == "landed"
    assert landing("-C", project.path / "hidden.git", "init", "--json").error == "git-failed"


def test_another_users_checkout_works_once_it_is_named_safe(project, monkeypatch):
    work = project.start(SEES_IT).submit("work", {"shop/a": ""})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert project.cli("status", "--json").error == "git-failed"
    assert landing("-C", project.path / ".git", "status", "--json").error == "git-failed"

    global_settings(project, monkeypatch, safe_directory=str(project.path))
    project.run()
    assert project.landed() == [work]


def test_a_shared_repository_stays_writable_by_its_group(project):
    before = os.umask(0o022)
    try:
        reinitialised(project, "--shared=group").start(SEES_IT).commit({"other": ""})
        assert project.land("work", {"shop/a": ""}, "main~").state == "landed"
    finally:
        os.umask(before)

    written = [*project.path.glob(".git/objects/*"), *project.path.glob(".git/refs/**/*")]
    assert [each for each in written if not each.stat().st_mode & stat.S_IWGRP] == []


def test_a_sparse_sha256_checkout_with_settings_of_its_own_stays_sparse(project):
    origin = Origin(reinitialised(project, "--object-format=sha256").start(SEES_IT))
    work = project.submit("work", {"shop/a": "", "ui/new.js": ""})
    project.git("sparse-checkout", "set", "--sparse-index", "shop")
    project.run()

    assert project.show(work).merged == origin.trunk() == project.trunk()
    assert [(project.path / each).exists() for each in ("shop/a", "ui")] == [True, False]
    assert project.git("status", "-s") == ""


def test_settings_for_porcelain_change_nothing(project, monkeypatch):
    origin = Origin(project.start(check("lint", "test $(wc -c < shop/a) = 2")))
    project.branch("work", {"shop/a": "a\n"}, title="Café")
    global_settings(
        project,
        monkeypatch,
        color_ui="always",
        commit_gpgSign="true",
        core_abbrev="4",
        core_autocrlf="true",
        diff_noprefix="true",
        gpg_program="false",
        i18n_logOutputEncoding="ISO-8859-1",
        log_showSignature="true",
        merge_verifySignatures="true",
        push_default="nothing",
        submodule_recurse="true",
        user_useConfigOnly="true",
    )
    work = project.land("work")

    assert (work.title, work.merged) == ("Café", origin.trunk())
    assert project.lane.repository.landing_id(work.merged) == work.id
    assert "merges-unsigned" in findings(project)


def test_doctor_says_that_a_pre_push_hook_does_not_run(project):
    Origin(project.start(""))
    project.write({"hooks/pre-push": "#!/bin/sh\nmake secrets\n"})
    (project.path / "hooks/pre-push").chmod(0o755)
    assert "hook-skipped" not in findings(project)

    project.git("config", "core.hooksPath", "hooks")
    assert "hook-skipped" in findings(project)
