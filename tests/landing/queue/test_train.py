"""Given what the train has been told, when one more thing happens, then these actions follow."""

from landing.queue.rules.train import (
    Compare,
    Compared,
    Drop,
    Flight,
    Forget,
    Landed,
    Looked,
    NoteOvertaken,
    NotLanded,
    NotPassed,
    Part,
    Started,
    Train,
    decide,
)

FIRST, SECOND = Flight(1, "trunk", (1, 2, 3, 4)), Flight(2, "first", (5,))
LONE = Flight(3, "trunk", (1,))
FAILED = NotPassed(at=10, slots=1)


def given(*history):
    train = Train()
    for news in history:
        train, _ = decide(train, Started(news) if isinstance(news, Flight) else news)
    return train


def seen(*flights, trunk="trunk", urgent=False):
    verifying = {landing: each.candidate for each in flights for landing in each.landings}
    return Looked(trunk, verifying, urgent)


def dropped(actions):
    return [action.candidate for action in actions if isinstance(action, Drop)]


def test_a_pass_leaves_the_work_that_stands_on_it():
    train, actions = decide(given(FIRST, SECOND), Landed())
    assert (train.flights, actions) == ((SECOND,), [Forget(1)])


def test_a_failed_batch_is_halved_and_the_work_ahead_is_dropped():
    train, actions = decide(given(FIRST, SECOND), FAILED)
    assert train.parts == (Part((1, 2)), Part((3, 4), known_to_fail=True))
    assert (train.flights, dropped(actions), train.in_hand) == ((), [2], {1, 2, 3, 4})


def test_a_suspect_is_tried_first_and_alone():
    train, _ = decide(given(FIRST), NotPassed(at=10, slots=1, suspects=[3]))
    assert train.parts == (Part((3,)), Part((1, 2, 4)))


def test_a_lone_failure_is_compared_with_a_base_run_no_older_than_the_search():
    suspect = Flight(3, "trunk", (3,), Part((3,)))
    before = given(FIRST, NotPassed(at=10, slots=1, suspects=[3]), suspect)

    train, actions = decide(before, NotPassed(at=20, slots=1))

    assert (actions, train.parts) == ([Compare(suspect, since=10)], (Part((1, 2, 4)),))


def test_once_the_culprit_is_out_the_rest_is_no_longer_known_to_fail():
    pair, half = Flight(1, "trunk", (1, 2)), Flight(2, "trunk", (1,), Part((1,)))
    assert given(pair, FAILED, half, FAILED).parts == ()


def test_a_base_that_fails_too_is_remembered():
    for is_to_blame, red in ((True, None), (False, "trunk")):
        train, actions = decide(given(LONE, FAILED), Compared(LONE, is_to_blame))
        assert (train.red, train.in_hand, actions) == (red, set(), [Forget(3)])


def test_a_cancel_drops_its_candidate_and_no_earlier_one():
    train, actions = decide(given(FIRST, SECOND), seen(FIRST))
    assert (train.flights, dropped(actions)) == ((FIRST,), [2])


def test_a_cancel_during_the_comparison_ends_it_and_says_nothing_of_trunk():
    train, actions = decide(given(LONE, FAILED), seen())
    assert (train.compared, train.red, actions) == ((), None, [Forget(3)])


def test_someone_elses_commit_drops_everything():
    _, actions = decide(given(FIRST, SECOND), seen(FIRST, SECOND, trunk="theirs"))
    assert (actions[0], dropped(actions)) == (NoteOvertaken("theirs"), [1, 2])


def test_only_a_rollback_keeps_its_place_before_a_rollback():
    rollback = Flight(1, "trunk", (9,), rollback=True)
    assert dropped(decide(given(FIRST), seen(FIRST, urgent=True))[1]) == [1]
    assert decide(given(rollback), seen(rollback, urgent=True))[1] == []


def test_a_refused_batch_is_tried_one_by_one():
    train = given(FIRST, NotLanded("Refused.", one_by_one=True))
    assert [part.landings for part in train.parts] == [(1,), (2,), (3,), (4,)]
    assert given(LONE, NotLanded("Refused.", one_by_one=True)).in_hand == set()


def test_nothing_is_built_on_a_known_failure_or_on_what_goes_alone():
    doomed = Flight(1, "trunk", (1,), Part((1,), known_to_fail=True))
    assert [given(FIRST).has_room(slots) for slots in (1, 2)] == [False, True]
    assert not given(doomed).has_room(8)
    assert not given(Flight(1, "trunk", (1,), alone=True)).has_room(8)
