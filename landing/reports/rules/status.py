"""The reply to `status`."""

from datetime import datetime

from deploy.model.problems import Problem
from eventstore import Frozen
from landing.model.authoring import JobSummary
from landing.model.views import LandingView, LiveView
from landing.rollout.rules.views import DeployView, ProcessView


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
    process: ProcessView | None = None
    problems: tuple[Problem, ...]
    known_failures: dict[str, tuple[str, ...]]
    """For each check that tolerates them, the tests that fail on trunk."""
    landings: tuple[LandingView, ...]
    jobs: tuple[JobSummary, ...] = ()
