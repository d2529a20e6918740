"""Capturing the workspace: when the agent asks, and by itself."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

from deploy.model.fold import read_state
from landing.lane.background import BackgroundTask
from landing.lane.context import Lane
from landing.model.views import LandingView
from landing.rollout.plan import folders_of, source_of

if TYPE_CHECKING:
    from landing.workspace.hooks import LaneWorkspace

_LOOK_EVERY = 1.5


def capture(
    lane: Lane, *, agent: str | None = None, after: int | None = None, priority: int = 0
) -> LandingView:
    """Queue whatever differs in the workspace. With nothing new, give the landing that has it."""
    return source_of(lane).workspace.capture(agent, after, priority)


class Capturer(BackgroundTask):
    """Looks at the workspace after each event, and every few seconds."""

    def __init__(self, lane: Lane, wake: Callable[[], None]) -> None:
        super().__init__(lane, wake)
        self._thread = ThreadPoolExecutor(1, "capture")
        self._running: Future[None] | None = None
        self._seen, self._due = 0, 0.0

    def tick(self, trunk: str, idle: bool) -> bool:
        if self._running and not self._running.done():
            return True
        with self.lane.store.read() as reader:
            position, live = reader.position(), read_state(reader).live
        is_live = live is not None and live.deploy.settings.workspace
        is_due = position != self._seen or (is_live and time.monotonic() >= self._due)
        if not (is_due and folders_of(self.lane).workspace.exists()):
            return False
        self._seen = position
        self._running = self._thread.submit(self._look, is_live)
        self._running.add_done_callback(lambda _: self.wake())
        return True

    def close(self) -> None:
        self._thread.shutdown()

    @cached_property
    def _workspace(self) -> "LaneWorkspace":
        return source_of(self.lane).workspace

    def _look(self, is_live: bool) -> None:
        self._workspace.tend(is_live)
        self._due = time.monotonic() + _LOOK_EVERY
