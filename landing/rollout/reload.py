"""Runs the `reload` command after a skip. The lane does so whoever supervises the process."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from deploy.log import DeployLog
from deploy.model.deploys import Live
from deploy.releases import hot
from deploy.releases.release import Release
from landing.lane.background import BackgroundTask
from landing.lane.context import Lane
from landing.rollout.plan import folders_of


class Reloader(BackgroundTask):
    """A reload that is broken off is still owed, so the next lane runs it."""

    def __init__(self, lane: Lane, wake: Callable[[], None]) -> None:
        super().__init__(lane, wake)
        self._log = DeployLog(lane.store)
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1, "reload")
        self._running: Future[None] | None = None

    def tick(self, trunk: str, idle: bool) -> bool:
        if self._running and self._running.done():
            ended, self._running = self._running, None
            ended.result()
        state = self._log.state()
        hook = state.live.deploy.settings.reload if state.live else None
        if state.live and state.reload_owed and hook and hook.run and not self._running:
            self._running = self._thread.submit(self._reload, state.live, state.reload_owed)
            self._running.add_done_callback(lambda _: self.wake())
        return self._running is not None

    def close(self) -> None:
        self._stopping.set()
        self._thread.shutdown()

    def _reload(self, live: Live, commit: str) -> None:
        result = hot.reload(Release(folders_of(self.lane), live.deploy, commit), self._stopping)
        # A process that has started since has read the files for itself.
        self._log.decide(lambda state: result if state.reload_owed else ())
