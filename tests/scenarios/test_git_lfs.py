"""LFS files travel with their commits: to the remote, from a colleague and from a clone."""

import pytest

from deploy.runtime.files import remove
from landing.rollout.plan import source_of
from tests.support.checks import check
from tests.support.origin import Origin
from tests.support.project import SHOP, landing

pytestmark = pytest.mark.needs("git-lfs")

FILES = {**SHOP, ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}
NO_POINTERS = check("lint", "! grep -r git-lfs shop")


@pytest.fixture(autouse=True)
def _lfs(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.folder / "gitconfig"))
    project.git("lfs", "install")


def clone_of(project, source, name):
    project.git("clone", "-q", source.as_uri(), str(project.folder / name))
    return project.folder / name


def test_a_landing_uploads_its_files_and_gets_a_colleagues(project):
    project.git("config", "lfs.storage", str(project.folder / "elsewhere"))
    origin = Origin(project.start(NO_POINTERS, FILES))
    assert project.land("ours", {"shop/ours.bin": "ours"}).state == "landed"
    colleague = clone_of(project, origin.path, "colleague")
    assert (colleague / "shop/ours.bin").read_text() == "ours"

    project.commit({"shop/theirs.bin": "theirs"}, cwd=colleague)
    project.git("push", "-q", cwd=colleague)
    assert project.land("unrelated", {"shop/a": ""}).merged == origin.trunk()
    assert (project.path / "shop/theirs.bin").read_text() == "theirs"
    assert "pre-push" not in project.cli("doctor", "--quick").out

    remove(project.folder / "elsewhere")
    (release := project.folder / "release").mkdir()
    source_of(project.lane).export(origin.trunk(), release)
    assert (release / "shop/theirs.bin").read_text() == "theirs"


def test_a_pointer_to_nothing_never_reaches_the_remote(project):
    origin = Origin(project.start("", FILES))
    before = origin.trunk()
    lost = project.submit("lost", {"shop/lost.bin": "lost"})
    remove(project.path / ".git/lfs/objects")
    project.run()

    assert (project.fate(lost), origin.trunk()) == (("held", "trunk-refused"), before)
    assert "lost.bin" in project.show(lost).message


def test_files_come_with_a_submission_from_a_separate_clone(project, monkeypatch):
    server = f"[lfs]\nurl = {(project.folder / 'empty.git').as_uri()}\n"
    project.git("init", "-q", "--bare", "../empty.git")
    project.start(NO_POINTERS, {**FILES, ".lfsconfig": server})
    clone = clone_of(project, project.path, "agent")
    project.git("checkout", "-q", "-b", "work", cwd=clone)
    project.commit({"shop/new.bin": "new"}, cwd=clone)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("LANDING_REPO", str(project.path))

    assert landing("submit").code == 0
    project.run()
    assert (project.path / "shop/new.bin").read_text() == "new"
