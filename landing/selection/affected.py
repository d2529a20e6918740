"""Narrowing the graph's selection by a lane's evidence, as the lane itself would."""

from collections.abc import Sequence
from dataclasses import replace

from affected_tests import Selection, Tree
from affected_tests.evidence.choice import Grounds
from landing.lane.context import Lane
from landing.policy.tables import Policy
from landing.selection.choose import LaneSelections


def narrowed(
    lane: Lane,
    policy: Policy,
    trees: tuple[Tree, Tree],
    changed: Sequence[str],
    tests: Sequence[str],
    by_graph: Selection,
) -> tuple[Selection, dict[str, Grounds]]:
    """A test file is selected if any check would run it. Those of no check stay the graph's."""
    chooser = LaneSelections(lane).between(policy, *trees)
    answers = [chooser.explain(check, changed) for check in policy.checks if check.runner]
    grounds = {test: each for answer in answers for test, each in answer.grounds.items()}
    why = {test: chain for test, chain in by_graph.why.items() if test not in grounds}
    for answer in answers:
        for test in answer.selection.why.keys() & set(tests):
            why[test], grounds[test] = answer.selection.why[test], answer.grounds[test]
    why = dict(sorted(why.items()))
    is_narrower = not why.keys() >= by_graph.why.keys()
    selection = replace(by_graph, all=False, reason=None) if is_narrower else by_graph
    return replace(selection, tests=tuple(why), why=why), grounds
