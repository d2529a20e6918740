"""The planner and the restart's protocol, on values alone."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deploy.model import decisions, planner
from deploy.model import events as ev
from deploy.model.errors import DeployRefusedError
from deploy.model.fold import evolve_state
from deploy.model.planner import Scope
from deploy.model.problems import problems
from deploy.model.spec import DeploySettings, ReleaseSpec
from deploy.model.state import DeployState
from deploy.supervisor.respawn import back_off
from eventstore import Recorded

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SPEC = ReleaseSpec(settings=DeploySettings(command=("agent",), start_timeout=5, stop_timeout=1))
CORE, HOT, DOCS = {"a.py": "restart"}, {"p.md": "reload"}, {"README.md": "none"}
CRASH = ev.Fault(reason="crashed", detail="It crashed.")


def after(state, events):
    for event in events:
        state = evolve_state(state, Recorded(1, ev.STREAM, 1, NOW, event))
    return state


def scope(diff, own, target="new", **more):
    return Scope(live="old", target=target, spec=SPEC, diff=diff, own=own, **more)


def kinds(state, scope, now=NOW):
    return [event.type for event in planner.plan(state, scope, now)]


def pending(own={1: CORE, 2: HOT}):  # noqa: B006
    return after(DeployState(), planner.plan(DeployState(), scope(CORE, own), NOW))


def built():
    state = after(pending(), decisions.claim(pending()))
    return after(state, [ev.ReleaseBuilt(deploy=1, release="r1")])


def failed(fault=CRASH, revert=9):
    state = after(built(), [decisions.fail(built(), built().open, fault)])
    asked = (
        [ev.RevertRequested(deploy=1, landing=revert)] if state.failure.blamed and revert else []
    )
    return after(state, asked)


changes = st.dictionaries(st.sampled_from("abcdef"), st.sampled_from(["restart", "reload", "none"]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(changes, st.dictionaries(st.integers(1, 5), changes))
def test_one_forcing_path_anywhere_in_the_scope_restarts(diff, own):
    forcing = {path for each in (diff, *own.values()) for path in each if each[path] == "restart"}

    (decision,) = planner.plan(DeployState(), scope(diff, own), NOW)

    assert decision.landings == tuple(sorted(own))
    assert decision.type == ("restart-planned" if forcing else "skip-begun")
    assert getattr(decision, "because", ()) == tuple(sorted(forcing))


def test_nothing_is_planned_twice():
    assert kinds(DeployState(), scope({}, {}, target="old")) == []
    assert kinds(pending(), scope(CORE, {1: CORE, 2: HOT})) == []


def test_only_a_hot_path_asks_for_a_reload():
    assert planner.plan(DeployState(), scope(HOT, {1: HOT}), NOW)[0].hot
    assert not planner.plan(DeployState(), scope(DOCS, {1: DOCS}), NOW)[0].hot


def test_only_the_landings_that_forced_a_restart_are_blamed():
    failure = decisions.fail(built(), built().open, CRASH)

    assert (failure.blamed, failure.spared) == ((1,), (2,))


@pytest.mark.parametrize("revert", ["under-way", "held"])
def test_no_deploy_is_planned_until_the_revert_has_ended(revert):
    later = scope(CORE, {3: CORE}, since_failure=CORE, revert=revert)

    assert kinds(failed(), later) == []
    assert kinds(failed(revert=None), scope(CORE, {3: CORE}, since_failure=CORE)) == []


def test_an_operator_overrides_a_held_revert_but_not_one_that_is_under_way():
    state = after(failed(), [ev.RestartRequested(by="operator")])

    assert kinds(state, scope(CORE, {}, revert="under-way")) == []
    assert kinds(state, scope(CORE, {}, revert="held")) == ["failure-cleared", "restart-planned"]


def test_the_lane_cannot_talk_itself_into_deploying_failed_content():
    state = after(failed(), [ev.RestartRequested(by="lane")])

    assert kinds(state, scope(CORE, {2: HOT}, since_failure=HOT)) == []


def test_a_revert_that_leaves_the_failed_code_in_place_blocks():
    state = after(failed(), planner.plan(failed(), scope(CORE, {9: {}}, revert="landed"), NOW))

    assert state.open is None
    assert [each.code for each in problems(state, NOW, True, None)] == ["revert-blocked"]


def test_a_setback_is_tried_again_after_a_pause_that_grows():
    full, again = ev.Fault(reason="disk-full", detail="Full."), scope(CORE, {1: CORE})
    state = failed(full)
    assert kinds(state, again, NOW + timedelta(seconds=29)) == []

    state = after(state, planner.plan(state, again, NOW + timedelta(seconds=30)))
    state = after(state, decisions.claim(state))
    state = after(state, [decisions.fail(state, state.open, full)])

    assert state.failure.retry_at == NOW + timedelta(seconds=60)


def test_a_request_made_during_a_restart_is_still_owed_after_it():
    state = after(built(), [ev.RestartRequested(by="operator")])
    for word in ("ready", "live"):
        state = after(state, decisions.report(state, state.open, word, CRASH))

    assert kinds(state, scope({}, {}, target="old")) == ["restart-planned"]


def test_no_report_gets_round_a_migration_of_unknown_outcome():
    state = after(built(), [ev.MigrationBegun(deploy=1), ev.MigrationLost(deploy=1)])

    for word in ("ready", "live", "failed"):
        with pytest.raises(DeployRefusedError, match="outcome is not known"):
            decisions.report(state, state.open, word, CRASH)


def test_a_claim_is_overdue_by_the_limits_of_its_step():
    def codes(state, seconds, supervised=False):
        found = problems(state, NOW + timedelta(seconds=seconds), supervised, None)
        return [each.code for each in found]

    building = after(built(), [ev.BuildBegun(deploy=1)])

    assert (codes(built(), 6), codes(built(), 7)) == ([], ["supervisor-silent"])
    assert (codes(building, 1800), codes(building, 1801)) == ([], ["supervisor-silent"])
    assert codes(built(), 7, supervised=True) == []


def test_the_back_off_starts_at_nothing_and_is_bounded():
    assert [back_off(exits) for exits in (1, 2, 3, 4, 9, 10**6)] == [0, 0.25, 0.5, 1, 30, 30]
