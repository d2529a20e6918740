"""What the lane has put into each workspace. It describes files on disk, and lives beside them.

The supervisor must be able to use it while the store is away. If it is lost, edits that have yet
to land are captured a second time, and none is lost.
"""

import os
from pathlib import Path

from pydantic import BaseModel

from deploy.model.deploys import Deploy
from deploy.model.folders import Folders
from deploy.releases.state_problems import workspace_problems
from eventstore import codec
from landing.workspace import rules
from landing.workspace.rules import Capture, Layout


class Tree(BaseModel):
    """A release that may hold edits: the one that runs, and the last until the next is ready."""

    deploy: Deploy
    holds: Layout
    """Whatever differs from this is the agent's, and is not captured yet."""
    moving_to: Layout | None = None
    """Recorded before the first file is written, so that a kill is not mistaken for an edit."""
    is_ready: bool = False
    runs_edits: bool = False
    """Whether its process has started on code that had yet to land."""
    withheld: dict[str, str] = {}
    edited_since: float | None = None
    looked_at: float = 0
    """The time of the latest edit that a capture has seen."""


class Ledger(BaseModel):
    trees: dict[str, Tree] = {}
    current: str | None = None
    captures: list[Capture] = []
    """Oldest first, until each is deployed or dropped."""
    latest: int | None = None
    """The landing of the latest capture."""
    trouble: str | None = None


def file_of(folders: Folders) -> Path:
    return folders.workspace / "ledger.json"


def read(folders: Folders) -> Ledger:
    try:
        ledger = codec.loads(Ledger, file_of(folders).read_bytes())
    except (FileNotFoundError, ValueError):
        return Ledger()
    for name in list(ledger.trees):
        if not (mark_of(folders, name).exists() and (folders.releases / name).is_dir()):
            del ledger.trees[name]
    return ledger


def mark_of(folders: Folders, release: str) -> Path:
    """It is gone if the release was deleted and built again, and so holds no capture."""
    return folders.tracking(release) / "entered"


def write(folders: Folders, ledger: Ledger) -> None:
    current = ledger.trees.get(ledger.current or "")
    problems = list(rules.problems(current.withheld if current else {}, ledger.trouble))
    _replace(file_of(folders), codec.dumps(ledger))
    _replace(workspace_problems(folders), codec.dumps(problems))


def _replace(file: Path, text: str) -> None:
    if file.exists() and file.read_bytes() == text.encode():
        return
    file.parent.mkdir(exist_ok=True)
    with file.with_suffix(".new").open("w") as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, file)
