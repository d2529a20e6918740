"""Trunk's files, for an agent that has no checkout."""

import posixpath
from typing import Literal

from deploy.model.text import clipped
from eventstore import Frozen
from landing.errors import SetupError
from landing.git.editing import digests, modes_in
from landing.lane.context import Lane
from landing.submit.rules.proposals import LARGEST_PROPOSAL

MOST_ENTRIES = 1000
Kind = Literal["file", "folder", "link", "submodule"]
_KINDS: dict[str, Kind] = {"040000": "folder", "120000": "link", "160000": "submodule"}


class Entry(Frozen):
    path: str
    kind: Kind


class FileView(Entry):
    commit: str
    """Where trunk stood."""
    digest: str | None = None
    """A file's `beforeDigest`."""
    content: str | None = None
    entries: tuple[Entry, ...] | None = None
    message: str | None = None
    """What is left out, and why."""


def read(lane: Lane, path: str = ".") -> FileView:
    trunk, path = lane.trunk.fetch(), posixpath.normpath(path)
    modes = modes_in(lane.repository.git, trunk) | {".": "040000"}
    if path not in modes:
        raise SetupError(
            "unknown-path",
            f"{lane.trunk.branch} has no {clipped(path, 160)!r}.",
            "Name it from the root of the repository. `landing read .` lists the root.",
        )
    view = FileView(path=path, kind=_KINDS.get(modes[path], "file"), commit=trunk)
    if view.kind == "folder":
        return _listing(view, modes)
    if view.kind == "submodule":
        return view.but(message="Its files are in another repository.")
    content = lane.repository.read(trunk, path) or b""
    if view.kind == "link":
        return view.but(message=f"It leads to {content.decode(errors='replace')}.")
    view = view.but(digest=digests(lane.repository.git, trunk, [path])[path])
    text = content.decode(errors="replace")
    if len(content) > LARGEST_PROPOSAL:
        return view.but(message="It is over 2 MiB, so its content is left out.")
    if text.encode() != content:
        return view.but(message="It is not UTF-8 text, so its content is left out.")
    return view.but(content=text)


def _listing(folder: FileView, modes: dict[str, str]) -> FileView:
    inside = [each for each in modes if each != "." and _folder_of(each) == folder.path]
    entries = (Entry(path=p, kind=_KINDS.get(modes[p], "file")) for p in inside[:MOST_ENTRIES])
    left_out = len(inside[MOST_ENTRIES:])
    message = f"{left_out} more entries are left out." if left_out else None
    return folder.but(entries=tuple(entries), message=message)


def _folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."
