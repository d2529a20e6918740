"""Rejecting a candidate without waiting for the end of a long run of tests.

Only a failure that the base does not share can be had early. A pass, and any failure that may be
excused, always comes from the whole job.
"""

from dataclasses import replace

from landing.checks.rules import is_long, of_files
from landing.checks.run import Dispatcher, Run, RunContext
from landing.model.jobs import Job, may_have_bailed
from landing.model.lane_state import lane_state
from landing.queue.batch import Batch
from landing.queue.excuses import run_on
from landing.queue.rules import culprit


class ConvictedError(Exception):
    """A few test files fail on the candidate, and not on its base."""

    def __init__(self, run: Run) -> None:
        self.run = run


def run_tests(dispatcher: Dispatcher, batch: Batch, job: Job, context: RunContext) -> Run:
    """The whole job's result, unless ConvictedError comes first."""
    with dispatcher.lane.store.read() as reader:
        job = job.but(known=lane_state(reader).known_failures.get(job.check.name, ()))
    has_excuses = batch.proposed or any(each.landing.reverts for each in batch.members)
    if has_excuses or not is_long(job, dispatcher.cache.timings(job.check.name).tests):
        return dispatcher.run(job, context)
    # A retry of the failed tests must not pass for those that never ran.
    bails = not job.check.retries
    run = dispatcher.run(job.but(bail=bails), context)
    if run.result.outcome != "fail":
        return replace(run, job=job)
    named = {each.test for each in run.result.failures if each.id not in job.known}
    if failing := [test for test in run.job.tests if test in named]:
        few = dispatcher.run(of_files(run.job.but(bail=False), failing), context)
        if few.result.outcome == "fail" and {e.test for e in few.result.failures} <= {*failing}:
            base = run_on(dispatcher, few.job, batch.base, context).result
            if base.outcome in ("pass", "fail") and (new := culprit.beyond(few.result, base)):
                raise ConvictedError(replace(few, result=new, logs=(*run.logs, *few.logs)))
    if not may_have_bailed(run.job, run.result):
        return replace(run, job=run.job.but(bail=False))
    whole = dispatcher.run(job, context)
    flaky = tuple(each.id for each in run.result.failures) if whole.passed else ()
    return replace(whole, logs=(*run.logs, *whole.logs), flaky=flaky)
