"""The MCP server."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.resources import TextResource
from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import ValidationError

from landing.entrypoints.mcp import schemas
from landing.entrypoints.mcp.tools import INSTRUCTIONS, READS, REPEATABLE, Tools, failure
from landing.errors import SetupError


class _Server(MCPServer[None]):
    async def list_tools(self) -> list[Tool]:
        """This list sits in the agent's context all the time, so it is kept short."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = schemas.compact(tool.input_schema)
            tool.output_schema = schemas.outline(getattr(Tools, tool.name))
        return tools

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
        instructions=INSTRUCTIONS,
        version=version("landing-lane"),
        log_level="WARNING",
    )
    tools = Tools(directory, agent)
    for name in (name for name in vars(Tools) if not name.startswith("_")):
        tool = getattr(tools, name)
        hints = ToolAnnotations(
            read_only_hint=name in READS or None, idempotent_hint=name in REPEATABLE or None
        )
        description = " ".join(tool.__doc__.split())
        server.add_tool(tool, description=description, annotations=hints, structured_output=False)
        server.add_resource(
            TextResource(
                uri=f"landing://replies/{name}",
                name=f"The whole schema of the reply to {name}",
                mime_type="application/schema+json",
                text=json.dumps(schemas.of_reply(tool)),
            )
        )
    return server


def _wrong_call(message: str, next_step: str) -> CallToolResult:
    return failure(SetupError("usage", message, next_step))
