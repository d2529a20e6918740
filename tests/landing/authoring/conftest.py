import pytest

from tests.landing.authoring.provider import Provider
from tests.landing.authoring.trial import Trial


@pytest.fixture
def trial(project):
    return Trial(project)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
