"""Past commits with their changes, read many at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from landing.git.gateway import Git
from landing.policy.classify import Change, PastCommit

_PER_CALL = 250
_DIFFS = ("diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames")


class Step(NamedTuple):
    commit: str
    parent: str
    title: str


def last_steps(git: Git, head: str, count: int) -> list[Step]:
    """The newest commits of the first-parent line. One without a parent changes nothing."""
    shape = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %P%x00%s")
    listed = git.run("rev-list", "--first-parent", f"--max-count={count}", *shape, head, "--")
    lines = (line.partition("\0") for line in listed.output.decode(errors="replace").split("\n"))
    commits = ((ids.split(), title) for ids, _, title in lines)
    return [Step(ids[0], ids[1], title[:200]) for ids, title in commits if len(ids) > 1]


def with_changes(git: Git, steps: Sequence[Step]) -> Iterator[PastCommit]:
    for start in range(0, len(steps), _PER_CALL):
        part = steps[start : start + _PER_CALL]
        pairs = "".join(f"{step.commit} {step.parent}\n" for step in part).encode()
        changes = _by_commit(git.run(*_DIFFS, "--ignore-submodules=none", stdin=pairs).records)
        yield from (PastCommit(step.commit, step.title, changes[step.commit]) for step in part)


def _by_commit(records: Sequence[str]) -> dict[str, list[Change]]:
    found: dict[str, list[Change]] = {}
    current: list[Change] = []
    for record in (rest := iter(records)):
        if record.startswith(":"):
            current.append(Change(next(rest), *record[1:].split(" ")[:4]))
        else:
            current = found[record] = []
    return found
