"""Scratch trees hold exactly the commit, whatever ran in them before."""

import json
import os
import random
import subprocess
import sys
import threading
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest

from deploy.runtime.files import remove
from eventstore import codec
from landing.checks.local import pool
from tests.landing.checks.local.bench import Bench, Repository, pid_in, runs
from tests.support.project import until

LISTING = "find . -path ./.git -prune -o -type f -print | sort"
STEP = {"run": "mkdir -p out; cp lock out/", "inputs": ["lock"], "outputs": ["out"]}


def trees(bench):
    return sorted(path.name for path in (bench.home / "trees").iterdir() if path.is_dir())


def test_whatever_a_check_does_is_gone_for_the_next(bench):
    bench.commit({".gitignore": "*.tmp\n", "a": "1", "b": "1", "c/d": "1"})
    bench.output(
        "git update-index --skip-worktree a; echo -n 2 > a; rm b; touch x.tmp; git init -q nested;"
        "git config core.autocrlf true; git tag mine; rm -r c; ln -s nested c; mkdir -m 0 shut"
    )

    assert bench.output("cat a b c/d; ls -A | wc -l") == "1116"
    assert bench.git("tag") == ""
    assert trees(bench) == ["0"]


def test_any_run_of_commits_and_vandals_leaves_each_check_exactly_its_commit(bench):
    chance = random.Random(7)
    places = ["a", "a/b", "a/b/c", "d/e", "d/f", "[g]", "g"]
    makers = ["echo {n} > {at}", "echo {n} > {at}; chmod +x {at}", "ln -s ../d {at}", "true"]
    survey = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cat {} \\; | sort"

    def change(n):
        at = chance.choice(places)
        clear = (
            "for p in a a/b d; do [ -d $p -a ! -L $p ] || case {at} in $p/*) rm -f $p; esac; done"
        )
        script = (
            f"set -f; {clear}; rm -rf {{at}}; mkdir -p $(dirname {{at}}); {chance.choice(makers)}"
        )
        return script.format(at=at, n=n)

    def shell(script):
        return subprocess.check_output(script, shell=True, cwd=bench.path, text=True).strip()

    for n in range(25):
        shell(f"{change(n % 10)}; {change(n % 10)}")
        bench.commit({})
        bench.git("clean", "-fdq")
        assert bench.output(f"{survey}; {change(9 - n % 10)}") == shell(survey)


def test_a_check_can_ask_git_about_its_tree(bench):
    assert bench.output("git status --short; git rev-parse HEAD") == bench.head


def test_quick_switches_never_run_stale_bytecode(bench):
    commits = [bench.commit({"rate.py": f"RATE = {rate}\n"}) for rate in (1, 2)]
    script = "python -c 'import rate; print(rate.RATE)'; test -d __pycache__"

    assert [bench.output(script, commit=commit) for commit in commits * 3] == ["1", "2"] * 3


def test_a_change_of_attributes_reaches_files_that_did_not_change(bench):
    bench.commit({"a.txt": "a\nb\nc\n"})
    assert bench.output("wc -c < a.txt") == "6"

    bench.commit({".gitattributes": "*.txt text eol=crlf\n"})
    assert bench.output("wc -c < a.txt") == "9"


def test_a_link_that_becomes_a_folder_is_not_written_through(bench, tmp_path):
    (tmp_path / "outside").mkdir()
    (bench.path / "data").symlink_to(tmp_path / "outside")
    bench.commit({})
    bench.output("true")
    bench.commit({"data": None, "data/file": "new"})

    assert bench.output("cat data/file") == "new"
    assert list((tmp_path / "outside").iterdir()) == []


def test_odd_names_and_sha256_work(tmp_path):
    bench = Bench(tmp_path / 'a "b" é', "--object-format=sha256")
    names = [os.fsdecode(b"caf\xe9"), "two\nlines", "-n", "[a].py"]
    for content in ("old", "new"):
        bench.commit(dict.fromkeys(names, content))
        assert bench.run(["grep", "-q", content, "{file}"], files=names).outcome == "pass"
    bench.executor.close()


def test_the_users_git_settings_and_variables_do_not_reach_the_tree(bench, tmp_path, monkeypatch):
    bench.commit({"a.txt": "a\n"})
    (tmp_path / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))

    assert bench.output("wc -c < a.txt") == "2"
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize("lost", ["git/index", "git", "tree", "commit", "state"])
def test_a_damaged_tree_is_made_again(bench, lost):
    bench.commit({"lock": "1"})
    bench.output("true", setup=[STEP])
    bench.executor.close()
    remove(bench.home / "trees/0" / lost)

    assert bench.output(LISTING, setup=[STEP]).split() == ["./README.md", "./lock", "./out/lock"]


def test_an_unknown_commit_is_nobodys_fault(bench):
    result = bench.run("true", commit="1" * 40)

    assert result.outcome == "unavailable"
    assert "111111111111 could not be checked out" in result.detail


def test_jobs_side_by_side_get_a_tree_each_and_idle_trees_are_pruned(bench, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    meet = (
        f"touch {tmp_path}/here/$N; until [ $(ls {tmp_path}/here | wc -l) = 4 ]; do sleep .01; done"
    )
    jobs = [
        bench.job(f"{meet}; grep $N n", commit=bench.commit({"n": n}), env={"N": n}, timeout=60)
        for n in "1234"
    ]

    def run(job):
        return bench.executor.run(job, tmp_path / job.commit, threading.Event()).outcome

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, jobs)) == ["pass"] * 4
    bench.executor.close()
    assert trees(bench) == ["0", "1", "2", "3"]

    monkeypatch.setattr(pool, "IDLE", -1)
    bench.output("true")
    bench.executor.close()
    assert trees(bench) == ["0", "1"]


def test_after_kill_9_the_check_is_gone_and_its_tree_is_cleaned(bench, tmp_path):
    job = bench.job(f"touch litter; echo $HOME > {tmp_path}/h; echo $$ > {tmp_path}/pid; sleep 300")
    program = (
        "import sys, threading; from pathlib import Path; from eventstore import codec\n"
        "from landing.checks.local.executor import Job, LocalExecutor\n"
        "repository, home, log = map(Path, sys.argv[2:])\n"
        "LocalExecutor(repository, None, home)"
        ".run(codec.loads(Job, sys.argv[1]), log, threading.Event())"
    )
    paths = [bench.path / ".git", bench.home, tmp_path / "log"]
    with subprocess.Popen([sys.executable, "-c", program, codec.dumps(job), *paths]) as lane:
        check = pid_in(tmp_path / "pid")
        lane.kill()
    until(lambda: not runs(check))
    until(lambda: pool.locks.take(bench.home / "trees/0.lock")).close()

    assert bench.output("ls") == "README.md"
    assert not os.path.exists((tmp_path / "h").read_text().strip())


def test_set_up_outputs_stay_until_their_inputs_change(bench, tmp_path):
    setup = [STEP | {"run": f"{STEP['run']}; echo >> {tmp_path}/runs"}]
    first, second = bench.commit({"lock": "1"}), bench.commit({"other.py": ""})
    third = bench.commit({"lock": "2"})

    seen = [
        bench.output("cat out/lock", setup=setup, commit=c) for c in (first, second, third, first)
    ]

    assert seen == ["1", "1", "2", "1"]
    assert (tmp_path / "runs").read_text() == "\n\n"
    assert "out" not in bench.output("ls")


def test_a_commit_cannot_plant_files_among_set_up_outputs(bench):
    honest = bench.commit({"lock": "1"})
    bench.output("true", setup=[STEP])
    bench.commit({"out/lock": "planted"})

    assert "must be untracked" in bench.run("true", setup=[STEP]).detail
    assert bench.output("cat out/lock", setup=[STEP], commit=honest) == "1"


def test_a_failed_set_up_step_is_named(bench):
    result = bench.run("true", setup=[{"run": "echo no such package; exit 1"}])

    assert (result.outcome, result.excerpt) == ("broken", "no such package")
    assert "set-up step" in result.detail
    assert bench.run("true", setup=[{"run": "exit 75"}]).outcome == "unavailable"


def test_submodules_are_filled_in_or_refused_by_name(bench, tmp_path):
    inner, library = Repository(tmp_path / "inner"), Repository(tmp_path / "library")
    inner.commit({"deep": "deep"})
    library.git("submodule", "add", "-q", inner.path, "inner")
    library.commit({"version": "1"})
    bench.git("submodule", "add", "-q", library.path, "vendor/lib")
    bench.git("submodule", "update", "-q", "--init", "--recursive")
    bench.commit({})
    show = "cat vendor/lib/version vendor/lib/inner/deep; echo spoilt > vendor/lib/version"
    assert [bench.output(show), bench.output(show)] == ["1deep", "1deep"]

    bump = library.commit({"version": "2"})
    bench.git("update-index", "--cacheinfo", f"160000,{bump},vendor/lib")
    bench.git("commit", "-qm", "Bump")
    bench.head = bench.git("rev-parse", "HEAD")
    refused = bench.run(show)
    assert refused.outcome == "unavailable"
    assert f"submodule vendor/lib needs commit {bump[:12]}" in refused.detail

    bench.git("submodule", "update", "-q", "--recursive")
    assert bench.output(show) == "2deep"


@pytest.mark.needs("git-lfs")
def test_lfs_files_are_filled_in_or_refused_by_name(bench):
    bench.git("lfs", "install", "--local")
    bench.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights"})
    assert "git-lfs" in bench.git("show", "HEAD:model.bin")
    assert bench.output("cat model.bin") == "weights"

    bench.commit({"model.bin": "newer weights"})
    remove(bench.path / ".git/lfs/objects")
    refused = bench.run("cat model.bin")

    assert refused.outcome == "unavailable"
    assert "git lfs fetch" in refused.detail


def test_a_run_that_imports_the_checkout_is_void(bench):
    bench.commit({"shop.py": ""})
    reach_out = f"import sys; sys.path.insert(0, {str(bench.path)!r}); import shop"

    result = bench.run(["python", "-c", reach_out])

    assert result.outcome == "broken"
    assert f"{bench.path}/shop.py, which comes from the checkout" in result.detail


def test_a_run_that_imports_an_installed_copy_of_the_checkout_is_void(bench):
    bench.commit({".gitignore": ".venv", "shop.py": "", "tax.py": ""})
    venv.create(bench.path / ".venv", symlinks=True)
    site = next(bench.path.glob(".venv/lib/*/site-packages"))
    origin = json.dumps({"url": bench.path.as_uri(), "dir_info": {}})
    record = {
        "shop-1.dist-info/RECORD": "shop.py,,\ntax.py,,",
        "shop-1.dist-info/direct_url.json": origin,
    }
    installed = record | dict.fromkeys(["shop.py", "tax.py", "library.py"], "")
    bench.write({site / name: content for name, content in installed.items()})
    check = {"run": ["python", "-c", "import library, shop, tax"], "interpreter": None}
    assert bench.run(**check).outcome == "pass"

    bench.commit({"tax.py": None})

    assert "site-packages/tax.py, which comes from the checkout" in bench.run(**check).detail


def test_a_workspace_link_into_the_checkout_voids_the_run(bench):
    bench.commit({".gitignore": "node_modules\n", "packages/core/index.js": ""})
    (bench.path / "node_modules/@shop").mkdir(parents=True)
    (bench.path / "node_modules/@shop/core").symlink_to("../../packages/core")
    borrow = {"run": ["ln", "-s", f"{bench.path}/node_modules"], "outputs": ["node_modules"]}

    assert "packages/core, which comes from" in bench.run("true", setup=[borrow]).detail
