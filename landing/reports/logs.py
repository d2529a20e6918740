"""A landing's logs, read as one text, a page at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from landing.errors import SetupError
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.model.candidates import CANDIDATES
from landing.model.events import candidate_stream, landing_stream
from landing.model.views import LogsView

PAGE = 64 * 1024
LARGEST_PAGE = 4 * 1024 * 1024


def logs(
    lane: Lane, landing_id: int, *, check: str | None = None, offset: int = 0, limit: int = PAGE
) -> LogsView:
    """`offset` and `limit` count bytes. Its deploy comes first, then checks that did not pass."""
    if offset < 0 or not 4 <= limit <= LARGEST_PAGE:
        next_step = f"Give an offset of 0 or more, and a limit of 4 to {LARGEST_PAGE} bytes."
        raise SetupError("bad-page", "No such page of the logs can exist.", next_step)
    page, size = b"", 0
    for piece in _pieces(lane, landing_id, check):
        start, room = max(0, offset - size), limit - len(page)
        length, content = _read(piece, start, room)
        page, size = page + content, size + length
    more = offset + len(page) < size
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    text = decoder.decode(page, final=not more)
    end = offset + len(page) - len(decoder.getstate()[0])
    return LogsView(
        id=landing_id, text=text, offset=offset, next_offset=end if more else None, size=size
    )


def _pieces(lane: Lane, landing_id: int, only: str | None) -> Iterator[bytes | Path]:
    with lane.store.read() as reader:
        landing = get_landing(reader, landing_id)
        candidate = reader.get(CANDIDATES, landing.candidate or 0)
    error = lane.manifest.logs / landing_stream(landing_id) / "error.log"
    if only is None and error.exists():
        yield from (b"== an error of the lane ==\n", error, b"\n")
    if only is None and landing.merged is not None:
        from landing.rollout.commands import logs_of_landing

        for title, file in logs_of_landing(lane, landing):
            yield from (f"== {title} ==\n".encode(errors="replace"), file, b"\n")
    if candidate is None:
        return
    outcomes = {check.name: check.outcome for check in candidate.verification.checks}
    if only is not None and only not in outcomes:
        known = ", ".join(outcomes) or "none"
        raise SetupError("unknown-check", f"No check is named {only!r}.", f"Its checks: {known}.")
    for log in sorted(
        candidate.logs, key=lambda each: (each.on_base, outcomes[each.check] == "pass")
    ):
        if only in (None, log.check):
            what = "for comparison" if log.on_base else outcomes[log.check]
            yield f"== {log.check}: {what} ==\n".encode(errors="replace")
            yield lane.manifest.logs / log.file
            yield b"\n"
    repair = lane.manifest.logs / candidate_stream(candidate.id) / f"repair-{landing.id}.log"
    if only is None and repair.exists():
        yield from (b"== repair ==\n", repair)


def _read(piece: bytes | Path, start: int, most: int) -> tuple[int, bytes]:
    """A piece's whole length, and the part of it that was asked for."""
    if isinstance(piece, bytes):
        return len(piece), piece[start : start + most]
    try:
        with piece.open("rb") as file:
            length = file.seek(0, 2)
            file.seek(min(start, length))
            return length, file.read(min(most, max(0, length - start)))
    except FileNotFoundError:
        return _read(b"(no output is kept)\n", start, most)
