"""A skipped deploy: the changed files go into the live release, and the process stays."""

from deploy.model import events as ev
from deploy.model.folders import Folders, Source
from deploy.model.state import DeployState
from deploy.releases import hot
from deploy.releases.release import Release, spelled
from eventstore import Event


def perform(folders: Folders, source: Source, state: DeployState) -> list[Event]:
    """Do the skip that has begun, and return its result for the record."""
    skip = state.skip
    assert skip is not None
    finished = ev.SkipFinished(target=skip.target, landings=skip.landings, release=None)
    if state.live is None:
        return [finished]
    try:
        published = hot.publish(Release.of(folders, state.live), source, skip.target)
    except OSError as error:
        why = f"The files could not be written into the live release: {error}."
        return [ev.SkipAbandoned(why=why), ev.RestartRequested(by="lane", why=why)]
    finished = finished.but(
        release=state.live.release,
        kept_aside=published.kept_aside,
        aside=str(published.aside) if published.kept_aside else None,
        shared=published.shared,
    )
    return [
        finished,
        *(_reload(Release(folders, state.live.deploy, skip.target)) if skip.hot else ()),
    ]


def _reload(release: Release) -> list[Event]:
    hook = release.settings.reload
    if hook is None:
        return []
    if hook.run is None:
        return [ev.ReloadOwed(commit=release.commit)]  # Only its owner signals a process.
    ended = release.run(hook.run, "hooks", hook.timeout)
    if ended.ok:
        return [ev.Reloaded(commit=release.commit)]
    detail = f"`{spelled(hook.run)}` {ended.describe()}. {release.output('hooks')[-500:]}"
    return [ev.ReloadFailed(commit=release.commit, detail=detail.strip())]
