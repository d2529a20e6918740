"""Tells the train what has happened, and does what it decides, with threads, git and the store."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from eventstore import StoreError
from landing.checks.run import Dispatcher
from landing.git.repository import CANDIDATES as CANDIDATE_REFS
from landing.git.trunk import Refused
from landing.lane.context import Lane
from landing.limits.enforce import pause_after_rollbacks
from landing.model.events import LANE_STREAM, LaneOvertaken
from landing.model.lifecycle import LANDINGS
from landing.policy.tables import Policy
from landing.queue import candidates
from landing.queue.admission import Admission, Place, goes_alone
from landing.queue.advance import advance, intend
from landing.queue.batch import Batch, Failed, Member
from landing.queue.blame import BaseComparison
from landing.queue.errors import hold_for
from landing.queue.holds import Holds
from landing.queue.rules import order, train
from landing.queue.rules.culprit import Blame
from landing.queue.verify import Verifier

_Result = TypeVar("_Result")
_MOST_THREADS = 1024  # started only as needed; slots limit the real work


@dataclass
class _Work:
    batch: Batch
    verdict: Future[Failed | None]
    comparison: tuple[BaseComparison, Future[Blame]] | None = None

    @property
    def has_stumbled(self) -> bool:
        return self.verdict.done() and bool(self.verdict.exception() or self.verdict.result())

    def stop(self) -> None:
        self.batch.stop.set()
        if self.comparison:
            self.comparison[0].stop.set()


class Driver:
    def __init__(self, lane: Lane, wake: Callable[[], None], timed_retries: bool) -> None:
        self._lane, self._wake = lane, wake
        self._dispatcher, self._admission = Dispatcher(lane), Admission(lane)
        self._holds = Holds(lane, timed_retries)
        self._threads = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="candidate")
        self._train = train.Train()
        self._work: dict[int, _Work] = {}
        self._last_failure: Failed | None = None
        self._slots = 1

    @property
    def busy(self) -> bool:
        return bool(self._train.in_hand)

    def review(self, trunk: str) -> None:
        pause_after_rollbacks(self._lane, trunk)
        for flight in self._train.compared:
            if (comparison := self._work[flight.candidate].comparison) and comparison[1].done():
                error = comparison[1].exception()
                is_to_blame = bool(error) or comparison[1].result() == "check-failed"
                self._tell(train.Compared(flight, is_to_blame))
                if isinstance(error, Exception):
                    self._hold_if_alone(comparison[0].batch.members, error)
        with self._lane.store.read() as reader:
            verifying = {
                each.id: each.candidate for each in reader.find(LANDINGS, "state:verifying")
            }
            urgent = bool(reader.count(LANDINGS, "urgent"))
        self._tell(train.Looked(trunk, verifying, urgent))

    def admit(self, trunk: str) -> bool:
        """Start candidates while there are slots for them."""
        policy = self._lane.policy_at(trunk)
        self._slots = self._dispatcher.slots(policy).for_one_check
        decisions, started = self._admission.decisions, False
        while self._train.has_room(self._slots) and not any(
            self._work[each.candidate].has_stumbled for each in self._train.flights
        ):
            part = next(iter(self._train.parts), None)
            members = self._merge_next(part, policy, trunk)
            if not members and part is None:
                break
            started = True
            self._tell(self._start(members, part, policy) if members else train.Started(None))
        return started or self._admission.decisions > decisions

    def conclude(self) -> bool:
        """Once the first candidate has its verdict, advance trunk or look for the cause."""
        if not (flights := self._train.flights):
            return False
        work = self._work[flights[0].candidate]
        if not work.verdict.done():
            return False
        try:
            news = self._outcome(work.batch, work.verdict.result())
        except Exception as error:
            self._tell(train.NotLanded("The lane met an error.", one_by_one=True))
            candidates.drop(self._lane, work.batch.id, self._train.why_dropped)
            self._hold_if_alone(work.batch.members, error)
        else:
            self._tell(news)
        return True

    def tidy(self) -> None:
        """Put back in the queue what was dropped and has not been taken up again."""
        candidates.requeue_all_but(self._lane, self._train.in_hand, self._train.why_dropped)
        if not self.busy:
            self._admission.forget()

    def stop(self) -> None:
        """End every check's processes, and wait for that."""
        for work in self._work.values():
            work.stop()
        self._threads.shutdown()

    def _tell(self, news: train.Input) -> None:
        self._train, actions = train.decide(self._train, news)
        # Stopped first, so that no error below can leave a check running for nobody.
        ended = [
            self._work.pop(a.candidate) for a in actions if isinstance(a, train.Drop | train.Forget)
        ]
        for work in ended:
            work.stop()
        for action in reversed(actions):
            match action:
                case train.Compare(flight, since):
                    self._compare(self._work[flight.candidate], since)
                case train.NoteOvertaken(trunk):
                    with self._lane.store.write() as writer:
                        writer.append(LANE_STREAM, [LaneOvertaken(trunk=trunk)])
                case train.Drop(candidate, why):
                    candidates.drop(self._lane, candidate, why)
        self._lane.repository.unpin(CANDIDATE_REFS, [work.batch.tip.commit for work in ended])

    def _outcome(self, batch: Batch, failed: Failed | None) -> train.Input:
        if failed is not None:
            self._last_failure = failed
            suspects = candidates.suspects_in(batch, failed) if len(batch.members) > 1 else ()
            is_verdict = failed.run.result.outcome == "fail"
            return train.NotPassed(time.time(), self._slots, suspects, is_verdict)
        candidate = intend(self._lane, batch.id)
        not_moved = advance(self._lane, candidate) if candidate else None
        if candidate and not_moved is None:
            return train.Landed()
        why = "The batch that it was in, or stood on, did not land."
        return train.NotLanded(why, one_by_one=isinstance(not_moved, Refused))

    def _compare(self, work: _Work, since: float) -> None:
        failed = work.verdict.result()
        assert failed is not None
        comparison = BaseComparison(self._dispatcher, work.batch, failed, since)
        work.comparison = comparison, self._in_a_thread(comparison.conclude)

    def _merge_next(self, part: train.Part | None, policy: Policy, trunk: str) -> list[Member]:
        flights, in_hand = self._train.flights, self._train.in_hand
        tip = self._work[flights[-1].candidate].batch.tip.commit if flights else trunk
        place = Place(trunk, tip, {landing for each in flights for landing in each.landings})
        with self._lane.store.read() as reader:
            if part is not None:
                waiting = [each for each in reader.get_all(LANDINGS, part.landings) if each.waiting]
            else:
                waiting = [e for e in reader.find(LANDINGS, "waiting") if e.id not in in_hand]
            recent = reader.find(
                LANDINGS, "judged", limit=order.RECENT * bool(waiting), descending=True
            )
        if part is not None or not waiting:
            return self._admission.batch(waiting, len(waiting), place)
        size = order.next_size(self._train, trunk, recent, policy.queue.batch, self._slots)
        eligible = self._holds.eligible(order.in_order(waiting, trunk), trunk)
        return self._admission.batch(eligible, size, place)

    def _start(
        self, members: list[Member], part: train.Part | None, policy: Policy
    ) -> train.Started:
        try:
            batch = candidates.begin(self._lane, policy, members)
        except Exception as error:
            self._hold_if_alone(members, error)
            return train.Started(None, one_by_one=tuple(each.landing.id for each in members))
        if batch is None:
            return train.Started(None)
        known = self._last_failure if part and part.known_to_fail else None
        verdict = self._in_a_thread(Verifier(self._dispatcher, batch).verify, known)
        self._work[batch.id] = _Work(batch, verdict)
        alone, rollback = goes_alone(members[0], policy), members[0].landing.rollback
        return train.Started(
            train.Flight(batch.id, batch.base, batch.landings, part, alone, rollback)
        )

    def _hold_if_alone(self, members: Sequence[Member], error: Exception) -> None:
        if len(members) == 1 or isinstance(error, StoreError):
            hold_for(error, self._lane, members[0].landing, self._lane.trunk.cached())

    def _in_a_thread(self, work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        future = self._threads.submit(work, *arguments)
        future.add_done_callback(lambda _: self._wake())
        return future
