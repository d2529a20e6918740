"""Work that the lane does beside its queue, and that must never hold the queue up."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from landing.lane.context import Lane


class BackgroundTask(ABC):
    def __init__(self, lane: Lane, wake: Callable[[], None]) -> None:
        """Any thread may call `wake` to have the lane tick at once."""
        self.lane, self.wake = lane, wake

    @abstractmethod
    def tick(self, trunk: str, idle: bool) -> bool:
        """Start or collect work, without blocking. Return whether `run --once` must stay for it.

        `idle` means that the lane is resident, and has no candidate in flight.
        """

    def while_stalled(self) -> None:  # noqa: B027
        """Called in place of `tick` for as long as something keeps the lane from ticking."""

    def close(self) -> None:  # noqa: B027
        """End whatever is running."""
