"""One secret for each role, kept in the lane's home and never in the log."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from landing.lane.context import Lane

Role = Literal["agent", "supervisor", "operator"]
ROLES: tuple[Role, ...] = get_args(Role)


def token(lane: Lane, role: Role, rotate: bool = False) -> str:
    """The role's token, made on first use. Rotating it ends the old one at once."""
    if rotate or role != "agent":
        lane.require_operator(f"{'replace' if rotate else 'read'} the {role}'s token")
    file = _file(lane, role)
    if rotate or not _read(file):
        _make(file, replace=rotate or file.exists())
    return _read(file).decode(errors="replace")


def role_of(lane: Lane, offered: str) -> Role | None:
    given = offered.encode(errors="replace")
    matches = (role for role in ROLES if secrets.compare_digest(given, _read(_file(lane, role))))
    return next(matches, None) if given else None


def _file(lane: Lane, role: Role) -> Path:
    return lane.manifest.home / "tokens" / role


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes().strip()
    except FileNotFoundError:
        return b""


def _make(file: Path, replace: bool) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        aside = Path(folder, file.name)
        aside.touch(mode=0o600)
        aside.write_text(f"{file.name}-{secrets.token_urlsafe(32)}\n")
        # Of two that make the first token at once, one wins and both print the winner's.
        with suppress(FileExistsError):
            (os.replace if replace else os.link)(aside, file)
