"""The operator's two ways back: `rollback` by a release, and `undo` by the latest change."""

from collections.abc import Sequence

from deploy.log import DeployLog
from deploy.model import decisions, events
from deploy.model.deploys import Live
from deploy.model.problems import allowance
from deploy.model.state import DeployState
from deploy.releases import locks, retreat
from deploy.releases.build import is_built
from deploy.releases.release import Release
from eventstore import Event
from landing.errors import RefusedError
from landing.lane.context import Lane
from landing.model.lifecycle import LANDINGS
from landing.rollout.commands import operator_step, view_of
from landing.rollout.plan import folders_of, source_of
from landing.rollout.rules.views import DeployView, UndoView, undo_view
from landing.rollout.suspects import suspects_between


def preview_rollback(lane: Lane, keep_state: bool = False) -> UndoView:
    state = DeployLog(lane.store).state()
    with operator_step(lane, "roll a deploy back"):
        return _view(lane, state, decisions.roll_back(state, keep_state))


def roll_back(lane: Lane, keep_state: bool = False, seen: UndoView | None = None) -> DeployView:
    """Return to the previous release. If `landing supervise` is up, wait until it has."""
    if seen:
        _require_unchanged(seen, preview_rollback(lane, keep_state))
    log = DeployLog(lane.store)
    with operator_step(lane, "roll a deploy back"):
        log.decide(lambda state: decisions.roll_back(state, keep_state))
    deploy = log.known.open
    assert deploy is not None
    _await_the_return(lane, log)
    return view_of(lane, log.deploy(deploy.id))


def undo(lane: Lane, dry_run: bool = False, seen: UndoView | None = None) -> UndoView:
    """Take back the latest change that went live. The lane then reverts it."""
    log = DeployLog(lane.store)
    with operator_step(lane, "undo a deploy"):
        while True:
            state = log.state()
            decided = _decide_undo(lane, state)
            view = _view(lane, state, decided)
            if dry_run:
                return view
            if seen:
                _require_unchanged(seen, view)
            if not decided or log.append_to(state, decided):
                break
        if not locks.supervisor_is_up(folders_of(lane)):
            _retreat_alone(lane, log)
    return view.but(done=_await_the_return(lane, log))


def _require_unchanged(seen: UndoView, now: UndoView) -> None:
    if now != seen:
        raise RefusedError(
            "deploy-busy",
            "What is live has changed since you were told what this would do.",
            "Nothing was undone. Look again, and then decide.",
        )


def _decide_undo(lane: Lane, state: DeployState) -> list[Event]:
    """What changed no file is passed over, such as the revert of the last undo."""
    if state.retreat and state.retreat.verdict:
        return []
    trail = state.trail
    for steps in range(1, len(trail)):
        before, after = trail[-1 - steps], trail[-steps]
        if lane.repository.changes(before.commit, after.commit):
            maker = DeployLog(lane.store).deploy(before.deploy)
            if not is_built(Release.made_by(folders_of(lane), maker)):
                break
            latest = suspects_between(lane, before.commit, after.commit)[-1]
            return decisions.undo(state, steps, latest)
    raise decisions.nothing_earlier()


def _retreat_alone(lane: Lane, log: DeployLog) -> None:
    """With no supervisor there is no process to stop, unless it has another owner."""
    folders = folders_of(lane)
    with locks.held(folders, "hot"):
        state = log.state()
        begun, live = state.retreat, state.live
        if begun and live and not state.busy and _needs_no_stop(begun, live):
            left, maker = Release.of(folders, live), log.deploy(begun.to)
            log.record(*retreat.perform(source_of(lane), begun, left, maker, stop=lambda: None))


def _needs_no_stop(begun: events.RetreatBegun, live: Live) -> bool:
    return begun.keeps_process(live.deploy.id) or live.deploy.settings.command is not None


def _await_the_return(lane: Lane, log: DeployLog) -> bool:
    """Whether it is done. Only `landing supervise` is waited for."""
    begun = log.state()

    def is_back(state: DeployState) -> bool:
        return not (state.retreat or (state.open and state.open.fault))

    def has_started(state: DeployState) -> bool:
        health = state.health
        tried = health.ready_since or health.return_failed or health.unjudged or state.search
        return is_back(state) and bool(tried)

    if begun.live is None or not locks.supervisor_is_up(folders_of(lane)):
        return is_back(begun)
    log.until(has_started, 2 * allowance(begun, (begun.open or begun.live.deploy).but(step=None)))
    after = log.state()
    if after.health.return_failed and not after.busy:
        next_step = "Read `landing deploy logs`. The supervisor keeps trying to start it."
        raise RefusedError("rollback-failed", after.health.return_failed, next_step)
    return is_back(after)


def _view(lane: Lane, state: DeployState, decided: Sequence[Event]) -> UndoView:
    def titles(ids: Sequence[int]) -> dict[int, str]:
        with lane.store.read() as reader:
            found = reader.get_all(LANDINGS, ids)
        return {each.id: each.title for each in found if each.on_trunk and not each.rollback}

    return undo_view(state, decided, titles)
