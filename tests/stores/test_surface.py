"""A program that was written against a release still finds all that it used."""

import pytest

from ops.snapshot import surface


def test_all_that_the_release_offered_is_still_there(release, lane):
    today = surface.declared(lane) | surface.answered(lane)
    faults = surface.broken(surface.read(release), today)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("released", "today", "fault"),
    [
        ({"id: number"}, {"id: number", "more: string"}, None),
        ({"id: number"}, {"key: number"}, "has lost id: number"),
        ({"id: number"}, {"id: string"}, "has lost id: number"),
        ({"failure"}, {"failure.check: string"}, None),
        ({"failure"}, {"failures[]: string"}, "has lost failure"),
        ({'state: "held"'}, {"state: string"}, None),
        ({'state: "held"'}, {'state: "waiting"'}, 'has lost state: "held"'),
        ({"ref: string", "needs ref"}, {"ref: string"}, None),
        ({"ref: string"}, {"ref: string", "needs ref"}, "now needs ref"),
        ({"a.b: string"}, {"a.b: string", "needs a.c"}, "now needs a.c"),
        ({"a.b: string"}, {"a.b: string", "needs new.c"}, None),
    ],
)
def test_what_counts_as_a_break(released, today, fault):
    faults = surface.broken({"it": released}, {"it": today, "another": set()})
    assert faults == ([f"it {fault}"] if fault else [])
