"""What a row of the table is. To add one, put it in `ROWS` of a file beside this."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Change:
    files: dict[str, str | None]
    """None deletes a file."""
    is_good: bool


def good(files):
    return Change(files, True)


def bad(files):
    return Change(files, False)


@dataclass(frozen=True)
class Row:
    files: dict[str, str]
    plain: str
    """What the project's own developer would type in a fresh clone."""
    changes: list[Change]
    """Each is made on trunk as the earlier ones have left it."""
    policy: str | None = None
    """None for the one that `landing init` drafts."""
    first: str = "true"
    """Run before the first commit, to write lock files."""
    needs: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    """For the plain command."""
    installs: int | None = None
    """How many times the lane may run a set-up step, over all the changes."""
