"""Seeded faults in real projects: what does each selector miss, and what does it cost?"""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from ops.bench.selection.contenders import CONTENDERS, CannotRunError
from ops.bench.selection.projects import Fault, Project

Outcomes = Mapping[str, tuple[float, bool]]
_runs: dict[object, Outcomes] = {}
HEADINGS = (
    "Selector",
    "Project",
    "Failing tests missed, `.py` faults",
    "Failing tests missed, data faults",
    "Suite time, `.py` faults",
    "Suite time, all faults",
)


@dataclass(frozen=True)
class Outcome:
    fault: Fault
    failing: int
    missed: frozenset[str]
    share: float
    """Of the suite's time, held by the chosen tests."""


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
    choose, sound = CONTENDERS[contender](project), _outcomes(project, None)
    for fault in project.faults:
        with project.seeded(fault):
            chosen, outcomes = set(choose(fault)), _outcomes(project, fault)
        failing = failures(outcomes) - failures(sound)
        outcome = Outcome(
            fault, len(failing), missed(failing, chosen), share(project, sound, chosen)
        )
        told = f"{outcome.share:.0%}, missed {len(outcome.missed)} {sorted(outcome.missed)[:3]}"
        print(f"{contender} {fault.id}: {told}", file=sys.stderr)
        yield outcome


def failures(outcomes: Outcomes) -> set[str]:
    return {test for test, (_, failed) in outcomes.items() if failed}


def missed(failing: Collection[str], chosen: Collection[str]) -> frozenset[str]:
    """`chosen` has ids and whole files. To run any of a file is to collect it, and start pytest."""
    met = {*chosen, *map(_file, chosen), *[""] * bool(chosen)}
    return frozenset(test for test in failing if test not in met and _file(test) not in chosen)


def share(project: Project, sound: Outcomes, chosen: Collection[str]) -> float:
    """A file weighs what the description says, and each test its measured part of that."""
    whole, spent = defaultdict[str, float](float), defaultdict[str, float](float)
    for test, (seconds, _) in sound.items():
        whole[_file(test)] += seconds
        spent[_file(test)] += seconds * (test in chosen or _file(test) in chosen)
    weights = project.seconds or whole
    parts = (weights.get(file, 0) * spent[file] / whole[file] for file in whole if whole[file])
    return sum(parts) / sum(weights.values())


def _outcomes(project: Project, fault: Fault | None) -> Outcomes:
    """Of the working tree, which has this fault. Every contender is held against the same run."""
    key = project.name, fault and fault.id
    if key not in _runs:
        _runs[key] = project.outcomes()
    return _runs[key]


def _file(test: str) -> str:
    return test.partition("::")[0]


def _summary(outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    code = [outcome for outcome in outcomes if outcome.fault.kind != "data"]
    data = [outcome for outcome in outcomes if outcome.fault.kind == "data"]
    return _missed(code), _missed(data), _share(code), _share(outcomes)


def _missed(outcomes: Sequence[Outcome]) -> str:
    failing = sum(outcome.failing for outcome in outcomes)
    return f"{sum(len(outcome.missed) for outcome in outcomes)} of {failing}"


def _share(outcomes: Sequence[Outcome]) -> str:
    return f"{mean(outcome.share for outcome in outcomes):.0%}" if outcomes else ""
