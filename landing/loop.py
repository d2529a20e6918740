"""The lane's loop."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from deploy.model.problems import Problem
from eventstore import Recorded, StoreError, StoreUnavailableError
from landing.errors import LaneError, SetupError
from landing.git.repository import CANDIDATES as CANDIDATE_REFS
from landing.lane.background import BackgroundTask
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.model import events
from landing.model.candidates import CANDIDATES
from landing.model.events import LANE_STREAM
from landing.model.lane_state import lane_state
from landing.policy.tables import POLICY_FILE
from landing.queue import candidates
from landing.queue.advance import recover
from landing.queue.driver import Driver
from landing.rollout.plan import plan_deploy

_LOOK_EVERY = 2.0
"""Seconds between looks for what makes no event, such as a commit made straight on trunk."""
_FETCH_EVERY = 10.0


class Loop:
    """Leads one lane. Use it as a context manager; `stop` may be called from a signal handler."""

    def __init__(self, lane: Lane, tasks: Sequence[type[BackgroundTask]], once: bool) -> None:
        lane.require_operator("run the lane")
        self._lane, self._kinds, self._once = lane, tasks, once
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stopping = False
        self._driver: Driver | None = None
        self._tasks: list[BackgroundTask] = []
        self._working = False
        self._fetched = (0, 0.0)

    def tick(self) -> bool:
        """Take every step that needs no waiting. Return whether anything moved."""
        driver = self._lead()
        moved = recover(self._lane)
        trunk = self._trunk(driver)
        driver.review(trunk)
        with self._lane.store.read() as reader:
            paused = (state := lane_state(reader)).paused and not state.limit
        if not paused and driver.conclude():
            moved, trunk = True, self._lane.trunk.cached()
        errors: list[Exception] = []

        def aside(step: Callable[..., bool], *arguments: object) -> bool:
            """What goes wrong beside the queue is raised only once the queue has had its turn."""
            try:
                return step(*arguments)
            except Exception as error:
                errors.append(error)
                return False

        moved |= aside(plan_deploy, self._lane, trunk)
        if not paused:
            driver.review(trunk)
            moved |= driver.admit(trunk)
        driver.tidy()
        idle = not (self._once or paused or driver.busy)
        tasks = [aside(task.tick, trunk, idle) for task in self._tasks]
        self._working = any(tasks) or (driver.busy and not paused)
        if errors:
            raise errors[0]
        return moved

    def start(self) -> None:
        """Fail now if the lane cannot run. With a shared store, it may stand by for the lead."""
        self._lane.trunk_with_policy()
        if not self._lane.store.shared or self._once:
            self._lead()

    def run(self, progress: Callable[[Recorded], None] = lambda recorded: None) -> None:
        """Tick until stopped or, with `once`, until nothing can move."""
        self.start()
        told = self._position()
        threading.Thread(target=self._wake_on_news, args=(told,), daemon=True).start()
        while not self._stopping:
            moved = self.tick() if self._once else self._tick_or_stall()
            with suppress(StoreUnavailableError):
                for recorded in self._lane.store.replay(told):
                    progress(recorded)
                    told, moved = recorded.position, moved or self._once
            if self._once and not (moved or self._working):
                self._note(None)
                return
            if not moved:
                self._sleep()

    def stop(self) -> None:
        self._stopping = True
        self._wake()

    def __enter__(self) -> "Loop":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        leading = self._driver is not None
        self._step_down()
        if leading:
            with suppress(StoreError, LaneError):
                self._clear_up("The lane was stopped.")
        self._lane.store.resign()

    def _lead(self) -> Driver:
        if not self._lane.store.lead():
            raise _AlreadyRunningError(
                "already-running",
                "This repository's lane is already running.",
                "Use that one, or stop it first. `landing status` shows what it is doing.",
            )
        if self._driver is None:
            self._begin()
            self._clear_up("The lane was restarted.")
            self._driver = Driver(self._lane, self._wake, timed_retries=not self._once)
            self._tasks = [task(self._lane, self._wake) for task in self._kinds]
        return self._driver

    def _step_down(self) -> None:
        for task in self._tasks:
            task.close()
        if self._driver is not None:
            self._driver.stop()
        self._driver, self._tasks = None, []

    def _begin(self) -> None:
        """Record where the lane began: at `init`, or with the first policy committed after it."""
        lane = self._lane
        with lane.store.read() as reader:
            state = lane_state(reader)
        if state.began is not None or state.initialised is None:
            return
        began, trunk = state.initialised.trunk, lane.trunk.fetch()
        if not lane.repository.contains(trunk, began):
            began = trunk
        elif lane.repository.read(began, POLICY_FILE) is None:
            lane.policy_at(trunk)
            began = lane.repository.commits(began, trunk, "--first-parent", "--", POLICY_FILE)[0]
        with lane.store.write() as writer:
            writer.append(LANE_STREAM, [events.LaneBegan(trunk=began)])

    def _clear_up(self, why: str) -> None:
        lane = self._lane
        recover(lane)
        with lane.store.read() as reader:
            unfinished = [candidate.id for candidate in reader.find(CANDIDATES, "open")]
        for candidate in unfinished:
            candidates.drop(lane, candidate, why)
        candidates.requeue_all_but(lane, (), why)
        lane.repository.unpin(CANDIDATE_REFS, lane.repository.pinned(CANDIDATE_REFS))

    def _trunk(self, driver: Driver) -> str:
        """A remote is fetched before new work starts, and otherwise only now and then."""
        if not self._lane.trunk.is_remote:
            return self._lane.trunk.cached()
        position, (known, at) = self._position(), self._fetched
        if time.monotonic() - at < _FETCH_EVERY and (driver.busy or position == known):
            return self._lane.trunk.cached()
        trunk = self._lane.trunk.fetch()
        self._fetched = (position, time.monotonic())
        return trunk

    def _tick_or_stall(self) -> bool:
        """A resident lane outlasts what it cannot mend, and says in `status` what it waits for."""
        try:
            moved = self.tick()
        except (_AlreadyRunningError, StoreUnavailableError):
            self._step_down()
            self._lane.store.resign()
            return False
        except StoreError:
            raise
        except Exception as error:
            known = as_lane_error(error)
            self._note(Problem(code=known.code, message=known.message, next=known.next))
            for task in self._tasks:
                with suppress(Exception):
                    task.while_stalled()
            return False
        self._note(None)
        return moved

    def _note(self, problem: Problem | None) -> None:
        with suppress(StoreUnavailableError):
            with self._lane.store.read() as reader:
                known = lane_state(reader).stalled
            if (known and known.code) != (problem and problem.code):
                news = events.LaneStalled(problem=problem) if problem else events.LaneRecovered()
                with self._lane.store.write() as writer:
                    writer.append(LANE_STREAM, [news])
        if problem is not None:
            self._rest(_LOOK_EVERY)

    def _rest(self, seconds: float) -> None:
        """Wait whatever the news, so that a fault is not met again at full speed."""
        until = time.monotonic() + seconds
        while not self._stopping and (left := until - time.monotonic()) > 0:
            self._sleep(left)

    def _sleep(self, seconds: float = _LOOK_EVERY) -> None:
        with suppress(queue.Empty):
            self._wakeups.get(timeout=seconds)
            while True:
                self._wakeups.get_nowait()

    def _wake(self) -> None:
        self._wakeups.put(None)

    def _position(self) -> int:
        with self._lane.store.read() as reader:
            return reader.position()

    def _wake_on_news(self, seen: int) -> None:
        while not self._stopping:
            try:
                if self._lane.store.wait(seen, timeout=1) and not self._stopping:
                    seen = self._position()
                    self._wake()
            except StoreError:
                time.sleep(1)


class _AlreadyRunningError(SetupError):
    pass
