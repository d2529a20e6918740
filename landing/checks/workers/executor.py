"""The executor that hands checks to workers."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from threading import Event

from kombu.exceptions import KombuError
from redis import RedisError

from deploy.runtime.masking import mask
from eventstore import codec
from landing.checks.local.invocation import note
from landing.checks.workers.app import TASK, celery_app
from landing.checks.workers.board import LEASE, Board, BrokerError, Reply
from landing.model.jobs import Job, Result

_GLANCE = 0.1


class CeleryExecutor:
    """Whatever goes wrong between here and a worker is `unavailable`: never a pass or a blame."""

    def __init__(self, broker: str) -> None:
        self._board = Board(broker)
        self._app = celery_app(broker)

    def run(self, job: Job, log: Path, cancelled: Event) -> Result:
        # Replies go by attempt, so those of one that was given up are never read.
        attempt = uuid.uuid4().hex
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            self._send(attempt, job)
            return _Watch(self._board, attempt, LEASE, log).result(cancelled)
        except (BrokerError, OSError) as error:
            return Result(outcome="unavailable", detail=str(error))
        finally:
            with suppress(BrokerError):
                self._board.withdraw(attempt)

    def environment(self, job: Job) -> str | None:
        return None  # It depends on which worker takes the job.

    def slots(self) -> int | None:
        try:
            return sum(worker.slots for worker in self._board.workers()) or None
        except BrokerError:
            return None

    def close(self) -> None:
        self._app.close()
        self._board.close()

    def _send(self, attempt: str, job: Job) -> None:
        self._board.want(attempt, LEASE)
        arguments = (attempt, codec.dumps(job), LEASE)
        try:
            # A connection of its own: a pooled one would be dead after a restart of the broker.
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                self._app.send_task(TASK, arguments, connection=connection, argsrepr=attempt)
        except (KombuError, RedisError) as error:
            raise BrokerError(self._board.broker, error) from None


class _Watch:
    """Waits for one attempt, for as long as there is a sign that it will end."""

    def __init__(self, board: Board, attempt: str, lease: float, log: Path) -> None:
        self._board, self._attempt, self._lease, self._log = board, attempt, lease, log
        self._worker: str | None = None
        self._sign = time.monotonic()
        self._renewal = 0.0
        self._trouble = ""

    def result(self, cancelled: Event) -> Result:
        while time.monotonic() - self._sign < self._lease:
            try:
                if cancelled.is_set():
                    return self._cancel()
                if time.monotonic() >= self._renewal and not self._renew():
                    return self._unavailable("The broker lost the job.")
                if result := self._listen():
                    return result
            except BrokerError as error:
                self._trouble = str(error)
                if cancelled.wait(_GLANCE):
                    break
        return self._unavailable(self._trouble)

    def _renew(self) -> bool:
        self._renewal = time.monotonic() + self._lease / 5
        if self._worker is None:
            workers = self._board.workers()
            if workers and all(len(each.running) >= each.slots for each in workers):
                self._sign = time.monotonic()  # It waits its turn, behind checks that will end.
            broker = mask(self._board.broker)
            absent = f"No worker is connected to {broker}. Start one with `landing worker`."
            self._trouble = "No worker took the job, although one is free." if workers else absent
        return self._board.renew(self._attempt, self._lease)

    def _listen(self) -> Result | None:
        if (reply := self._board.next_reply(self._attempt, _GLANCE)) is None:
            return None
        self._sign = time.monotonic()
        self._trouble = f"The worker {reply.worker} was lost: silent for {self._lease:g} s."
        self._record(reply)
        return reply.result

    def _record(self, reply: Reply) -> None:
        if self._worker is None:
            self._worker = reply.worker
            note(self._log, f"Running on {reply.worker}.")
        if reply.log:
            note(self._log, reply.log.removesuffix("\n"))

    def _cancel(self) -> Result:
        self._board.withdraw(self._attempt)
        deadline = time.monotonic() + self._lease
        ended = self._listen()
        while self._worker and not ended and time.monotonic() < deadline:
            ended = self._listen()  # Its result comes once the check's processes are gone.
        return self._unavailable("The check was cancelled.")

    def _unavailable(self, why: str) -> Result:
        note(self._log, why)
        return Result(outcome="unavailable", detail=why, worker=self._worker)
