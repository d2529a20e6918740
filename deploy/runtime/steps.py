"""Commands and set-up steps, as a policy states them. No I/O."""

import shlex
from pathlib import PurePosixPath
from typing import Annotated, Protocol

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _runnable(command: tuple[str, ...] | str) -> tuple[str, ...] | str:
    words = (command,) if isinstance(command, str) else command
    if not words or not words[0].strip():
        raise ValueError("a command cannot be empty")
    if any("\0" in word for word in words):
        raise ValueError("a command cannot hold a NUL character")
    return command


def _in_tree(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or "\0" in text:
        raise ValueError(f"{text!r} must be a relative path that stays inside the tree")
    return str(path)


def _output(path: str) -> str:
    if path == "." or "*" in path:
        raise ValueError(f"{path!r} must name one file or folder that the step makes")
    return path


Command = Annotated[tuple[str, ...] | str, AfterValidator(_runnable)]
"""An argv, or a string for sh."""

TreePath = Annotated[str, AfterValidator(_in_tree)]
"""A normalised path from the root of a tree, which is `.` itself."""


class SetupStep(BaseModel):
    """A step that prepares a scratch tree or a release, reused while its inputs are unchanged."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    run: Command = Field(description="A list is argv; a string goes to sh.")
    cwd: TreePath = Field(default=".", description="Where it runs, from the repository's root.")
    inputs: tuple[TreePath, ...] = Field(
        default=(),
        description="Files, folders or globs that decide the outputs, from the repository's root. "
        "With none, the step runs every time.",
    )
    outputs: tuple[Annotated[TreePath, AfterValidator(_output)], ...] = Field(
        default=(),
        description="Untracked files or folders that it makes, from the repository's root. "
        "With none, the step runs every time.",
    )
    timeout: float = Field(default=1800, gt=0, allow_inf_nan=False, description="In seconds.")


def argv(command: Command) -> tuple[str, ...]:
    """Return the argument vector that runs a command."""
    return ("/bin/sh", "-c", command) if isinstance(command, str) else command


def spelled(command: Command) -> str:
    """Return a command as one would type it."""
    return command if isinstance(command, str) else shlex.join(command)


class Flag(Protocol):
    """A request to cancel, such as a `threading.Event`."""

    def is_set(self) -> bool: ...
