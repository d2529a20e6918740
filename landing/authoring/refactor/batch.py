"""Converting one batch: generate, check, and roll back, until it passes or its passes are spent."""

from collections.abc import Mapping, Sequence
from functools import partial

from affected_tests.globs import matcher
from deploy.model.text import clipped, listed
from eventstore import Frozen
from landing.authoring.refactor import rulebook as rulebooks
from landing.authoring.refactor.context import Refactor
from landing.authoring.refactor.rulebook import Rulebook
from landing.authoring.refactor.rules import conversion
from landing.authoring.refactor.rules.answers import Assembly, Conversion, Need
from landing.authoring.refactor.rules.conversion import Converted, Error, read_conversion
from landing.authoring.refactor.tests import Judge, caught_in, describe
from landing.authoring.rules.files import Contents, File, check_files, loss
from landing.authoring.rules.record import JobStoppedError
from landing.authoring.rules.requests import Ask, BadAnswerError

_MOST_ERRORS = 20
_LONGEST_PREVIOUS = 100_000


class NotSmallError(Exception):
    """A job that skipped its plan turns out to add or delete a file."""


class Batch(Frozen):
    """One that has passed."""

    commit: str
    rulebook: Rulebook
    passes: int
    summaries: dict[str, str]
    """For each file that changed, its author's."""
    needs: tuple[Need, ...]
    """Those for the retrospective."""
    doubts: tuple[str, ...]


class _Verdict(Frozen):
    commit: str
    errors: tuple[Error, ...]


class Converter:
    def __init__(
        self,
        job: Refactor,
        name: str,
        base: str,
        paths: Sequence[str],
        judge: Judge,
        earlier: Mapping[str, str],
    ) -> None:
        """`earlier` has the summaries of the batches before this one."""
        self._job, self._name, self._judge, self._earlier = job, name, judge, earlier
        self._scope, self._tree, self._paths = job.scope, job.journal.tree(base), paths
        self._is_notes = matcher(job.scope.spec.writeback)
        self._answers: dict[str, Conversion] = {}
        self._converted: dict[str, Converted] = {}

    def run(self, rulebook: Rulebook, is_pilot: bool = False, is_small: bool = False) -> Batch:
        job, most = self._job, self._scope.spec.max_passes
        originals = {file.path: file for file in self._tree.files(self._paths)}
        due, errors = self._paths, list[Error]()
        for number in range(1, most + 1):
            key = f"{self._name}, pass {number}"
            self._generate(key, [originals[path] for path in due], rulebook, errors)
            parts = {path: self._converted[path].contents for path in self._paths}
            contents, clashes = conversion.merged(parts)
            if is_small and any(p not in originals or text is None for p, text in contents.items()):
                raise NotSmallError
            assembled = self._assemble(key, rulebook, errors)
            contents = {**contents, **assembled.contents}
            verdict = job.journal.step(key, _Verdict, partial(self._try, contents, clashes))
            if not (errors := list(verdict.errors)):
                return self._passed(verdict.commit, rulebook, number, contents, assembled)
            told = "\n\n".join(f"{error.text}\n{error.outputs}".strip() for error in errors)
            cause = errors[0].text.partition("\n")[0]
            job.journal.note("Rollbacks", f"{key.capitalize()} is rolled back. {cause}", told)
            if number == most:
                break
            patience = 1 if is_pilot else conversion.ERRORS_OF_A_CLASS
            texts = [error.text for error in errors[:_MOST_ERRORS]]
            version, rulebook = (
                rulebook.version,
                rulebooks.learn(job, key, rulebook, texts, patience),
            )
            due = conversion.to_ask_again(parts, errors)
            if rulebook.version != version:
                due, self._answers = self._paths, {}
                if not is_pilot:
                    rulebooks.approve(job, rulebook)
        raise JobStoppedError(
            "failed",
            "out-of-passes",
            f"{self._name.capitalize()} fails all {most} passes. {clipped(errors[0].text, 500)}",
            "Read the report's rollbacks, sharpen the goal or narrow the scope, and start again.",
        )

    def _generate(
        self, key: str, files: Sequence[File], rulebook: Rulebook, errors: Sequence[Error]
    ) -> None:
        scope = self._scope

        def ask(file: File) -> Ask[Conversion]:
            last = self._converted[file.path].contents if file.path in self._answers else {}
            is_brief = sum(len(text or "") for text in last.values()) < _LONGEST_PREVIOUS
            imports = scope.imports[file.path]
            given = {
                "goal": scope.spec.goal,
                "rulebook": rulebook.text,
                "file": file,
                "errors": conversion.errors_for([file.path, *last], errors),
                "previous": last if last and is_brief else None,
                "converted": {
                    path: self._earlier[path] for path in imports if path in self._earlier
                },
                "alongside": [path for path in self._paths[:50] if path != file.path],
                "assembly": scope.assembly,
                "writeback": scope.spec.writeback,
            }
            check = partial(self._check, file)
            return Ask(f"{key}: {file.path}", "refactor.generate", given, Conversion, check)

        answers = self._job.ask_with_view(self._tree, [ask(file) for file in files])
        for file, answer in zip(files, answers, strict=True):
            self._answers[file.path] = answer
            self._converted[file.path] = read_conversion(answer.files, [file], needs_status=True)

    def _check(self, file: File, answer: Conversion) -> None:
        check_files(answer.files, [file], self._tree.modes, self._scope.may_add)
        read_conversion(answer.files, [file], needs_status=True)
        for need in answer.needs:
            if need.path not in self._scope.assembly and not self._is_notes(need.path):
                why = f"A need is for one of `assembly` or `writeback`, and not {need.path}."
                raise BadAnswerError("path-not-allowed", why)

    def _needs(self) -> list[Need]:
        return list(dict.fromkeys(n for path in self._paths for n in self._answers[path].needs))

    def _assemble(self, key: str, rulebook: Rulebook, errors: Sequence[Error]) -> Converted:
        if not (needs := [need for need in self._needs() if need.path in self._scope.assembly]):
            return Converted({}, ())
        files = self._tree.files(self._scope.assembly)

        def check(answer: Assembly) -> None:
            check_files(answer.files, files, self._tree.modes)
            read_conversion(answer.files, files, needs_status=False)
            conversion.require_resolved(needs, answer.resolved)

        given = {"goal": self._scope.spec.goal, "rulebook": rulebook.text, "files": files}
        work = {"needs": needs, "errors": conversion.errors_for(self._scope.assembly, errors)}
        ask = Ask(f"{key}: assembly", "refactor.assemble", given | work, Assembly, check)
        [answer] = self._job.ask_with_view(self._tree, [ask])
        return read_conversion(answer.files, files, needs_status=False)

    def _try(self, contents: Contents, clashes: Sequence[Error]) -> _Verdict:
        """The cheapest first, and no further than the first that objects."""
        job, base = self._job, self._tree.commit
        title = f"{clipped(job.journal.job.title, 60)} ({self._name})"
        commit = self._tree.edited(contents, f"{title}\n\n{self._told()}").commit
        present = [
            p for p in dict.fromkeys([*self._paths, *contents]) if contents.get(p, "") is not None
        ]
        errors = clashes or job.gates.cheap(commit, present)
        if commit != base:
            errors = errors or job.gates.affected_checks(base, commit)
            errors = errors or job.gates.differences(commit, self._scope.outputs)
            errors = errors or self._lost_faults(commit)
        return _Verdict(commit=commit, errors=tuple(errors))

    def _lost_faults(self, commit: str) -> list[Error]:
        faults = self._judge.caught if self._scope.is_tests else ()
        return [
            Error(text=f"The converted tests no longer catch {describe(fault)}.")
            for fault, is_caught in caught_in(self._job, self._job.journal.tree(commit), faults)
            if not is_caught
        ]

    def _summaries(self) -> dict[str, str]:
        changed = (path for path in self._paths if self._converted[path].contents)
        return {
            path: clipped(" ".join(self._answers[path].summary.split()), 500) for path in changed
        }

    def _told(self) -> str:
        return "\n".join(f"{path}: {summary}" for path, summary in self._summaries().items())

    def _passed(
        self, commit: str, rulebook: Rulebook, passes: int, contents: Contents, assembled: Converted
    ) -> Batch:
        doubts = [d for each in (*self._converted.values(), assembled) for d in each.doubts]
        old = self._tree.read(contents)
        doubts += [f"{p} {lost}." for p, new in contents.items() if (lost := loss(old.get(p), new))]
        same = [path for path in self._paths if not self._converted[path].contents]
        told = self._told() + (f"\nNo change is needed in {listed(same, 100)}." if same else "")
        counts = f"{len(self._paths) - len(same)} of {len(self._paths)} files changed"
        line = f"{self._name.capitalize()} holds at pass {passes}, with {counts}: {commit[:12]}."
        self._job.journal.note("Batches", line, told.strip())
        return Batch(
            commit=commit,
            rulebook=rulebook,
            passes=passes,
            summaries=self._summaries(),
            needs=tuple(need for need in self._needs() if need.path not in self._scope.assembly),
            doubts=tuple(doubts),
        )
