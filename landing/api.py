"""The agent's commands, for Python. Each returns the model that its `--json` prints."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self, overload

from landing.authoring.rules.record import JobView
from landing.errors import LaneError, RefusedError, SetupError
from landing.git.repository import Revision
from landing.lane.authoring import list_jobs
from landing.lane.context import Lane
from landing.lane.errors import EXPECTED, as_lane_error
from landing.lane.lookup import show
from landing.model.authoring import JobSummary
from landing.model.prechecks import CheckView
from landing.model.views import LandingView, LogsView, PlanView
from landing.reports import files, logs
from landing.reports.files import FileView
from landing.reports.plan import plan_of
from landing.reports.rules.brief import BriefStatusView, brief_of
from landing.reports.rules.status import StatusView
from landing.reports.status import status_of, wait
from landing.rollout.capture import capture
from landing.submit import proposals, reverts
from landing.submit.commands import cancel, retry, submit
from landing.wiring import open_lane

__all__ = [
    "BriefStatusView",
    "CheckView",
    "Client",
    "FileView",
    "JobSummary",
    "JobView",
    "LandingView",
    "LaneError",
    "LogsView",
    "PlanView",
    "RefusedError",
    "SetupError",
    "StatusView",
    "connect",
]


@contextmanager
def _lane_errors() -> Iterator[None]:
    try:
        yield
    except LaneError:
        raise
    except EXPECTED as error:
        raise as_lane_error(error) from error


@_lane_errors()
def connect(directory: str | os.PathLike[str] | None = None) -> "Client":
    """Open the lane of `directory`, else of LANDING_REPO, else of the working directory."""
    return Client(open_lane(None if directory is None else Path(directory)))


class Client:
    """Made by `connect`. Every method may raise a `LaneError`, with `code`, `message`, `next`."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane

    @_lane_errors()
    def read(self, path: str = ".") -> FileView:
        """A file of trunk with its digest, or a folder's entries."""
        return files.read(self._lane, path)

    @_lane_errors()
    def plan(self, ref: str = "HEAD", *, proposal: Mapping[str, Any] | None = None) -> PlanView:
        """What a commit or a proposal would have to prove, and how it would deploy."""
        return plan_of(self._lane, self._proposed(proposal, ref) or ref)

    @_lane_errors()
    def check(
        self,
        ref: str | None = None,
        *,
        proposal: Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> CheckView:
        """Run now what a landing would: of a ref, a proposal, or else the working tree."""
        from landing.queue.precheck import check

        return check(self._lane, self._proposed(proposal, ref) or ref, timeout)

    @_lane_errors()
    def submit(
        self,
        ref: str = "HEAD",
        *,
        agent: str | None = None,
        after: int | None = None,
        priority: int = 0,
    ) -> LandingView:
        """Queue the commit that `ref` names now. The same commit again gives the same landing."""
        return submit(self._lane, ref, agent=agent, after=after, priority=priority)

    @_lane_errors()
    def propose(
        self,
        proposal: Mapping[str, Any],
        *,
        agent: str | None = None,
        after: int | None = None,
        priority: int = 0,
    ) -> LandingView:
        """Queue `{"title": ..., "files": [{"path": ..., "beforeDigest": ..., "content": ...}]}`."""
        content = _as_json(proposal)
        return proposals.propose(self._lane, content, agent=agent, after=after, priority=priority)

    @_lane_errors()
    def capture(
        self, *, agent: str | None = None, after: int | None = None, priority: int = 0
    ) -> LandingView:
        """Queue whatever differs in the workspace."""
        return capture(self._lane, agent=agent, after=after, priority=priority)

    @_lane_errors()
    def show(self, landing: int) -> LandingView:
        return show(self._lane, landing)

    @_lane_errors()
    def wait(
        self, landing: int, timeout: float | None = None, *, through_holds: bool = False
    ) -> LandingView:
        """Return once it is done or held, the time is up, or the caller is to be restarted."""
        return wait(self._lane, landing, timeout, through_holds)

    @overload
    def status(self, agent: str | None = None, *, brief: Literal[False] = False) -> StatusView: ...
    @overload
    def status(self, agent: str | None = None, *, brief: Literal[True]) -> BriefStatusView: ...
    @_lane_errors()
    def status(
        self, agent: str | None = None, *, brief: bool = False
    ) -> StatusView | BriefStatusView:
        view = status_of(self._lane, agent)
        return brief_of(view) if brief else view

    @_lane_errors()
    def logs(
        self, landing: int, *, check: str | None = None, offset: int = 0, limit: int = logs.PAGE
    ) -> LogsView:
        """One page, counted in bytes. Pass its `next_offset` for the next."""
        return logs.logs(self._lane, landing, check=check, offset=offset, limit=limit)

    @_lane_errors()
    def cancel(self, landing: int) -> LandingView:
        return cancel(self._lane, landing)

    @_lane_errors()
    def retry(self, landing: int) -> LandingView:
        return retry(self._lane, landing)

    @_lane_errors()
    def revert(self, landing: int, *, agent: str | None = None) -> LandingView:
        """Queue a landing that undoes this one, and return the new one."""
        return reverts.submit_revert(self._lane, [landing], agent=agent)

    @_lane_errors()
    def refactor(self, spec: str, *, agent: str | None = None) -> JobView:
        """Start a refactor from the text of its spec. Like each job, it runs until it stops."""
        from landing.authoring import commands

        return commands.refactor(self._lane, spec.encode(errors="surrogatepass"), agent).run()

    @_lane_errors()
    def generate(
        self,
        brief: str,
        into: str,
        *,
        screenshot: str | os.PathLike[str] | None = None,
        stack: str | None = None,
        agent: str | None = None,
    ) -> JobView:
        from landing.authoring import commands

        text, png = brief.encode(errors="surrogatepass"), Path(screenshot) if screenshot else None
        return commands.generate(self._lane, text, into, png, stack, agent).run()

    @_lane_errors()
    def live_ask(
        self, place: str, instruction: str, *, count: int = 3, agent: str | None = None
    ) -> JobView:
        """Ask for variants of the element at FILE:LINE. `job_cancel` discards them."""
        from landing.authoring.live import commands

        return commands.ask(self._lane, place, instruction, count, agent).run()

    @_lane_errors()
    def live_wait(self, timeout: float | None = None) -> JobView | None:
        """The live job that next waits for the caller's answer, or None if the time is up."""
        from landing.authoring.live import commands

        return commands.wait(self._lane, timeout)

    @_lane_errors()
    def live_accept(
        self,
        job: int,
        variant: int,
        *,
        values: Mapping[str, bool | float | str] | None = None,
        submit: bool = False,
    ) -> JobView:
        from landing.authoring.live import commands

        return commands.accept(self._lane, job, variant, values or {}, submit).run()

    @_lane_errors()
    def job_answer(self, job: int, request: int, answer: Mapping[str, Any]) -> JobView:
        from landing.authoring import commands

        return commands.answer(self._lane, job, request, _as_json(answer)).run()

    @_lane_errors()
    def job_resume(self, job: int) -> JobView:
        from landing.authoring import commands

        return commands.resume(self._lane, job).run()

    @_lane_errors()
    def job_show(self, job: int) -> JobView:
        from landing.authoring.jobs import drive

        return drive.show(self._lane, job)

    @_lane_errors()
    def job_list(self, agent: str | None = None) -> list[JobSummary]:
        return list_jobs(self._lane, agent, ended=None)

    @_lane_errors()
    def job_cancel(self, job: int) -> JobView:
        from landing.authoring.jobs import drive

        return drive.cancel(self._lane, job)

    def close(self) -> None:
        self._lane.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _proposed(self, proposal: Mapping[str, Any] | None, ref: str | None) -> Revision | None:
        if proposal is None:
            return None
        if ref not in (None, "HEAD"):
            raise SetupError("usage", "Both a ref and a proposal are given.", "Give one of them.")
        return proposals.as_revision(self._lane, _as_json(proposal))


def _as_json(document: Mapping[str, Any]) -> bytes:
    return json.dumps(dict(document), ensure_ascii=False).encode(errors="surrogatepass")
