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
from landing.rollout.plan import source_of


@click.command()
@agent_option
@after_option
@priority_option
@waitable
def capture(lane: Lane, agent: str | None, after: int | None, priority: int) -> LandingView:
    """Queue whatever differs in the live workspace: its commits, edits and new files.

    It needs `workspace = true` in [deploy]. Ignored files and likely secrets are left out.
    """
    view = capture_workspace(lane, agent=agent, after=after, priority=priority)
    if (call := click.get_current_context()).params["wait"]:  # "It is undone" must be so by then.
        call.call_on_close(lambda: source_of(lane).workspace.tend(is_live=True))
    return view
