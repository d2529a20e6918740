"""The supervisor's loop."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from deploy.log import DeployLog
from deploy.model.decisions import is_urgent, may_gather
from deploy.model.narration import tell
from deploy.model.state import DeployState
from deploy.runtime.steps import Flag
from deploy.supervisor.loop import Supervisor
from eventstore import Event
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.model.lane_state import lane_state
from landing.model.lifecycle import LANDINGS
from landing.rollout.ahead import Lookout
from landing.rollout.commands import no_deploy_table, operator_step, request
from landing.rollout.plan import deploy_status, folders_of, plan_deploy, source_of

Say = Callable[[str], None]
_COMING = ("queued", "verifying", "landed")


def _quiet(text: str) -> None:
    pass


@dataclass
class Supervision:
    lane: Lane
    supervisor: Supervisor
    log: DeployLog
    lookout: Lookout
    _planned: float = 0
    _edits_seen_until: float = 0

    def tick(self) -> bool:
        """Take one step. With no release yet, that is to ask for one of trunk."""
        if self.supervisor.tick(self._may_claim):
            return True
        state = self.log.known
        self.lookout.look(state)
        if state.needs_first_release and is_supervised(self.lane):
            return request(self.lane, by="supervisor") is not None
        return bool(state.skip or (state.search and not state.is_engaged)) and self._plan()

    def _plan(self) -> bool:
        """The process must not wait for a lane that is away, with half a skip or half a search."""
        if time.monotonic() < self._planned + 1 or self.lane.store.has_leader():
            return False
        if not (moved := plan_deploy(self.lane, self.lane.trunk.cached())):
            self._planned = time.monotonic()
        return moved

    def _may_claim(self, state: DeployState) -> bool:
        """A burst's first restart goes at once. The next waits, for a while, for the rest of it."""
        gathers, awaits_edits = may_gather(state, self.lane.now()), self._awaits_edits(state)
        if not (gathers or awaits_edits) or not self.lane.store.has_leader():
            return True
        with self.lane.store.read() as reader:
            coming = any(reader.count(LANDINGS, f"state:{state}") for state in _COMING)
            return lane_state(reader).paused or not (coming or awaits_edits)

    def _awaits_edits(self, state: DeployState) -> bool:
        """Edits to the agent's code should go with the restart, not be cut in half by it."""
        live, pending = state.live, state.open
        if not (live and pending and live.deploy.settings.workspace) or is_urgent(state):
            return False
        with self.lane.store.read() as reader:
            times = [each.landed_at for each in reader.get_all(LANDINGS, pending.landings)]
        waited = max((self.lane.now() - at for at in times if at), default=timedelta.max)
        if waited.total_seconds() >= pending.settings.gather:
            return False
        if time.monotonic() >= self._edits_seen_until and source_of(self.lane).workspace.is_ahead():
            self._edits_seen_until = time.monotonic() + 1
        return time.monotonic() < self._edits_seen_until


def is_supervised(lane: Lane) -> bool:
    """Whether trunk's policy gives `landing supervise` a process to run."""
    settings = lane.trunk_with_policy()[1].deploy
    return settings is not None and settings.supervised


@contextmanager
def supervision(lane: Lane, stopping: Flag, say: Say = _quiet) -> Iterator[Supervision]:
    """Be the lane's one supervisor. On the way out, the process is stopped."""

    def narrate(event: Event) -> None:
        if text := tell(event):
            say(text)

    log = DeployLog(lane.store, narrate)
    with operator_step(lane, "run the supervisor"):
        _require_a_process(lane, log)
        lane.store.upgrade()  # Before the lock is ours: its holder counts as an older supervisor.
        with Supervisor(folders_of(lane), source_of(lane), log, stopping, lane.now) as supervisor:
            yield Supervision(lane, supervisor, log, Lookout(lane, supervisor.ahead))


def run_supervisor(lane: Lane, stopping: Flag, say: Say = _quiet, narrate: bool = True) -> None:
    """Run until `stopping` is set. It outlives trouble, since the agent ends when it does.

    Without `narrate`, `say` gets only what the log does not hold.
    """
    with supervision(lane, stopping, say if narrate else _quiet) as running:
        say("The supervisor is running. Stopping it stops a process that it has started.")
        with lane.store.read() as reader:
            problems = deploy_status(lane, reader).problems
        for problem in problems:
            say(f"{problem.message} {problem.next}")
        trouble = None
        while not stopping.is_set():
            try:
                if not running.tick():
                    running.supervisor.rest()
                trouble = None
            except Exception as error:
                if (why := as_lane_error(error).message) != trouble:
                    say(f"The supervisor cannot go on for now, and keeps trying: {why}")
                trouble = why
                running.supervisor.rest(1)


def _require_a_process(lane: Lane, log: DeployLog) -> None:
    """The live release runs by its own table, whatever has become of trunk's."""
    live = log.state().live
    if (live and live.deploy.settings.supervised) or is_supervised(lane):
        return
    if lane.trunk_with_policy()[1].deploy is None:
        raise no_deploy_table()
    raise SetupError(
        "no-command",
        "[deploy] has no `command` or `restart`, so it is for an outside supervisor.",
        "Add one of them and land that, or drive the restarts with `landing deploy next`.",
    )
