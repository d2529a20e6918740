"""Set-up steps run once for their inputs, and each tree owns its outputs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import ValidationError

from deploy.runtime import python, setup
from deploy.runtime.files import remove
from deploy.runtime.setup_cache import outputs
from deploy.runtime.steps import SetupStep
from tests.deploy.runtime.test_python import SITE, write


class Trees:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "RAN": f"{folder}/ran"}

    def prepare(self, name, files, *steps):
        tree = self.folder / name
        tree.mkdir(exist_ok=True)
        write(tree, files)
        setup.prepare(
            tree,
            self.folder / f"{name}.state",
            [SetupStep(**step) for step in steps],
            interpreter=None,
            checkout=None,
            cache=self.folder / "cache",
            env=self.env,
            log=self.folder / "log",
        )
        return tree

    def run(self, name, script):
        env = python.activate(self.folder / f"{name}.state", self.env)
        return subprocess.check_output(script, shell=True, cwd="/", env=env, text=True).strip()

    def ran(self):
        return (self.folder / "ran").read_text().split()


def step(name, script, inputs, made):
    return {"run": f"echo {name} >> $RAN; {script}", "inputs": inputs, "outputs": made}


COPY = step("copy", "cp lock out", ["lock"], ["out"])


@pytest.fixture
def trees(tmp_path):
    return Trees(tmp_path)


def test_a_release_keeps_its_own_environment_with_its_editable_install(trees):
    install = (
        f"cp lock .venv/{SITE}/dependency.py; echo $PWD/lib > .venv/{SITE}/shop.pth;"
        'printf "#!$(command -v python)\\nimport shop, dependency" > .venv/bin/shop;'
        "chmod +x .venv/bin/shop"
    )
    steps = [
        step("venv", "python -m venv --without-pip .venv", ["lock"], [".venv"]),
        step("install", install, ["lock"], [".venv"]),
    ]
    for name, version in [("a", 1), ("b", 1), ("c", 2)]:
        files = {"lock": f"print({version})", "lib/shop.py": f"print({name!r})"}
        trees.prepare(name, files, *steps)
    remove(trees.folder / "cache")
    remove(trees.folder / "a")

    assert trees.ran() == ["venv", "install"] * 2
    assert trees.run("b", "shop").split() == ["b", "1"]
    assert trees.run("b", f"{trees.folder}/b/.venv/bin/shop").split() == ["b", "1"]
    assert trees.run("c", "shop").split() == ["c", "2"]


def test_workspace_links_lead_to_the_tree_that_holds_them(trees):
    links = "mkdir modules; ln -s ../core modules/relative; ln -s $PWD/core modules/absolute"
    for name in "ab":
        tree = trees.prepare(
            name, {"lock": "", "core": name}, step("ci", links, ["lock"], ["modules"])
        )

    assert [path.read_text() for path in (tree / "modules").iterdir()] == ["b", "b"]
    assert trees.ran() == ["ci"]


def test_a_write_in_one_tree_reaches_no_other(trees):
    (trees.prepare("a", {"lock": "1"}, COPY) / "out").write_text("spoilt")

    assert (trees.prepare("b", {"lock": "1"}, COPY) / "out").read_text() == "1"


def test_only_steps_whose_inputs_changed_run_again(trees):
    other = step("other", "touch made", ["protos/**/*.proto", "[id]"], ["made"])
    reader = step("reader", "cp out copy", ["out"], ["copy"])
    trees.prepare("a", {"lock": "1", "protos/v1/a.proto": "", "[id]/x": ""}, COPY, other, reader)

    for change in ({"protos/notes.md": ""}, {"lock": "2"}, {"protos/b.proto": ""}, {"[id]/x": "1"}):
        tree = trees.prepare("a", change, COPY, other, reader)

    assert trees.ran()[3:] == ["copy", "reader", "other", "other"]
    assert (tree / "copy").read_text() == "2"


def test_a_step_that_adds_to_an_output_starts_from_the_earlier_steps_own(trees):
    more = step("more", "cat extra >> out", ["extra"], ["out"])
    trees.prepare("a", {"lock": "1", "extra": "x"}, COPY, more)

    assert (trees.prepare("a", {"extra": "y"}, COPY, more) / "out").read_text() == "1y"
    assert (trees.prepare("a", {}, COPY) / "out").read_text() == "1"
    assert trees.ran() == ["copy", "more", "more"]


@pytest.mark.parametrize(("inputs", "made"), [([], ["out"]), (["typo"], ["out"]), (["lock"], [])])
def test_a_step_with_nothing_to_go_by_runs_every_time(trees, inputs, made):
    for _ in range(2):
        tree = trees.prepare("a", {"lock": ""}, step("each", "touch out", inputs, made))
        assert not setup.kept_outputs(trees.folder / "a.state")
        (tree / "out").unlink()

    assert trees.ran() == ["each", "each"]


def test_trees_that_need_the_same_step_at_once_run_it_once(trees):
    with ThreadPoolExecutor(3) as threads:
        made = list(threads.map(lambda name: trees.prepare(name, {"lock": "1"}, COPY), "abc"))

    assert [(tree / "out").read_text() for tree in made] == ["1"] * 3
    assert trees.ran() == ["copy"]


def test_the_cache_is_pruned_and_a_damaged_entry_is_made_again(trees):
    for version in "12345":
        trees.prepare("a", {"lock": version}, COPY)
    kept = list(trees.folder.glob("cache/*/*/files/out"))
    assert len(kept) == outputs.KEEP
    for output in kept:
        output.unlink()

    assert (trees.prepare("b", {"lock": "5"}, COPY) / "out").read_text() == "5"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"run": "touch out; exit 4"}, "exited with 4"),
        ({"run": "sleep 300", "timeout": 0.05}, "ran out of time"),
        ({"run": "true"}, "did not make its output out"),
        ({"outputs": ["lock"]}, "must be untracked"),
        ({"run": "mkdir .venv", "outputs": [".venv"]}, "did not make the interpreter"),
    ],
)
def test_a_step_that_goes_wrong_says_how(trees, change, said):
    for name in "ab":
        with pytest.raises(setup.SetupFailed, match=said):
            trees.prepare(name, {"lock": ""}, COPY | change)


def test_an_output_behind_a_link_out_of_the_tree_is_refused(trees, tmp_path):
    write(tmp_path, {"outside/modules/precious": "", "a/lock": ""})
    (tmp_path / "a/ui").symlink_to(tmp_path / "outside")

    with pytest.raises(setup.SetupFailed, match="leaves the tree"):
        trees.prepare("a", {}, COPY | {"outputs": ["ui/modules"]})
    assert (tmp_path / "outside/modules/precious").exists()


@pytest.mark.parametrize(
    "mistake",
    [{"run": []}, {"run": " "}, {"cwd": "/"}, {"outputs": ["../x"]}, {"outputs": ["./"]}, {"x": 1}],
)
def test_a_step_that_makes_no_sense_is_invalid(mistake):
    with pytest.raises(ValidationError):
        SetupStep(**COPY | mistake)
