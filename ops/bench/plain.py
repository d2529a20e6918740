"""What a person does without a lane: one working copy, and the plain commands in it."""

import os
from collections.abc import Sequence
from pathlib import Path

from deploy.runtime import process, setup
from deploy.runtime.files import remove
from landing.checks.local import commands, environment
from landing.model.jobs import Job
from landing.policy.tables import Policy
from ops.bench.support import call


class WorkingCopy:
    """Nothing in it is ever cleaned, so every cache stays warm."""

    def __init__(self, folder: Path, repository: Path, checkout: Path, policy: Policy) -> None:
        self._folder, self._checkout, self._policy = folder, checkout, policy
        self._tree, self._state = folder / "tree", folder / "state"
        self.log = folder / "log"
        for name in ("home", "tmp"):
            (folder / name).mkdir(parents=True)
        call("git", "clone", "-q", "--shared", "--no-checkout", repository, self._tree, cwd=folder)

    def move_to(self, commit: str) -> None:
        """Check it out, and install what it needs."""
        call("git", "checkout", "-qf", "--detach", commit, cwd=self._tree)
        outputs = {output for step in self._policy.setup for output in step.outputs}
        for output in outputs - set(setup.kept_outputs(self._state)):
            remove(self._tree / output)
        setup.prepare(
            self._tree,
            self._state,
            self._policy.setup,
            interpreter=self._policy.python.interpreter,
            checkout=self._checkout,
            cache=self._folder / "setup",
            env=environment.for_setup(os.environ, self._checkout, self._tree),
            log=self.log,
        )

    def run(self, job: Job, options: Sequence[str] = ()) -> bool:
        """Whether the job's command passes. A runner is given only the `options`."""
        check = job.check
        paths = [commands.argument(check, path) for path in (*job.tests, *job.files)]
        calls = [[each] for each in paths] if check.per_file else [paths]
        places = self._checkout, self._tree, self._state, self._folder
        ends = [
            process.run(
                commands.command(check, items),
                cwd=self._tree / check.cwd,
                env=environment.for_check(check, os.environ, *places),
                log=self.log,
                timeout=check.timeout,
            )
            for items in ([options] if check.runner else calls)
        ]
        return all(each.ok for each in ends)
