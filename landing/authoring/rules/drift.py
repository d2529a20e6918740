"""Writing in the user's own tree, where a file may hold the old content or the job's."""

from collections.abc import Mapping, Sequence

from eventstore import Frozen
from landing.authoring.rules.record import JobStoppedError


class Rewrite(Frozen):
    path: str
    before: str | None
    """None: the file is new."""
    after: str


def drifted(rewrites: Sequence[Rewrite], found: Mapping[str, str | None]) -> list[str]:
    """The files with a third content. That is somebody's work, and is kept."""
    return [each.path for each in rewrites if found[each.path] not in (each.before, each.after)]


def drift(what: str, next_step: str) -> JobStoppedError:
    message = f"{what} was edited meanwhile. That edit is kept, and nothing is written."
    return JobStoppedError("blocked", "drift", message, next_step)
