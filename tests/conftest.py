import os
import shutil
from pathlib import Path

import pytest

_IDENTITY = {"NAME": "Test", "EMAIL": "test@example.invalid"}


def pytest_configure():
    """No test may see the settings, or touch the state, of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(("LANDING_", "GIT_"))]:
        del os.environ[name]
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_{part}": value for part, value in _IDENTITY.items()})
    # Debian keeps PostgreSQL's server programs off PATH.
    for folder in sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:]:
        os.environ["PATH"] += f"{os.pathsep}{folder}"


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if absent := [program for program in mark.args if shutil.which(program) is None]:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"{', '.join(absent)} is not installed")


@pytest.fixture(autouse=True)
def _private_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    # A nested pytest would otherwise stop to delete whatever earlier runs have left in /tmp.
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def project(tmp_path):
    """An empty repository. `project.start(policy, files)` fills it and gives it a lane."""
    from tests.support.project import Project

    project = Project(tmp_path)
    yield project
    project.close()


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    server = Postgres()
    yield server
    server.close()
