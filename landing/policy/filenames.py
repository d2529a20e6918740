"""Paths that git can store, but that no checkout can hold."""

import re
from collections.abc import Iterable, Mapping

from landing.policy.classify import Change

_LONGEST_NAME = 255
_LONGEST_PATH = 3072
"""Linux allows 4,095 bytes, and that includes the folder of a checkout or a release."""
_LONGEST_LINK = 4095
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# With the spellings that some file system takes for them, which git refuses on all.
_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_MODULES = re.compile(r"(\.gitmodules|gitmod~[1-4]|gi7eba~\d)[. ]*(:.*)?", _GIT.flags)


def unfit_paths(changes: Iterable[Change], links: Mapping[str, bytes]) -> dict[str, str]:
    """Each path that cannot be checked out, and why. `links` has the targets of new links."""
    faults = {change.path: fault_in(change.path) for change in changes if change.added}
    for path, target in links.items():
        if not 0 < len(target) <= _LONGEST_LINK or b"\0" in target:
            faults[path] = "is a link to no possible path"
        elif any(map(_MODULES.fullmatch, _names(path))):
            faults[path] = "is a link, which git forbids for that name"
    return {path: fault for path, fault in faults.items() if fault}


def fault_in(path: str, longest: int = _LONGEST_PATH) -> str | None:
    raw = path.encode(errors="surrogateescape")
    parts = raw.split(b"/")
    if path.startswith("/") or b".." in parts:
        return "leads outside the repository"
    if any(map(_GIT.fullmatch, _names(path))):
        return "is inside .git"
    if b"" in parts or b"." in parts or b"\0" in raw:
        return "is not a plain path, such as skills/greet.md"
    if len(raw) > longest or max(map(len, parts)) > _LONGEST_NAME:
        return f"is longer than {longest} bytes, or has a name longer than {_LONGEST_NAME}"
    return None


def _names(path: str) -> list[str]:
    return re.split(r"[/\\]", _INVISIBLE.sub("", path))
