"""The next release is built while its checks run."""

from datetime import timedelta

import pytest

from landing.rollout import ahead
from tests.deploy.deployment import traits
from tests.support.checks import Gate
from tests.support.project import until

pytest_plugins = ["tests.deploy.fixtures"]


@pytest.fixture(autouse=True)
def _every_check_is_slow(monkeypatch):
    monkeypatch.setattr(ahead, "SLOW", timedelta(0))


@pytest.mark.parametrize("version", ["v2", "BAD"])
def test_it_is_built_once_and_goes_live_only_if_they_pass(agent, project, version):
    gate, builds = Gate(project.folder), project.folder / "builds"
    step = f'echo "$LANDING_RELEASE" >> {builds}'
    agent.start(tables=gate.check("! grep -q BAD agent/traits.py"), build=[step])
    project.spawn("run")
    landing = project.submit("change", traits(version))

    until(lambda: len(builds.read_text().split()) == 2)
    assert (project.fate(landing)[0], agent.ask()["version"]) == ("verifying", "v1")
    gate.open()

    until(lambda: project.show(landing).done)
    first, second = builds.read_text().split()
    kept = {first, second} if version == "v2" else {first}
    until(lambda: {each.name for each in (agent.home / "releases").iterdir()} == kept)
    assert agent.ask()["version"] == ("v2" if version == "v2" else "v1")
