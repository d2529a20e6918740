"""Commits that reached trunk without the lane. They are deployed only once they have passed."""

from dataclasses import dataclass

from deploy.model.fold import read_state
from landing.lane.context import Lane
from landing.model.events import LANE_STREAM, TrunkAccepted
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS


@dataclass(frozen=True)
class Unchecked:
    base: str
    """The newest commit before them."""
    commits: tuple[str, ...]


def unchecked(lane: Lane, trunk: str) -> Unchecked | None:
    """Nothing is before the first release, nor under a policy that deploys nothing."""
    with lane.store.read() as reader:
        live, accepted = read_state(reader).live, lane_state(reader).accepted
    if live is None or trunk in (live.commit, accepted) or lane.policy_at(trunk).deploy is None:
        return None
    repository = lane.repository
    since = [f"^{accepted}"] if accepted and repository.contains(trunk, accepted) else []
    line = repository.commits(live.commit, trunk, "--first-parent", *since)
    with lane.store.read() as reader:
        landed = {each.merged for each in reader.find_any(LANDINGS, (f"merged:{c}" for c in line))}
    commits = tuple(commit for commit in line if commit not in landed)
    if not commits:
        return None
    # After a rewrite of trunk, what lies before them may be older than what is live, or nothing.
    before = repository.commit_of(f"{commits[0]}^1")
    follows = before is not None and repository.contains(before, live.commit)
    return Unchecked(before if before and follows else live.commit, commits)


def deployable(lane: Lane, trunk: str) -> str:
    waiting = unchecked(lane, trunk)
    return waiting.base if waiting else trunk


def accept(lane: Lane) -> None:
    """An operator takes trunk as it is."""
    if unchecked(lane, trunk := lane.trunk.cached()):
        with lane.store.write() as writer:
            writer.append(LANE_STREAM, [TrunkAccepted(commit=trunk, by="operator")])
