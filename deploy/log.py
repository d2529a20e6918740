"""The deploy stream. Each decision is taken and recorded in one transaction."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime

from deploy.model.deploys import Deploy
from deploy.model.errors import DeployRefusedError
from deploy.model.events import STREAM
from deploy.model.fold import DEPLOYS, evolve_state, read_state
from deploy.model.state import DeployState
from eventstore import Event, Reader, Recorded, Store


class DeployLog:
    def __init__(self, store: Store, on_event: Callable[[Event], None] = lambda _: None) -> None:
        self._store = store
        self._on_event = on_event
        self.known = DeployState()
        """As of the last read or write, for when the store cannot be asked."""
        self._owed: list[Event] = []

    def state(self) -> DeployState:
        with self._store.read() as reader:
            self.known = state = read_state(reader)
        return state

    def deploy(self, id: int) -> Deploy:
        with self._store.read() as reader:
            return _find(reader, id)

    def record(self, *events: Event) -> None:
        self.decide(lambda _: events)

    def record_for_certain(self, event: Event, at: datetime) -> None:
        """For what cannot be done again. If this fails, it goes with the next write."""
        self._owed.append(event)
        self.known = evolve_state(self.known, Recorded(0, STREAM, 0, at, event))
        self.record()

    def decide(self, decision: Callable[[DeployState], Sequence[Event]]) -> Sequence[Event]:
        return self._append(lambda reader: decision(read_state(reader)))

    def append_to(self, seen: DeployState, events: Sequence[Event]) -> bool:
        """Record what was decided from `seen`, unless the state has moved on."""
        return bool(self.decide(lambda state: events if state == seen else ()))

    def decide_on(
        self, id: int, decision: Callable[[DeployState, Deploy], Sequence[Event]]
    ) -> Sequence[Event]:
        return self._append(lambda reader: decision(read_state(reader), _find(reader, id)))

    def until(self, reached: Callable[[DeployState], bool], timeout: float) -> bool:
        """Wait for deploys to reach some state. False if the time ran out first."""
        deadline = time.monotonic() + timeout
        while True:
            with self._store.read() as reader:
                position, state = reader.position(), read_state(reader)
            if reached(state):
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._store.wait(position, min(left, 60))

    def _append(self, decision: Callable[[Reader], Sequence[Event]]) -> Sequence[Event]:
        with self._store.write() as writer:
            if self._owed:
                writer.append(STREAM, self._owed)
            events = decision(writer)
            writer.append(STREAM, events)
            state = read_state(writer)
        owed, self._owed, self.known = self._owed, [], state
        for event in (*owed, *events):
            self._on_event(event)
        return events


def _find(reader: Reader, id: int) -> Deploy:
    if deploy := reader.get(DEPLOYS, id):
        return deploy
    raise DeployRefusedError(
        "unknown-deploy", f"There is no deploy {id}.", "List them with `landing deploy history`."
    )
