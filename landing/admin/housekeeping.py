"""Throwing away what nobody will ask for again."""

import shutil
import time
from datetime import timedelta

from landing.checks.cache import ResultCache
from landing.git.repository import PINS
from landing.lane.background import BackgroundTask
from landing.model.lifecycle import LANDINGS

KEPT = timedelta(days=30)
"""How long logs, cached results and the commits of ended landings are kept."""
_EVERY = timedelta(hours=6)


class Housekeeper(BackgroundTask):
    _due = 0.0

    def tick(self, trunk: str, idle: bool) -> bool:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _EVERY.total_seconds()
            ResultCache(self.lane.manifest.cache / "results").prune(KEPT.total_seconds())
            self._prune_logs()
            self._prune_pins()
        return False

    def _prune_logs(self) -> None:
        for folder in self.lane.manifest.logs.glob("candidate-*"):
            if folder.stat().st_mtime < (self.lane.now() - KEPT).timestamp():
                shutil.rmtree(folder, ignore_errors=True)

    def _prune_pins(self) -> None:
        pinned = self.lane.repository.pinned(PINS)
        with self.lane.store.read() as reader:
            landings = reader.find_any(LANDINGS, [f"commit:{commit}" for commit in pinned])
        long_ago = self.lane.now() - KEPT
        wanted = {each.commit for each in landings if each.waiting or each.submitted_at > long_ago}
        self.lane.repository.unpin(PINS, {each.commit for each in landings} - wanted)
