"""Going back to something that was live before. It can be repeated until it is recorded."""

from collections.abc import Callable
from dataclasses import replace

from deploy.model import events as ev
from deploy.model.deploys import Deploy
from deploy.model.errors import NO_SPACE
from deploy.releases import hot, retention, written
from deploy.releases.build import is_built, rebuild, set_aside
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime.steps import Flag
from eventstore import Event


def perform(
    source: Source,
    begun: ev.RetreatBegun,
    left: Release,
    maker: Deploy,
    stop: Callable[[], object],
    cancel: Flag | None = None,
) -> list[Event]:
    """Return the result for the record. `stop` is called once the release is ready to start."""
    goal = Release(left.folders, maker, begun.commit)
    ended = ev.Retreated(release=goal.name, target=maker.target, spec=maker.spec)
    try:
        if is_built(goal):
            files = hot.publish(replace(goal, commit=begun.holds), source, begun.commit)
            ended = ended.but(kept_aside=files.kept_aside, aside=files.aside)
    except OSError as error:
        if error.errno in NO_SPACE:
            raise
        set_aside(goal)
    rebuild(goal, source, cancel)
    if not begun.keeps_process(left.deploy.id):
        stop()
        source.workspace.withdraw()
    if left.name != goal.name:
        written.keep_aside(left, goal, source)
    retention.point_current_at(goal.folders, goal.name)
    if begun.verdict is None:
        return [ended]
    owed = [ev.ReloadOwed(commit=goal.commit)] if goal.settings.reload else []
    return [ended, begun.verdict, *owed]
