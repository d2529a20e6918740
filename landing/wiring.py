"""The one place that finds a repository's lane and connects its parts."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deploy.model import events as deploy_events
from deploy.model.fold import DEPLOY_STATE, DEPLOYS
from eventstore import Projection, Store
from landing.errors import SetupError
from landing.evals.rules import marks
from landing.git.gateway import Git
from landing.git.merger import Merger
from landing.git.repository import Repository, common_directory
from landing.git.trunk import trunk_of
from landing.lane.context import Caller, Lane, operator_only
from landing.lane.manifest import Manifest, has_another_store, read_manifest
from landing.lane.ports import Executor
from landing.limits import rules as limits
from landing.model import (
    authoring,
    events,
    lifecycle_deploy,
    lifecycle_repair,
    prechecks,
    subscriptions,
)
from landing.model.candidates import CANDIDATES, FLAKY
from landing.model.lane_state import LANE
from landing.model.lifecycle import LANDINGS
from landing.reports.rules.totals import TOTALS
from landing.selection import rules as audits
from landing.selection.choose import LaneSelections

if TYPE_CHECKING:
    from landing.loop import Loop
    from landing.onboarding.init import InitView, Options

_SOURCES = (
    events,
    lifecycle_deploy,
    lifecycle_repair,
    prechecks,
    subscriptions,
    audits,
    marks,
    limits,
    authoring,
    deploy_events,
)
EVENTS = tuple(kind for module in _SOURCES for kind in module.EVENTS)
PROJECTIONS: tuple[Projection[Any], ...] = (
    *(LANDINGS, CANDIDATES, FLAKY, LANE, audits.AUDITS, TOTALS, DEPLOY_STATE, DEPLOYS),
    *subscriptions.PROJECTIONS,
    *(marks.MARKS, *limits.PROJECTIONS, authoring.JOBS, prechecks.PRECHECKS),
)


def open_lane(
    directory: Path | None = None, now: Callable[[], datetime] = lambda: datetime.now(UTC)
) -> Lane:
    """Open the lane of `directory`, else of LANDING_REPO, else of the working directory."""
    manifest, caller = _locate(directory)
    repository = Repository(Git(manifest.repository))
    return Lane(
        manifest=manifest,
        caller=caller,
        store=_store(manifest, clock=now, is_moved=partial(has_another_store, manifest)),
        repository=repository,
        trunk=trunk_of(repository, manifest.repository, manifest.trunk, manifest.remote),
        merger=Merger(manifest.repository, manifest.home / "merge.git"),
        new_selections=LaneSelections,
        new_executor=lambda: _executor(manifest),
        now=now,
    )


def loop_of(lane: Lane, once: bool = False) -> "Loop":
    from landing.admin.housekeeping import Housekeeper
    from landing.authoring.repair.worker import Repairer
    from landing.loop import Loop
    from landing.notify.command import Notifier
    from landing.queue.outside import OutsideVerifier
    from landing.queue.precheck import PrecheckRunner
    from landing.rollout.capture import Capturer
    from landing.rollout.reload import Reloader
    from landing.selection.audit import Auditor

    tasks = (
        *(OutsideVerifier, PrecheckRunner, Capturer, Reloader),
        *(Repairer, Notifier, Auditor, Housekeeper),
    )
    loop = Loop(lane, tasks, once)
    lane.store.upgrade()  # Before it leads: the leader of an older store counts as an older lane.
    return loop


def create_store(url: str) -> Store:
    return Store(url, EVENTS, PROJECTIONS, create=True)


def initialise_lane(directory: Path | None, options: "Options") -> "InitView":
    from landing.onboarding.init import initialise

    if is_agent():
        raise operator_only("set up a lane")
    folder = directory or _named_repository() or Path.cwd()
    return initialise(folder, _repository_of(folder), options, _store)


def is_agent() -> bool:
    return os.environ.get("LANDING_ROLE", "").strip().lower() == "agent"


def _store(manifest: Manifest, **options: Any) -> Store:
    def upgrading(is_led: bool, back_up: Callable[[Path], None]) -> Any:
        from landing.admin import backups

        return backups.upgrading(manifest, is_led, back_up)

    return Store(manifest.store, EVENTS, PROJECTIONS, upgrading=upgrading, **options)


def _executor(manifest: Manifest) -> Executor:
    if manifest.broker is not None:
        from landing.checks.workers.executor import CeleryExecutor

        return CeleryExecutor(manifest.broker)
    from landing.checks.local.executor import LocalExecutor

    return LocalExecutor(manifest.repository, manifest.checkout, manifest.home)


def _locate(directory: Path | None) -> tuple[Manifest, Caller]:
    here, named = (directory or Path.cwd()).absolute(), _named_repository()
    own = common_directory(here) if named else _repository_of(here)
    if named is None and own is not None and (link := own / "landing-repo").is_symlink():
        named = link.readlink()  # It is the git directory of a workspace.
    if named is None or (directory is not None and own is not None and read_manifest(own)):
        assert own is not None
        manifest = _manifest_of(own)
    else:
        manifest = _manifest_of(_repository_of(named))
    in_clone = own not in (None, manifest.repository) and _is_clone(here, manifest)
    if directory is not None and own != manifest.repository and not in_clone:
        manifest = _manifest_of(_repository_of(here))
    return manifest, Caller(
        directory=here if in_clone or own == manifest.repository else named or manifest.folder,
        separate_clone=in_clone,
        is_agent=is_agent(),
        commit=os.environ.get("LANDING_COMMIT") or None,
    )


def _named_repository() -> Path | None:
    named = os.environ.get("LANDING_REPO")
    return Path(named).absolute() if named else None


def _repository_of(directory: Path) -> Path:
    common = common_directory(directory)
    if common is None:
        raise SetupError(
            "not-a-repository",
            f"{directory} is not in a git repository.",
            "Run this in the repository, or name it with -C DIR or LANDING_REPO.",
        )
    return common


def _manifest_of(common: Path) -> Manifest:
    manifest = read_manifest(common)
    if manifest is None:
        raise SetupError(
            "not-initialised",
            f"The repository at {common} has no lane.",
            "Run `landing init`. From a separate clone, set LANDING_REPO to the lane's repository.",
        )
    if manifest.repository != common:
        raise SetupError(
            "repository-moved",
            f"This repository was moved or copied from {manifest.folder}, where its lane began.",
            "Run `landing init`: a moved repository keeps its history, a copy starts its own.",
        )
    return manifest


def _is_clone(directory: Path, manifest: Manifest) -> bool:
    """Whether a folder's repository shares history with the lane's, and is not just around it."""
    clone = Repository(Git(directory))
    if clone.commit_of(manifest.root) is not None:
        return True
    oldest = clone.git.run("rev-list", "--max-parents=0", "HEAD", "--", ok=None).text.split()
    return any(Repository(Git(manifest.repository)).commit_of(each) for each in oldest)
