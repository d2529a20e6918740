"""A precheck: what a landing would run, asked for by `landing check` before there is one."""

from typing import Literal

from deploy.model.problems import Problem
from eventstore import Event, Frozen, Projection, Recorded
from landing.model.events import FailureReport, number_in
from landing.model.verification import Verification


class CheckView(Frozen):
    verdict: Literal["pass", "fail", "none"]
    message: str
    next: str
    commit: str
    """What was checked. For uncommitted work, a commit that holds it and is on no branch."""
    failure: FailureReport | None = None
    logs: tuple[str, ...] = ()
    """The files that hold the output of the check that did not pass."""
    warnings: tuple[str, ...] = ()
    verification: Verification | None = None


class PrecheckRequested(Event):
    type = "precheck-requested"
    commit: str
    branch: str | None


class PrecheckEnded(Event):
    """With neither an answer nor an error, the caller has withdrawn it."""

    type = "precheck-ended"
    answer: CheckView | None = None
    error: Problem | None = None
    refused: bool = False


class Precheck(Frozen):
    """One that has yet to end."""

    id: int
    commit: str
    branch: str | None


def precheck_stream(precheck: int) -> str:
    return f"precheck-{precheck}"


def _keys(recorded: Recorded) -> list[int]:
    precheck = number_in(recorded.stream, "precheck")
    return [] if precheck is None else [precheck]


def _evolve(_: Precheck | None, recorded: Recorded) -> Precheck | None:
    if not isinstance(event := recorded.event, PrecheckRequested):
        return None
    return Precheck(id=_keys(recorded)[0], commit=event.commit, branch=event.branch)


EVENTS = (PrecheckRequested, PrecheckEnded)
PRECHECKS = Projection("prechecks", Precheck, _keys, _evolve, lambda _: ["open"], lambda p: p.id)
