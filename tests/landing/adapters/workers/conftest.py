import pytest

from tests.landing.adapters.workers.fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    yield made
    made.close()
