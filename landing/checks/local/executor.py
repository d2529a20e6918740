"""The executor that runs checks on this machine."""

import os
import time
from pathlib import Path
from threading import Event

from deploy.runtime import process, python, setup
from landing.checks.local import environment, leaks, output
from landing.checks.local.invocation import Invocation, is_full, note
from landing.checks.local.outcomes import TRY_AGAIN
from landing.checks.local.output import Origin
from landing.checks.local.pool import Pool
from landing.checks.local.preparation import prepare, surroundings
from landing.checks.local.scratch import Scratch
from landing.git.isolated import TreeError
from landing.model.jobs import Job, Result

_MOST_IMPLICATED = 20


class LocalExecutor:
    """`repository` is the git directory that holds the objects; `checkout` is the user's."""

    def __init__(self, repository: Path, checkout: Path | None, home: Path) -> None:
        self._checkout = checkout
        self._home = home.resolve()
        self._pool = Pool(self._home / "trees", repository.resolve())

    def run(self, job: Job, log: Path, cancelled: Event) -> Result:
        if cancelled.is_set():
            return Result(outcome="unavailable", detail="The check was cancelled.")
        started = time.monotonic()
        secrets = environment.secrets(job.check, os.environ)
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            with self._pool.borrow() as scratch:
                origin = Origin(scratch.tree, job.check.cwd, secrets)
                result = _for_readers(self._run_in(scratch, origin, job, log, cancelled), origin)
            if result.detail:
                note(log, result.detail)
        except OSError as error:
            result = Result(outcome="unavailable", detail=f"The check could not be run: {error}.")
        return result.model_copy(update={"seconds": time.monotonic() - started})

    def environment(self, job: Job) -> str | None:
        try:
            return environment.digest(job, os.environ, self._checkout)
        except python.InterpreterError:
            return None  # Running the job will say what is wrong.

    def slots(self) -> int | None:
        return None

    def close(self) -> None:
        self._pool.close()

    def _run_in(
        self, scratch: Scratch, origin: Origin, job: Job, log: Path, cancelled: Event
    ) -> Result:
        try:
            prepare(
                scratch,
                job.commit,
                job.setup,
                interpreter=job.interpreter,
                checkout=self._checkout,
                home=self._home,
                log=log,
                cancel=cancelled,
                secrets=origin.secrets,
            )
        except TreeError as error:
            return Result(outcome="unavailable", detail=str(error))
        except setup.SetupFailed as error:
            return Result(
                outcome="unavailable" if _blameless(error) or is_full(scratch.folder) else "broken",
                detail=str(error),
                excerpt=output.excerpt(origin.plain(process.tail(log))),
            )
        return self._invoke(scratch, origin, job, log, cancelled)

    def _invoke(
        self, scratch: Scratch, origin: Origin, job: Job, log: Path, cancelled: Event
    ) -> Result:
        temp, env = surroundings(scratch, job.check, self._checkout)
        env[python.STRAYS] = str(temp / "strays")
        lock = [scratch.lock.fileno()]
        result = Invocation(job, origin, temp, env, log, cancelled, lock).run()
        if result.outcome != "unavailable" and (stray := self._stray(origin, temp)):
            return Result(
                outcome="broken",
                detail=f"The run is void: it used {stray}, which comes from the checkout "
                "and not from the commit that it was to check.",
            )
        return result

    def _stray(self, origin: Origin, temp: Path) -> str | None:
        if self._checkout is None:
            return None
        folders = environment.node_modules(origin.tree, origin.cwd)
        links = (leaks.linked(each, origin.tree, self._checkout.resolve()) for each in folders)
        return leaks.imported(temp / "strays") or next(filter(None, links), None)


def _blameless(error: setup.SetupFailed) -> bool:
    if error.exit is None:
        return isinstance(error.__cause__, python.InterpreterError)
    return error.exit.cancelled or error.exit.code == TRY_AGAIN


def _for_readers(result: Result, origin: Origin) -> Result:
    """Mask what did not come by way of the log, such as a test's parameters."""
    failures = []
    for failure in result.failures:
        test, separator, name = failure.id.partition("::")
        masked = test + separator + output.mask(name, origin.secrets)
        failures.append(failure.model_copy(update={"id": masked}))
    return result.model_copy(
        update={
            "detail": origin.plain(result.detail),
            "reproduce": output.mask(result.reproduce, origin.secrets),
            "failures": tuple(failures),
            "implicated": tuple(dict.fromkeys(result.implicated))[:_MOST_IMPLICATED],
        }
    )
