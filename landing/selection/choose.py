"""The lane's one way to choose tests, and to learn from their runs."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from landing.lane.context import Lane
from landing.model.jobs import Job, Result, job_for
from landing.model.verification import Choice
from landing.policy.tables import Check, Policy
from landing.selection.rules import audits_of

if TYPE_CHECKING:
    from affected_tests import Selection, Selector, Settings, Tree
    from affected_tests.evidence.cache import EvidenceCache
    from affected_tests.evidence.choice import EvidenceSelector, Explained, Grounds


class LaneSelections:
    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self._writing = threading.Lock()
        self._in_use: WeakValueDictionary[object, Chooser] = WeakValueDictionary()

    def between(self, policy: Policy, base: "str | Tree", head: "str | Tree") -> "Chooser":
        chooser = Chooser(self, policy, base, head)
        if isinstance(base, str) and isinstance(head, str):
            self._in_use[base, head] = chooser
        return chooser

    def recording(
        self, policy: Policy, job: Job, execute: Callable[[Job], Result]
    ) -> tuple[Result, int]:
        has_tests = job.tests or job.spared
        is_recorded = has_tests and not job.only and self._environment_of(policy, job)
        if not is_recorded and (job.left_out is None or job.only):
            return execute(job), 0
        from affected_tests import GitTree
        from landing.selection.collected import Collections

        check, tree = job.check, GitTree(self.lane.manifest.repository, job.commit)
        if is_recorded:
            from landing.selection.runs import RecordedRun

            chooser = self._in_use.get((job.since, job.commit))  # It has parsed the change.
            if chooser is None or chooser.policy != policy:
                chooser = self.between(policy, job.since or job.commit, tree)
            cache = partial(self.evidence, policy, check, tree)
            run = RecordedRun(job, tree, execute, cache, partial(chooser.selector, check))
            job, result, count = run.run()
        else:
            result, count = execute(job), 0
        if job.left_out is not None:
            with self._writing:
                Collections(self.lane, job, tree).learn(result)
        return result, count

    def evidence(self, policy: Policy, check: Check, tree: "Tree") -> "EvidenceCache | None":
        """Where evidence is kept for a run of `check` as it would be set up in `tree`."""
        from affected_tests.evidence.cache import EvidenceCache
        from affected_tests.globs import matcher

        environment = self._environment_of(policy, job_for(policy, check, ""))
        if environment is None:
            return None
        inputs = [each.rstrip("/") for step in policy.setup for each in step.inputs]
        is_input = matcher([*inputs, *(f"{each}/" for each in inputs)])
        is_foundation = matcher(policy.affected.foundations)
        files = [
            (path, content)
            for path, content in sorted(tree.files().items())
            if "." in inputs or is_input(path) or is_foundation(path)
        ]
        command = check.run, check.cwd, sorted(check.env.items()), policy.python.interpreter
        return EvidenceCache(
            self.lane.manifest.cache / "evidence", repr((environment, command, policy.setup, files))
        )

    def _environment_of(self, policy: Policy, job: Job) -> str | None:
        if not policy.affected.evidence or job.check.runner != "pytest":
            return None
        from deploy.runtime.setup import own_interpreter

        # What remote workers have installed is known only if the set-up steps install it.
        return self.lane.executor.environment(job) or own_interpreter(job.setup, job.interpreter)


class Chooser:
    """Chooses tests for changes between two trees. It reads nothing until it is asked."""

    def __init__(
        self, selections: LaneSelections, policy: Policy, base: "str | Tree", head: "str | Tree"
    ) -> None:
        self._selections, self.policy, self._sides = selections, policy, (base, head)
        self._lane = selections.lane
        self._by_check: dict[str, tuple[EvidenceCache | None, EvidenceSelector]] = {}

    def __call__(self, check: Check, changed: Sequence[str] | None) -> Choice:
        """Choose the check's tests or files for some of the changed paths. None asks for all."""
        reason = (
            "the whole suite was asked for" if changed is None else self._widens(check, changed)
        )
        if not check.takes_tests:
            from landing.selection.checked import files_to_check

            return files_to_check(check, changed or (), reason, self._trees, self._selector)
        known = self._selector.tests(self._settings(check))
        if changed is None or reason:
            choice = Choice(why={test: (test,) for test in known}, total=len(known), widened=reason)
        else:
            explained = self._explain(check, changed)
            selection, grounds = explained.selection, explained.grounds
            choice = Choice(
                why=dict(selection.why),
                total=selection.total,
                widened=selection.reason,
                by={test: str(grounds[test]) for test in selection.tests},
                left_out={test: str(grounds[test]) for test in explained.left_out},
            )
            if self.selector(check).evidence.uses and isinstance(base := self._sides[0], str):
                choice = choice.but(
                    since=base,
                    ids=explained.ids,
                    spared=dict(explained.spared),
                    together=explained.together,
                    first=_likely_to_fail(changed, explained),
                )
        return self._for_runner(check, choice, known, changed or ()) if check.runner else choice

    def _widens(self, check: Check, changed: Sequence[str]) -> str | None:
        """Why every test must run, for what the policy shows and the repository does not."""
        from landing.checks.fresh import widens

        known = self._selector.tests(self._settings(check)) if check.takes_tests else ()
        if named := _named_by(check).intersection(changed).difference(known):
            return f"the command names {min(named)}"
        old, new = (tree.files() for tree in self._trees)
        return widens(self._lane, self.policy, changed, old.keys() ^ new.keys())

    def _for_runner(
        self, check: Check, choice: Choice, known: Sequence[str], changed: Sequence[str]
    ) -> Choice:
        from landing.selection.collected import Collections

        old, new = (tree.files() for tree in self._trees)
        collections = Collections(self._lane, job_for(self.policy, check, ""), self._trees[1])
        others = sorted(collections.others - {*known, *choice.why})
        needed = {*choice.why, *choice.spared}
        # A test that changed runs if it was not asked about, as its class of path chooses nothing.
        unasked = {test for test in known if old.get(test) != new[test]}.difference(changed)
        return choice.but(
            why=choice.why | {test: (test,) for test in others},
            by=choice.by | dict.fromkeys(others, "runner: the selector knows nothing of it"),
            ids=(*choice.ids, *others) if choice.since else (),
            total=choice.total + len(others),
            rest=tuple(test for test in known if test not in needed and test not in unasked),
            may_have_more=not needed and (bool(choice.widened) or collections.may_have_more),
        )

    def narrow(
        self, changed: Sequence[str], tests: Sequence[str], by_graph: "Selection"
    ) -> "tuple[Selection, dict[str, Grounds], list[str]]":
        """Keep the tests that any check would run, with their ids. Others stay the graph's."""
        answers = [self._explain(check, changed) for check in self.policy.checks if check.runner]
        grounds = {test: each for answer in answers for test, each in answer.grounds.items()}
        why = {test: chain for test, chain in by_graph.why.items() if test not in grounds}
        for answer in answers:
            for test in answer.selection.why.keys() & {*tests, *by_graph.why}:
                why[test], grounds[test] = answer.selection.why[test], answer.grounds[test]
        if not why.keys() >= by_graph.why.keys():
            by_graph = replace(by_graph, all=False, reason=None)
        ids = {each for answer in answers for each in answer.ids if each.partition("::")[0] in why}
        ids |= why.keys() - grounds.keys()
        return replace(by_graph, tests=tuple(sorted(why)), why=why), grounds, sorted(ids)

    def _explain(self, check: Check, changed: Sequence[str]) -> "Explained":
        with self._lane.store.read() as reader:
            known_escapes = audits_of(reader).known_escapes.get(check.name, {})
        return self.selector(check).select(changed, self._settings(check), known_escapes)

    def _settings(self, check: Check) -> "Settings":
        from affected_tests import Settings

        affected = self.policy.affected
        return Settings(affected.guards, affected.foundations, check.runner, check.cwd)

    def selector(self, check: Check) -> "EvidenceSelector":
        from affected_tests.evidence.choice import EvidenceSelector
        from affected_tests.evidence.contents import Contents

        cache = self._selections.evidence(self.policy, check, self._trees[1])
        if check.name not in self._by_check or self._by_check[check.name][0] != cache:
            base, head = (Contents(tree).tree for tree in self._trees)
            # Without the head's own, a change that has been checked is given the same tests again.
            evidence = cache.read(base, without=head) if cache else None
            is_built = isinstance(check.run, str) or any(not s.inputs for s in self.policy.setup)
            self._by_check[check.name] = (
                cache,
                EvidenceSelector(evidence, self._selector, *self._trees, is_built, check.tolerates),
            )
        return self._by_check[check.name][1]

    @cached_property
    def _trees(self) -> "tuple[Tree, Tree]":
        from affected_tests import GitTree

        repository = self._lane.manifest.repository
        base, head = (GitTree(repository, s) if isinstance(s, str) else s for s in self._sides)
        return base, head

    @cached_property
    def _selector(self) -> "Selector":
        from affected_tests import Selector

        return Selector(*self._trees, self._lane.manifest.cache / "selection")


def _likely_to_fail(changed: Sequence[str], explained: "Explained") -> tuple[str, ...]:
    """The test files that changed, then those named after a changed file, if any may go first."""
    from affected_tests.paths import stem_of

    free = [test for test in explained.selection.tests if test not in explained.together]
    stems = {stem_of(path).strip("_") for path in changed} - {""}
    named = (test for test in free if any(stem in stem_of(test) for stem in stems))
    return tuple(sorted(named, key=lambda test: test not in changed))


def _named_by(check: Check) -> set[str]:
    """The files that a word of its command could mean, as in `--config x.js` or `-p tools.x`."""
    from affected_tests.facts import tokens
    from affected_tests.paths import join

    words = set(tokens(check.run if isinstance(check.run, str) else " ".join(check.run or ())))
    modules = (f"{root}{word.replace('.', '/')}.py" for word in words for root in ("", "src/"))
    return {join(check.cwd, path) for path in (*words, *modules)}
