"""Running the repair command as a check is run: in a scratch tree, with a small environment."""

import os
from contextlib import closing
from pathlib import Path

from deploy.runtime import process, setup
from deploy.runtime.steps import Flag
from landing.checks.local import environment, output
from landing.checks.local.pool import Pool
from landing.checks.local.preparation import prepare, surroundings
from landing.git.isolated import TreeError
from landing.lane.manifest import Manifest
from landing.policy.tables import Check, Policy
from landing.submit.rules.proposals import LARGEST_PROPOSAL

_LOG_LIMIT = 1024 * 1024


def run_repair(
    manifest: Manifest, policy: Policy, trunk: str, request: str, log: Path, cancel: Flag
) -> tuple[process.Exit, bytes]:
    """Return how the command ended, and its stdout. The tree is trunk's, like the policy."""
    repair = policy.repair
    assert repair is not None
    like = Check.model_construct(name="repair", pass_env=repair.pass_env)
    secrets = environment.secrets(like, os.environ)
    log.parent.mkdir(parents=True, exist_ok=True)
    home = manifest.home.resolve()
    pool = Pool(home / "repair", manifest.repository)
    with closing(pool), pool.borrow() as scratch:
        try:
            prepare(
                scratch,
                trunk,
                policy.setup,
                interpreter=policy.python.interpreter,
                checkout=manifest.checkout,
                home=home,
                log=log,
                cancel=cancel,
                secrets=secrets,
            )
        except (TreeError, setup.SetupFailed) as error:
            message = f"The repair command's tree could not be made: {error}"
            raise OSError(message.rstrip(".")) from error
        temp, env = surroundings(scratch, like, manifest.checkout)
        (temp / "stdin").write_text(request)
        ended = process.run(
            repair.command,
            cwd=scratch.tree,
            env=env | {"LANDING_ROLE": "agent"},
            stdin=temp / "stdin",
            stdout=temp / "stdout",
            log=temp / "stderr",
            timeout=repair.timeout,
            cancel=cancel,
            keep_open=[scratch.lock.fileno()],
        )
        # Masked only now, since masking as it runs would also alter the files that it proposes.
        with log.open("a", encoding="utf-8") as kept:
            kept.write(output.mask(process.tail(temp / "stderr", _LOG_LIMIT), secrets))
        with (temp / "stdout").open("rb") as answer:
            return ended, answer.read(LARGEST_PROPOSAL + 1)
