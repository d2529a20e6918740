"""A landing's logs, read as one text, a page at a time."""

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from deploy.model.deploys import Deploy
from deploy.model.fold import DEPLOYS, read_state
from deploy.model.folders import Log
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.model.candidates import CANDIDATES, Candidate
from landing.model.events import FailureReport, candidate_stream, landing_stream
from landing.model.landing import Landing
from landing.model.views import LogsView
from landing.rollout.plan import folders_of

PAGE = 64 * 1024
LARGEST_PAGE = 4 * 1024 * 1024


class _Section(NamedTuple):
    name: str
    title: str
    content: Path | str
    on_base: bool = False
    end: bytes = b"\n"

    @property
    def pieces(self) -> tuple[Path | bytes, ...]:
        content = self.content if isinstance(self.content, Path) else _bytes(self.content)
        return _bytes(f"== {self.title} ==\n"), content, self.end


def logs(
    lane: Lane,
    landing_id: int,
    *,
    check: str | None = None,
    offset: int = 0,
    limit: int = PAGE,
    last_page: bool = False,
) -> LogsView:
    """`offset` and `limit` count bytes. Its deploy comes first, then checks that did not pass.

    The `last_page` of a check ends with its own run, before any run on the base.
    """
    if offset < 0 or not 4 <= limit <= LARGEST_PAGE:
        next_step = f"Give an offset of 0 or more, and a limit of 4 to {LARGEST_PAGE} bytes."
        raise SetupError("bad-page", "No such page of the logs can exist.", next_step)
    sections = _sections(lane, landing_id, check)
    chosen = [each for each in sections if check in (None, each.name)]
    if last_page:
        _, size = _page([each for each in chosen if not (check and each.on_base)], 0, 0)
        offset, limit = max(0, size - limit), min(size, limit)
    page, size = _page(chosen, offset, limit)
    more = offset + len(page) < size
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    text = decoder.decode(page, final=not more)
    end = offset + len(page) - len(decoder.getstate()[0])
    return LogsView(
        id=landing_id,
        text=text,
        offset=offset,
        next_offset=end if more else None,
        size=size,
        sections=tuple(dict.fromkeys(each.name for each in sections)),
    )


def _sections(lane: Lane, landing_id: int, asked: str | None) -> list[_Section]:
    with lane.store.read() as reader:
        landing, live = get_landing(reader, landing_id), read_state(reader).live
        deploys = reader.find(DEPLOYS, f"landing:{landing_id}")
        tried = [landing.candidate or 0, *(each.candidate or 0 for each in landing.attempts)]
        candidates = {each.id: each for each in reader.get_all(CANDIDATES, tried)}
    folder, latest = lane.manifest.logs, candidates.pop(landing.candidate or 0, None)
    error = folder / landing_stream(landing_id) / "error.log"
    found = [_Section("error", "an error of the lane", error)] if error.exists() else []
    found += (section for each in deploys for section in _of_deploy(lane, landing, each))
    found += _of_checks(folder, latest, landing.failure) if latest else ()
    for number, attempt in enumerate(landing.attempts, start=1):
        if candidate := candidates.pop(attempt.candidate or 0, None):
            found += _of_checks(folder, candidate, attempt.failure, f"attempt {number}: ")
    if live and landing_id in live.skipped and all(live.deploy.id != d.id for d in deploys):
        found += _of_deploy(lane, landing, live.deploy)
    repair = folder / candidate_stream(landing.candidate or 0) / f"repair-{landing_id}.log"
    found += [_Section("repair", "repair", repair, end=b"")] if repair.exists() else []
    checks = [each.name for each in latest.verification.checks] if latest else []
    known = dict.fromkeys([*checks, *(each.name for each in found)])
    if latest and asked not in (None, *known):
        names = ", ".join(known) or "none"
        raise SetupError("unknown-check", f"No check is named {asked!r}.", f"Its checks: {names}.")
    return found


def _of_deploy(lane: Lane, landing: Landing, deploy: Deploy) -> Iterator[_Section]:
    """If a skip brought the landing into the release, only the process has to do with it."""
    kinds: Sequence[Log] = get_args(Log) if landing.id in deploy.landings else ("process",)
    files = {kind: folders_of(lane).log(deploy.id, kind) for kind in kinds}
    kept: dict[str, Path | str] = {kind: file for kind, file in files.items() if file.is_file()}
    if (fault := deploy.fault) and fault.output and (fault.reason == "reported" or not kept):
        kept["failure"] = fault.output
    for kind, content in kept.items():
        yield _Section(name := f"deploy {deploy.id}: {kind}", name, content)


def _of_checks(
    folder: Path, candidate: Candidate, failure: FailureReport | None, prefix: str = ""
) -> Iterator[_Section]:
    outcomes = {check.name: check.outcome for check in candidate.verification.checks}
    for log in sorted(candidate.logs, key=lambda log: (log.on_base, outcomes[log.check] == "pass")):
        what, file = "for comparison" if log.on_base else outcomes[log.check], folder / log.file
        in_its_place = "(no output yet)" if what == "planned" else "(no output is kept)"
        if failure and failure.check == log.check and failure.excerpt and not log.on_base:
            in_its_place = f"(only this excerpt is kept)\n{failure.excerpt}"
        name, content = prefix + log.check, file if file.exists() else f"{in_its_place}\n"
        yield _Section(name, f"{name}: {what}", content, log.on_base)


def _page(sections: Sequence[_Section], offset: int, limit: int) -> tuple[bytes, int]:
    """The bytes that were asked for, and the size of the whole."""
    page, size = b"", 0
    for piece in (piece for each in sections for piece in each.pieces):
        length, content = _read(piece, max(0, offset - size), limit - len(page))
        page, size = page + content, size + length
    return page, size


def _read(piece: bytes | Path, start: int, most: int) -> tuple[int, bytes]:
    """A piece's whole length, and the part of it that was asked for."""
    if isinstance(piece, bytes):
        return len(piece), piece[start : start + most]
    try:
        with piece.open("rb") as file:
            length = file.seek(0, 2)
            file.seek(min(start, length))
            return length, file.read(min(most, max(0, length - start)))
    except FileNotFoundError:  # It has just been pruned.
        return 0, b""


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
