"""/api/events: the log as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from pydantic import NonNegativeInt

from eventstore import StoreError, codec
from landing.entrypoints.http.access import Access, TheAccess
from landing.reports.history import events_after, starting_position

router = APIRouter(tags=["lane"])

_LOOK_EVERY = 0.2
"""A look is one indexed read. Blocking on the store would cost a thread for each listener."""
_KEEP_ALIVE = 10.0


class EventStream(StreamingResponse):
    """FastAPI's own class sends its headers first, and so could not refuse a wrong position."""

    media_type = "text/event-stream"


@router.get("/api/events", response_class=EventStream)
def events(
    request: Request,
    access: TheAccess,
    after: NonNegativeInt | Literal["now"] = 0,
    follow: bool = True,
    last_event_id: Annotated[NonNegativeInt | None, Header()] = None,
) -> EventStream:
    """Each event's id is its position, so `Last-Event-ID` resumes with no gap and no repeat."""
    asked = after if last_event_id is None else last_event_id
    start = starting_position(access.lane, None if asked == "now" else asked)
    stream = _stream(request, access, start, follow)
    return EventStream(stream, headers={"X-Accel-Buffering": "no"})


async def _stream(
    request: Request, access: Access, after: int, follow: bool
) -> AsyncIterator[bytes]:
    yield format_sse_event(id=str(after), retry=1000)
    spoke = time.monotonic()
    while not access.closing() and access.may_read(request):
        try:
            page = await run_in_threadpool(events_after, access.lane, after)
        except StoreError:
            return  # The listener comes back, and is told why then.
        if page:
            yield b"".join(
                format_sse_event(id=str(each.position), data_str=codec.dumps(each)) for each in page
            )
            after, spoke = page[-1].position, time.monotonic()
        elif not follow:
            return
        elif time.monotonic() - spoke > _KEEP_ALIVE:
            yield format_sse_event(comment="still here")
            spoke = time.monotonic()
        else:
            await asyncio.sleep(_LOOK_EVERY)
