"""The steps along trunk between a commit that works and one that does not."""

from collections.abc import Sequence

from deploy.model.events import Suspect
from deploy.model.planner import having
from landing.errors import SetupError
from landing.git.merger import Conflict
from landing.lane.context import Lane
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.rollout.scope import effects


def suspects_between(lane: Lane, good: str, bad: str) -> tuple[Suspect, ...]:
    """Oldest first, and ending in `bad`. A commit that cannot be tried goes with the next one."""
    line = lane.repository.commits(good, bad, "--first-parent")
    landings = landings_of(lane, line)
    reverts = _reverts(line, landings)
    found: list[Suspect] = []
    last, alone, owner = good, True, _supervised(lane, bad)
    for index, commit in enumerate(line):
        landing = landings.get(commit)
        trial = _with(lane, commit, [revert for revert, span in reverts if index in span])
        if trial and not lane.repository.changes(last, trial):
            alone = True
        elif (
            trial is None or _supervised(lane, trial) != owner or (landing and not landing.on_trunk)
        ):
            alone = False
        else:
            own = landing.id if landing and alone and not landing.rollback else None
            found.append(_step(lane, last, trial, own))
            last, alone = trial, True
    if not found or lane.repository.changes(last, bad):
        return (*found, _step(lane, last, bad, None))
    return (*found[:-1], found[-1].but(commit=bad))


def landings_of(lane: Lane, commits: Sequence[str]) -> dict[str | None, Landing]:
    with lane.store.read() as reader:
        found = reader.find_any(LANDINGS, (f"merged:{commit}" for commit in commits))
    return {landing.merged: landing for landing in found}


def _reverts(line: list[str], landings: dict[str | None, Landing]) -> list[tuple[str, range]]:
    """Each revert of something that `good` lacks, and the commits that still hold that."""
    places = {landings[commit].id: n for n, commit in enumerate(line) if commit in landings}
    return [
        (
            line[places[each.id]],
            range(min(places.get(id, 0) for id in each.reverts), places[each.id]),
        )
        for each in landings.values()
        if each.rollback or (each.reverts and places.keys() >= set(each.reverts))
    ]


def _with(lane: Lane, commit: str, reverts: list[str]) -> str | None:
    """What was reverted later must not fail the trial of a change that came between."""
    tree = commit
    for revert in reverts:
        if isinstance(undone := lane.merger.apply(tree, f"{revert}^1", revert), Conflict):
            return None
        tree = undone
    return lane.merger.commit(tree, "Leave out what was reverted", commit) if reverts else commit


def _supervised(lane: Lane, commit: str) -> bool | None:
    """Whether it is for the built-in supervisor. None if it cannot be deployed."""
    try:
        settings = lane.policy_at(commit).deploy
    except SetupError:
        return None
    return settings.supervised if settings else None


def _step(lane: Lane, before: str, commit: str, landing: int | None) -> Suspect:
    restarts = having("restart", effects(lane, lane.policy_at(commit), before, commit))
    return Suspect(before=before, commit=commit, landing=landing, hot=not restarts)
