"""`landing propose`."""

from typing import BinaryIO

import click

from landing.entrypoints.cli.agents.landings import (
    after_option,
    agent_option,
    priority_option,
    waitable,
)
from landing.lane.context import Lane
from landing.model.views import LandingView
from landing.submit import proposals
from landing.submit.rules.proposals import LARGEST_PROPOSAL


@click.command()
@click.argument("file", type=click.File("rb"), metavar="FILE|-")
@agent_option
@after_option
@priority_option
@waitable
def propose(
    lane: Lane, file: BinaryIO, agent: str | None, after: int | None, priority: int
) -> LandingView:
    """Commit a list of files on top of trunk, and queue that. FILE holds JSON:

    \b
    {"title": "Add a skill",
     "files": [{"path": "skills/x.md", "beforeDigest": null, "content": "..."}]}

    beforeDigest is the SHA-256 of the file as `landing read` gives it, or null. A content of
    null deletes the file. In place of content, "edits": [{"old": "...", "new": "..."}] replaces
    text that is found exactly once. The same proposal again gives the same landing.
    """
    content = file.read(LARGEST_PROPOSAL + 1)
    return proposals.propose(lane, content, agent=agent, after=after, priority=priority)
