"""`landing generate`."""

import os
import sys
from pathlib import Path

import click

from landing.authoring import commands
from landing.authoring.generate.rules.order import LARGEST_BRIEF
from landing.entrypoints.cli.agents.landings import agent_option
from landing.entrypoints.cli.authoring import run_job
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import json_option


@click.command()
@click.argument("brief")
@click.option("--into", required=True, metavar="DIR", help="A new or empty folder for the app.")
@click.option("--screenshot", type=Path, metavar="PNG", help="A page whose layout to follow.")
@click.option("--stack", metavar="NAME", help="next, the default, or vite-react.")
@agent_option
@json_option
@click.pass_obj
def generate(
    context: Context,
    brief: str,
    into: str,
    screenshot: Path | None,
    stack: str | None,
    agent: str | None,
    as_json: bool,
) -> int:
    """Have the policy's author write a web app. BRIEF is the text itself, or - for stdin.

    \b
    landing generate 'A site for Fen Pottery. Classes are £45.' --into site

    The app is built, opened in a browser and repaired, and ends in one landing. Exits as
    `landing job` does.
    """
    content = sys.stdin.buffer.read(LARGEST_BRIEF + 1) if brief == "-" else os.fsencode(brief)
    going = commands.generate(context.lane, content, into, screenshot, stack, agent)
    return run_job(going, as_json)
