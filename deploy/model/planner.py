"""The deploy plan: what must be replaced for the running system to use a commit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from deploy.model import events as ev
from deploy.model.spec import ReleaseSpec
from deploy.model.state import DeployState, FailedDeploy
from eventstore import Event

Effect = Literal["restart", "reload", "none"]
Changes = Mapping[str, Effect]
"""Changed paths, each with what it asks of the process."""

Revert = Literal["none", "under-way", "held", "landed"]


@dataclass(frozen=True)
class Scope:
    """All that stands between the live commit and the target."""

    live: str
    target: str
    spec: ReleaseSpec
    diff: Changes
    own: Mapping[int, Changes]
    """Each waiting landing's own paths."""
    since_failure: Changes = field(default_factory=dict)
    """From the target of a failed restart to this one."""
    touches_culprit: bool = False
    """Whether that includes a path of a hot change which was blamed."""
    revert: Revert = "none"
    """Where the revert of that failure stands."""

    @property
    def landings(self) -> tuple[int, ...]:
        return tuple(sorted(self.own))

    def paths(self, effect: Effect) -> tuple[str, ...]:
        return having(effect, self.diff, *self.own.values())


def having(effect: Effect, *changes: Changes) -> tuple[str, ...]:
    return tuple(sorted({path for each in changes for path in each if each[path] == effect}))


def plan(state: DeployState, scope: Scope, now: datetime) -> list[Event]:
    """What to record next: a skip, a restart in place of a pending one, or nothing."""
    failure = state.failure
    if state.is_engaged or (failure and _awaits_revert(failure, scope.revert)):
        return []
    barred = failure is not None and _bars(failure, scope, now, on_trial=state.search is not None)
    events = list(_settle(failure, scope, barred)) if failure else []
    if scope.paths("restart") or state.requested:
        return events if barred else events + _restart(state, scope)
    return events if barred and failure and failure.hot else events + withdraw(state) + _skip(scope)


def stand_down(state: DeployState) -> list[Event]:
    """The policy deploys nothing any more, so nothing waits for a deploy."""
    cleared = [ev.FailureCleared(deploy=state.failure.deploy)] if state.failure else []
    return [*withdraw(state), *cleared]


def withdraw(state: DeployState) -> list[Event]:
    """Take back the pending restart, if there is one."""
    if state.open is None or state.busy:
        return []
    return [ev.RestartSuperseded(deploy=state.open.id, landings=state.open.landings)]


def _awaits_revert(failure: FailedDeploy, revert: Revert) -> bool:
    held = revert == "held" and not failure.waived
    return failure.revert_is_due or revert == "under-way" or held


def _bars(failure: FailedDeploy, scope: Scope, now: datetime, on_trial: bool) -> bool:
    """Failed runtime content is never deployed again unasked, but for a search."""
    if failure.waived or having("restart", scope.since_failure) or scope.touches_culprit:
        return False
    return not on_trial if failure.retry_at is None else now < failure.retry_at


def _settle(failure: FailedDeploy, scope: Scope, barred: bool) -> Iterable[Event]:
    if not barred:
        yield ev.FailureCleared(deploy=failure.deploy)
    elif scope.revert == "landed":
        refusal = f"Its revert, landing {failure.revert}, left the failed code as it was."
        yield ev.RevertRequested(deploy=failure.deploy, landing=None, refusal=refusal)


def _restart(state: DeployState, scope: Scope) -> list[Event]:
    pending = state.open
    if pending and (pending.target, pending.landings) == (scope.target, scope.landings):
        return []
    planned = ev.RestartPlanned(
        deploy=state.last_id + 1,
        target=scope.target,
        landings=scope.landings,
        because=scope.paths("restart"),
        forced_by=tuple(each for each in scope.landings if having("restart", scope.own[each])),
        spec=scope.spec,
    )
    return [*withdraw(state), planned]


def _skip(scope: Scope) -> list[Event]:
    if scope.live == scope.target and not scope.landings:
        return []
    hot = bool(having("reload", scope.diff))
    return [ev.SkipBegun(target=scope.target, landings=scope.landings, hot=hot)]
