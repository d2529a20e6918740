"""`landing capture`."""

import click

from landing.entrypoints.cli.agents.landings import (
    after_option,
    agent_option,
    priority_option,
    waitable,
)
from landing.lane.context import Lane
from landing.model.views import LandingView
from landing.rollout.capture import capture as capture_workspace


@click.command()
@agent_option
@after_option
@priority_option
@waitable
def capture(lane: Lane, agent: str | None, after: int | None, priority: int) -> LandingView:
    """Queue whatever differs in the live workspace: its commits, edits and new files.

    It needs `workspace = true` in [deploy]. Ignored files and likely secrets are left out.
    """
    return capture_workspace(lane, agent=agent, after=after, priority=priority)
