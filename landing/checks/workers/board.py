"""What a lane and its workers tell each other through Redis, beside Celery's queue.

Celery cannot tell a lost task from a slow one, nor end a running one. So each attempt has two
leases. The lane renews `wanted`, and the worker stops when that is gone. The worker sends replies,
and the lane gives up when they cease. No two machines need agree on the time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from deploy.runtime.masking import mask
from eventstore import Frozen, codec
from landing.checks.workers import address
from landing.errors import LaneError
from landing.model.jobs import Result

NAMESPACE = "landing-1"
"""The number changes with the messages, so that versions which disagree never meet."""
LEASE = 15.0
"""Seconds of silence after which the other side counts as lost."""
PATIENCE = 2.0
"""Seconds that any one request to the broker may take."""


class BrokerError(LaneError):
    def __init__(self, broker: str, cause: Exception) -> None:
        said = address.scrubbed(str(cause), broker).rstrip(".")
        super().__init__(
            "broker-unreachable",
            f"The broker at {mask(broker)} cannot be used: {said}.",
            "Check that Redis is running, and that its URL and password are right.",
        )


class Running(Frozen):
    check: str
    commit: str
    since: datetime


class WorkerState(Frozen):
    name: str
    slots: int
    running: tuple[Running, ...] = ()


class Reply(Frozen):
    """A worker's heartbeat for one attempt. The last one has the result."""

    worker: str
    result: Result | None = None
    log: str = ""


class Board:
    def __init__(self, broker: str) -> None:
        self.broker = address.checked(broker)
        self._redis = redis.Redis.from_url(
            address.for_redis(broker),
            socket_timeout=PATIENCE,
            socket_connect_timeout=PATIENCE,
            retry=Retry(NoBackoff(), 0),
        )

    def want(self, attempt: str, lease: float) -> None:
        with self._client() as client:
            client.set(_key("wanted", attempt), 1, px=_milliseconds(lease))

    def renew(self, attempt: str, lease: float) -> bool:
        """Extend the lane's lease. False if it has lapsed, or the broker has forgotten it."""
        with self._client() as client:
            return bool(client.pexpire(_key("wanted", attempt), _milliseconds(lease)))

    def withdraw(self, attempt: str) -> None:
        with self._client() as client:
            client.delete(_key("wanted", attempt))

    def is_wanted(self, attempt: str) -> bool:
        with self._client() as client:
            return bool(client.exists(_key("wanted", attempt)))

    def reply(self, attempt: str, reply: Reply, lease: float) -> None:
        """Replies that nobody reads, such as a late result, expire."""
        key = _key("replies", attempt)
        with self._client() as client, client.pipeline() as both:
            both.rpush(key, codec.dumps(reply)).pexpire(key, _milliseconds(4 * lease)).execute()

    def next_reply(self, attempt: str, seconds: float) -> Reply | None:
        with self._client() as client:
            popped = client.blpop([_key("replies", attempt)], seconds)
        return codec.loads(Reply, popped[1]) if popped else None

    def announce(self, identity: str, state: WorkerState, lease: float) -> None:
        with self._client() as client, client.pipeline() as both:
            both.set(_key("worker", identity), codec.dumps(state), px=_milliseconds(lease))
            both.sadd(_key("workers"), identity).execute()

    def retire(self, identity: str) -> None:
        with self._client() as client, client.pipeline() as both:
            both.delete(_key("worker", identity)).srem(_key("workers"), identity).execute()

    def workers(self) -> list[WorkerState]:
        """Return the workers that have been heard from lately, and what each is running."""
        with self._client() as client:
            # One command, so that the set and the states are read at the same moment.
            states = client.sort(_key("workers"), by="nosort", get=_key("worker", "*"))
        live = (codec.loads(WorkerState, state) for state in states if state)
        return sorted(live, key=lambda worker: worker.name)

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            yield self._redis
        except redis.RedisError as error:
            raise BrokerError(self.broker, error) from None


def _key(*parts: str) -> str:
    return ":".join([NAMESPACE, *parts])


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
