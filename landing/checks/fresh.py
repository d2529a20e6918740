"""What the lane asks of the set-up cache: whether it is right, and what its steps read."""

from collections.abc import Collection
from pathlib import Path

from deploy.model.text import listed
from deploy.runtime.setup import reads_of
from deploy.runtime.steps import SetupStep
from landing.checks.run import Dispatcher, RunContext
from landing.lane.context import Lane
from landing.model.jobs import Result, job_for
from landing.policy.tables import Check, Policy

_NOTHING = Check(name="set-up", run=("true",))
_MOST_NAMED = 20


def compare_setup(
    dispatcher: Dispatcher, commit: str, log: Path, context: RunContext
) -> Result | None:
    """Run the steps afresh, and replace what the cache had wrong. None if no step is cached."""
    if not any(map(_is_cached, context.policy.setup)):
        return None
    job = job_for(context.policy, _NOTHING, commit).but(fresh_setup=True)
    result = dispatcher.execute(job, log, context)
    if not result.stale:
        return result
    # What differs between two fresh runs, such as the time of a build, is no fault of the cache.
    noise = set(dispatcher.execute(job, log, context).stale)
    return result.but(stale=tuple(path for path in result.stale if path not in noise)[:_MOST_NAMED])


def widens(
    lane: Lane, policy: Policy, changed: Collection[str], new: Collection[str]
) -> str | None:
    """Why every test must run, if a change reaches a step: any may use what that makes of it.

    `new` has the paths that are added or deleted. Until a step has run, it may read anything.
    """
    for step in filter(_is_cached, policy.setup):
        runs = reads_of(lane.manifest.home / "setup", step)
        if changed and not runs and not lane.executor.slots():  # Workers keep theirs to themselves.
            return "the set-up has yet to show what it reads"
        for reads in runs:
            if paths := {*reads.files, *reads.names(new)}.intersection(changed):
                return f"the set-up reads {min(paths)}"
    return None


def _is_cached(step: SetupStep) -> bool:
    return bool(step.inputs and step.outputs)


def complaint(result: Result) -> str | None:
    """What `compare_setup` found wrong, as a sentence."""
    if result.outcome != "pass":
        return f"The set-up fails when it runs afresh. {result.detail}"
    if result.stale:
        paths = listed(result.stale)
        return f"The cached set-up differed from a fresh one at {paths}, and has been replaced."
    return None
