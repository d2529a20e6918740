"""A worker: takes jobs from the broker, runs them as the lane would, and says that it lives."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from celery.worker import state as celery_state

from deploy.runtime import process
from deploy.runtime.files import remove
from eventstore import codec, locks
from landing.checks.local.executor import LocalExecutor
from landing.checks.workers.app import TASK, celery_app
from landing.checks.workers.board import LEASE, Board, BrokerError, Reply, Running, WorkerState
from landing.checks.workers.mirror import Mirror
from landing.errors import SetupError
from landing.git.isolated import TreeError
from landing.model.jobs import Job, Result

LOG_LIMIT = 256 << 10
"""The end of a log that goes back to the lane."""
_BEAT = 0.2
_ANNOUNCE = 2.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    broker: str
    source: str
    """The git URL of the lane's repository."""
    home: Path
    name: str
    slots: int
    checkout: Path | None = None
    """A clone on this machine, for its Python environment and submodules."""


@dataclass
class _Held:
    running: Running
    lease: float
    cancelled: threading.Event = field(default_factory=threading.Event)
    confirmed: float = field(default_factory=time.monotonic)
    """When the broker last said that the lane still wants it."""


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._identity = uuid.uuid4().hex
        self._board = Board(settings.broker)
        self._mirror = Mirror(settings.home / "mirror.git", settings.source)
        self._executor = LocalExecutor(self._mirror.directory, settings.checkout, settings.home)
        self._held: dict[str, _Held] = {}
        self._announcing = threading.Lock()
        self._stopping = False
        self._stopped = threading.Event()

    def serve(self) -> None:
        """Take jobs until `stop`."""
        home = self._settings.home
        home.mkdir(parents=True, exist_ok=True)
        if (lock := locks.take(home / "worker.lock")) is None:
            raise SetupError(
                "worker-running",
                f"Another worker is using {home}.",
                "Give this one its own --home, or give that one more --slots.",
            )
        with lock:
            remove(home / "logs")
            self._announce()
            heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
            heart.start()
            try:
                self._consume()
            finally:
                self._stopped.set()
                heart.join()
                with suppress(BrokerError):
                    self._board.retire(self._identity)
                self._executor.close()

    def stop(self) -> None:
        """Take no more jobs. Called again, end those that are running too."""
        if not self._stopping:
            self._stopping = True
            celery_state.should_stop = 0  # type: ignore[assignment]  # It takes an exit code.
            logger.info("Stopping once running checks finish. Ask again to end them.")
        else:
            for held in self._held.copy().values():
                held.cancelled.set()

    def _take(self, attempt: str, encoded: str, lease: float) -> None:
        """Run one attempt, unless the lane has given it up meanwhile."""
        job = codec.loads(Job, encoded)
        running = Running(check=job.check.name, commit=job.commit, since=datetime.now(UTC))
        log = self._settings.home / "logs" / f"{uuid.uuid4().hex}.log"
        try:
            if not self._board.is_wanted(attempt):
                return
            held = self._held[attempt] = _Held(running, lease)
            self._board.reply(attempt, Reply(worker=self._settings.name), lease)
            self._announce()
            result = self._run(job, log, held.cancelled)
            logger.info("%r on %s: %s", job.check.name, job.commit[:12], result.outcome)
            self._deliver(attempt, held, result, process.tail(log, LOG_LIMIT))
        except BrokerError as error:
            logger.warning("%s", error)
        finally:
            self._held.pop(attempt, None)
            log.unlink(missing_ok=True)
            with suppress(BrokerError):
                self._announce()

    def _consume(self) -> None:
        app = celery_app(self._settings.broker)
        app.set_default()  # The pool's threads look tasks up there.

        def check(attempt: str, encoded: str, lease: float) -> None:
            self._take(attempt, encoded, lease)

        app.task(name=TASK)(check)
        # The controller leaves signals to us. Celery's own handlers cannot end a thread's task.
        consumer: Any = app.WorkController(
            hostname=f"{self._identity}@landing",
            pool_cls="threads",  # A check is a process tree of its own, so a thread only waits.
            concurrency=self._settings.slots,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        # Celery's loop sleeps for seconds, and a thread that comes free does not wake it.
        consumer.timer.call_repeatedly(0.1, lambda: None)
        logger.info("%s is taking checks, %d at a time", self._settings.name, self._settings.slots)
        consumer.start()

    def _run(self, job: Job, log: Path, cancelled: threading.Event) -> Result:
        try:
            self._mirror.fetch(job.commit, cancelled)
        except (TreeError, OSError) as error:
            return Result(outcome="unavailable", detail=f"On {self._settings.name}, {error}")
        return self._executor.run(job, log, cancelled)

    def _deliver(self, attempt: str, held: _Held, result: Result, log: str) -> None:
        name = self._settings.name
        reply = Reply(worker=name, result=result.but(worker=name), log=log)
        while True:
            try:
                return self._board.reply(attempt, reply, held.lease)
            except BrokerError:
                if held.cancelled.wait(_BEAT):
                    raise

    def _beat(self) -> None:
        announced = time.monotonic()
        while not self._stopped.wait(_BEAT):
            for attempt, held in self._held.copy().items():
                self._keep(attempt, held)
            if time.monotonic() - announced > _ANNOUNCE:
                announced = time.monotonic()
                with suppress(BrokerError):
                    self._announce()

    def _keep(self, attempt: str, held: _Held) -> None:
        """Tell the lane that an attempt lives, and end it if the lane is gone or out of reach."""
        try:
            self._board.reply(attempt, Reply(worker=self._settings.name), held.lease)
            wanted = self._board.is_wanted(attempt)
            held.confirmed = time.monotonic()
        except BrokerError:
            wanted = time.monotonic() - held.confirmed < held.lease
        if not wanted:
            held.cancelled.set()

    def _announce(self) -> None:
        with self._announcing:
            running = tuple(held.running for held in self._held.copy().values())
            name, slots = self._settings.name, self._settings.slots
            state = WorkerState(name=name, slots=slots, running=running)
            self._board.announce(self._identity, state, LEASE)
