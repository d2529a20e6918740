"""The agent's commands as MCP tools. Nothing that only an operator may do is here."""

import json
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from anyio import from_thread, to_thread
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field, SkipValidation, WithJsonSchema

from eventstore import codec
from landing import api
from landing.api import FileView, JobView, LandingView, LogsView, PlanView, StatusView
from landing.errors import LaneError, RefusedError
from landing.lane.errors import as_lane_error
from landing.reports.logs import PAGE

INSTRUCTIONS = """\
Landing Lane takes a change from git to the running process. Never merge to trunk yourself.
Commit on a branch and call `submit`. With no checkout, `read` a file and `propose` edits to it. \
Then call `wait` until `done` is true or the state is `held`. Each reply has a `message`, and \
`next` says what to do; where it names a `landing` command, use the tool of that name.
If `next` says that you are about to be restarted, finish your turn. Afterwards, `status` with \
`brief` tells how it went. It is safe to repeat `submit` or `propose`.
`ref` is a branch or commit, `agent` is your name, `after` is a landing that must go first, and \
a higher `priority` goes sooner.
A big change is a job. While it waits for an `answer`, do what each of its `requests` says and \
call `job_answer`. If a call times out, the job goes on: see `status`."""
READS = {"read", "plan", "status", "show", "wait", "logs", "job_show", "live_wait"}
REPEATABLE = READS | {"check", "submit", "propose", "capture", "cancel", "revert", "job_cancel"}

_TEXT, _TEXT_OR_NULL = {"type": "string"}, {"type": ["string", "null"]}
_EDIT = {"type": "object", "properties": {"old": _TEXT, "new": _TEXT}}
_FILE = {
    "type": "object",
    "properties": {
        "path": _TEXT,
        "beforeDigest": _TEXT_OR_NULL,
        "content": _TEXT_OR_NULL,
        "edits": {"type": "array", "items": _EDIT},
    },
    "required": ["path", "beforeDigest"],
}
# Not validated here, since the lane's own errors say more.
_Files = Annotated[SkipValidation[list[Any]], WithJsonSchema({"type": "array", "items": _FILE})]
_Proposal = Annotated[dict[str, Any] | None, Field(description="{title, files}, as for propose.")]
_Landing = Annotated[CallToolResult, LandingView]
_Job = Annotated[CallToolResult, JobView]
_View = TypeVar("_View")
# Many clients give up on a call after a minute.
_WAIT = 50
_Timeout = Annotated[float, Field(ge=0, le=3600)]


class Tools:
    """Each public method is a tool. It opens the lane afresh, so a fault in set-up is an answer."""

    def __init__(self, directory: Path | None, agent: str | None) -> None:
        self._directory, self._agent = directory, agent

    async def read(self, path: str = ".") -> Annotated[CallToolResult, FileView]:
        """Get a file of trunk and its digest, or list a folder."""
        return await self._call(lambda lane: lane.read(path))

    async def plan(
        self, ref: str = "HEAD", proposal: _Proposal = None
    ) -> Annotated[CallToolResult, PlanView]:
        """Show which checks a change must pass, and whether it forces a restart."""
        return await self._call(lambda lane: lane.plan(ref, proposal=proposal))

    async def check(
        self, ref: str | None = None, proposal: _Proposal = None, timeout: _Timeout | None = None
    ) -> Annotated[CallToolResult, api.CheckView]:
        """Run now what a landing would run: of a ref, a proposal, or else the working tree. If it
        passes, that content lands with no second run."""
        return await self._call(lambda lane: lane.check(ref, proposal=proposal, timeout=timeout))

    async def submit(
        self,
        ref: str = "HEAD",
        agent: str | None = None,
        after: int | None = None,
        priority: int = 0,
    ) -> _Landing:
        """Queue a commit. Uncommitted work is not included."""
        name = agent or self._agent
        return await self._call(
            lambda lane: lane.submit(ref, agent=name, after=after, priority=priority)
        )

    async def propose(
        self,
        title: str,
        files: _Files,
        agent: str | None = None,
        after: int | None = None,
        priority: int = 0,
    ) -> _Landing:
        """Queue a change with no checkout. A file has beforeDigest (from `read`; null if new),
        and either its whole content (null deletes) or edits, whose `old` must match once."""
        proposal, name = {"title": title, "files": files}, agent or self._agent
        return await self._call(
            lambda lane: lane.propose(proposal, agent=name, after=after, priority=priority)
        )

    async def capture(self, agent: str | None = None) -> _Landing:
        """Queue what you have changed in the workspace that you run in, committed or not."""
        return await self._call(lambda lane: lane.capture(agent=agent or self._agent))

    async def status(
        self, agent: str | None = None, brief: bool = False
    ) -> Annotated[CallToolResult, StatusView | api.BriefStatusView]:
        """Show trunk, what is live, problems, landings and jobs. With `brief`, in under 2 KB."""
        if brief:
            return await self._call(lambda lane: lane.status(agent, brief=True))
        return await self._call(lambda lane: lane.status(agent))

    async def show(self, id: int) -> _Landing:
        """Show a landing's state, its checks, and what failed."""
        return await self._call(lambda lane: lane.show(id))

    async def wait(
        self,
        id: int,
        timeout: _Timeout = _WAIT,
        through_holds: bool = False,
    ) -> _Landing:
        """Wait until a landing is done or held, or for `timeout` seconds. `through_holds` goes on
        while a hold can lift by itself."""
        return await self._call(
            lambda lane: _in_steps(partial(lane.wait, id, through_holds=through_holds), timeout)
        )

    async def logs(
        self, id: int, check: str | None = None, offset: int = 0, limit: int = PAGE
    ) -> Annotated[CallToolResult, LogsView]:
        """Read the output of a landing's checks and process, `limit` bytes at a time."""
        return await self._call(lambda lane: lane.logs(id, check=check, offset=offset, limit=limit))

    async def cancel(self, id: int) -> _Landing:
        """Take a landing out of the queue."""
        return await self._call(lambda lane: lane.cancel(id))

    async def revert(self, id: int, agent: str | None = None) -> _Landing:
        """Queue a new landing that undoes one which is on trunk."""
        return await self._call(lambda lane: lane.revert(id, agent=agent or self._agent))

    async def refactor(self, spec: str, agent: str | None = None) -> _Job:
        """Start a job that changes many files and keeps their behaviour. `spec` is TOML: `goal`,
        `scope = ["src/**"]`; optionally `tests` and `writeback` (files that it may write),
        `assembly` (registries), `cheap` and `differential` (lists of commands)."""
        return await self._call(lambda lane: lane.refactor(spec, agent=agent or self._agent))

    async def generate(
        self,
        brief: str,
        into: str,
        screenshot: str | None = None,
        stack: str | None = None,
        agent: str | None = None,
    ) -> _Job:
        """Start a job that writes a web app into a new folder. `screenshot` is the path of a PNG to
        follow, and `stack` is next or vite-react."""
        name = agent or self._agent
        return await self._call(
            lambda lane: lane.generate(brief, into, screenshot=screenshot, stack=stack, agent=name)
        )

    async def live_ask(
        self, place: str, instruction: str, count: int = 3, agent: str | None = None
    ) -> _Job:
        """Start a job that shows variants of the element at FILE:LINE in the running page."""
        name = agent or self._agent
        return await self._call(
            lambda lane: lane.live_ask(place, instruction, count=count, agent=name)
        )

    async def live_wait(self, timeout: _Timeout = _WAIT) -> _Job:
        """Wait until a person asks for variants in the page. Answer with `job_answer`."""
        return await self._call(lambda lane: _next_request(lane, timeout))

    async def live_accept(
        self,
        id: int,
        variant: int,
        values: dict[str, bool | float | str] | None = None,
        submit: bool = False,
    ) -> _Job:
        """Write a variant into the source. They count from 1, and `values` sets parameters."""
        return await self._call(
            lambda lane: lane.live_accept(id, variant, values=values, submit=submit)
        )

    async def job_show(self, id: int) -> _Job:
        """Show a job, with the requests that wait for your answer."""
        return await self._call(lambda lane: lane.job_show(id))

    async def job_answer(self, id: int, request: int, answer: dict[str, Any]) -> _Job:
        """Answer a request, to fit its `schema`, and run the job on."""
        return await self._call(lambda lane: lane.job_answer(id, request, answer))

    async def job_resume(self, id: int) -> _Job:
        """Run a job that was interrupted or blocked."""
        return await self._call(lambda lane: lane.job_resume(id))

    async def job_cancel(self, id: int) -> _Job:
        """End a job. Its work is kept on a branch."""
        return await self._call(lambda lane: lane.job_cancel(id))

    async def _call(self, ask: Callable[[api.Client], BaseModel]) -> CallToolResult:
        def answer() -> CallToolResult:
            try:
                with api.connect(self._directory) as lane:
                    return _result(ask(lane))
            except Exception as error:
                return failure(as_lane_error(error))

        return await to_thread.run_sync(answer)


def _next_request(lane: api.Client, timeout: float) -> JobView:
    if view := _in_steps(lane.live_wait, timeout):
        return view
    raise RefusedError("no-request", "No request came.", "Call `live_wait` again.")


def _in_steps(wait: Callable[[float], _View], timeout: float) -> _View:
    """Wait a second at a time, so that a client which cancels or leaves is not waited for."""
    deadline = time.monotonic() + timeout
    while True:
        until = min(deadline, time.monotonic() + 1)
        view = wait(until - time.monotonic())
        if time.monotonic() < until or until == deadline:
            return view
        from_thread.check_cancelled()


def _result(view: BaseModel) -> CallToolResult:
    text = codec.dumps(view)
    # The SDK cannot send a path that is not UTF-8, so there its odd bytes are spelled out.
    raw = json.dumps(json.loads(text), ensure_ascii=False)
    sendable = re.sub("[\ud800-\udfff]", lambda odd: rf"\\u{ord(odd[0]):04x}", raw)
    return CallToolResult(content=[TextContent(text=text)], structured_content=json.loads(sendable))


def failure(error: LaneError) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=codec.dumps(error.document))], is_error=True)
