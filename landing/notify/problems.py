"""Recording when each problem of `status` begins and clears. Each such event makes a notice."""

import time
from collections.abc import Callable

from deploy.model.problems import Problem
from deploy.runtime.masking import mask
from eventstore import StoreUnavailableError
from landing.lane.context import Lane
from landing.model import told
from landing.model.subscriptions import NOTICES, EventSettled
from landing.model.told import ProblemBegan
from landing.reports.status import status_of

STEADY = 2.0
"""Seconds that a change must last. The supervisor, for one, starts a moment after the lane."""


class ProblemWatch:
    def __init__(self, lane: Lane, send_unrecorded: Callable[[ProblemBegan], bool]) -> None:
        self._lane, self._send_unrecorded = lane, send_unrecorded
        self._since: dict[tuple[str, str], float] = {}
        self._unrecorded: dict[str, ProblemBegan] = {}

    def look(self) -> bool:
        """Record what has changed. Return whether something has yet to last long enough."""
        with self._lane.store.read() as reader:
            known = told.told_in(reader)
        news, now = known.news(self._found(), self._lane.now()), time.monotonic()
        keys = [(event.type, event.problem.code) for event in news]
        self._since = {key: self._since.get(key, now) for key in keys}
        due = [e for e, key in zip(news, keys, strict=True) if now - self._since[key] >= STEADY]
        unsent = [event for event in due if event.problem.code not in self._unrecorded]
        try:
            self._record(unsent)
        except StoreUnavailableError:  # A full disk needs a person most of all.
            for event in unsent:
                if isinstance(event, ProblemBegan) and self._send_unrecorded(event):
                    self._unrecorded[event.problem.code] = event
        return len(due) < len(news)

    def _found(self) -> list[Problem]:
        return [
            each.but(message=mask(each.message), next=mask(each.next))
            for each in status_of(self._lane, brief=True).problems
            if each.code != "notify-failed"  # Its notice would wait with the rest.
        ]

    def _record(self, news: list[ProblemBegan | told.ProblemCleared]) -> None:
        if not (news or self._unrecorded):
            return
        with self._lane.store.write() as writer:
            for sent in self._unrecorded.values():
                writer.append(told.STREAM, [sent])
                writer.append(NOTICES.name, [EventSettled(position=writer.position())])
            writer.append(told.STREAM, news)
        self._unrecorded.clear()
