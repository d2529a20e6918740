"""The likely secrets that a merge would put on trunk, in its files or in the history it brings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from affected_tests.git import streams
from landing.guards.rules.secrets import Secret, secrets_in
from landing.lane.context import Lane
from landing.lane.merges import Merge

_MOST_READ = 2 << 20
"""Of each file, so that a huge one cannot hold the queue up."""


@dataclass(frozen=True)
class Leak:
    path: str
    secret: Secret
    is_past: bool
    """A later commit took it out again."""

    def __str__(self) -> str:
        past = " of an earlier commit" if self.is_past else ""
        return f"{self.secret.kind} at {self.path}:{self.secret.line}{past}"


def added(lane: Lane, merge: Merge) -> list[Leak]:
    """One that trunk has in a file that the merge changes or moves is not new."""
    repository, final = lane.manifest.repository, {each.new_id for each in merge.changes}
    changes = (*merge.changes, *lane.repository.changes_on_the_way(merge.base, merge.commit))
    files = {c.new_id: c.path for c in reversed(changes) if c.new_mode.startswith("100")}
    leaks: dict[bytes, Leak] = {}
    for blob, secret in _scan(
        repository, sorted(files, key=lambda id: (id not in final, files[id]))
    ):
        leaks.setdefault(secret.digest, Leak(files[blob], secret, blob not in final))
    before = [c.old_id for c in merge.changes if leaks and c.old_mode.startswith("100")]
    known = {secret.digest for _, secret in _scan(repository, before)}
    return [leak for digest, leak in leaks.items() if digest not in known]


def _scan(repository: Path, blobs: Sequence[str]) -> Iterator[tuple[str, Secret]]:
    for blob, chunks in zip(blobs, streams(repository, blobs), strict=True):
        start = b""
        while len(start) < _MOST_READ and (chunk := next(chunks, b"")):
            start += chunk
        yield from ((blob, secret) for secret in secrets_in(start))
