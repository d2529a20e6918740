"""Tiny projects, each with a fault of a kind that some other selector was reported to miss."""

import json

import pytest

from ops.bench.selection.projects import DATA
from tests.affected_tests.support import selection

CASES = json.loads((DATA / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_every_failing_file_is_selected_and_no_unrelated_one(case):
    chosen = set(selection(case["files"], case["change"]).tests)

    assert chosen >= set(case["must_select"])
    assert chosen.isdisjoint(case["must_not_select"])
