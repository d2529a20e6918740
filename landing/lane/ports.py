"""The two things that a lane is given as interfaces. Git and the store are concrete."""

from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import Protocol

from landing.model.jobs import Job, Result
from landing.model.verification import Choose
from landing.policy.tables import Policy


class Executor(Protocol):
    """Runs jobs, here or elsewhere. Several threads call it at once."""

    def run(self, job: Job, log: Path, cancelled: Event) -> Result:
        """Run a job to its end, with its output in `log`. No process of it outlives the call."""

    def environment(self, job: Job) -> str | None:
        """A digest of all outside the job that its result depends on. None: do not cache it."""

    def slots(self) -> int | None:
        """How many jobs it can run at once, if that is not this machine's to decide."""

    def close(self) -> None: ...


class Selections(Protocol):
    """Chooses tests, and learns from the runs that pass."""

    def between(self, policy: Policy, base: str, head: str) -> Choose: ...

    def recording(
        self, policy: Policy, job: Job, execute: Callable[[Job], Result]
    ) -> tuple[Result, int]:
        """Execute a job, recorded if that is of use. Count the test files that gain evidence."""
