"""A cached set-up step gives what a fresh one would, whatever its policy leaves unsaid."""

import ctypes
from types import SimpleNamespace

import pytest

from deploy.runtime.files import remove
from deploy.runtime.setup_cache import watching

EDITABLE = (
    "site=out/lib/python3/site-packages/shop-1.dist-info; mkdir -p $site; "
    """echo '{"url": "'file://$PWD'", "dir_info": {"editable": true}}' > $site/direct_url.json; """
    "cat shop/__init__.py $(find . -name '*.pyx') > out/built"
)


class Steps:
    """Steps that name only `lock` as input, and count their runs."""

    def __init__(self, bench, folder):
        self.bench, self.setup, self._tally = bench, [], folder / "tally"
        self._tally.touch()
        bench.write({"lock": "", "shop/tax.py": "20"})

    def add(self, script, outputs=("out",), **keys):
        run = f"echo {len(self.setup)} >> {self._tally}; {script}"
        self.setup.append({"run": run, "inputs": ["lock"], "outputs": outputs} | keys)

    def after(self, files, look="cat out"):
        self.bench.commit(files)
        return self.bench.output(look, setup=self.setup)

    def elsewhere(self, look="cat out"):
        """In a tree that has only the cache to go by."""
        self.bench.executor.close()
        remove(self.bench.home / "trees")
        return self.after({}, look)

    def stale(self):
        return self.bench.run("true", setup=self.setup, fresh_setup=True).stale

    @property
    def runs(self):
        return "".join(self._tally.read_text().split())


@pytest.fixture
def steps(bench, tmp_path):
    return Steps(bench, tmp_path)


@pytest.mark.parametrize(
    ("script", "files", "change", "then"),
    [
        ("cp lib/a out", {"lib/a": "1"}, {"lib/a": "2"}, "2"),
        ("ln lib/a out", {"lib/a": "1"}, {"lib/a": "2"}, "2"),
        ("mv lib/a out", {"lib/a": "1"}, {"lib/a": "2"}, "2"),
        ("cat lib/* > out", {"lib/a": "1"}, {"lib/b": "2"}, "12"),
        ("cat lib/* > out", {"lib/a": "1", "lib/b": "2"}, {"lib/a": None}, "2"),
        ("ls lib > out", {"lib/b": ""}, {"lib/a": ""}, "a\nb"),
        ("cat .npmrc > out; true", {}, {".npmrc": "2"}, "2"),
        ("cat setup.py > out; true", {}, {"setup.py": "2"}, "2"),
        ("cat a.ts > out || cat a.js > out", {"a.js": "1"}, {"a.ts": "2"}, "2"),
        ("cat lib/a lib/rc > out; true", {"lib/a": "1"}, {"lib/rc": "2"}, "12"),
        ("cat lib/*/m > out", {"lib/a/m": "1", "lib/b/x": ""}, {"lib/b/m": "2"}, "12"),
        ("python -c 'from lib import a' > out", {"lib/a.py": ""}, {"lib/a.py": "print(2)"}, "2"),
    ],
)
def test_a_step_runs_again_for_what_it_read_and_for_nothing_else(
    steps, script, files, change, then
):
    steps.add(script)
    first = steps.after(files)

    assert steps.after({"shop/tax.py": "21", "shop/new.py": ""}) == first
    assert steps.runs == "0"
    assert steps.after(change) == then


def test_new_code_and_prose_beside_the_lock_file_are_not_taken_for_settings(steps):
    steps.add("cp lock out")
    steps.after({})
    steps.after({"agent.py": "", "app.test.ts": "", "NOTES.md": ""})

    assert steps.runs == "0"


def test_a_link_that_is_pointed_elsewhere_is_noticed(steps):
    steps.add("cat current > out")
    link = steps.bench.path / "current"
    link.symlink_to("a")
    steps.after({"a": "1", "b": "2"})
    link.unlink()
    link.symlink_to("b")

    assert steps.after({}) == "2"


def test_a_tools_own_cache_does_not_hide_a_change(steps, tmp_path):
    """As uv keeps a path dependency's wheel for as long as its manifest's times stand."""
    wheel = f'{tmp_path}/wheel-"$(stat -c %i%z lib/pyproject.toml)"'
    steps.add(f"[ -e {wheel} ] || cp lib/a {wheel}; cp {wheel} out")
    steps.after({"lib/pyproject.toml": "", "lib/a": "1"})
    assert steps.after({"lib/a": "2"}) == "2"

    steps.setup[0]["inputs"] = []
    assert [steps.after({"lib/a": each}) for each in "34"] == ["3", "4"]


def test_an_editable_install_outlasts_new_modules_but_not_new_extensions(steps):
    steps.add(f"git status --short; {EDITABLE}")
    look = "cat out/built"
    steps.after({"shop/__init__.py": "", "shop/fast/a.pyx": "1", "tests/test_a.py": ""}, look)

    steps.after({"shop/tax.py": "21", "tests/more/test_b.py": ""}, look)
    assert steps.runs == "0"
    assert steps.after({"tests/more/b.pyx": "1"}, look) == "11"


def test_a_step_depends_on_the_commit_only_if_it_writes_it_down(steps):
    steps.add("git config core.hooksPath .husky; touch hooks", ["hooks"])
    steps.add("git rev-parse HEAD > out")
    steps.after({})

    assert steps.after({}) == steps.bench.head
    assert steps.runs == "01" + "1"


def test_an_editable_install_keeps_a_version_from_git_until_it_is_compared(steps):
    steps.add(f"{EDITABLE}; git rev-parse HEAD > out/version")
    first = steps.after({"shop/__init__.py": ""}, "cat out/version")

    assert steps.after({}, "cat out/version") == first
    assert steps.stale() == ()
    assert steps.bench.output("cat out/version", setup=steps.setup) == steps.bench.head


def test_all_that_a_step_writes_is_kept(steps):
    steps.add("touch out; mkdir shop/dist; echo $PWD > shop/dist/a; echo 2 > version; rm old")
    look = '[ "$(cat shop/dist/a)" = "$PWD" ] && [ ! -e old ] && cat version'

    assert steps.after({"version": "1", "old": ""}, look) == "2"
    assert steps.after({"shop/tax.py": "21"}, look) == "2"
    assert steps.elsewhere(look) == "2"
    assert steps.runs == "0"


def test_what_a_step_wrote_goes_when_it_no_longer_would(steps):
    steps.add("touch out; [ -e dist ] || [ -s lock ] || echo made > dist")
    look = "cat dist || echo none"
    steps.after({}, look)

    assert steps.after({"dist": "tracked"}, look) == "tracked"
    assert steps.after({"dist": None}, look) == "made"
    assert steps.after({"lock": "2"}, look).endswith("none")


@pytest.mark.parametrize("harm", ["echo 2 > out/a", "rm out/a", "touch out/b", "chmod +x out/a"])
def test_what_a_check_does_to_an_output_is_undone(steps, harm):
    steps.add("mkdir out; echo 1 > out/a")
    look = "ls out; cat out/a; [ ! -x out/a ]"
    steps.after({}, harm)

    assert steps.after({}, look) == "a\n1"
    assert steps.runs == "0"


def test_a_step_follows_the_earlier_outputs_that_it_reads_and_no_others(steps):
    steps.add("mkdir -p modules/deep; cp lib/a modules/deep/a", ["modules"])
    steps.add("touch apart; [ ! -e out ]", ["apart"], inputs=["lib/b"])
    steps.add("cp modules/deep/a out; touch modules/cache")
    steps.after({"lib/a": "1", "lib/b": ""})

    assert steps.after({"lib/a": "2"}) == "2"
    assert steps.after({"lib/b": "2"}) == "2"
    assert steps.elsewhere("ls modules") == "cache\ndeep"
    assert steps.runs == "012" + "02" + "1"


@pytest.mark.parametrize("outputs", [["done"], []])
def test_a_patch_to_an_earlier_output_is_applied_once_and_reaches_later_steps(steps, outputs):
    steps.add("mkdir modules; printf 0 > modules/a", ["modules"])
    steps.add("cat lib/patch >> modules/a; touch done", outputs)
    steps.add("cp modules/a out")
    look = "cat out modules/a"

    seen = [steps.after({"lib/patch": each}, look) for each in "1121"]

    assert seen == ["0101", "0101", "0202", "0101"]
    assert steps.runs.count("0") == 1


def test_one_of_several_outputs_may_lapse(steps):
    steps.add("echo 1 > out", ["out", "shop/node_modules"])

    assert [steps.after({}), steps.elsewhere(), steps.runs] == ["1", "1", "0"]


def test_an_installers_variables_and_programs_count(steps, monkeypatch, tmp_path):
    (tool := tmp_path / "tool").write_text("#!/bin/sh\necho 1")
    tool.chmod(0o755)
    steps.add(f"{tool} > out")
    steps.after({})

    tool.write_text("#!/bin/sh\necho 2$UV_NO_DEV")
    assert steps.after({}) == "2"
    monkeypatch.setenv("UV_NO_DEV", "1")
    assert steps.after({}) == "21"


@pytest.mark.parametrize("call", ["inotify_init1", "inotify_add_watch"])
def test_a_step_that_cannot_be_watched_depends_on_everything(steps, monkeypatch, call):
    libc = ctypes.CDLL(None)
    setattr(libc, call, lambda *_: -1)
    monkeypatch.setattr(
        watching, "ctypes", SimpleNamespace(CDLL=lambda _: libc, c_uint=ctypes.c_uint)
    )
    steps.add("cp lib/a out")

    assert [steps.after({"lib/a": each}) for each in "112"] == ["1", "1", "2"]
    assert steps.runs == "00"


def test_a_fresh_run_finds_and_replaces_what_came_from_outside_the_tree(steps, tmp_path):
    (registry := tmp_path / "registry").write_text("1")
    steps.add(f"mkdir out; cp {registry} out/a; echo $PWD > out/home")
    steps.after({}, "true")
    assert steps.stale() == ()

    registry.write_text("2")
    assert steps.stale() == ("out/a",)
    assert (steps.after({}, "cat out/a"), steps.elsewhere("cat out/a")) == ("2", "2")
    assert steps.runs == "000"
