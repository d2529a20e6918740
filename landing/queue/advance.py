"""Moving trunk: record the intent, move, record the result."""

from collections.abc import Sequence

from eventstore import Event, StoreError, Writer
from landing.errors import LaneError
from landing.evals.rules import marks
from landing.git.checkouts import Obstacle
from landing.git.repository import PINS
from landing.git.trunk import NotMoved, Overtaken, Refused
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.lane.lookup import get_landing
from landing.model import events
from landing.model.candidates import CANDIDATES, Candidate
from landing.model.events import LANE_STREAM, landing_stream
from landing.model.known_failures import after_landing
from landing.model.landing import Landing
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
from landing.policy.tables import Policy
from landing.queue.rules import replies


def intend(lane: Lane, candidate_id: int) -> Candidate | None:
    """From here on a cancel is too late. None if one came first, or a limit paused the lane."""
    with lane.store.write() as writer:
        candidate = writer.get(CANDIDATES, candidate_id)
        assert candidate is not None
        if candidate.verification.verdict not in ("pass", "overridden"):
            raise AssertionError(f"candidate {candidate_id} has not passed")
        members = writer.get_all(LANDINGS, candidate.landings)
        if any((each.state, each.candidate) != ("verifying", candidate_id) for each in members):
            return None
        if lane_state(writer).limit and not members[0].is_exempt:
            return None
        for member in members:
            intent = events.AdvanceIntended(candidate=candidate_id)
            writer.append(landing_stream(member.id), [intent], member.version)
    return candidate


def advance(lane: Lane, candidate: Candidate) -> NotMoved | None:
    try:
        not_moved = lane.trunk.advance(candidate.base, candidate.commit, fence=lane.store.lead)
    except (StoreError, LaneError):
        raise  # whether it moved is unknown, and `recover` finds out
    except Exception as error:
        not_moved = Refused(as_lane_error(error).message)
    if isinstance(not_moved, Overtaken | Refused) and _on_trunk(lane, candidate.commit):
        not_moved = None
    _record(lane, candidate, not_moved)
    return not_moved


def recover(lane: Lane) -> bool:
    """Finish an advance whose result was never recorded, by looking at what really happened."""
    with lane.store.read() as reader:
        intended = {each.candidate or 0 for each in reader.find(LANDINGS, "advancing")}
        candidates = reader.get_all(CANDIDATES, intended)
    for candidate in candidates:
        if _on_trunk(lane, candidate.commit):
            lane.trunk.settle(candidate.commit)
            _record(lane, candidate, None)
        else:
            advance(lane, candidate)
    return bool(candidates)


def landed_unnoticed(lane: Lane, landing: Landing) -> bool:
    """Record a push that a remote carried out only after we had seen it fail."""
    if landing.trial in (None, landing.merged) or not _on_trunk(lane, f"{landing.trial}"):
        return False
    deploys = lane.policy_at(f"{landing.trial}").deploy is not None
    with lane.store.write() as writer:
        _record_landed(writer, get_landing(writer, landing.id), deploys)
    return True


def _on_trunk(lane: Lane, commit: str) -> bool:
    return lane.repository.contains(lane.trunk.fetch(), commit)


def _record(lane: Lane, candidate: Candidate, not_moved: NotMoved | None) -> None:
    policy = lane.policy_at(candidate.commit)
    trunk = lane.trunk.cached() if isinstance(not_moved, Overtaken) else candidate.base
    with lane.store.write() as writer:
        members = writer.get_all(LANDINGS, candidate.landings)
        if not_moved is None:
            moved = events.TrunkAdvanced(
                base=candidate.base, commit=candidate.commit, landings=candidate.landings
            )
            known = lane_state(writer).known_failures
            writer.append(
                LANE_STREAM, [moved, *after_landing(known, policy, candidate.verification)]
            )
            for member in members:
                _record_landed(writer, member, policy.deploy is not None)
            _record_scores(writer, candidate, policy, members[0])
        else:
            if isinstance(not_moved, Overtaken):
                writer.append(LANE_STREAM, [events.LaneOvertaken(trunk=trunk)])
            for member in members:
                reply = _why_not_moved(lane, member, members, not_moved, trunk)
                writer.append(landing_stream(member.id), [reply], member.version)
    if not_moved is None:
        lane.repository.unpin(PINS, (member.commit for member in members))


def _record_landed(writer: Writer, landing: Landing, deploys: bool) -> None:
    assert landing.trial is not None
    landed = events.Landed(merged=landing.trial, deploys=deploys, exempt=landing.is_exempt)
    writer.append(landing_stream(landing.id), [landed])
    restored = {*landing.restores}
    for undone in writer.get_all(LANDINGS, landing.reverts):
        reverted = events.Reverted(
            by=landing.id,
            merged=landing.trial,
            reason="by-agent" if landing.by_agent else "by-operator",
        )
        writer.append(landing_stream(undone.id), [reverted])
        restored |= {*undone.reverts}
    for other in sorted(restored - {landing.id}):
        writer.append(landing_stream(other), [events.Restored(by=landing.id)])


def _record_scores(writer: Writer, candidate: Candidate, policy: Policy, first: Landing) -> None:
    plan = candidate.verification
    news: list[Event] = [*marks.after_landing(writer, plan, candidate.commit, candidate.landings)]
    undone = [each.landed_at for each in writer.get_all(LANDINGS, first.reverts) if each.landed_at]
    news += marks.after_revert(writer, plan, policy, min(undone)) if undone else ()
    if news:
        writer.append(marks.STREAM, news)


def _why_not_moved(
    lane: Lane, landing: Landing, members: Sequence[Landing], not_moved: NotMoved, trunk: str
) -> Event:
    match not_moved:
        case Overtaken():
            return events.Requeued(why="Trunk moved while it was being verified.")
        case Refused(words) if len(members) == 1:
            return replies.trunk_refused(landing, words, trunk, lane.now())
        case Obstacle() if _meets(landing, not_moved) or not any(
            _meets(m, not_moved) for m in members
        ):
            return replies.checkout_dirty(landing, not_moved.cause, trunk, lane.now())
    return events.Requeued(why="Trunk could not move to the batch that it was in.")


def _meets(landing: Landing, obstacle: Obstacle) -> bool:
    return any(
        f"{ours.path}/".startswith(f"{theirs}/") or theirs.startswith(f"{ours.path}/")
        for ours in landing.paths
        for theirs in obstacle.paths
    )
