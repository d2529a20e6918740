"""The state of deploys."""

from datetime import datetime

from deploy.model import events as ev
from deploy.model.deploys import Deploy, Live
from deploy.model.events import Fault
from deploy.model.health import Health
from deploy.model.search import Search, Trouble
from deploy.model.trail import Point
from eventstore import Frozen


class FailedDeploy(Frozen):
    """Content that has failed, and that the lane has yet to get past."""

    deploy: int
    target: str
    fault: Fault
    blamed: tuple[int, ...]
    retry_at: datetime | None
    """Set only if the content was not at fault."""
    culprit: ev.Suspect | None = None
    after: int | None = None
    """An earlier revert, which must end before this one is asked for."""
    revert: int | None = None
    refusal: str | None = None
    waived: bool = False
    """An operator has asked for a restart all the same."""

    @property
    def hot(self) -> bool:
        """Whether a skip would deploy it again."""
        return self.culprit is not None and self.culprit.hot

    @property
    def revert_is_due(self) -> bool:
        return bool(self.blamed) and self.revert is None and self.refusal is None


class KeptAside(Frozen):
    """The latest files that somebody had changed in a release, and that a deploy replaced."""

    files: tuple[str, ...]
    folder: str


class DeployState(Frozen):
    """What is live, and the one restart, skip or retreat that is under way."""

    live: Live | None = None
    previous: Live | None = None
    """Where a rollback of `live` returns to."""
    open: Deploy | None = None
    skip: ev.SkipBegun | None = None
    retreat: ev.RetreatBegun | None = None
    trail: tuple[Point, ...] = ()
    """Oldest first, and ending in what is live."""
    search: Search | None = None
    trouble: Trouble | None = None
    skipped_to: str | None = None
    """Before any release: the last trunk commit that needed none."""
    requested: bool = False
    """A restart is owed, whatever the paths say."""
    failure: FailedDeploy | None = None
    setbacks: int = 0
    setback: Fault | None = None
    """The last blameless failure, until a restart has got past it."""
    last_id: int = 0
    health: Health = Health.model_construct()
    reload_owed: str | None = None
    reload_error: str | None = None
    kept_aside: KeptAside | None = None

    @property
    def busy(self) -> bool:
        """A claimed restart runs to its end before anything else is planned."""
        return self.open is not None and self.open.state != "pending"

    @property
    def is_engaged(self) -> bool:
        """Whether a deploy is under way, or what is live is on trial. Nothing is planned then."""
        on_trial = self.search is not None and not self.search.passed
        return self.busy or on_trial or bool(self.skip or self.retreat)

    @property
    def live_release(self) -> str | None:
        return self.live.release if self.live else None

    @property
    def needs_first_release(self) -> bool:
        return not (self.live or self.open or self.skip or self.failure)

    @property
    def commits(self) -> set[str]:
        """Those that a later plan or rollback may need."""
        releases = {each.commit for each in (self.live, self.previous) if each}
        targets = {each.target for each in (self.open, self.failure) if each}
        if self.failure and (culprit := self.failure.culprit):
            targets |= {culprit.before, culprit.commit}
        if search := self.search:
            targets |= {search.first.commit, *(each.commit for each in search.suspects)}
        return releases | targets | {each.commit for each in self.trail}

    def fallback(self, deploy: Deploy) -> Live | None:
        """What runs if `deploy` fails."""
        return self.previous if deploy.reached("ready") else self.live
