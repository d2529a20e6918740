"""The rulebook: written with the plan, tested by a bake-off, and revised when it fails."""

from collections.abc import Sequence

from eventstore import Frozen
from landing.authoring.jobs.tree import Tree
from landing.authoring.refactor.context import Refactor
from landing.authoring.refactor.rules import conversion
from landing.authoring.refactor.rules.answers import Adjudication, Diagnosis, Files, Plan, Revision
from landing.authoring.refactor.rules.plan import batches_of
from landing.authoring.rules.files import Contents, File, check_files
from landing.authoring.rules.requests import Ask, BadAnswerError

SECTION = "The rulebook"


class Rulebook(Frozen):
    text: str
    version: int = 0
    classes: dict[str, int] = {}
    """How often each class of error has come, since the rules were last revised for it."""


def make_plan(job: Refactor) -> tuple[Rulebook, list[list[str]], Sequence[str]]:
    """The first rules, the batches and the sample."""
    scope = job.scope

    def batches(plan: Plan) -> list[list[str]]:
        return batches_of(plan, scope.lines, scope.imports)

    files = [{"path": p, "lines": n, "imports": scope.imports[p]} for p, n in scope.lines.items()]
    given = {"goal": scope.spec.goal, "files": files, "assembly": scope.assembly}
    plan = job.asker.ask(Ask("plan", "refactor.plan", given, Plan, batches))
    ordered = batches(plan)
    counts = f"Units: {len(plan.units)}. Batches: {len(ordered)}."
    job.journal.note("The plan", f"{counts} For one file, it expects {plan.per_file_estimate}.")
    rulebook = _next_version(job, Rulebook(text=""), plan.rulebook, f"the plan. {plan.reason}")
    return rulebook, ordered, list(dict.fromkeys(plan.sample))


def bake_off(job: Refactor, tree: Tree, rulebook: Rulebook, sample: Sequence[str]) -> Rulebook:
    """One context converts the sample by the rules, one without them, and a third compares."""
    originals, goal = tree.files(sample), job.scope.spec.goal

    def changes(answer: Files) -> Contents:
        check_files(answer.files, originals, tree.modes, job.scope.may_add)
        return conversion.read_conversion(answer.files, originals, needs_status=False).contents

    def attempt(name: str, rules: str | None) -> Ask[Files]:
        given = {"goal": goal, "files": originals, "rulebook": rules}
        return Ask(f"bake-off, {name}", "refactor.bakeoff", given, Files, changes, apart=True)

    def whole(contents: Contents) -> list[File]:
        digests = {file.path: file.before_digest for file in originals}
        texts = {**{file.path: file.content for file in originals}, **contents}
        return [
            File.model_validate({"path": path, "beforeDigest": digests.get(path), "content": text})
            for path, text in texts.items()
        ]

    answers = job.asker.ask_all([attempt("guided", rulebook.text), attempt("blind", None)])
    guided, blind = map(changes, answers)
    given = {
        "goal": goal,
        "rulebook": rulebook.text,
        "guided": whole(guided),
        "blind": whole(blind),
    }
    verdicts = job.asker.ask(
        Ask(
            "adjudication",
            "refactor.adjudicate",
            given | {"originals": originals, "differing": conversion.differing(guided, blind)},
            Adjudication,
            lambda answer: conversion.require_verdicts(guided, blind, answer.decisions),
            apart=True,
        )
    )
    for each in verdicts.decisions:
        job.journal.note("The bake-off", f"{each.path}: `{each.verdict}`. {each.reason}")
    if verdicts.rulebook == rulebook.text:
        return rulebook
    return _next_version(job, rulebook, verdicts.rulebook, "the bake-off.")


def learn(
    job: Refactor, key: str, rulebook: Rulebook, errors: Sequence[str], patience: int
) -> Rulebook:
    """Name the class of a pass's errors. Once that has come `patience` times, revise the rules."""
    given = {"goal": job.scope.spec.goal, "rulebook": rulebook.text, "errors": errors}
    known = {"classes": list(rulebook.classes)}
    found = job.asker.ask(Ask(f"{key}: diagnosis", "refactor.diagnose", given | known, Diagnosis))
    name = found.error_class.strip()
    name = next((each for each in rulebook.classes if each.lower() == name.lower()), name)
    job.journal.note("Rollbacks", f"{key.capitalize()} is of the class {name}. {found.reason}")
    if (times := rulebook.classes.get(name, 0) + 1) < patience:
        return rulebook.but(classes=rulebook.classes | {name: times})

    def check(answer: Revision) -> None:
        if answer.rulebook.strip() == rulebook.text.strip():
            raise BadAnswerError(
                "no-change", "The rules are the same, and would fail in the same way."
            )

    cause = {"errorClass": name, "diagnosis": found.reason}
    new = job.asker.ask(Ask(f"{key}: revision", "refactor.revise", given | cause, Revision, check))
    forgiven = rulebook.but(classes=rulebook.classes | {name: 0})
    return _next_version(job, forgiven, new.rulebook, f"errors of the class {name}. {new.reason}")


def approve(job: Refactor, rulebook: Rulebook) -> None:
    by = job.journal.approval("rulebook", rulebook.text)
    job.journal.note(SECTION, f"Version {rulebook.version} is approved by the {by}.")


def _next_version(job: Refactor, earlier: Rulebook, text: str, why: str) -> Rulebook:
    job.journal.note(SECTION, f"Version {earlier.version + 1} comes of {why}", text)
    return earlier.but(text=text, version=earlier.version + 1)
