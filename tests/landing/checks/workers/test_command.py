"""`landing worker`, called wrongly."""

import ssl

import pytest

from eventstore import locks
from landing.checks.workers.app import celery_app
from tests.landing.checks.workers.fleet import PASSWORD
from tests.support.project import landing


def worker(tmp_path, *options):
    return landing("worker", "--source", tmp_path, "--home", tmp_path, *options)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "amqp://:s3cret@host",
        "redis://:s3cret/x@host",
        "redis://host/x",
        "redis://[x",
        "redis://host?password=s3cret",
    ],
)
def test_a_url_that_is_not_redis_is_refused_without_being_shown(tmp_path, url):
    reply = worker(tmp_path, "--broker", url)

    assert reply.code == 2
    assert "invalid-broker" in reply.err
    assert "s3cret" not in reply.err


def test_celery_verifies_the_certificate_of_a_rediss_broker():
    with celery_app("rediss://broker.invalid").connection_for_write() as unopened:
        assert unopened.ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED


def test_with_no_broker_it_says_how_to_give_one(tmp_path):
    assert "Give --broker" in worker(tmp_path).err


def test_an_agent_cannot_start_one(tmp_path, monkeypatch):
    monkeypatch.setenv("LANDING_ROLE", "agent")

    assert worker(tmp_path).code == 1


@pytest.mark.needs("redis-server")
def test_a_wrong_password_is_refused_at_once_and_not_shown(tmp_path, fleet):
    reply = worker(tmp_path, "--broker", fleet.url.replace(PASSWORD, "guessed"))

    assert "broker-unreachable" in reply.err
    assert "guessed" not in reply.err


@pytest.mark.needs("redis-server")
def test_two_workers_cannot_share_a_home(tmp_path, fleet):
    with locks.take(tmp_path / "worker.lock"):
        assert "worker-running" in worker(tmp_path, "--broker", fleet.url).err
