"""What a landing changes: for a held one, exactly the merge that an approval would bind."""

from typing import Literal

from eventstore import Frozen
from landing.errors import RefusedError
from landing.git.merger import Conflict
from landing.git.patches import hunks
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.lane.merges import merge_landing
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.policy.classify import Change

MOST_FILES = 200
LARGEST_PATCH = 256 * 1024
LARGEST_DIFF = 1024 * 1024


class FileDiff(Frozen):
    path: str
    change: Literal["added", "deleted", "modified"]
    old_mode: str
    new_mode: str
    gated: bool
    binary: bool
    patch: str
    """Its hunks, in unified format."""
    cut: bool
    """Whether some or all of the patch is left out, for its size."""
    added: int | None
    removed: int | None
    """The lines of the whole patch. None if the file is binary, or too large to compare."""
    next_offset: int | None
    """What to give as `offset`, with this `path`, for more of the patch."""


class DiffView(Frozen):
    id: int
    base: str
    commit: str
    gate: dict[str, str]
    """What an approval would bind. Send it back with the approval."""
    files: tuple[FileDiff, ...]
    more_files: int
    """How many come after these. Give `skip` to get them."""


def diff(
    lane: Lane, landing_id: int, *, skip: int = 0, path: str | None = None, offset: int = 0
) -> DiffView:
    """Gated files come first, so that no amount of other change can crowd them out.

    With a `path`, it is that file alone, from byte `offset` of its patch.
    """
    with lane.store.read() as reader:
        landing = get_landing(reader, landing_id)
    base, commit = _ends(lane, landing)
    gate = landing.hold.gate if landing.hold else {}
    changes = sorted(lane.repository.changes(base, commit), key=lambda c: c.path not in gate)
    changes = [each for each in changes if path in (None, each.path)][skip:]
    files, room = [], LARGEST_DIFF
    for change in changes[:MOST_FILES]:
        patch = hunks(lane.repository.git, base, commit, change.path)
        window = (offset, room) if path else (0, min(room, LARGEST_PATCH))
        files.append(_file(change, change.path in gate, patch, *window))
        room -= len(files[-1].patch.encode(errors="surrogateescape"))
    return DiffView(
        id=landing_id,
        base=base,
        commit=commit,
        gate=gate,
        files=tuple(files),
        more_files=len(changes) - len(files),
    )


def _ends(lane: Lane, landing: Landing) -> tuple[str, str]:
    """Its own merge and that merge's base; failing that, its commit and where it forked."""
    repository, hold = lane.repository, landing.hold
    merge = hold.merged if hold and hold.merged else landing.trial or landing.merged
    if merge and (base := repository.commit_of(f"{merge}^1")):
        return base, merge
    if repository.commit_of(landing.commit):
        if hold and hold.gate and (again := _merged_again(lane, landing, hold.trunk)):
            return hold.trunk, again
        if fork := repository.merge_base(landing.trunk, landing.commit):
            return fork, landing.commit
    raise RefusedError(
        "commit-gone",
        f"The commit of landing {landing.id} is no longer in the repository.",
        "Its timeline and plans are still kept.",
    )


def _merged_again(lane: Lane, landing: Landing, base: str) -> str | None:
    """No ref holds a trial merge, so `git gc` may take it while its landing waits."""
    with lane.store.read() as reader:
        reverted = reader.find(LANDINGS, "reverted")
    merge = merge_landing(lane, base, landing, reverted)
    return None if isinstance(merge, Conflict) else merge.commit


def _file(change: Change, gated: bool, patch: bytes | None, start: int, most: int) -> FileDiff:
    binary = patch is not None and b"\0" in patch
    text = None if binary else patch
    end = _end_of_page(text or b"", start, most)
    return FileDiff(
        path=change.path,
        change="added" if change.added else "deleted" if change.deleted else "modified",
        old_mode=change.old_mode,
        new_mode=change.new_mode,
        gated=gated,
        binary=binary,
        patch=(text or b"")[start:end].decode(errors="surrogateescape"),
        cut=patch is None or end is not None,
        added=None if text is None else text.count(b"\n+"),
        removed=None if text is None else text.count(b"\n-"),
        next_offset=end,
    )


def _end_of_page(patch: bytes, start: int, most: int) -> int | None:
    """After a whole line or, if not even one fits, a whole character. None if all of it fits."""
    end = start + most
    if end >= len(patch):
        return None
    if after_line := patch.rfind(b"\n", start, end) + 1:
        return after_line
    starts = (at for at in range(end, max(start, end - 4), -1) if patch[at] & 0xC0 != 0x80)
    return next(starts, end)
