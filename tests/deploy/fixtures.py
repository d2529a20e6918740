import pytest

from tests.deploy.deployment import Deployment


@pytest.fixture
def agent(project):
    deployment = Deployment(project)
    yield deployment
    deployment.stop()
