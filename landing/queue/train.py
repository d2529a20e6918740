"""The candidates in flight, each built on the one before it, and the search for a culprit.

Only the first can move trunk or be blamed. The others are work done ahead, which is dropped if
the one that they stand on does not land.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from landing.checks.run import Dispatcher
from landing.git.repository import CANDIDATES as CANDIDATE_REFS
from landing.git.trunk import Refused
from landing.lane.context import Lane
from landing.model.events import LANE_STREAM, LaneOvertaken
from landing.model.lifecycle import LANDINGS
from landing.policy.tables import Policy
from landing.queue import candidates
from landing.queue.admission import Admission, Place, goes_alone
from landing.queue.advance import advance, intend
from landing.queue.blame import BaseComparison
from landing.queue.holds import Holds
from landing.queue.rules import culprit
from landing.queue.rules.culprit import Blame
from landing.queue.rules.order import RECENT, batch_size, in_order, reaching_size
from landing.queue.verify import Batch, Failed, Member, Verifier

_Result = TypeVar("_Result")
_MOST_THREADS = 1024  # started only as needed; slots limit the real work


@dataclass(frozen=True)
class _Part:
    """Some members of a batch that did not land, to be tried together."""

    landings: tuple[int, ...]
    known: Failed | None = None
    """For the last part of a split: the failure of the whole, which has the same tree."""


@dataclass(frozen=True)
class _Flight:
    batch: Batch
    part: _Part | None
    outcome: Future[Failed | None]


class Train:
    def __init__(self, lane: Lane, wake: Callable[[], None], timed_retries: bool) -> None:
        self._lane, self._wake = lane, wake
        self._dispatcher, self._admission = Dispatcher(lane), Admission(lane)
        self._holds = Holds(lane, timed_retries)
        self._threads = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="candidate")
        self._flights: deque[_Flight] = deque()
        self._parts: deque[_Part] = deque()
        self._comparisons: dict[BaseComparison, Future[Blame]] = {}
        self._searching_since = 0.0
        self._slots = 1
        self._unsound: str | None = None
        self._why_dropped = "The lane was restarted."

    @property
    def busy(self) -> bool:
        return bool(self._flights or self._parts or self._comparisons)

    def review(self, trunk: str) -> None:
        """Call off the work that a cancel, a rollback or someone else's commit has made void."""
        if self._flights and self._flights[0].batch.base != trunk:
            with self._lane.store.write() as writer:
                writer.append(LANE_STREAM, [LaneOvertaken(trunk=trunk)])
            self._drop("Trunk moved while it was being verified.")
        with self._lane.store.read() as reader:
            verifying = {
                each.id: each.candidate for each in reader.find(LANDINGS, "state:verifying")
            }
            urgent = reader.count(LANDINGS, "urgent")

        def stands(batch: Batch) -> bool:
            return all(verifying.get(landing) == batch.id for landing in batch.landings)

        void = [index for index, each in enumerate(self._flights) if not stands(each.batch)]
        if urgent and not (self._flights and self._flights[0].batch.members[0].landing.rollback):
            self._drop("The revert of a failed deploy goes first.")
        elif void:
            self._drop("A landing that it was verified with has left the queue.", keep=void[0])
        for comparison, blame in list(self._comparisons.items()):
            if blame.done() or not stands(comparison.batch):
                self._close(comparison, blame)

    def admit(self, trunk: str) -> bool:
        """Start candidates while there are slots for them."""
        policy = self._lane.policy_at(trunk)
        self._slots = self._dispatcher.slots(policy).for_one_check
        decisions, started = self._admission.decisions, False
        while self._has_room():
            part = self._parts.popleft() if self._parts else None
            members = self._board(part, policy, trunk)
            if not members and part is None:
                break
            started = True
            if members and (batch := candidates.begin(self._lane, policy, members)):
                verifier = Verifier(self._lane, self._dispatcher, batch)
                outcome = self._start(verifier.verify, part.known if part else None)
                self._flights.append(_Flight(batch, part, outcome))
        return started or self._admission.decisions > decisions

    def tidy(self) -> None:
        """Put back in the queue what was dropped and has not been taken up again."""
        candidates.requeue_all_but(self._lane, self._in_hand(), self._why_dropped)
        if not self.busy:
            self._admission.forget()

    def conclude(self) -> bool:
        """Once the first candidate has its verdict, advance trunk or look for the cause."""
        if not (self._flights and self._flights[0].outcome.done()):
            return False
        flight = self._flights.popleft()
        try:
            failed = flight.outcome.result()
            if failed is None:
                self._advance(flight.batch)
            else:
                self._search(flight, failed)
        except Exception:
            self._drop("The lane met an error.")
            candidates.drop(self._lane, [flight.batch.id], self._why_dropped)
            raise
        if all(comparison.batch is not flight.batch for comparison in self._comparisons):
            self._lane.repository.unpin(CANDIDATE_REFS, [flight.batch.tip.commit])
        return True

    def stop(self) -> None:
        """End every check's processes, and wait for that."""
        for stop in (*(f.batch.stop for f in self._flights), *(i.stop for i in self._comparisons)):
            stop.set()
        self._threads.shutdown()

    def _has_room(self) -> bool:
        if self._flights:
            last = self._flights[-1]
            if (last.part and last.part.known) or goes_alone(last.batch.members[0]):
                return False
            if any(each.outcome.done() and _stumbled(each) for each in self._flights):
                return False
        return self._free_slots() > 0 or not self._flights

    def _free_slots(self) -> int:
        return self._slots - len(self._flights) - len(self._comparisons)

    def _board(self, part: _Part | None, policy: Policy, trunk: str) -> list[Member]:
        ahead = {landing for each in self._flights for landing in each.batch.landings}
        place = Place(trunk, self._flights[-1].batch.tip.commit if ahead else trunk, ahead)
        with self._lane.store.read() as reader:
            if part is not None:
                waiting = [each for each in reader.get_all(LANDINGS, part.landings) if each.waiting]
            else:
                in_hand = set(self._in_hand())
                waiting = [
                    each for each in reader.find(LANDINGS, "waiting") if each.id not in in_hand
                ]
        if part is not None:
            return self._admission.batch(waiting, len(waiting), place)
        if not waiting:
            return []
        eligible = self._holds.eligible(in_order(waiting, trunk), trunk)
        return self._admission.batch(eligible, self._batch_size(policy, trunk), place)

    def _batch_size(self, policy: Policy, trunk: str) -> int:
        if trunk == self._unsound:
            return 1  # every batch would fail, and only a repair can tell us anything
        with self._lane.store.read() as reader:
            recent = reader.find(LANDINGS, "judged", limit=RECENT, descending=True)
        in_doubt = len(self._comparisons)
        failed = sum(each.reason == "check-failed" for each in recent) + in_doubt
        most, slots = policy.queue.batch, self._slots
        size = batch_size(most, failed, len(recent) + in_doubt, slots)
        reaching = reaching_size(size, most, slots)
        taken = any(len(each.batch.members) >= reaching for each in self._flights)
        return reaching if self._free_slots() == 1 and not taken else size

    def _advance(self, batch: Batch) -> None:
        candidate = intend(self._lane, batch.id)
        setback = advance(self._lane, candidate) if candidate else None
        if candidate is None or setback is not None:
            self._drop("The batch that it was in, or stood on, did not land.")
        if isinstance(setback, Refused) and len(batch.members) > 1:
            self._parts.extend(_Part((landing,)) for landing in batch.landings)

    def _search(self, flight: _Flight, failed: Failed) -> None:
        batch = flight.batch
        if flight.part is None or failed.run.result.outcome != "fail":
            self._searching_since = time.time()
        planned = [*(each.part for each in self._flights if each.part), *self._parts]
        self._drop("A batch ahead of it, or that it was in, did not pass.")
        if len(batch.members) == 1:
            comparison = BaseComparison(
                self._lane, self._dispatcher, batch, failed, self._searching_since
            )
            self._comparisons[comparison] = self._start(comparison.conclude)
            if not any(part.known for part in planned):  # one suspect down; the rest still stand
                self._parts.extend(planned)
        elif suspects := candidates.suspects_in(batch, failed):
            self._parts.extend(map(_Part, culprit.suspects_first(batch.landings, suspects)))
        else:
            *first, last = culprit.split(batch.landings, self._slots)
            self._parts.extend([*map(_Part, first), _Part(last, failed)])

    def _close(self, comparison: BaseComparison, blame: Future[Blame]) -> None:
        comparison.stop.set()
        del self._comparisons[comparison]
        self._lane.repository.unpin(CANDIDATE_REFS, [comparison.batch.tip.commit])
        if blame.done() and blame.result() != "check-failed":
            self._unsound = comparison.batch.base

    def _drop(self, why: str, keep: int = 0) -> None:
        dropped = [self._flights.pop().batch for _ in range(len(self._flights) - keep)]
        self._parts.clear()
        self._why_dropped = why
        for batch in dropped:
            batch.stop.set()
        if dropped:
            candidates.drop(self._lane, [batch.id for batch in reversed(dropped)], why)
            self._lane.repository.unpin(CANDIDATE_REFS, [each.tip.commit for each in dropped])

    def _in_hand(self) -> Iterator[int]:
        for batch in (*(f.batch for f in self._flights), *(i.batch for i in self._comparisons)):
            yield from batch.landings
        for part in self._parts:
            yield from part.landings

    def _start(self, work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        future = self._threads.submit(work, *arguments)
        future.add_done_callback(lambda _: self._wake())
        return future


def _stumbled(flight: _Flight) -> bool:
    return flight.outcome.exception() is not None or flight.outcome.result() is not None
