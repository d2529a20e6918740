"""What happens to deploys. Slow steps record their intent first, and then their result."""

from datetime import datetime
from typing import ClassVar, Literal, get_args

from deploy.model.spec import ReleaseSpec
from eventstore import Event, Frozen

STREAM = "deploy"

Step = Literal[
    "claimed",
    "building",
    "built",
    "drained",
    "stopped",
    "saved",
    "migrating",
    "migrated",
    "ready",
]
"""How far a claimed restart has come, in order."""

ContentFault = Literal[
    "build-failed", "migrate-failed", "not-ready", "crashed", "reported", "by-operator"
]
HostFault = Literal["disk-full", "host-error", "drain-timeout", "already-serving", "interrupted"]
"""Why a restart failed through no fault of its content. It is tried again."""

ExitKind = Literal["failed", "doubtful", "host", "excused"]
"""Doubtful: it exited with 0 for no plain reason, or somebody may have killed it."""


class Fault(Frozen):
    reason: ContentFault | HostFault
    detail: str
    output: str = ""
    """The end of what the failing process or step printed."""

    @property
    def is_blameless(self) -> bool:
        return self.reason in get_args(HostFault)


class RestartRequested(Event):
    type: ClassVar[str] = "restart-requested"
    by: Literal["operator", "supervisor", "lane"]
    why: str = ""


class SkipBegun(Event):
    type: ClassVar[str] = "skip-begun"
    target: str
    landings: tuple[int, ...]
    hot: bool
    """Whether a hot path is among the changes, so that the process should reload."""


class SkipFinished(Event):
    type: ClassVar[str] = "skip-finished"
    target: str
    landings: tuple[int, ...]
    release: str | None
    kept_aside: tuple[str, ...] = ()
    """Files of the release that held neither the old nor the new content."""
    aside: str | None = None
    """The folder that they are in now."""
    shared: tuple[str, ...] = ()
    """Changed paths that were left alone, as they are the process's own state."""


class SkipAbandoned(Event):
    type: ClassVar[str] = "skip-abandoned"
    why: str


class ReloadOwed(Event):
    type: ClassVar[str] = "reload-owed"
    commit: str


class Reloaded(Event):
    type: ClassVar[str] = "reloaded"
    commit: str


class ReloadFailed(Event):
    type: ClassVar[str] = "reload-failed"
    commit: str
    detail: str


class DeployEvent(Event):
    """An event of one restart."""

    deploy: int


class RestartPlanned(DeployEvent):
    type: ClassVar[str] = "restart-planned"
    target: str
    landings: tuple[int, ...]
    because: tuple[str, ...]
    forced_by: tuple[int, ...]
    """The landings whose own paths force the restart."""
    spec: ReleaseSpec


class RestartSuperseded(DeployEvent):
    type: ClassVar[str] = "restart-superseded"
    landings: tuple[int, ...]


class RestartClaimed(DeployEvent):
    type: ClassVar[str] = "restart-claimed"


class BuildBegun(DeployEvent):
    type: ClassVar[str] = "build-begun"


class ReleaseBuilt(DeployEvent):
    type: ClassVar[str] = "release-built"
    release: str


class Drained(DeployEvent):
    type: ClassVar[str] = "drained"
    cut_off: bool = False


class OldReleaseStopped(DeployEvent):
    type: ClassVar[str] = "old-release-stopped"
    killed: bool = False


class SnapshotTaken(DeployEvent):
    type: ClassVar[str] = "snapshot-taken"


class MigrationBegun(DeployEvent):
    type: ClassVar[str] = "migration-begun"


class MigrationFinished(DeployEvent):
    type: ClassVar[str] = "migration-finished"


class MigrationLost(DeployEvent):
    """The supervisor died during the migration, so nobody knows how far that came."""

    type: ClassVar[str] = "migration-lost"


class MigrationResolved(DeployEvent):
    type: ClassVar[str] = "migration-resolved"
    outcome: Literal["completed", "not-started"]
    evidence: str


class ProbationBegun(DeployEvent):
    type: ClassVar[str] = "probation-begun"
    release: str
    landings: tuple[int, ...]


class WentLive(DeployEvent):
    type: ClassVar[str] = "went-live"
    release: str
    landings: tuple[int, ...]


class RollbackBegun(DeployEvent):
    type: ClassVar[str] = "rollback-begun"
    fault: Fault
    keep_state: bool = False


class SnapshotRestored(DeployEvent):
    type: ClassVar[str] = "snapshot-restored"
    aside: str
    """The folder that holds the failed state."""


class RestartFailed(DeployEvent):
    type: ClassVar[str] = "restart-failed"
    fault: Fault
    blamed: tuple[int, ...]
    """To be reverted."""
    spared: tuple[int, ...]
    """No longer where the process reads them, and waiting again."""
    return_failed: str | None = None
    """Why the previous release did not come back, if it did not."""
    returned_to: str | None = None
    """The release that is live afterwards."""
    suspected: bool = False
    """A search decides who is to blame."""


class Suspect(Frozen):
    """One step along trunk."""

    before: str
    commit: str
    landing: int | None
    """None if the step is anything else than one landing that can be reverted."""
    hot: bool
    """Whether it needs no restart."""


class Blamed(DeployEvent):
    """What was taken back stays out, by proof or by an operator's word. It failed in `deploy`."""

    type: ClassVar[str] = "blamed"
    blamed: tuple[int, ...]
    """To be reverted. Empty if the change is not a landing that could be."""
    fault: Fault
    target: str
    """The newest commit that is known to hold the fault."""
    culprit: Suspect

    @property
    def hot(self) -> bool:
        return self.culprit.hot


class RevertRequested(DeployEvent):
    type: ClassVar[str] = "revert-requested"
    landing: int | None
    refusal: str | None = None


class FailureCleared(DeployEvent):
    type: ClassVar[str] = "failure-cleared"


class ProcessReady(Event):
    type: ClassVar[str] = "process-ready"
    release: str
    commit: str
    pid: int | None
    """None where another owner runs the process."""


class ProcessExited(Event):
    """It ended unasked, or never became ready."""

    type: ClassVar[str] = "process-exited"
    release: str
    detail: str
    uptime: float
    kind: ExitKind = "failed"
    reason: ContentFault | HostFault = "crashed"
    output: str = ""


class SupervisorResumed(Event):
    """For a while it could not take the steps of a restart, and only kept a process up."""

    type: ClassVar[str] = "supervisor-resumed"
    why: str


class TrialFailed(Event):
    """A commit has failed. The first such event begins a search."""

    type: ClassVar[str] = "trial-failed"
    deploy: int
    commit: str
    fault: Fault
    hold: float
    since: datetime
    """What went live since then is suspect."""
    late: bool
    """Whether it had gone live."""


class TrialPassed(Event):
    type: ClassVar[str] = "trial-passed"
    commit: str
    landings: tuple[int, ...] = ()
    """Those that it brought. A skip on trial leaves them waiting for this."""


class SuspectsListed(Event):
    type: ClassVar[str] = "suspects-listed"
    suspects: tuple[Suspect, ...]


class SearchEnded(Event):
    """Nobody is blamed."""

    type: ClassVar[str] = "search-ended"
    outcome: Literal["acquitted", "outside-cause", "migration", "dropped"]


class Recovered(Event):
    type: ClassVar[str] = "recovered"


class RetreatBegun(Event):
    """A return to something that was live before. State stays as it is."""

    type: ClassVar[str] = "retreat-begun"
    steps: int
    to: int
    """The deploy that made the release."""
    commit: str
    holds: str
    """The commit that the hot layer of that release is at now."""
    landings: tuple[int, ...]
    """Those that it takes back."""
    verdict: Blamed | None = None
    """An operator's, to be recorded at its end."""

    def keeps_process(self, live: int) -> bool:
        """An operator's undo of hot files is like a skip. A search needs a fresh start."""
        return self.verdict is not None and self.to == live


class Retreated(Event):
    type: ClassVar[str] = "retreated"
    release: str
    target: str
    spec: ReleaseSpec
    """What the release was made from."""
    kept_aside: tuple[str, ...] = ()
    aside: str | None = None
    """As for a skip."""


class LandingsGone(Event):
    """They were running, and trunk no longer holds them."""

    type: ClassVar[str] = "landings-gone"
    landings: tuple[int, ...]


EVENTS: tuple[type[Event], ...] = (
    RestartRequested,
    SkipBegun,
    SkipFinished,
    SkipAbandoned,
    ReloadOwed,
    Reloaded,
    ReloadFailed,
    RestartPlanned,
    RestartSuperseded,
    RestartClaimed,
    BuildBegun,
    ReleaseBuilt,
    Drained,
    OldReleaseStopped,
    SnapshotTaken,
    MigrationBegun,
    MigrationFinished,
    MigrationLost,
    MigrationResolved,
    ProbationBegun,
    WentLive,
    RollbackBegun,
    SnapshotRestored,
    RestartFailed,
    RevertRequested,
    FailureCleared,
    ProcessReady,
    ProcessExited,
    SupervisorResumed,
    TrialFailed,
    TrialPassed,
    SuspectsListed,
    SearchEnded,
    Blamed,
    Recovered,
    RetreatBegun,
    Retreated,
    LandingsGone,
)
