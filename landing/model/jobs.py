"""One run of one check on one commit, and its result."""

from collections.abc import Collection, Sequence
from typing import Literal

from deploy.runtime.steps import SetupStep
from eventstore import Frozen
from landing.model.scores import Sample, Score
from landing.policy.tables import Check, Policy, SandboxSettings

Outcome = Literal["pass", "fail", "empty", "broken", "unavailable"]
TRY_AGAIN = 75
"""EX_TEMPFAIL, by which a command says that it has no verdict."""
LARGEST_ANSWER = 2 * 1024 * 1024


class Job(Frozen):
    """Paths are relative to the repository, whatever the check's `cwd`."""

    commit: str
    check: Check
    setup: tuple[SetupStep, ...] = ()
    interpreter: str | None = None
    sandbox: SandboxSettings | None = None
    private: tuple[str, ...] = ()
    """The lane's own places, for the sandbox to hide. A worker may be on the same machine."""
    tests: tuple[str, ...] = ()
    """The test files, for a check that takes tests."""
    left_out: tuple[str, ...] | None = None
    """If given, a runner runs all that it finds but these files. If not, only `tests`."""
    spared: dict[str, tuple[str, ...]] = {}
    """For a test file, the names of the tests in it that need not run.

    If it is neither in `tests` nor left out, it is there to import a changed module.
    """
    shares: dict[str, float] = {}
    """For a test file of which some tests are spared, about how much of it runs."""
    since: str = ""
    """The commit whose evidence chose the tests. If the run belies it, a wider one follows."""
    together: tuple[str, ...] = ()
    """Test files that share state with the change, and so must share a process."""
    known: tuple[str, ...] = ()
    """Ids of the tests that are known to fail on trunk."""
    bail: bool = False
    """Stop at the end of the first test file in which another test fails."""
    first: tuple[str, ...] = ()
    """With `bail`: the test files to begin with, as the likeliest to fail."""
    only: tuple[str, ...] = ()
    """Ids of failed tests. If given, a runner runs just these again."""
    files: tuple[str, ...] = ()
    """For a `{file}` check: it runs once for each."""
    fresh_setup: bool = False
    """Run the set-up steps even if they are cached, and compare the two."""
    record: bool = False
    """Have pytest record what each test uses."""

    @property
    def only_starts(self) -> bool:
        """The commit has none of the tests or files, so the job passes if its tool starts."""
        has_no_tests = self.check.takes_tests and not self.tests and self.left_out is None
        return has_no_tests or (self.check.per_file and not self.files)

    @property
    def is_whole(self) -> bool:
        """It is the runner's plain command."""
        return self.left_out == () and not self.spared

    def whole(self) -> "Job":
        if self.check.runner is None:
            return self
        tests = tuple(sorted({*self.tests, *self.spared, *(self.left_out or ())}))
        return self.but(tests=tests, left_out=(), spared={}, first=(), since="")


class Failure(Frozen):
    id: str
    """A test's id, such as tests/test_tax.py::test_rate, or the file that `{file}` failed on."""
    test: str | None = None
    """The test file, or that same file."""
    file: str | None = None
    """Where in the repository it went wrong."""
    line: int | None = None
    message: str = ""


class Extent(Frozen):
    """How a run stands to the whole suite, by a runner's whole report."""

    is_whole: bool
    found_more: bool = False
    """The runner took up something that is not among the job's `tests`."""
    has_threshold: bool = False
    """The suite must reach some coverage. Only a whole run is held to that."""
    covered: tuple[str, ...] = ()
    """If so, files of which this run covered all."""


class Result(Frozen):
    outcome: Outcome
    """
    pass: exit 0 and, from a runner, a whole report with no failure and, if the job has `tests`,
        a test that ran.
    fail: the check ran and said no.
    empty: a runner's report is whole and clean, but no test ran.
    broken: it could not run: exit 126 or 127, a timeout, no report, or a failed set-up step.
        That may be the commit's fault, which only its base can show.
    unavailable: exit 75, a lost worker, a full disk, or a cancel. That is nobody's fault.
    """
    killed: bool = False
    """It is broken because a signal ended it, which may not happen twice."""
    missing: bool = False
    """It is broken because its program is not installed."""
    unscored: bool = False
    """It is broken because it printed no score, for which nobody is blamed."""
    detail: str = ""
    """One sentence on why it did not pass, naming the command if that is missing."""
    failures: tuple[Failure, ...] = ()
    passed: int = 0
    """How many tests passed, by a runner's report."""
    excerpt: str = ""
    """The most telling few hundred characters of the output."""
    implicated: tuple[str, ...] = ()
    """Files of the repository that the failures point at, the likeliest first."""
    reproduce: str = ""
    """A shell command that runs what failed again, from the root of a checkout."""
    seconds: float = 0
    durations: dict[str, float] = {}
    """Seconds for each test file."""
    extent: Extent | None = None
    stale: tuple[str, ...] = ()
    """From a job with `fresh_setup`: paths at which the cached set-up differed. It was replaced."""
    sample: Sample | None = None
    """From one run of a scored check."""
    score: Score | None = None
    """What all its runs, and trunk's, amount to."""
    worker: str | None = None
    recording: str | None = None
    """From a job that was asked to `record`. Large: it belongs in no event."""


def is_as_expected(job: Job, result: Result) -> bool:
    """It passed, or only its known failures failed."""
    failed = {each.id for each in result.failures}
    return result.outcome == "pass" or bool(failed and failed <= {*job.known})


def may_have_bailed(job: Job, result: Result) -> bool:
    return job.bail and result.outcome == "fail" and not is_as_expected(job, result)


def again(job: Job, failed: Result) -> Job:
    """The job that retries a failure: only the failed tests, if they have names."""
    files = {each.test for each in failed.failures if each.test}
    are_named = all(each.test not in (None, each.id) for each in failed.failures)
    # A threshold that was missed too would be lost in a run of a few tests.
    if not are_named or (failed.extent and failed.extent.has_threshold):
        return job
    only = tuple(each.id for each in failed.failures)
    return job.but(tests=tuple(sorted({*job.tests, *files})), only=only)


def narrowed(job: Job, commit: str, has: Collection[str]) -> Job:
    """The same job on another commit, with only the tests and files that it has."""
    return job.but(
        commit=commit,
        since="",
        tests=tuple(test for test in job.tests if test in has),
        files=tuple(file for file in job.files if file in has),
    )


def still_fails(planned: Job, earlier: Job, result: Result) -> bool:
    """Whether a failure on the same tree settles a job, without running it."""
    if result.outcome != "fail" or result.score or planned.check != earlier.check:
        return False
    subjects = {*planned.tests, *planned.files}
    if result.failures:
        return any(failure.test in subjects for failure in result.failures)
    return subjects >= {*earlier.tests, *earlier.files}


def job_for(policy: Policy, check: Check, commit: str, tests: Sequence[str] = ()) -> Job:
    interpreter = policy.python.interpreter
    return Job(
        commit=commit, check=check, setup=policy.setup, interpreter=interpreter, tests=tuple(tests)
    )
