"""The lane's verdict on a change is the plain tool's, in a fresh clone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.runtime import setup
from tests.differential import installers, javascript, python
from tests.landing.checks.local.test_node import tools  # noqa: F401

pytestmark = pytest.mark.slow
ROWS = python.ROWS | javascript.ROWS | installers.ROWS


def shell(command, folder, env):
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "COV"))}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    variables.pop("VIRTUAL_ENV", None)
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=variables | {"CI": "true"} | env,
        input="",
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def adopt(project, row):
    project.write({".gitignore": ".venv\nnode_modules\ndist\n__pycache__\n", **row.files})
    locked = shell(row.first, project.path, row.env)
    assert locked.returncode == 0, locked.stdout
    project.git("add", "-A")
    project.git("clean", "-fdxq")
    project.commit({"landing.toml": row.policy} if row.policy else {}, "Begin")
    reply = project.cli("init", "--home", project.home)
    assert reply.code == 0, reply.err
    project.git("add", "-A")
    project.commit({}, "Add the policy")


@pytest.fixture
def installs(monkeypatch):
    """The set-up steps that the lane has really run."""
    ran, run = [], setup._run
    monkeypatch.setattr(setup, "_run", lambda *given: (ran.append(given[1]), run(*given)))
    return ran


@pytest.mark.parametrize(
    "row", [pytest.param(r, id=name, marks=pytest.mark.needs(*r.needs)) for name, r in ROWS.items()]
)
def test_the_lane_agrees_with_the_plain_tool(project, row, installs, request):
    if (
        row in javascript.ROWS.values()
    ):  # Above every clone and scratch tree, where Node finds them.
        (project.folder / "node_modules").symlink_to(request.getfixturevalue("tools"))
        path = f"{project.folder}/node_modules/.bin{os.pathsep}{os.environ['PATH']}"
        request.getfixturevalue("monkeypatch").setenv("PATH", path)
    adopt(project, row)

    for number, change in enumerate(row.changes):
        name = f"change-{number}"
        project.branch(name, change.files)
        project.git("clone", "-q", "--branch", name, ".", str(project.folder / name))
        plain = shell(row.plain, project.folder / name, row.env)
        assert (plain.returncode == 0) == change.is_good, f"The row is wrong:\n{plain.stdout}"

        landing = project.land(name)
        if landing.reason == "tests-weakened":  # A guard's question, and no verdict.
            assert project.cli("approve", landing.id).code == 0
            project.run()
            landing = project.show(landing.id)

        expected = ("landed", None) if change.is_good else ("rejected", "check-failed")
        assert (landing.state, landing.reason) == expected, f"{name}: {landing}\n{plain.stdout}"
    assert row.installs is None or len(installs) <= row.installs
