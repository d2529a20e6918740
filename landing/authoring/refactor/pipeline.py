"""The stages of a refactor, in order."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from deploy.model.text import clipped
from eventstore import Frozen
from landing.authoring.jobs.asking import Asker
from landing.authoring.jobs.journal import Journal
from landing.authoring.refactor.batch import Batch, Converter, NotSmallError
from landing.authoring.refactor.context import Refactor
from landing.authoring.refactor.gates import Gates, NoVerdictError
from landing.authoring.refactor.retrospective import look_back
from landing.authoring.refactor.rulebook import Rulebook, approve, bake_off, make_plan
from landing.authoring.refactor.rules.spec import Scope
from landing.authoring.refactor.tests import Judge, prove_tests
from landing.authoring.rules.record import JobStoppedError


class _Written(Frozen):
    commit: str


def refactor(journal: Journal, asker: Asker) -> None:
    lane, scope = journal.lane, journal.input(Scope)
    # The checks are the baseline's, and the walls around them today's.
    policy = lane.policy_at(scope.baseline).but(sandbox=lane.policy_at(journal.trunk).sandbox)
    gates = Gates(lane, policy, scope.spec, journal.logs, journal.stop)
    try:
        _stages(Refactor(journal, asker, scope, gates))
    except NoVerdictError as error:
        raise _blocked(journal, "no-verdict", f"A check gave no verdict. {error}") from None


def _stages(job: Refactor) -> None:
    journal, scope = job.journal, job.scope

    journal.stage("scope")
    if journal.is_resumed:
        _check_again(job)
    journal.note("Scope", f"Files to convert: {len(scope.lines)}.", scope.summary)
    journal.approval("scope", scope.summary)

    journal.stage("tests")
    judge = journal.step("tests", Judge, partial(prove_tests, job))

    batches = _without_a_plan(job, judge) or _by_a_plan(job, judge)
    if batches[-1].commit == judge.commit:
        message = "The author found nothing to change in any file."
        raise JobStoppedError("failed", "no-change", message, "Look at the goal and the scope.")

    journal.stage("retrospective")
    notes, tree = look_back(job, batches), journal.tree(batches[-1].commit)
    title = "Write down what the refactor taught"
    last = journal.step(
        "notes", _Written, lambda: _Written(commit=tree.edited(notes, title).commit)
    )
    journal.submit(last.commit)


def _without_a_plan(job: Refactor, judge: Judge) -> list[Batch] | None:
    if job.scope.is_small:
        with suppress(NotSmallError):
            goal = Rulebook(text=job.scope.spec.goal)
            return _convert(job, judge, goal, {"the only batch": list(job.scope.lines)}, True)
        job.journal.note(
            "The plan", "A file is to be added or deleted, so it needs a plan after all."
        )
    return None


def _by_a_plan(job: Refactor, judge: Judge) -> list[Batch]:
    journal = job.journal

    journal.stage("plan")
    rulebook, order, sample = make_plan(job)

    journal.stage("bakeoff")
    tree = journal.tree(judge.commit)
    rulebook = journal.step("bake-off", Rulebook, partial(bake_off, job, tree, rulebook, sample))

    journal.stage("pilot")
    pilot = Converter(job, "the pilot", judge.commit, sample, judge, {})
    rulebook = journal.step("pilot", Batch, partial(pilot.run, rulebook, is_pilot=True)).rulebook
    journal.note("Batches", "The pilot's work is thrown away.")

    journal.stage("rulebook")
    approve(job, rulebook)

    return _convert(job, judge, rulebook, {f"batch {n}": paths for n, paths in enumerate(order, 1)})


def _convert(
    job: Refactor,
    judge: Judge,
    rulebook: Rulebook,
    order: dict[str, Sequence[str]],
    is_small: bool = False,
) -> list[Batch]:
    journal, commit = job.journal, judge.commit
    journal.stage("batches")
    batches: list[Batch] = []
    summaries: dict[str, str] = {}
    for name, paths in order.items():
        converter = Converter(job, name, commit, paths, judge, summaries)
        batch = journal.step(name, Batch, partial(converter.run, rulebook, is_small=is_small))
        journal.keep(batch.commit)
        for doubt in batch.doubts:
            journal.note("To look at", doubt)
        commit, rulebook = batch.commit, batch.rulebook
        summaries |= batch.summaries
        batches.append(batch)
    return batches


def _check_again(job: Refactor) -> None:
    """What was recorded holds only while the machine judges as it did."""
    journal, scope = job.journal, job.scope
    journal.progress("Checking the baseline and the differentials again.")
    errors = job.gates.every_check(scope.baseline, list(scope.lines))
    for commit in dict.fromkeys([scope.baseline, journal.job.commit]):
        errors = errors or job.gates.differences(commit, scope.outputs)
    if errors:
        message = f"What held earlier in this job no longer does. {clipped(errors[0].text, 1500)}"
        raise _blocked(journal, "drift", message)


def _blocked(journal: Journal, reason: str, message: str) -> JobStoppedError:
    how = f"Mend that, then run `landing job resume {journal.job.id}`."
    return JobStoppedError("blocked", reason, message, how)
