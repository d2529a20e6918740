"""Parts of a suite add up to the whole, or the whole is run."""

import pytest

from landing.checks.rules import combine, covering, in_parts, needs_whole_run
from landing.model.jobs import Extent, Failure, Job, Result
from landing.policy.classify import Change
from landing.policy.tables import Check

WHOLE = Job(commit="", check=Check(name="t", runner="pytest"), tests=("a", "b"), left_out=())
PART = WHOLE.but(tests=("a",), left_out=("b",))
HELD = Result(outcome="pass", extent=Extent(is_whole=False, has_threshold=True, covered=("x.py",)))
MODES = {"added": ("000000", "100644"), "edited": ("100644",) * 2, "deleted": ("100644", "000000")}


def test_one_shard_runs_what_nobody_chose():
    first, second = in_parts(WHOLE, [("a",), ("b",)])

    assert (first.tests, first.left_out) == (("a",), ("b",))
    assert (second.tests, second.left_out) == (("b",), None)


def test_the_base_is_asked_about_a_test_that_only_a_widened_run_failed():
    job = PART.but(spared={"a": ("x", "y")})
    failures = (Failure(id="a::x", test="a"), Failure(id="b::z", test="b"))

    asked = covering(job, Result(outcome="fail", failures=failures))

    assert (asked.tests, asked.left_out, asked.spared) == (("a", "b"), (), {"a": ("y",)})


def test_shards_that_pass_have_not_met_a_threshold():
    assert needs_whole_run(WHOLE, combine([HELD, HELD]), [])


def test_a_failure_that_two_shards_meet_counts_once():
    failed = Result(outcome="fail", passed=2, failures=(Failure(id="tests", test="tests"),))

    both = combine([failed, failed])

    assert (both.failures, both.passed) == (failed.failures, 4)


@pytest.mark.parametrize(
    ("path", "how", "expected"),
    [
        ("x.py", "edited", False),
        ("y.py", "edited", True),
        ("y.py", "deleted", True),
        ("ui/y.ts", "edited", False),
        ("tests/test_x.py", "added", False),
        ("tests/test_x.py", "edited", True),
        ("tests/test_x.py", "deleted", True),
    ],
)
def test_a_change_that_may_lower_coverage_needs_the_whole_suite(path, how, expected):
    change = Change(path, *MODES[how], "old", "new")

    assert needs_whole_run(PART, HELD, [change]) is expected
