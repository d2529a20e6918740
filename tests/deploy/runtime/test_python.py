"""In the overlay, Python imports the tree at hand and never the user's checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from deploy.runtime import python

SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "shop"
version = "1"
scripts = {shop = "shop.tax:main"}
[tool.setuptools]
"""
LAYOUTS = {
    "flat": ("", 'packages = ["shop", "extras"]'),
    "src": ("src/", 'packages.find.where = ["src"]'),
    "renamed": (
        "lib/",
        'packages = ["shop", "extras"]\npackage-dir = {shop = "lib/shop", extras = "lib/extras"}',
    ),
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


class Overlay:
    def __init__(self, folder):
        self.checkout, self.tree, self.state = (folder / n for n in ("shop", "shop tree", "state"))
        self.real = self.checkout / ".venv"
        self.site = self.real / SITE
        venv.create(self.real, symlinks=True)
        self.tree.mkdir()

    def run(self, script, **env):
        interpreter = python.find_interpreter(None, self.checkout, os.defpath)
        python.build_overlay(self.tree, self.state, interpreter, self.checkout)
        env = python.activate(self.state, {"PATH": os.defpath} | env)
        done = subprocess.run(script, shell=True, cwd="/", env=env, capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    def install_editable(self):
        """Have the real setuptools make the editable wheel, and unpack it."""
        build = "from setuptools.build_meta import build_editable as b; b('dist')"
        subprocess.run([sys.executable, "-c", build], cwd=self.checkout, check=True)
        shutil.unpack_archive(next(self.checkout.glob("dist/*.whl")), self.site, "zip")


@pytest.fixture
def overlay(tmp_path):
    return Overlay(tmp_path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_editable_install_leads_to_the_tree(overlay, layout):
    root, settings = LAYOUTS[layout]
    common = {"pyproject.toml": PROJECT + settings, f"{root}shop/__init__.py": ""}
    deleted = {f"{root}shop/old.py": "", f"{root}extras/__init__.py": ""}
    write(overlay.checkout, common | deleted | {f"{root}shop/tax.py": "def main(): print('old')"})
    write(overlay.tree, common | {f"{root}shop/tax.py": "def main(): print('new')"})
    write(overlay.tree, {f"{root}added/__init__.py": "print('added')"})
    overlay.install_editable()

    assert overlay.run("shop; python3 -c 'import added'") == "new\nadded"
    assert "No module named 'shop.old'" in overlay.run("python -c 'import shop.old'")
    assert "No module named 'extras'" in overlay.run("python -c 'import extras'")


def test_a_namespace_package_has_no_portion_in_the_checkout(overlay):
    write(overlay.checkout, {"python/acme/old.py": "", "python/acme/tax.py": ""})
    write(overlay.tree, {"python/acme/tax.py": "print('new')"})
    write(overlay.site, {"_acme.pth": f"\ufeff{overlay.checkout}/python\r\n"})

    assert overlay.run("python -m acme.tax") == "new"
    assert "No module named acme.old" in overlay.run("python -m acme.old")


def test_installed_packages_path_files_and_programs_carry_over(overlay, tmp_path):
    write(tmp_path, {"elsewhere/friend.py": "", "shop-other/neighbour.py": ""})
    hooks = f"# a comment\n{tmp_path}/elsewhere\n{tmp_path}/shop-other\nimport hook\n"
    write(overlay.site, {"hooks.pth": hooks, "hook.py": "import sys; sys.hooked = 'yes'"})
    tool = f"#!{overlay.real}/bin/python\nimport friend, neighbour, mine, sys; print(sys.hooked)"
    write(overlay.real, {"bin/tool": tool, "bin/native": "#!/bin/sh\necho native"})
    write(overlay.tree, {"mine.py": ""})
    for program in ("tool", "native"):
        (overlay.real / "bin" / program).chmod(0o755)

    assert overlay.run("tool; native") == "yes\nnative"


def test_the_overlay_follows_the_real_environment_and_forgets_what_a_check_installed(overlay):
    assert "No module" in overlay.run("python -m late")
    write(overlay.site, {"late.pth": "more\n", "more/late.py": "print('here')"})
    assert overlay.run("python -m late") == "here"

    write(overlay.state / "python" / SITE, {"planted.py": ""})
    assert "No module" in overlay.run("python -m planted")


def test_the_lanes_packages_do_not_leak_in(overlay):
    write(overlay.tree, {"deploy/theirs.py": "print('theirs')"})
    lane = str(Path(python.__file__).parents[2])

    assert overlay.run("python -m deploy.theirs", PYTHONPATH=lane) == "theirs"
    assert "No module named landing" in overlay.run("python -m landing", PYTHONPATH=lane)


def test_the_trees_own_deploy_folder_wins_even_in_the_lanes_environment(overlay):
    write(overlay.site, {"lane.pth": str(Path(python.__file__).parents[2])})
    write(overlay.tree, {"deploy/theirs.py": "print('theirs')"})

    assert overlay.run("python -m deploy.theirs") == "theirs"
    assert "No module named deploy.runtime" in overlay.run("python -m deploy.runtime")


def test_a_copy_of_the_checkout_is_noticed_though_its_record_quotes_the_path(overlay, tmp_path):
    origin = json.dumps({"url": overlay.checkout.as_uri(), "dir_info": {}})
    record = {"direct_url.json": origin, "RECORD": '"shop/a,b.py",,\n'}
    write(overlay.site / "shop-1.dist-info", record)
    write(overlay.site, {"shop/a,b.py": ""})

    overlay.run("""python -c '__import__("shop.a,b")' """, **{python.STRAYS: tmp_path / "strays"})

    assert (tmp_path / "strays").read_text().startswith(f"{overlay.site}/shop/a,b.py\0")


def test_a_manifest_too_deep_to_parse_is_left_to_the_projects_tools(overlay):
    write(overlay.tree, {"pyproject.toml": f"deep = {'[' * 5000}{']' * 5000}"})

    assert overlay.run("python -c 'print(1)'") == "1"


def test_without_a_venv_the_interpreter_is_python3_on_the_path(overlay, tmp_path):
    path = str(overlay.real / "bin")

    assert python.find_interpreter(None, tmp_path, path) == overlay.real / "bin/python3"
    assert python.find_interpreter(None, None, str(tmp_path)) is None


def test_a_program_that_is_not_python_is_refused(overlay):
    with pytest.raises(python.InterpreterError, match="does not run as a Python interpreter"):
        python.build_overlay(overlay.tree, overlay.state, Path(shutil.which("true")), None)


def test_every_variable_by_which_git_could_find_another_repository_is_dropped(tmp_path):
    local = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()

    env = python.activate(tmp_path, dict.fromkeys([*local, "GIT_AUTHOR_NAME"], "x"))

    settings = {"GIT_AUTHOR_NAME", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"}
    assert {name for name in env if name.startswith("GIT_")} == settings
