"""Seeded faults: which to try, and what it means that the tests miss some."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice, zip_longest

from eventstore import Frozen
from landing.model.jobs import Failure, Result


class Mutant(Frozen):
    file: str
    line: int
    before: str
    after: str
    """The line, as written and with the fault."""
    start: int
    end: int
    replacement: str
    """For these bytes of the file."""


class MutantResult(Frozen):
    file: str
    line: int
    before: str
    after: str
    caught_by: str | None
    """A test that failed, or what else went wrong. None: every test passed."""


class Judgement(Frozen):
    possible: int = 0
    """How many faults the changed lines could take."""
    caught: tuple[MutantResult, ...] = ()
    missed: tuple[MutantResult, ...] = ()
    tests: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        tried = len(self.caught) + len(self.missed)
        if not tried:
            return "No changed line of Python can take a fault."
        if not self.tests:
            return "No test that runs is affected, so no fault would be noticed."
        return f"The tests caught {len(self.caught)} of {tried} seeded faults."


def choose(faults: Iterable[Mutant], most: int, seed: int) -> list[Mutant]:
    """One from each line before a second from any. The order depends on a line's text and not on
    its place, so that adding a test, or submitting again, draws the same faults."""

    def draw(mutant: Mutant) -> bytes:
        return hashlib.sha256(
            ascii((seed, mutant.file, mutant.before, mutant.after)).encode()
        ).digest()

    lines = defaultdict(list)
    for mutant in sorted(faults, key=draw):
        lines[mutant.file, mutant.line].append(mutant)
    in_turn = filter(None, chain.from_iterable(zip_longest(*lines.values())))
    return sorted(islice(in_turn, most), key=lambda mutant: (mutant.file, mutant.start))


def as_result(judgement: Judgement, reproduce: str) -> Result:
    if not judgement.missed:
        return Result(outcome="pass")
    failures = tuple(
        Failure(
            id=f"{each.file}:{each.line}",
            file=each.file,
            line=each.line,
            message=f"No test notices `{each.after}` in place of `{each.before}`.",
        )
        for each in judgement.missed
    )
    return Result(
        outcome="fail",
        detail=judgement.summary,
        failures=failures,
        excerpt=f"{judgement.summary} Add tests that would notice the rest.",
        implicated=tuple(dict.fromkeys(each.file for each in judgement.missed)),
        reproduce=reproduce,
    )
