"""Caches outlive a pass, reach only what is built on it, and never hide a change."""

import os

import pytest
from pydantic import ValidationError

from landing.policy.tables import Check

NOTE = "mkdir -p .tool; cat name >> .tool/seen; cat .tool/seen; [ ! -e bad ]"
IMPORT = "ls __pycache__ 2>/dev/null | cut -d. -f1; python -c 'import a, b; print(a.N)'"


def test_a_cache_reaches_only_the_commits_that_are_built_on_its_own(bench):
    trunk = bench.commit({"name": "trunk\n"})
    assert bench.output(NOTE, cache=[".tool"]) == "trunk"
    for number in range(6):  # They pass this check, but do not land.
        bench.commit({"name": f"poison{number}\n"})
        assert bench.output(NOTE, cache=[".tool"]).split() == ["trunk", f"poison{number}"]
        bench.git("reset", "-q", "--hard", trunk)
    bench.commit({"name": "failed\n", "bad": ""})
    assert bench.run(NOTE, cache=[".tool"]).outcome == "fail"

    bench.commit({"name": "next\n", "bad": None})

    assert bench.output(NOTE, cache=[".tool"]).split() == ["trunk", "next"]
    assert bench.output(NOTE) == "next"


def test_bytecode_is_kept_and_an_edit_of_the_same_size_in_the_same_second_is_seen(bench):
    bench.commit({"a.py": "N = 0\n", "b.py": ""})
    assert bench.output(IMPORT) == "0"
    for number in range(1, 6):
        bench.commit({"a.py": f"N = {number}\n"})
        assert bench.output(IMPORT).split() == ["a", "b", str(number)]


def test_new_settings_drop_the_bytecode_and_keep_a_tools_cache(bench):
    bench.commit({"a.py": "N = 0\n", "b.py": "", "name": "old\n"})
    assert bench.output(f"{NOTE}; {IMPORT}", cache=[".tool"]).split() == ["old", "0"]

    bench.commit({"pyproject.toml": "", "name": "new\n"})

    assert bench.output(f"{NOTE}; {IMPORT}", cache=[".tool"]).split() == ["old", "new", "0"]


def test_the_bytecode_of_a_deleted_package_does_not_bring_it_back(bench):
    probe = "python -c 'import gone'"
    bench.commit({"gone/__init__.py": ""})
    assert bench.run(probe).outcome == "pass"

    bench.commit({"gone/__init__.py": None})

    assert bench.run(probe).outcome == "fail"


def test_a_cache_neither_follows_a_link_nor_replaces_the_commits_own_files(bench, tmp_path):
    script, cache = "[ -e x ] || { mkdir -p x/c y; touch x/c/f y/f; }; ls y", ["x/c", "y"]
    assert bench.output(script, cache=cache) == "f"
    (outside := tmp_path / "outside").mkdir()
    os.symlink(outside, bench.path / "x")

    bench.commit({"y/own": ""})

    assert bench.output(script, cache=cache) == "own"
    assert os.listdir(outside) == []


@pytest.mark.parametrize("path", ["", ".", "../x", "/tmp/x", ".git", ".git/hooks"])
def test_a_cache_is_a_place_of_its_own_in_the_tree(path):
    with pytest.raises(ValidationError):
        Check(name="types", run="true", cache=(path,))
