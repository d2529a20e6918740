"""Conflict markers that a change adds. Files are streamed, so their size does not matter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from affected_tests.git import streams
from landing.policy.classify import Change

_MARKER = re.compile(rb"\n((?:<{7}|>{7}) [^\r\n]{0,200})")


def added(repository: Path, changes: Sequence[Change]) -> list[tuple[str, int]]:
    """Each file that gains a marker, with the line. One that only moves gains nothing."""
    files = [change for change in changes if change.new_mode.startswith("100")]
    contents = zip(files, streams(repository, [file.new_id for file in files]), strict=True)
    marked = [file for file, chunks in contents if _first_new(chunks, Counter())]
    deleted = [each.old_id for each in changes if each.deleted and not each.submodule]
    moving, found = _counted(repository, deleted if marked else []), []
    for file in marked:
        is_new = file.added or file.submodule
        known = moving if is_new else _counted(repository, [file.old_id])
        for chunks in streams(repository, [file.new_id]):
            if line := _first_new(chunks, known):
                found.append((file.path, line))
    return found


def _counted(repository: Path, blobs: Sequence[str]) -> Counter[bytes]:
    return Counter(text for chunks in streams(repository, blobs) for text, _ in _markers(chunks))


def _first_new(chunks: Iterator[bytes], known: Counter[bytes]) -> int | None:
    """The line of the first marker beyond the known ones, which it uses up."""
    first = None
    for text, line in _markers(chunks):
        if not text:
            return None
        if known[text]:
            known[text] -= 1
        else:
            first = first or line
    return first


def _markers(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each marker with its line. An empty one ends a file that turns out to be binary."""
    line, last = 0, b"\n"
    for chunk in chunks:
        if b"\0" in chunk:
            yield b"", line
            return
        text, counted = last + chunk, 0
        for marker in _MARKER.finditer(text):
            line += text.count(b"\n", counted, marker.start(1))
            counted = marker.start(1)
            yield marker[1], line
        line += text.count(b"\n", counted, -1)
        last = text[-1:]
