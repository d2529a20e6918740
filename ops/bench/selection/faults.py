"""Seeded faults in real projects: what does each selector miss, and what does it cost?"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

from ops.bench.selection.contenders import CONTENDERS, CannotRunError
from ops.bench.selection.projects import Fault, Project

HEADINGS = (
    "Selector",
    "Project",
    "Failing files missed, `.py` faults",
    "Failing files missed, data faults",
    "Suite time, `.py` faults",
    "Suite time, all faults",
)


@dataclass(frozen=True)
class Outcome:
    fault: Fault
    missed: frozenset[str]
    share: float
    """Of the suite's time, held by the chosen files."""


def rows(contender: str, projects: Sequence[Project]) -> Iterator[tuple[str, ...]]:
    """One row for each project, then one for all those that the contender could run on."""
    together: list[Outcome] = []
    for project in projects:
        try:
            outcomes = list(measure(contender, project))
        except CannotRunError as error:
            yield contender, project.name, f"cannot run: {error}", "", "", ""
            continue
        together += outcomes
        yield contender, project.name, *_summary(outcomes)
    if together:
        yield contender, "all", *_summary(together)


def measure(contender: str, project: Project) -> Iterator[Outcome]:
    choose = CONTENDERS[contender](project)
    for fault in project.faults:
        with project.seeded(fault):
            chosen = set(choose(fault))
        spent = sum(seconds for test, seconds in project.seconds.items() if test in chosen)
        missed, share = frozenset(fault.failing) - chosen, spent / sum(project.seconds.values())
        print(f"{contender} {fault.id}: {share:.0%}, missed {len(missed)}", file=sys.stderr)
        yield Outcome(fault, missed, share)


def _summary(outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    code = [outcome for outcome in outcomes if outcome.fault.kind != "data"]
    data = [outcome for outcome in outcomes if outcome.fault.kind == "data"]
    return _missed(code), _missed(data), _share(code), _share(outcomes)


def _missed(outcomes: Sequence[Outcome]) -> str:
    failing = sum(len(outcome.fault.failing) for outcome in outcomes)
    return f"{sum(len(outcome.missed) for outcome in outcomes)} of {failing}"


def _share(outcomes: Sequence[Outcome]) -> str:
    return f"{mean(outcome.share for outcome in outcomes):.0%}" if outcomes else ""
