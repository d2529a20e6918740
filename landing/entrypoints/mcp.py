"""The agent's commands as MCP tools. Nothing that only an operator may do is here."""

import inspect
import json
import re
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from anyio import from_thread, to_thread
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field, SkipValidation, ValidationError

from eventstore import codec
from landing import api
from landing.api import JobView, LandingView, LogsView, PlanView, StatusView
from landing.errors import LaneError, SetupError
from landing.lane.errors import as_lane_error
from landing.reports.logs import PAGE
from landing.submit.rules.proposals import ProposedFile

_INSTRUCTIONS = """\
Landing Lane takes a change from git to the running process. Never merge to trunk yourself.
Commit on a branch and call `submit`, or call `propose` with whole files. Then call `wait` until \
`done` is true or the state is `held`. Each reply has a `message`, and `next` says what to do; \
where it names a `landing` command, use the tool of that name.
If `next` says that you are about to be restarted, finish your turn. Afterwards, `status` tells \
how it went. It is safe to repeat `submit` or `propose`.
For a change to many files that must keep their behaviour, call `refactor`. While its job \
waits for an `answer`, do what each of its `requests` says and call `job_answer`."""

_Id = Annotated[int, Field(description="The landing's id.")]
_Ref = Annotated[str, Field(description="A branch or commit. Uncommitted work is not included.")]
_Agent = Annotated[str | None, Field(description="Your name, by which `status` finds your work.")]
_After = Annotated[int | None, Field(description="Land only once this landing has.")]
_Priority = Annotated[int, Field(description="Higher goes sooner.")]
_Landing = Annotated[CallToolResult, LandingView]
_JobId = Annotated[int, Field(description="The job's id.")]
_Job = Annotated[CallToolResult, JobView]
# Many clients give up on a call after a minute.
_WAIT, _LONGEST_WAIT = 50, 3600


class _Tools:
    """Each call opens the lane afresh, so a fault in set-up reaches the model as an answer."""

    def __init__(self, directory: Path | None, agent: str | None) -> None:
        self._directory, self._agent = directory, agent

    async def plan(self, ref: _Ref = "HEAD") -> Annotated[CallToolResult, PlanView]:
        """Show which checks a commit must pass, and whether it forces a restart."""
        return await self._call(lambda lane: lane.plan(ref))

    async def submit(
        self,
        ref: _Ref = "HEAD",
        agent: _Agent = None,
        after: _After = None,
        priority: _Priority = 0,
    ) -> _Landing:
        """Queue a commit. The same commit again gives the same landing."""
        name = agent or self._agent
        return await self._call(
            lambda lane: lane.submit(ref, agent=name, after=after, priority=priority)
        )

    async def propose(
        self,
        title: Annotated[str, Field(description="The commit's subject.")],
        files: SkipValidation[list[ProposedFile]],  # the lane's own errors say more
        agent: _Agent = None,
        after: _After = None,
        priority: _Priority = 0,
    ) -> _Landing:
        """Queue a change given as whole files, with no checkout. At most 2 MiB.

        One stale beforeDigest refuses all of it. The same proposal again gives the same landing.
        """
        proposal, name = {"title": title, "files": files}, agent or self._agent
        return await self._call(
            lambda lane: lane.propose(proposal, agent=name, after=after, priority=priority)
        )

    async def status(
        self, agent: Annotated[str | None, Field(description="Only this agent's landings.")] = None
    ) -> Annotated[CallToolResult, StatusView]:
        """Show trunk, the commit that is live, any problems, and the open and latest landings."""
        return await self._call(lambda lane: lane.status(agent))

    async def show(self, id: _Id) -> _Landing:
        """Show a landing's state, its checks, what failed, and what to do next."""
        return await self._call(lambda lane: lane.show(id))

    async def wait(
        self,
        id: _Id,
        timeout: Annotated[float, Field(ge=0, le=_LONGEST_WAIT, description="Seconds.")] = _WAIT,
    ) -> _Landing:
        """Wait until a landing is done or held. If the time runs out first, call this again."""
        return await self._call(lambda lane: _wait(lane, id, timeout))

    async def logs(
        self,
        id: _Id,
        check: Annotated[str | None, Field(description="Only this check.")] = None,
        offset: Annotated[int, Field(description="The last page's next_offset.")] = 0,
        limit: Annotated[int, Field(description="The most bytes to give.")] = PAGE,
    ) -> Annotated[CallToolResult, LogsView]:
        """Read a page of the output of a landing's process and checks, failed ones first."""
        return await self._call(lambda lane: lane.logs(id, check=check, offset=offset, limit=limit))

    async def cancel(self, id: _Id) -> _Landing:
        """Take a landing out of the queue, unless it has reached trunk."""
        return await self._call(lambda lane: lane.cancel(id))

    async def revert(self, id: _Id, agent: _Agent = None) -> _Landing:
        """Queue a new landing that undoes one which is on trunk."""
        return await self._call(lambda lane: lane.revert(id, agent=agent or self._agent))

    async def refactor(
        self,
        spec: Annotated[
            str,
            Field(
                description='TOML, with `goal` and `scope = ["src/**"]`. Optional: `tests` and '
                "`writeback` (files that it may write), `assembly` (registries in scope), `cheap` "
                "and `differential` (lists of commands), and `max_passes`."
            ),
        ],
        agent: _Agent = None,
    ) -> _Job:
        """Start a job that changes many files and keeps their behaviour, and ends in one landing.

        It runs until the job next stops. If the call times out, the job goes on: see `status`.
        """
        return await self._call(lambda lane: lane.refactor(spec, agent=agent or self._agent))

    async def job_show(self, id: _JobId) -> _Job:
        """Show a job, with the requests that wait for your answer. `status` lists the jobs."""
        return await self._call(lambda lane: lane.job_show(id))

    async def job_answer(
        self,
        id: _JobId,
        request: Annotated[int, Field(description="The request's id.")],
        answer: Annotated[dict[str, Any], Field(description="It must fit the request's `schema`.")],
    ) -> _Job:
        """Answer a request, and run the job on. A refused answer is asked for again, with why."""
        return await self._call(lambda lane: lane.job_answer(id, request, answer))

    async def job_resume(self, id: _JobId) -> _Job:
        """Run a job that was interrupted or blocked. Nothing that is answered is asked again."""
        return await self._call(lambda lane: lane.job_resume(id))

    async def job_cancel(self, id: _JobId) -> _Job:
        """End a job. Its work so far is kept on a branch."""
        return await self._call(lambda lane: lane.job_cancel(id))

    async def _call(self, ask: Callable[[api.Client], BaseModel]) -> CallToolResult:
        def answer() -> CallToolResult:
            try:
                with api.connect(self._directory) as lane:
                    return _result(ask(lane))
            except Exception as error:
                return _failure(as_lane_error(error))

        return await to_thread.run_sync(answer)


class _Server(MCPServer[None]):
    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **more: Any) -> Any:
        """The SDK drops unknown arguments, and `submit(branch=...)` must not submit HEAD."""
        tools = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in tools:
            return _wrong_call(f"No tool is named {name!r}.", f"Use one of {', '.join(tools)}.")
        usage = f"The arguments of {name} are {', '.join(tools[name])}."
        if unknown := arguments.keys() - tools[name].keys():
            return _wrong_call(f"{name} has no argument {min(unknown)!r}.", usage)
        try:
            return await super().call_tool(name, arguments, *rest, **more)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            faults = (f"`{each['loc'][0]}`: {each['msg']}." for each in error.__cause__.errors())
            return _wrong_call(" ".join(faults), usage)


def build_server(directory: Path | None, agent: str | None = None) -> MCPServer[None]:
    server = _Server(
        "landing-lane",
        instructions=_INSTRUCTIONS,
        version=version("landing-lane"),
        log_level="WARNING",
    )
    tools = _Tools(directory, agent)
    reads = (tools.plan, tools.status, tools.show, tools.wait, tools.logs, tools.job_show)
    repeatable = (*reads, tools.submit, tools.propose, tools.cancel, tools.revert, tools.job_cancel)
    for tool in (*repeatable, tools.refactor, tools.job_answer, tools.job_resume):
        hints = ToolAnnotations(read_only_hint=tool in reads, idempotent_hint=tool in repeatable)
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)
    return server


def _wait(lane: api.Client, landing: int, timeout: float) -> LandingView:
    """Wait a second at a time, so that a client which cancels or leaves is not waited for."""
    deadline = time.monotonic() + timeout
    while True:
        until = min(deadline, time.monotonic() + 1)
        view = lane.wait(landing, until - time.monotonic())
        if time.monotonic() < until or until == deadline:
            return view
        from_thread.check_cancelled()


def _result(view: BaseModel) -> CallToolResult:
    text = codec.dumps(view)
    # The SDK cannot send a path that is not UTF-8, so there its odd bytes are spelled out.
    raw = json.dumps(json.loads(text), ensure_ascii=False)
    sendable = re.sub("[\ud800-\udfff]", lambda odd: rf"\\u{ord(odd[0]):04x}", raw)
    return CallToolResult(content=[TextContent(text=text)], structured_content=json.loads(sendable))


def _failure(error: LaneError) -> CallToolResult:
    document = {"error": {"code": error.code, "message": error.message, "next": error.next}}
    return CallToolResult(content=[TextContent(text=codec.dumps(document))], is_error=True)


def _wrong_call(message: str, next_step: str) -> CallToolResult:
    return _failure(SetupError("usage", message, next_step))
