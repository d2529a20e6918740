"""A refactor's spec, and the files that it comes to."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Self

from pydantic import Field, ValidationError, model_validator

from affected_tests.globs import matcher
from affected_tests.paths import parent
from deploy.model.text import listed
from deploy.runtime.steps import Command, argv
from eventstore import Frozen
from landing.authoring.refactor.rules.tests import is_program
from landing.authoring.rules.judges import is_usual_test
from landing.errors import SetupError
from landing.guards.rules.suites import is_settings
from landing.policy.tables import POLICY_FILE, Check, Globs, Seconds, Table
from landing.policy.validation import describe

LARGEST_SPEC = 1024 * 1024
_NOTES = re.compile(
    r"(?:(?!\.\./)[^/]+/)*(?:(?:AGENTS|README|CLAUDE)(?:\.(?:md|rst|txt))?|\.claude/rules/[^/]+\.md)"
)
_SMALL = 3


class Spec(Table):
    goal: str = Field(pattern=r"\S", max_length=20_000)
    scope: Globs
    tests: Globs = ()
    writeback: Globs = ()
    assembly: Globs = ()
    cheap: tuple[Command, ...] = ()
    differential: tuple[Command, ...] = ()
    max_passes: int = Field(6, ge=3, le=9)
    faults: int = Field(8, ge=2, le=200)
    timeout: Seconds = 600

    @model_validator(mode="after")
    def _places_its_files(self) -> Self:
        words = [word for command in self.cheap for word in argv(command)]
        if any("{tests}" in word or ("{file}" in word and word != "{file}") for word in words):
            raise ValueError(
                "in `cheap`, {file} must be a whole item of a list, and has no {tests}"
            )
        if any(re.search("{(file|tests)}", " ".join(argv(each))) for each in self.differential):
            raise ValueError("a `differential` runs once, so it takes no {file} or {tests}")
        return self

    def check(self, name: str, command: Command) -> Check:
        return Check(name=name, run=command, timeout=self.timeout)


class Scope(Frozen):
    """A job's input: the spec, and all that was found out before the job began."""

    spec: Spec
    baseline: str
    lines: dict[str, int]
    """For each file to convert."""
    assembly: tuple[str, ...]
    is_tests: bool
    imports: dict[str, tuple[str, ...]] = {}
    outputs: tuple[str, ...] = ()
    """Of the differentials, on the baseline."""
    summary: str = ""
    """What the operator approves."""

    @property
    def is_small(self) -> bool:
        paths = [*self.lines, *self.assembly]
        return len(paths) <= _SMALL and len(set(map(parent, paths))) == 1

    @cached_property
    def may_add(self) -> Callable[[str], bool]:
        """New files must be in scope, and must not become judges of the work."""
        spec = self.spec
        inside, *others = map(matcher, (spec.scope, spec.assembly, spec.tests, spec.writeback))

        def applies(path: str) -> bool:
            is_test = is_usual_test(path)
            fits = is_test if self.is_tests else not (is_test or is_settings(path))
            return fits and inside(path) and not (is_ours(path) or any(m(path) for m in others))

        return applies


def parse_spec(content: bytes) -> Spec:
    try:
        if len(content) > LARGEST_SPEC:
            raise ValueError("it is larger than 1 MiB")
        spec = Spec.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise _bad("invalid-spec", describe(error, Spec)) from None
    except (ValueError, RecursionError) as error:
        raise _bad("invalid-spec", f"{error}.") from None
    if barred := [path for path in spec.writeback if not is_notes(path.removeprefix("./"))]:
        allowed = "Only AGENTS, README, CLAUDE and .claude/rules/*.md may be written back."
        raise _bad("writeback-not-allowed", f"`writeback` has {listed(barred)}.", allowed)
    if outside := [path for path in spec.tests if path.startswith("/") or ".." in path.split("/")]:
        raise _bad("invalid-spec", f"`tests` has {listed(outside)}, outside the repository.")
    return spec


def require_apart(spec: Spec, paths: Collection[str]) -> None:
    """A pattern counts as a path too, since the file that it names may be yet to come."""
    lists = {"scope": spec.scope, "tests": spec.tests, "writeback": spec.writeback}
    named = (each for globs in (*lists.values(), spec.assembly) for each in globs)
    every = sorted({*paths, *(each.removeprefix("./") for each in named if each[0] != "!")})
    found = {name: set(filter(matcher(globs), every)) for name, globs in lists.items()}
    for one, other in combinations(lists, 2):
        if both := sorted(found[one] & found[other]):
            how = f'Give each file one role. In a list, "!{both[0]}" leaves that out.'
            raise _bad("overlapping-lists", f"`{one}` and `{other}` both have {listed(both)}.", how)
    if outside := sorted(set(filter(matcher(spec.assembly), every)) - found["scope"]):
        raise _bad("assembly-outside-scope", f"`assembly` has {listed(outside)}, and `scope` not.")


def divide(
    spec: Spec, baseline: str, files: Mapping[str, str | None], is_judge: Callable[[str], bool]
) -> tuple[Scope, list[str]]:
    """Give each file in scope its role, if it is text. The list has those that are frozen."""
    texts = {path: text for path, text in files.items() if text is not None}
    is_tests = all(map(is_judge, [path for path in texts if is_program(path)] or texts))
    frozen = [path for path in texts if is_ours(path) or (not is_tests and is_judge(path))]
    is_assembly, free = matcher(spec.assembly), texts.keys() - frozen
    lines = {p: len(texts[p].splitlines()) for p in sorted(free) if not is_assembly(p)}
    if not lines:
        how = 'Give globs from the root of the repository, such as "src/**". Only commits count.'
        raise _bad("empty-scope", "`scope` has no text file on trunk that could be converted.", how)
    assembly = tuple(sorted(filter(is_assembly, free | (named_in(spec.assembly) - files.keys()))))
    scope = Scope(spec=spec, baseline=baseline, lines=lines, assembly=assembly, is_tests=is_tests)
    return scope, frozen


def named_in(globs: Sequence[str]) -> set[str]:
    """The globs that are one file's path. That file may be yet to come."""
    return {glob.removeprefix("./") for glob in globs if not re.search(r"^!|[*?]|/$", glob)}


def fits_an_answer(path: str) -> bool:
    """An answer is UTF-8, and its paths have no backslash."""
    return re.search(r"[\\\ud800-\udfff]", path) is None


def is_notes(path: str) -> bool:
    return _NOTES.fullmatch(path) is not None


def is_ours(path: str) -> bool:
    return path.lower() == POLICY_FILE or path.startswith(".landing/")


def _bad(code: str, problem: str, next_step: str = "Correct the spec.") -> SetupError:
    return SetupError(code, f"The spec cannot be used: {problem}", next_step)
