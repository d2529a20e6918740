"""A command: one request on stdin, one answer on stdout, and a new process for each."""

import json
import threading
from contextlib import ExitStack, suppress
from dataclasses import astuple
from pathlib import Path

from deploy.runtime import process
from eventstore import codec
from landing.authoring.authors.protocol import NoAnswerError
from landing.authoring.rules.requests import Reply, Request
from landing.checks.run import Dispatcher, RunContext
from landing.lane.context import Lane
from landing.model.jobs import job_for
from landing.policy.tables import Check


class CommandAuthor:
    """It is trunk's, and runs in a tree of trunk."""

    name = "command"

    def __init__(self, lane: Lane, trunk: str, logs: Path, stop: threading.Event) -> None:
        policy = lane.policy_at(trunk)
        limits = policy.author.model_dump(include={"timeout", "pass_env"})
        check = Check.model_construct(name="author", run=policy.author.command, **limits)
        self._lane, self._logs, self._held = lane, logs, ExitStack()
        self._job, self._context = job_for(policy, check, trunk), RunContext(policy, stop)
        self._is_ready = False

    def prepare(self) -> None:
        if not self._is_ready:
            lent = Dispatcher(self._lane).lend(self._job, self._logs / "author.log", self._context)
            try:
                self._ask, self._is_ready = self._held.enter_context(lent), True
            except OSError as error:
                raise NoAnswerError(f"{error}.") from error

    def call(self, request: Request, trace: Path) -> Reply:
        def announce(identity: process.Identity) -> None:
            trace.write_text(json.dumps(astuple(identity)))

        log = self._logs / f"request-{request.id}.log"
        try:
            ended, output = self._ask(codec.dumps(request) + "\n", log, announce)
        except OSError as error:
            raise NoAnswerError(f"The command could not be run: {error}.") from error
        trace.unlink(missing_ok=True)
        if not ended.ok:
            said = process.tail(log, 300).strip().rpartition("\n")[2]
            raise NoAnswerError(f"The command {ended.describe()}. {said}".strip())
        return Reply.of(output)

    def close(self) -> None:
        self._held.close()


def end_traced(trace: Path) -> bool:
    """End what is left of a command whose job was killed. False if something survives."""
    # A trace that is not whole was cut short before its command could start.
    with suppress(FileNotFoundError, ValueError):
        if not process.ensure_gone(process.Identity(*json.loads(trace.read_bytes()))):
            return False
    trace.unlink(missing_ok=True)
    return True
