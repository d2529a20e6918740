"""Would the tests notice? Each seeded fault is a commit, checked like any other."""

import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from affected_tests.globs import matcher
from affected_tests.paths import name_of
from deploy.model.text import listed
from landing.checks.run import Dispatcher, Run, RunContext
from landing.checks.slots import StoppedError
from landing.errors import RefusedError, SetupError
from landing.git.editing import edited_tree
from landing.guards.readers.syntax import Syntax
from landing.guards.rules.suites import is_test_code
from landing.lane.context import Lane
from landing.lane.merges import Merge, resolve, trial_merge, uncommitted_work
from landing.model.events import CheckStarted, candidate_stream
from landing.model.jobs import Job, Result, job_for
from landing.model.verification import tested_paths
from landing.mutation.mutants import mutants_in, seeded
from landing.mutation.rules import Judgement, Mutant, MutantResult, as_result, choose
from landing.policy.classify import Change, classify
from landing.policy.tables import POLICY_FILE, Check, Policy

FAULTS = "refs/landing/faults"
_SLOWER, _GRACE = 5, 10
"""A fault may loop for ever, so its run gets this many times the sound run, plus these seconds."""

Execute = Callable[[Job], Result]


def judge(
    lane: Lane,
    ref: str = "HEAD",
    *,
    check: str | None = None,
    faults: int | None = None,
    seed: int = 0,
    on_result: Callable[[MutantResult], object] = lambda tried: None,
) -> Judgement:
    """Judge a ref's merge with trunk, by trunk's policy. Nothing is recorded."""
    trunk = lane.trunk.fetch()
    policy = lane.policy_at(trunk)
    asked = _judge_named(policy, check)
    revision = resolve(lane, ref, trunk)
    merged = trial_merge(lane, revision, trunk)
    with tempfile.TemporaryDirectory(prefix="landing-judge-") as folder:
        log, context = Path(folder, "log"), RunContext(policy)
        execute = partial(Dispatcher(lane).execute, log=log, context=context)
        mutation = MutationRun(lane, policy, asked, merged, execute)
        judgement = mutation.run(faults or asked.faults, seed, on_result)
    return judgement.but(warnings=(*judgement.warnings, *uncommitted_work(lane, revision)))


class MutationCheck:
    """Each landing is judged on its own merge, so that a batch cannot thin out the faults."""

    judges_a_change = True

    def run(self, dispatcher: Dispatcher, job: Job, context: RunContext) -> Run:
        lane = dispatcher.lane
        check, began, stream = job.check, time.monotonic(), candidate_stream(context.candidate)
        name = f"{stream}/judge-{context.policy.checks.index(check)}.log"
        log = lane.manifest.logs / name
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()
        with lane.store.write() as writer:
            writer.append(stream, [CheckStarted(check=check.name, log=name)])

        def execute(tests: Job) -> Result:
            result = dispatcher.execute(tests, log, context)
            if context.stop.is_set():
                raise StoppedError
            if time.monotonic() - began > check.timeout:
                return Result(outcome="unavailable", detail=f"It took over {check.timeout:g} s.")
            return result

        def note(tried: MutantResult) -> None:
            with log.open("a", errors="backslashreplace") as file:
                verdict = f"Caught by {tried.caught_by}" if tried.caught_by else "Not caught"
                file.write(f"{verdict}: {tried.file}:{tried.line}: {tried.after}\n")

        reproduce = shlex.join(["landing", "judge", "--check", check.name])
        mutations = (
            MutationRun(lane, context.policy, check, each, execute) for each in context.merges
        )
        results = (
            as_result(mutation.run(check.faults, 0, note), reproduce) for mutation in mutations
        )
        try:
            result = next(
                (each for each in results if each.outcome != "pass"), Result(outcome="pass")
            )
        except RefusedError as error:
            result = Result(outcome="broken", detail=error.message)
        return Run(job, result.but(seconds=time.monotonic() - began), (name,))


def _judge_named(policy: Policy, name: str | None) -> Check:
    """The policy's judge, or one made up for a check that runs Python's tests."""
    fit = [c for c in policy.checks if c.judge or c.runs_python_tests]
    for check in sorted(fit, key=lambda each: each.judge is None):
        if name in (None, check.name):
            return check if check.judge else Check(name="judge", judge=check.name)
    if fit:
        choices = listed([check.name for check in fit], 10)
        raise SetupError(
            "unknown-check", f"{name!r} runs no Python tests.", f"Name one of {choices}."
        )
    raise SetupError(
        "no-test-check",
        f"No check in trunk's {POLICY_FILE} runs Python tests.",
        'Submit a policy with a [[check]] that has runner = "pytest".',
    )


class MutationRun:
    def __init__(
        self, lane: Lane, policy: Policy, asked: Check, merged: Merge, execute: Execute
    ) -> None:
        assert asked.judge is not None
        self._lane, self._policy, self._merge, self._execute = lane, policy, merged, execute
        self._check, self._watches = policy.check(asked.judge), matcher(asked.paths or ["**"])
        self._chooser = lane.selections.between(policy, merged.base, merged.commit)
        self._sound: dict[tuple[str, ...], Result] = {}

    def run(self, most: int, seed: int, on_result: Callable[[MutantResult], object]) -> Judgement:
        paths = tested_paths(self._check, classify(self._merge.changes, self._policy.paths))
        changes = {c.path: c for c in self._merge.changes if c.path in paths and self._is_code(c)}
        sources = {p: Syntax(p, self._read(self._merge.commit, p)) for p in changes}
        unfit = [path for path, source in sources.items() if not source.is_sound]
        possible = [
            mutant
            for path, source in sources.items()
            if path not in unfit
            for mutant in mutants_in(path, self._earlier(changes[path]), source)
        ]
        why = self._chooser(self._check, paths).why if possible else {}
        results = []
        for mutant in choose(possible, most, seed):
            content = seeded(sources[mutant.file], mutant)
            caught_by = self._catch(changes[mutant.file], content, _nearest_first(mutant, why))
            place = {"file": mutant.file, "before": mutant.before, "after": mutant.after}
            results.append(MutantResult(line=mutant.line, caught_by=caught_by, **place))
            on_result(results[-1])
        ran = (tests for tests, result in self._sound.items() if result.outcome == "pass")
        return Judgement(
            possible=len(possible),
            caught=tuple(each for each in results if each.caught_by),
            missed=tuple(each for each in results if not each.caught_by),
            tests=tuple(sorted({test for tests in ran for test in tests})),
            warnings=tuple(f"{path} cannot be parsed, so it was left alone." for path in unfit),
        )

    def _is_code(self, change: Change) -> bool:
        path = change.path
        is_file = change.new_mode.startswith("100")
        is_test = is_test_code(path) or name_of(path) == "setup.py"
        return is_file and path.endswith(".py") and not is_test and self._watches(path)

    def _earlier(self, change: Change) -> bytes:
        """What the file held on the base, under its old name if it moved."""
        deleted = (each for each in self._merge.changes if each.deleted and change.added)
        moved = (
            each.path
            for each in deleted
            if each.old_id == change.new_id or name_of(each.path) == name_of(change.path)
        )
        return self._read(self._merge.base, next(moved, change.path))

    def _read(self, commit: str, path: str) -> bytes:
        return self._lane.repository.read(commit, path) or b""

    def _catch(self, change: Change, content: bytes, rounds: list[tuple[str, ...]]) -> str | None:
        lane, base = self._lane, self._merge.commit
        path, repository = change.path, lane.manifest.repository
        tree = edited_tree(repository, base, {path: content}, {path: change.new_mode})
        with _held(lane, lane.merger.commit(tree, "Seeded fault", base)) as commit:
            for tests in rounds:
                sound = self._unmutated(tests)
                if sound.outcome == "empty":
                    continue
                limit = min(self._check.timeout, _SLOWER * sound.seconds + _GRACE)
                result = self._run(self._check.but(timeout=limit), commit, tests)
                if result.outcome in ("fail", "broken"):
                    return result.failures[0].id if result.failures else result.detail
        return None

    def _unmutated(self, tests: tuple[str, ...]) -> Result:
        """A test that fails anyway would seem to catch everything."""
        if tests not in self._sound:
            self._sound[tests] = self._run(self._check, self._merge.commit, tests)
        result = self._sound[tests]
        if result.outcome in ("fail", "broken"):
            what = listed([each.id for each in result.failures]) or result.detail
            raise RefusedError(
                "tests-fail",
                f"The tests do not pass even without a fault: {what}",
                f"Make them pass first: {result.reproduce}" if result.reproduce else "Mend that.",
            )
        return result

    def _run(self, check: Check, commit: str, tests: Sequence[str]) -> Result:
        result = self._execute(job_for(self._policy, check, commit, tests))
        if result.outcome == "unavailable":
            raise RefusedError("no-verdict", f"There is no verdict: {result.detail}", "Try again.")
        return result


def _nearest_first(mutant: Mutant, why: dict[str, tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The tests that changed or import the file catch most faults. The rest run if they do not."""
    near = {test for test, chain in why.items() if chain in ((test,), (mutant.file, test))}
    return [tuple(sorted(tests)) for tests in (near, why.keys() - near) if tests]


@contextmanager
def _held(lane: Lane, commit: str) -> Iterator[str]:
    """A worker can fetch only what a ref holds."""
    lane.repository.pin(FAULTS, commit)
    try:
        yield commit
    finally:
        lane.repository.unpin(FAULTS, [commit])
