"""Files too large to hold, and names that no checkout can."""

import hashlib
import json
import os
import subprocess
import tracemalloc

import pytest

from affected_tests import GitTree, WorkingTree, select
from affected_tests.git import CHUNK, LARGEST_FILE
from landing.git import markers
from landing.reports.diffs import diff
from landing.submit.proposals import propose
from tests.support.project import SHOP

LINE = b"#" * 99 + b"\n"
LARGE = LARGEST_FILE // len(LINE) + 1
"""So many lines are too large to read."""


def with_entry(project, path, mode="100644", content=b"text"):
    """A commit on trunk with one more path, made as no porcelain command would."""

    def git(*arguments, stdin):
        return subprocess.check_output(["git", *arguments], input=stdin, cwd=project.path).strip()

    kind, made = b"blob", git("hash-object", "-w", "--stdin", stdin=content)
    *inner, top = reversed(os.fsencode(path).split(b"/"))
    for name in inner:
        made = git("mktree", "-z", stdin=b"%b %b %b\t%b\0" % (mode.encode(), kind, made, name))
        mode, kind = "040000", b"tree"
    entry = b"%b %b %b\t%b\0" % (mode.encode(), kind, made, top)
    tree = git("mktree", "-z", stdin=git("ls-tree", "-z", "main", stdin=b"") + entry)
    return project.git("commit-tree", tree.decode(), "-p", "main", "-m", "Odd")


def test_a_path_that_no_checkout_can_hold_is_rejected(project):
    project.start("")
    unfit = [
        with_entry(project, f"skills/{'n' * 300}"),
        with_entry(project, f"skills/{'é' * 128}"),
        with_entry(project, "/".join(["d" * 250] * 17)),
        *(with_entry(project, f"a/{name}/config") for name in (".git", ".GIT", "git~1", ".git. ")),
        with_entry(project, "a\\.git\\config"),
        with_entry(project, "a/../b"),
        with_entry(project, ".gitmodules", "120000"),
        with_entry(project, "link", "120000", b"x" * 5000),
        with_entry(project, "link", "120000", b""),
    ]
    fit = [with_entry(project, name) for name in ("n" * 255, "back\\slash", ".gitlab")]
    landings = [project.submit(commit) for commit in (*unfit, *fit)]
    project.run()

    assert {project.fate(each) for each in landings[: len(unfit)]} == {("rejected", "bad-path")}
    assert project.landed() == landings[len(unfit) :]


@pytest.mark.slow
def test_a_large_file_passes_through_without_being_held(project):
    content = LINE * 4 * LARGE
    before, size = hashlib.sha256(content).hexdigest(), len(content)
    project.start().land("warm", {"shop/tax.py": "RATE = 20  # per cent\n"})
    added = project.submit("large", {"shop/data.txt": content, "shop/table.py": content})
    deletion = {"path": "shop/data.txt", "beforeDigest": before, "content": None}
    del content

    tracemalloc.start()
    try:
        project.run()
        patches = diff(project.lane, added).files
        deleted = propose(project.lane, json.dumps({"title": "Less", "files": [deletion]}).encode())
        project.write({"shop/tax.py": "RATE = 20\n"})
        (project.path / "shop/table.py").rename(project.path / "shop/moved.py")
        select(GitTree(project.path, "HEAD"), WorkingTree(project.path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (project.show(added).state, deleted.state) == ("landed", "queued")
    assert [(each.patch, each.cut) for each in patches] == [("", True)] * 2
    assert peak < size / 2


@pytest.mark.parametrize("start", [CHUNK - 3, CHUNK, CHUNK + 4090, CHUNK + 4096, LARGEST_FILE + 9])
def test_a_conflict_marker_is_found_wherever_a_chunk_ends(project, start):
    base = project.commit({"a": ""})
    marked = project.commit({"a": b"\n" + b"x" * (start - 2) + b"\n<<<<<<< HEAD\n"})
    project.start("")

    repository = project.lane.repository
    assert markers.added(repository.git.directory, repository.changes(base, marked)) == [("a", 3)]


def test_code_too_large_to_read_may_import_anything(project):
    table = LINE * LARGE + b"import shop.tax\n"
    uses = "import shop.table\n\n\ndef test_table(): ...\n"
    base = project.commit({**SHOP, "shop/table.py": table, "tests/test_table.py": uses})
    head = project.commit({"shop/tax.py": "RATE = 1\n"})

    selection = select(GitTree(project.path, base), GitTree(project.path, head))
    assert "tests/test_table.py" in selection.tests


def test_a_test_file_too_large_to_read_needs_an_operator(project):
    padded = SHOP["tests/test_tax.py"].encode() + LINE * LARGE + b"def test_rate(): ...\n"
    held = project.start("").land("padded", {"tests/test_tax.py": padded})

    assert (held.reason, "too large" in held.message) == ("tests-weakened", True)
