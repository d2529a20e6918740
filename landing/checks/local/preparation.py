"""Making a scratch tree ready for a command, be it a check or the repair command."""

import os
from collections.abc import Sequence
from pathlib import Path

from deploy.runtime import setup
from deploy.runtime.steps import Flag, SetupStep
from landing.checks.local import environment
from landing.checks.local.scratch import Scratch
from landing.policy.tables import Check


def prepare(
    scratch: Scratch,
    commit: str,
    steps: Sequence[SetupStep],
    *,
    interpreter: str | None,
    checkout: Path | None,
    home: Path,
    log: Path,
    cancel: Flag,
    secrets: Sequence[str],
) -> None:
    """Lay out the commit and run its set-up steps. Raises TreeError or SetupFailed."""
    scratch.lay_out(commit, checkout)
    setup.prepare(
        scratch.tree,
        scratch.state,
        steps,
        interpreter=interpreter,
        checkout=checkout,
        cache=home / "setup",
        env=environment.for_setup(os.environ, checkout, scratch.tree),
        log=log,
        cancel=cancel,
        secrets=secrets,
        keep_open=[scratch.lock.fileno()],
    )


def surroundings(
    scratch: Scratch, check: Check, checkout: Path | None
) -> tuple[Path, dict[str, str]]:
    """A temporary folder that holds an empty HOME and TMPDIR, and the command's variables."""
    temp = scratch.temporary()
    for name in ("home", "tmp"):
        (temp / name).mkdir()
    env = environment.for_check(check, os.environ, checkout, scratch.tree, scratch.state, temp)
    return temp, env
