"""Proving that the tests can judge, by seeding faults that they must catch."""

import re
from collections.abc import Iterator, Sequence

from affected_tests.globs import matcher
from deploy.model.text import listed
from eventstore import Frozen
from landing.authoring.jobs.tree import Tree
from landing.authoring.refactor.context import Refactor, offered
from landing.authoring.refactor.rules import tests as rules
from landing.authoring.refactor.rules.answers import Reading
from landing.authoring.refactor.rules.spec import is_ours
from landing.authoring.refactor.scope import selector_at
from landing.authoring.rules.files import File, check_files, loss, saved_like
from landing.authoring.rules.judges import is_usual_test
from landing.authoring.rules.record import JobStoppedError
from landing.authoring.rules.requests import Ask, BadAnswerError
from landing.guards.readers.syntax import Syntax
from landing.mutation.mutants import mutants_in
from landing.mutation.rules import Mutant, choose

_SECTION = "Tests"
_SPARE = 3
"""With no tests to mend, this many times the faults are tried before giving up."""


class Judge(Frozen):
    """The tests of a commit, and the faults that they are known to catch."""

    commit: str
    caught: tuple[Mutant, ...] = ()
    missed: tuple[Mutant, ...] = ()
    errors: tuple[str, ...] = ()
    """Why these tests cannot be used."""


def prove_tests(job: Refactor) -> Judge:
    journal, spec = job.journal, job.scope.spec
    judge = journal.step("tests as they are", Judge, lambda: _as_they_are(job))
    journal.note(_SECTION, f"As they are, {_score(judge)}.")
    errors: Sequence[str] = ()
    for version in range(1, rules.MOST_VERSIONS + 1):
        if not (spec.tests and judge.missed):
            break
        tried = _mended(job, judge, f"tests, version {version}", errors)
        if errors := tried.errors:
            journal.note(_SECTION, f"Version {version} is thrown away.", "\n".join(errors))
        elif tried.commit == judge.commit and len(judge.caught) >= rules.ENOUGH:
            break
        else:
            journal.keep((judge := tried).commit)
            journal.note(_SECTION, f"In version {version}, {_score(judge)}.")
    for fault in judge.missed:
        journal.note(_SECTION, f"No test notices {describe(fault)}.")
    if len(judge.caught) < rules.ENOUGH:
        message = (
            f"Nothing could judge this refactor: {_score(judge)}, and {rules.ENOUGH} are needed."
        )
        how = "Land better tests, or name files that the author may write in the spec's `tests`."
        raise JobStoppedError("failed", "tests-too-weak", message, how)
    return judge


def caught_in(job: Refactor, tree: Tree, faults: Sequence[Mutant]) -> Iterator[tuple[Mutant, bool]]:
    spec, texts = job.scope.spec, tree.read({fault.file for fault in faults})
    # A test outside the scope would hide that a converted one has lost its bite.
    inside, declared = matcher(spec.scope if job.scope.is_tests else ["**"]), matcher(spec.tests)
    for fault in faults:
        source = _source(texts[fault.file])
        seeded = source[: fault.start] + fault.replacement.encode() + source[fault.end :]
        content = saved_like(texts[fault.file], seeded.decode())
        faulty = tree.edited({fault.file: content}, "Seeded fault").commit
        is_caught = job.gates.catches(
            tree.commit, faulty, fault.file, lambda test: inside(test) or declared(test)
        )
        job.journal.progress(f"{'Caught' if is_caught else 'Missed'}: {describe(fault)}")
        yield fault, is_caught


def describe(fault: Mutant) -> str:
    return f"`{fault.after}` in place of `{fault.before}`, at {fault.file}:{fault.line}"


def _as_they_are(job: Refactor) -> Judge:
    scope, spec, tree = job.scope, job.scope.spec, job.journal.tree(job.scope.baseline)
    paths = [*scope.lines, *scope.assembly]
    if scope.is_tests:
        reached = map(selector_at(job.journal.lane, tree.commit).reached_by, paths)
        code = {path for each in reached for path in each if not is_usual_test(path)}
        paths = sorted(code - {*paths, *filter(matcher(spec.tests), code)})
    texts = tree.read(filter(rules.is_program, paths))
    possible = [fault for path, text in texts.items() for fault in _faults_in(path, text)]
    faults = choose(possible, spec.faults, 0)
    if spec.tests:
        return _judged(job, tree, faults, len(faults))
    faults += [each for each in choose(possible, _SPARE * spec.faults, 0) if each not in faults]
    return _judged(job, tree, faults, spec.faults if scope.is_tests else rules.ENOUGH)


def _judged(job: Refactor, tree: Tree, faults: Sequence[Mutant], enough: int) -> Judge:
    caught: list[Mutant] = []
    missed: list[Mutant] = []
    for fault, is_caught in caught_in(job, tree, faults):
        (caught if is_caught else missed).append(fault)
        if len(caught) == enough:
            break
    return Judge(commit=tree.commit, caught=tuple(caught), missed=tuple(missed))


def _mended(job: Refactor, judge: Judge, key: str, errors: Sequence[str]) -> Judge:
    spec, tree = job.scope.spec, job.journal.tree(judge.commit)
    declared = matcher(spec.tests)

    def may_write(path: str) -> bool:
        return declared(path) and not (rules.is_manifest(path) or is_ours(path))

    tests = offered(tree, spec.tests, may_write)
    sources = tree.files(dict.fromkeys(fault.file for fault in judge.missed))

    def check(answer: Reading) -> None:
        check_files(answer.files, tests, tree.modes, may_write)
        _require_no_new_package(job, tree, answer.files)

    missed = [each.model_dump(include={"file", "line", "before", "after"}) for each in judge.missed]
    given = {"goal": spec.goal, "files": tests, "missed": missed, "writable": spec.tests}
    ask = Ask(
        key,
        "refactor.prepare_tests",
        given | {"sources": sources, "errors": errors},
        Reading,
        check,
    )
    [answer] = job.ask_with_view(tree, [ask])
    old = {file.path: file.content for file in tests}
    new = {file.path: saved_like(old.get(file.path), file.content) for file in answer.files}
    changes = {path: content for path, content in new.items() if content != old.get(path)}
    for path, content in changes.items():
        if lost := loss(old.get(path), content):
            job.journal.note("To look at", f"In the {key}, {path} {lost}.")

    def try_out() -> Judge:
        mended = tree.edited(changes, "Pin today's behaviour with tests")
        if failed := job.gates.every_check(mended.commit, list(changes)):
            return judge.but(errors=tuple(error.text for error in failed))
        faults = [*judge.caught, *judge.missed]
        tried = _judged(job, mended, faults, len(faults))
        lost = [each for each in judge.caught if each in tried.missed]
        return tried.but(errors=tuple(f"They no longer catch {describe(each)}." for each in lost))

    return job.journal.step(key, Judge, try_out) if changes else judge


def _require_no_new_package(job: Refactor, tree: Tree, files: Sequence[File]) -> None:
    git, paths = job.journal.lane.repository.git, [*tree.modes, *(file.path for file in files)]
    for file in files:
        if file.content is None:
            raise BadAnswerError("path-not-allowed", f"Tests are added to, and {file.path} stays.")
        for name in sorted(rules.packages_in(file.path, file.content, paths)):
            used = rf"""(import|from|require)[ ("']+{re.escape(name)}([^[:alnum:]_-]|$)"""
            if git.run("grep", "-qIE", "-e", used, tree.commit, ok=(0, 1)).code:
                why = f"{file.path} imports {listed([name])}, which the repository does not use."
                raise BadAnswerError("new-dependency", why)


def _faults_in(path: str, text: str) -> Iterator[Mutant]:
    if not path.endswith(".py"):
        yield from rules.token_faults(path, _source(text))
    elif (syntax := Syntax(path, _source(text))).is_sound:
        yield from mutants_in(path, b"", syntax)


def _source(text: str) -> bytes:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").encode()


def _score(judge: Judge) -> str:
    tried = len(judge.caught) + len(judge.missed)
    return f"the tests catch {len(judge.caught)} of {tried} seeded faults"
