"""The replies about deploys."""

from datetime import datetime

from deploy.model.events import Step
from deploy.model.folders import Folders
from deploy.model.state import Deploy, DeployState, DeployStatus, Live
from eventstore import Frozen
from landing.model.views import LiveView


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
            start_timeout=deploy.settings.start_timeout,
            probation=deploy.settings.probation,
            stop_timeout=deploy.settings.stop_timeout,
            planned_at=deploy.planned,
            updated_at=deploy.updated,
        )


class DeployLogsView(Frozen):
    id: int
    logs: dict[str, str]
    """The end of each log that the deploy has."""


def live_view(folders: Folders, live: Live | None) -> LiveView | None:
    if live is None:
        return None
    path, launch = folders.releases / live.release, folders.launcher(live.release)
    return LiveView(commit=live.commit, release=live.release, path=str(path), launch=str(launch))
