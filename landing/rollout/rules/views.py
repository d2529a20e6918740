"""The replies about deploys."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Literal

from deploy.model import decisions
from deploy.model.deploys import Deploy, DeployStatus, Live
from deploy.model.events import RetreatBegun, RollbackBegun, Step
from deploy.model.folders import Folders
from deploy.model.state import DeployState
from eventstore import Event, Frozen
from landing.model.views import LiveView

Condition = Literal["serving", "down", "stopped", "unknown"]
"""Stopped: with its supervisor. Unknown: nothing probes it, or nothing can be recorded."""
_RECENT = timedelta(hours=1)


class DeployView(Frozen):
    id: int
    state: DeployStatus
    target: str
    landings: tuple[int, ...]
    because: tuple[str, ...]
    step: Step | None
    release: str | None
    path: str | None
    launch: str | None
    """A script that runs its arguments in the release's environment."""
    rolling_back: bool
    """The supervisor must bring `previous` back, and then report `failed`."""
    previous: LiveView | None
    blocked: bool
    cut_off: bool
    """Whether the drain ended by its deadline."""
    reason: str | None
    detail: str | None
    output: str | None
    aside: str | None
    """Where the failed state is, once a snapshot has been restored."""
    is_live: bool = False
    """Whether its release is the live one. `state` stays `live` after it is replaced."""
    blamed: tuple[int, ...] = ()
    """The landings that were taken out of its release for good."""
    aftermath: str | None = None
    """Of one that failed: what was live afterwards."""
    start_timeout: float
    probation: float
    stop_timeout: float
    planned_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, folders: Folders, state: DeployState, deploy: Deploy) -> "DeployView":
        release, fault = deploy.release, deploy.fault
        is_open = state.open is not None and state.open.id == deploy.id
        same = ("id", "state", "target", "landings", "because", "step", "blocked", "cut_off")
        return cls(
            **{name: getattr(deploy, name) for name in same},
            release=release,
            path=str(folders.releases / release) if release else None,
            launch=str(folders.launcher(release)) if release else None,
            rolling_back=is_open and fault is not None,
            previous=live_view(folders, state.fallback(deploy)) if is_open else None,
            reason=fault.reason if fault else None,
            detail=fault.detail if fault else None,
            output=fault.output if fault else None,
            aside=deploy.aside,
            is_live=state.live is not None and state.live.deploy.id == deploy.id,
            blamed=deploy.blamed,
            aftermath=_aftermath(deploy),
            start_timeout=deploy.settings.start_timeout,
            probation=deploy.settings.probation,
            stop_timeout=deploy.settings.stop_timeout,
            planned_at=deploy.planned,
            updated_at=deploy.updated,
        )


def has_stopped(deploy: Deploy) -> bool:
    """Whether it got as far as stopping the process. An outside supervisor does not report that."""
    reported = deploy.fault is not None and deploy.fault.reason == "reported"
    return deploy.reached("stopped") or reported


def _aftermath(deploy: Deploy) -> str | None:
    if deploy.return_failed or not deploy.returned_to:
        return deploy.return_failed
    return f"Release {deploy.returned_to} {'came back' if has_stopped(deploy) else 'stayed live'}."


class DeployLogsView(Frozen):
    id: int
    logs: dict[str, str]
    """The end of each log that the deploy has."""


class ExitView(Frozen):
    at: datetime
    release: str
    detail: str


class ProcessView(Frozen):
    health: Condition
    pid: int | None
    since: datetime | None
    uptime: float | None
    exits: tuple[ExitView, ...]
    """The latest, newest first."""
    search: str | None
    """What is being done about a failure."""
    deploy: int
    """The one that made its release, and has its log."""
    recent_exits: int
    """How many of `exits` are the live release's, within the hour, with their cause still there."""


class UndoView(Frozen):
    """What a rollback or an undo does."""

    to: str | None
    """The commit that is live afterwards."""
    reverts: dict[int, str]
    """The titles of the landings that stay out, by id."""
    returns: dict[int, str]
    """Likewise, those that go out with them and are then deployed again."""
    restores: tuple[str, ...]
    """Shared paths that go back to how they were at `restores_from`."""
    restores_from: datetime | None
    crosses_migration: bool
    done: bool = False


def process_view(
    state: DeployState, now: datetime, supervised: bool, stalled: bool
) -> ProcessView | None:
    if state.live is None:
        return None
    health, settings = state.health, state.live.deploy.settings
    word: Condition = "serving" if health.ready_since else "down"
    if stalled or not (supervised and settings.supervised):
        word = "stopped" if settings.command and health.commit and not stalled else "unknown"
    seen = health if word == "serving" else health.stopped()
    return ProcessView(
        health=word,
        pid=seen.pid,
        since=seen.ready_since,
        uptime=seen.uptime(now),
        exits=tuple(ExitView.model_validate(dict(each)) for each in reversed(health.exits)),
        deploy=state.live.deploy.id,
        recent_exits=sum(
            each.release == state.live.release
            and each.kind != "excused"
            and now - each.at < _RECENT
            for each in health.exits
        ),
        search=state.search
        and f"Finding out why {state.search.first.commit[:12]} failed. Each commit that is tried "
        f"must serve for {state.search.hold:.0f} s, and other deploys wait.",
    )


def undo_view(
    state: DeployState, decided: Sequence[Event], titles: Callable[[Sequence[int]], dict[int, str]]
) -> UndoView:
    """With nothing decided, it is the one under way."""
    retreat = next((each for each in decided if isinstance(each, RetreatBegun)), state.retreat)
    if retreat and retreat.verdict:
        blamed = retreat.verdict.blamed
        return UndoView(
            to=retreat.commit,
            reverts=titles(blamed),
            returns=titles([each for each in retreat.landings if each not in blamed]),
            restores=(),
            restores_from=None,
            crosses_migration=any(each.migrated for each in state.trail[-retreat.steps :]),
        )
    deploy = state.open if state.busy else state.live.deploy if state.live else None
    assert deploy is not None
    begun = next((each for each in decided if isinstance(each, RollbackBegun)), None)
    fault = begun.fault if begun else deploy.fault
    assert fault is not None
    failed, old = decisions.fail(state, deploy, fault), state.fallback(deploy)
    restores = deploy.snapshot and not (begun and begun.keep_state)
    return UndoView(
        to=old.commit if old else None,
        reverts=titles(failed.blamed),
        returns=titles(failed.spared),
        restores=deploy.settings.snapshot if restores else (),
        restores_from=deploy.planned if restores else None,
        crosses_migration=bool(deploy.settings.migrate) and deploy.reached("migrated"),
    )


def live_view(folders: Folders, live: Live | None) -> LiveView | None:
    if live is None:
        return None
    path, launch = folders.releases / live.release, folders.launcher(live.release)
    return LiveView(commit=live.commit, release=live.release, path=str(path), launch=str(launch))
