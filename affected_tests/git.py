"""The few git commands that reading a tree takes."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from affected_tests.errors import SelectionError

_TIMEOUT = 600
# `git rev-parse --local-env-vars`: inherited from a hook, these would beat `-C`.
_LOCAL_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_COUNT",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)


def run(repository: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Return what a git command prints, or raise `SelectionError` with git's complaint."""
    try:
        done = subprocess.run(
            _command(repository, *arguments),
            input=stdin,
            capture_output=True,
            env=_environment(),
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SelectionError(
            "git-failed", f"git could not be run: {error}", "Check that git is on PATH."
        ) from error
    if done.returncode != 0:
        raise _failure(repository, done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="surrogateescape")


def records(repository: Path, *arguments: str) -> list[str]:
    """Return the records of a command that was given `-z`."""
    return run(repository, *arguments).split("\0")[:-1]


def blobs(repository: Path, ids: Sequence[str]) -> Iterator[bytes]:
    """Yield the content of each blob in turn, so that only one is in memory at a time."""
    if not ids:
        return
    # The request is a file, so git never waits on us to write while we wait on it to read.
    with tempfile.TemporaryFile() as request:
        request.write("".join(f"{blob}\n" for blob in ids).encode())
        request.seek(0)
        with subprocess.Popen(
            _command(repository, "cat-file", "--batch", "--buffer"),
            stdin=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_environment(),
        ) as git:
            assert git.stdout is not None
            for blob in ids:
                match git.stdout.readline().split():
                    case [_, b"blob", size] if len(content := git.stdout.read(int(size))) == int(
                        size
                    ):
                        git.stdout.read(1)
                        yield content
                    case _:
                        raise _failure(repository, f"object {blob} cannot be read")


def _command(repository: Path, *arguments: str) -> list[str]:
    return ["git", "--no-replace-objects", "--no-optional-locks", "-C", str(repository), *arguments]


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _LOCAL_VARIABLES}
    return kept | {"LC_ALL": "C"}


def _failure(repository: Path, complaint: str) -> SelectionError:
    if "not a git repository" in complaint or "cannot change to" in complaint:
        return SelectionError(
            "not-a-repository",
            f"{repository} is not in a git repository.",
            "Run this in a repository, or name one with -C.",
        )
    return SelectionError(
        "git-failed",
        f"git failed in {repository}: {complaint}",
        "Check the repository with `git status` and `git fsck`.",
    )
