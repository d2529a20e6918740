import pytest

from tests.landing.checks.workers.fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    yield made
    made.close()


@pytest.fixture
def lease(monkeypatch):
    """Set the seconds of silence after which a worker or a broker counts as lost."""
    return lambda seconds: monkeypatch.setattr("landing.checks.workers.executor.LEASE", seconds)
