"""An error in the work on one landing is that landing's, so that the queue can go on."""

import traceback
from contextlib import suppress

from eventstore import StoreError
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.lane.lookup import get_landing
from landing.model.events import landing_stream
from landing.model.landing import Landing
from landing.queue.rules import replies


def hold_for(error: Exception, lane: Lane, landing: Landing, trunk: str) -> None:
    """Hold it without a verdict, unless it has moved on. The store's errors are nobody's."""
    if isinstance(error, StoreError):
        raise error
    log = lane.manifest.logs / landing_stream(landing.id) / "error.log"
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("".join(traceback.format_exception(error, limit=-50)), errors="replace")
    with lane.store.write() as writer:
        now = get_landing(writer, landing.id)
        if now.waiting and not now.advancing:
            held = replies.errored(now, as_lane_error(error).message, trunk, lane.now())
            writer.append(landing_stream(landing.id), [held])
