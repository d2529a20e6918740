"""The course of a repair, as told on the stream of the rejected landing."""

from typing import Literal

from eventstore import Event
from landing.model.landing import Landing

StopReason = Literal["out-of-attempts", "repeated", "forbidden", "no-proposal", "superseded"]


class RepairStarted(Event):
    type = "repair-started"
    round: int
    attempts: int


class RepairProposed(Event):
    type = "repair-proposed"
    landing: int


class RepairStopped(Event):
    type = "repair-stopped"
    reason: StopReason
    why: str


EVENTS = (RepairStarted, RepairProposed, RepairStopped)


def evolve(landing: Landing, event: Event) -> Landing:
    """Have a rejection say what became of its repair."""
    match event:
        case RepairProposed(landing=repair):
            return landing.but(
                next=f"Landing {repair} tries to repair it: `landing wait {repair}`."
            )
        case RepairStopped():
            return landing.but(message=f"{landing.message} {tell(event)}")
    return landing


def tell(event: Event) -> str | None:
    match event:
        case RepairStarted():
            return f"Handed over for repair: round {event.round} of {event.attempts}."
        case RepairProposed():
            return f"The repair is landing {event.landing}."
        case RepairStopped():
            return f"Repair stopped ({event.reason}). {event.why}"
    return None
