"""The executor that runs checks on this machine."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from deploy.runtime import masking, process, python, setup
from landing.checks.local import caches, environment, leaks, output
from landing.checks.local.invocation import Invocation, is_full, note
from landing.checks.local.output import Origin
from landing.checks.local.pool import Pool
from landing.checks.local.scratch import Scratch
from landing.checks.local.walls import Walls
from landing.git.isolated import TreeError
from landing.model.jobs import LARGEST_ANSWER, TRY_AGAIN, Job, Result

_MOST_IMPLICATED = 20
_MOST_STALE = 1000
_LOG_LIMIT = 2 * LARGEST_ANSWER
"""It bounds stdout too. What is left of one that it cuts is still too large to pass for whole."""

Announce = Callable[[process.Identity], None] | None
AskCommand = Callable[[str, Path, Announce], tuple[process.Exit, bytes]]
"""From stdin and a log to how the command ended, and its stdout."""


class LocalExecutor:
    """`repository` is the git directory that holds the objects; `checkout` is the user's."""

    def __init__(self, repository: Path, checkout: Path | None, home: Path) -> None:
        self._checkout = checkout
        self._home = home.resolve()
        self._repository = repository.resolve()
        self._pool = Pool(self._home / "trees", self._repository)

    def run(self, job: Job, log: Path, cancelled: Event) -> Result:
        if cancelled.is_set():
            return Result(outcome="unavailable", detail="The check was cancelled.")
        started = time.monotonic()
        secrets = environment.secrets(job.check, os.environ, self._home)
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            with self._pool.borrow(partial(caches.last_used, job.check)) as scratch:
                origin = Origin(scratch.tree, job.check.cwd, secrets)
                result = _for_readers(self._run_in(scratch, origin, job, log, cancelled), origin)
            if result.detail:
                note(log, result.detail)
        except OSError as error:
            result = Result(outcome="unavailable", detail=f"The check could not be run: {error}.")
        return result.but(seconds=time.monotonic() - started)

    @contextmanager
    def lend(self, job: Job, log: Path, cancel: Event) -> Iterator[AskCommand]:
        """Prepare a tree, in which the job's command can run as an agent, many times at once."""
        secrets = environment.secrets(job.check, os.environ, self._home)
        log.parent.mkdir(parents=True, exist_ok=True)
        with self._pool.borrow() as scratch:
            try:
                self._prepare(scratch, job, log, cancel, secrets)
            except (TreeError, setup.SetupFailed) as error:
                message = f"The {job.check.name} command's tree could not be made: {error}"
                raise OSError(message.rstrip(".")) from error
            shared, env = self._surroundings(scratch, job)
            walls = self._walls(job, scratch)

            def ask(request: str, log: Path, announce: Announce) -> tuple[process.Exit, bytes]:
                assert job.check.run is not None
                with TemporaryDirectory(dir=shared, ignore_cleanup_errors=True) as folder:
                    own = {"HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp"}
                    for each in own.values():
                        os.mkdir(each)
                    ((temp := Path(folder)) / "stdin").write_text(request)
                    # Opened first, so that the command cannot put a link in its place.
                    with (temp / "stdout").open("w+b") as answer:
                        ended = (walls.for_check(temp).run if walls else process.run)(
                            job.check.run,
                            cwd=scratch.tree,
                            env=env
                            | {name: own[name] for name in own.keys() - job.check.pass_env}
                            | {"LANDING_ROLE": "agent"},
                            stdin=temp / "stdin",
                            stdout=temp / "stdout",
                            log=log,
                            log_limit=_LOG_LIMIT,
                            secrets=secrets,
                            timeout=job.check.timeout,
                            cancel=cancel,
                            announce=announce,
                            keep_open=[scratch.lock.fileno()],
                        )
                        return ended, answer.read(LARGEST_ANSWER + 1)

            yield ask

    def environment(self, job: Job) -> str | None:
        try:
            return environment.digest(job, os.environ, self._checkout)
        except python.InterpreterError:
            return None  # Running the job will say what is wrong.

    def slots(self) -> int | None:
        return None

    def close(self) -> None:
        self._pool.close()

    def _prepare(
        self, scratch: Scratch, job: Job, log: Path, cancel: Event, secrets: Sequence[str]
    ) -> list[str]:
        scratch.lay_out(job.commit, self._checkout)
        env = environment.for_setup(os.environ, self._checkout, scratch.tree)
        walls = self._walls(job, scratch) if job.setup else None
        return setup.prepare(
            scratch.tree,
            scratch.state,
            job.setup,
            interpreter=job.interpreter,
            checkout=self._checkout,
            cache=self._home / "setup",
            env=env,
            log=log,
            cancel=cancel,
            secrets=secrets,
            keep_open=[scratch.lock.fileno()],
            fresh=job.fresh_setup,
            sandbox=walls.for_setup(env) if walls else None,
            environment_apart=True,
        )

    def _walls(self, job: Job, scratch: Scratch) -> Walls | None:
        if job.sandbox is None:
            return None
        return Walls(job, scratch, self._repository, self._checkout, self._home)

    def _surroundings(self, scratch: Scratch, job: Job) -> tuple[Path, dict[str, str]]:
        """A temporary folder that holds an empty HOME and TMPDIR, and the command's variables."""
        temp, tree, state = scratch.temporary(), scratch.tree, scratch.state
        for name in ("home", "tmp"):
            (temp / name).mkdir()
        return temp, environment.for_check(job.check, os.environ, self._checkout, tree, state, temp)

    def _run_in(
        self, scratch: Scratch, origin: Origin, job: Job, log: Path, cancelled: Event
    ) -> Result:
        kept = caches.Caches(scratch, job, self._repository)
        try:
            stale = self._prepare(scratch, job, log, cancelled, origin.secrets)
            kept.restore()
        except TreeError as error:
            return Result(outcome="unavailable", detail=str(error))
        except setup.SetupFailed as error:
            return Result(
                outcome="unavailable" if _blameless(error) or is_full(scratch.folder) else "broken",
                detail=str(error),
                excerpt=output.excerpt(origin.plain(process.tail(log))),
            )
        temp, env = self._surroundings(scratch, job)
        env[python.STRAYS] = str(temp / "strays")
        lock, walls = [scratch.lock.fileno()], self._walls(job, scratch)
        sandbox = walls.for_check(temp) if walls else None
        result = Invocation(job, origin, temp, env, log, cancelled, lock, sandbox).run()
        if result.outcome != "unavailable" and (stray := self._stray(origin, temp)):
            return Result(
                outcome="broken",
                detail=f"The run is void: it used {stray}, which comes from the checkout "
                "and not from the commit that it was to check.",
            )
        if result.outcome == "pass" or result.passed:  # A failed test may be tolerated.
            scratch.before_tidying = kept.save
        return result.but(stale=tuple(stale[:_MOST_STALE]))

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
        failures.append(failure.but(id=test + separator + masking.mask_known(name, origin.secrets)))
    return result.but(
        detail=origin.plain(result.detail),
        reproduce=masking.mask_known(result.reproduce, origin.secrets),
        failures=tuple(failures),
        implicated=tuple(dict.fromkeys(result.implicated))[:_MOST_IMPLICATED],
    )
