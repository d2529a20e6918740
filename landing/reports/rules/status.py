"""The reply to `status`."""

from collections.abc import Sequence
from datetime import datetime
from typing import get_args

from deploy.model.events import HostFault
from deploy.model.problems import Problem
from deploy.model.state import DeployState
from eventstore import Frozen
from landing.model.authoring import JobSummary
from landing.model.views import LandingView, LiveView
from landing.rollout.rules.views import DeployView, ProcessView

_OUTAGE = (
    *("supervisor-stopped", "migration-in-the-way", "outside-cause"),
    *("rollback-failed", "crash-loop"),
)
"""The ways of saying that the agent does not stay up, from its cause down to its symptom."""
_OF_A_RESTART = ("revert-blocked", "migration-unknown", "supervisor-silent", *get_args(HostFault))


class ProblemView(Problem):
    deploy: int | None = None
    """The deploy whose logs tell more."""
    part_of: str | None = None
    """The code of the problem that explains this one."""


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
    problems: tuple[ProblemView, ...]
    known_failures: dict[str, tuple[str, ...]]
    """For each check that tolerates them, the tests that fail on trunk."""
    landings: tuple[LandingView, ...]
    jobs: tuple[JobSummary, ...] = ()


def problem_views(problems: Sequence[Problem], deploys: DeployState) -> tuple[ProblemView, ...]:
    """Every code stays, since programs look for them. People are shown one outage once."""
    codes = {each.code for each in problems}
    cause = next((code for code in _OUTAGE if code in codes), None)
    return tuple(
        ProblemView(
            **dict(each),
            deploy=_deploy_behind(each.code, deploys),
            part_of=cause if each.code in _OUTAGE and each.code != cause else None,
        )
        for each in problems
    )


def _deploy_behind(code: str, deploys: DeployState) -> int | None:
    if code in _OF_A_RESTART and (deploys.failure or deploys.open):
        return deploys.failure.deploy if deploys.failure else deploys.last_id
    is_of_the_process = code in (*_OUTAGE, "reload-failed")
    return deploys.live.deploy.id if deploys.live and is_of_the_process else None
