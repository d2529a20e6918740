"""The two things that a lane is given as interfaces. Git and the store are concrete."""

from pathlib import Path
from threading import Event
from typing import Protocol

from landing.model.jobs import Job, Result


class Executor(Protocol):
    """Runs jobs, here or elsewhere. Several threads call it at once."""

    def run(self, job: Job, log: Path, cancelled: Event) -> Result:
        """Run a job to its end, with its output in `log`. No process of it outlives the call."""

    def environment(self, job: Job) -> str | None:
        """A digest of all outside the job that its result depends on. None: do not cache it."""

    def slots(self) -> int | None:
        """How many jobs it can run at once, if that is not this machine's to decide."""

    def close(self) -> None: ...
