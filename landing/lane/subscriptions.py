"""Working through what a subscription is owed, in a thread of its own, one event at a time."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import ClassVar

from deploy.model.problems import Problem
from eventstore import Recorded, Writer
from landing.errors import LaneError
from landing.lane.background import BackgroundTask
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.model import subscriptions
from landing.model.subscriptions import Owed, Subscription

FIRST_REST, LONGEST_REST = 2.0, 600.0


class Subscriber(BackgroundTask):
    """New events go first. Those that failed take turns, with a rest that doubles."""

    subscription: ClassVar[Subscription]

    def __init__(self, lane: Lane, wake: Callable[[], None]) -> None:
        super().__init__(lane, wake)
        self.stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1, self.subscription.name)
        self._running: tuple[int, Future[None]] | None = None
        self._failed: list[int] = []
        self._rest, self._rested = FIRST_REST, 0.0
        self._seen: int | None = None
        with suppress(LaneError):  # Before the first verdict, so that no crash can lose that one.
            self._follow(lane.trunk.cached())

    @abstractmethod
    def deal_with(self, recorded: Recorded, trunk: str) -> None:
        """End with `settle`. After an error, the event is tried again later."""

    def settle(self, writer: Writer, recorded: Recorded) -> None:
        writer.append(
            self.subscription.name, [subscriptions.EventSettled(position=recorded.position)]
        )

    def tick(self, trunk: str, idle: bool) -> bool:
        if self._running and self._running[1].done():
            self._collect(*self._running)
        owed = self._follow(trunk)
        if self._running is None and (position := self._next(owed)):
            self._running = position, self._thread.submit(self._work, position, trunk)
            self._running[1].add_done_callback(lambda _: self.wake())
        return self._running is not None

    def close(self) -> None:
        self.stopping.set()
        self._thread.shutdown()

    def _follow(self, trunk: str) -> Owed:
        """Keep the subscription open for just as long as trunk's policy has the command."""
        subscription = self.subscription
        is_wanted = getattr(self.lane.policy_at(trunk), subscription.name) is not None
        with self.lane.store.read() as reader:
            owed, position = subscription.owed(reader), reader.position()
        if owed.open != is_wanted:
            with self.lane.store.write() as writer:
                lately = writer.events(position if self._seen is None else self._seen)
                due = tuple(each.position for each in lately if subscription.wants(each.event))
                news = (
                    subscriptions.SubscriptionOpened(due=due)
                    if is_wanted
                    else subscriptions.SubscriptionClosed()
                )
                writer.append(subscription.name, [news])
                owed = subscription.owed(writer)
        self._seen = position
        return owed

    def _next(self, owed: Owed) -> int | None:
        due = set(owed.due)
        self._failed = [position for position in self._failed if position in due]
        if untried := due.difference(self._failed):
            return min(untried)
        return self._failed[0] if self._failed and time.monotonic() >= self._rested else None

    def _work(self, position: int, trunk: str) -> None:
        with self.lane.store.read() as reader:
            [recorded] = reader.events(position - 1, limit=1)
        self.deal_with(recorded, trunk)

    def _collect(self, position: int, finished: Future[None]) -> None:
        self._running = None
        try:
            finished.result()
        except Exception as error:
            self._failed = [*(each for each in self._failed if each != position), position]
            self._rested = time.monotonic() + self._rest
            self._rest = min(2 * self._rest, LONGEST_REST)
            self._report(position, as_lane_error(error))
        else:
            self._rest, self._rested = FIRST_REST, 0.0

    def _report(self, position: int, error: LaneError) -> None:
        name = self.subscription.name
        problem = Problem(code=f"{name}-failed", message=error.message, next=error.next)
        with self.lane.store.write() as writer:
            if position not in self.subscription.owed(writer).delayed:
                writer.append(
                    name, [subscriptions.EventDelayed(position=position, problem=problem)]
                )
