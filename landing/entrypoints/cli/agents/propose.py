"""`landing propose`."""

from typing import BinaryIO

import click

from landing.entrypoints.cli.agents.landings import answer_or_wait
from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.options import agent_option, timeout_option, wait_option
from landing.entrypoints.terminal import json_option
from landing.submit import proposals
from landing.submit.rules.proposals import LARGEST_PROPOSAL


@click.command()
@click.argument("file", type=click.File("rb"), metavar="FILE|-")
@agent_option
@click.option("--after", type=int, metavar="ID", help="Land only once this landing has.")
@click.option("--priority", type=int, default=0, metavar="N", help="Higher goes sooner.")
@wait_option
@timeout_option
@json_option
@click.pass_obj
def propose(
    context: Context,
    file: BinaryIO,
    agent: str | None,
    after: int | None,
    priority: int,
    wait: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Commit a list of files on top of trunk, and queue that. FILE holds JSON:

    \b
    {"title": "Add a skill",
     "files": [{"path": "skills/x.md", "beforeDigest": null, "content": "..."}]}

    beforeDigest is the SHA-256 of the file on trunk, in hex, or null for a new file. A content of
    null deletes the file. The same proposal again gives the same landing.
    """
    content = file.read(LARGEST_PROPOSAL + 1)
    view = proposals.propose(context.lane, content, agent=agent, after=after, priority=priority)
    return answer_or_wait(context.lane, view, wait, timeout, as_json)
