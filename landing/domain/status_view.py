"""The reply to `status`."""

from datetime import datetime

from eventstore import Frozen
from landing.domain.deploy_views import DeployView
from landing.domain.events import Problem
from landing.domain.views import LandingView, LiveView


class TrunkView(Frozen):
    branch: str
    commit: str


class RunningCheck(Frozen):
    check: str
    landings: tuple[int, ...]
    since: datetime
    worker: str | None = None


class WorkerView(Frozen):
    name: str
    slots: int
    busy: int


class LaneView(Frozen):
    running: bool
    checks: tuple[RunningCheck, ...]
    workers: tuple[WorkerView, ...] = ()


class StatusView(Frozen):
    trunk: TrunkView
    paused: bool
    lane: LaneView
    live: LiveView | None
    deploy: DeployView | None
    problems: tuple[Problem, ...]
    landings: tuple[LandingView, ...]
