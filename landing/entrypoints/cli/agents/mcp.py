"""`landing mcp`."""

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.mcp import build_server


@click.command()
@click.option("--agent", metavar="NAME", help="The agent's name, for calls that give none.")
@click.pass_obj
def mcp(context: Context, agent: str | None) -> None:
    """Serve the agent's commands as MCP tools, on stdin and stdout."""
    build_server(context.named, agent).run("stdio")
