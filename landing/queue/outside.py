"""Verifying trunk when it holds commits from outside, which are no landings and meet no guard."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta

from eventstore import Event
from landing.checks.run import Dispatcher
from landing.lane.background import BackgroundTask
from landing.lane.errors import as_lane_error
from landing.lane.merges import Merge
from landing.lane.outside import Unchecked, unchecked
from landing.model.events import LANE_STREAM, TrunkAccepted, TrunkFailed
from landing.model.lane_state import lane_state
from landing.queue import candidates
from landing.queue.rules import replies
from landing.queue.verify import Verifier

_REST = timedelta(minutes=1)
_MOST_PARTS = 100


class OutsideVerifier(BackgroundTask):
    _running: tuple[threading.Event, Future[Event]] | None = None

    def tick(self, trunk: str, idle: bool) -> bool:
        if self._running and self._running[1].done():
            verdict, self._running = self._running[1], None
            self._record(verdict.result())
        if self._running is None and (waiting := self._due(trunk)):
            stop, pool = threading.Event(), ThreadPoolExecutor(1, "outside")
            self._running = stop, pool.submit(self._verify, trunk, waiting, stop)
            self._running[1].add_done_callback(lambda _: self.wake())
            pool.shutdown(wait=False)
        return self._running is not None

    def close(self) -> None:
        if self._running:
            self._running[0].set()
            self._running[1].exception()

    def _due(self, trunk: str) -> Unchecked | None:
        with self.lane.store.read() as reader:
            state = lane_state(reader)
        waiting, failed = unchecked(self.lane, trunk), state.failed
        if waiting is None and failed:  # trunk was reset, or deploys nothing any more
            self._record(TrunkAccepted(commit=trunk, by="checks"))
        if failed and failed.commit == trunk:
            return waiting if failed.retry_at and failed.retry_at <= self.lane.now() else None
        return None if state.paused else waiting

    def _verify(self, trunk: str, waiting: Unchecked, stop: threading.Event) -> Event:
        lane, repository, base = self.lane, self.lane.repository, waiting.base
        batch, retry_at = None, lane.now() + _REST
        try:
            whole = Merge(
                base, trunk, repository.tree_of(trunk), (*repository.changes(base, trunk),)
            )
            parents = ((repository.commit_of(f"{c}^1"), c) for c in waiting.commits[-_MOST_PARTS:])
            parts = [repository.changes(parent, commit) for parent, commit in parents if parent]
            batch = candidates.begin_unqueued(lane, lane.policy_at(trunk), whole, parts, stop)
            failed = Verifier(Dispatcher(lane), batch).verify(None)
        except Exception as error:
            if batch:
                candidates.drop(lane, batch.id, "The lane met an error, or was stopped.")
            known = as_lane_error(error)
            problem = replies.outside_failed(waiting.commits, known.message, known.next)
            return TrunkFailed(commit=trunk, problem=problem, retry_at=retry_at)
        if failed is None:
            return TrunkAccepted(commit=trunk, by="checks")
        run = failed.run
        advice = f"Read {lane.manifest.logs / run.logs[-1]}." if run.logs else ""
        cause = replies.cause(failed.planned.name, run.result)
        return TrunkFailed(
            commit=trunk,
            problem=replies.outside_failed(waiting.commits, cause, advice),
            retry_at=None if run.result.outcome == "fail" else lane.now() + _REST,
        )

    def _record(self, event: Event) -> None:
        with self.lane.store.write() as writer:
            writer.append(LANE_STREAM, [event])
