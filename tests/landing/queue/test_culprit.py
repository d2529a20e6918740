import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landing.checks.rules import combine, shard
from landing.model.jobs import Failure, Result
from landing.queue.rules import culprit
from landing.queue.rules.order import batch_size

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def result(outcome, *failed):
    failures = [Failure(id=each, test=each.partition("::")[0]) for each in failed]
    return Result(outcome=outcome, failures=failures)


@pytest.mark.parametrize(
    ("candidate", "base", "blame"),
    [
        (result("fail"), result("pass"), "check-failed"),
        (result("broken"), result("pass"), "check-failed"),
        (result("empty"), result("pass"), "check-failed"),
        (result("fail", "a::x", "a::y"), result("fail", "a::x"), "check-failed"),
        (result("fail"), result("fail"), "trunk-red"),
        (result("fail", "a::x"), result("fail", "a::x", "a::y"), "trunk-red"),
        (result("fail", "a::x"), result("fail", "a"), "trunk-red"),
        (result("fail", "a::x"), result("fail"), "trunk-red"),
        (result("broken"), result("broken"), "no-verdict"),
        (result("fail"), result("broken"), "no-verdict"),
        (result("empty"), result("empty"), "no-verdict"),
        (result("fail"), result("unavailable"), "no-verdict"),
        (result("unavailable"), result("pass"), "no-verdict"),
    ],
)
def test_nobody_is_blamed_without_a_sound_base(candidate, base, blame):
    assert culprit.blame(candidate, base) == blame


def test_only_a_test_that_one_member_reaches_makes_a_suspect():
    reach = {1: {"a", "shared"}, 2: {"b", "shared"}, 3: {"c"}}
    assert culprit.suspects({"shared", "c", "unreached"}, reach) == [3]


@seeded
@given(st.integers(2, 60), st.integers(1, 12))
def test_a_split_keeps_every_member_in_order_and_always_narrows(size, slots):
    parts = culprit.split(range(size), slots)
    assert [member for part in parts for member in part] == list(range(size))
    assert all(0 < len(part) < size for part in parts)


def test_batches_shrink_as_failures_grow_and_as_slots_are_added():
    sizes = [batch_size(32, failed, 50, ahead=1) for failed in (0, 2, 5, 25, 50)]
    assert sizes == [32, 19, 7, 1, 1]
    assert batch_size(32, 5, 50, ahead=8) == 1


@seeded
@given(st.dictionaries(st.text("ab", min_size=1), st.floats(0, 30), min_size=1), st.integers(-1, 8))
def test_shards_hold_every_test_once_and_are_about_even(seconds, slots):
    parts = shard(seconds, slots)
    assert sorted(test for part in parts for test in part) == sorted(seconds)
    loads = [sum(seconds[test] for test in part) for part in parts]
    assert len(parts) <= max(1, slots)
    assert max(loads) - min(loads) <= max(seconds.values()) + 1e-6


def test_tests_that_are_short_or_slow_to_start_are_not_sharded():
    assert shard({"a": 0.5, "b": 0.5}, 8) == [("a", "b")]
    assert shard({"a": 5, "b": 5}, 8, start=3) == [("a", "b")]


def test_tests_that_share_state_stay_in_one_shard():
    assert shard({"a": 9, "b": 9, "c": 1}, 3, together=("a", "b")) == [("a", "b"), ("c",)]


def test_shards_pass_only_if_none_failed_or_was_lost():
    def combined(*outcomes):
        return combine([result(each) for each in outcomes]).outcome

    assert combined("pass", "empty") == "pass"
    assert combined("pass", "fail") == "fail"
    assert combined("pass", "unavailable") == "unavailable"
    assert combined("empty", "empty") == "empty"
