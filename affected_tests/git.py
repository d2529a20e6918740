"""The one place where the selector starts git."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from affected_tests.errors import SelectionError

_TIMEOUT = 600
# `git rev-parse --local-env-vars`, less the user's settings. A hook passes these on, and they
# would beat `-C`.
_LOCAL_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_DIR GIT_GRAFT_FILE "
    "GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_INTERNAL_SUPER_PREFIX GIT_NO_REPLACE_OBJECTS "
    "GIT_OBJECT_DIRECTORY GIT_PREFIX GIT_REPLACE_REF_BASE GIT_SHALLOW_FILE GIT_WORK_TREE"
)


def run(repository: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Return what a git command prints, or raise `SelectionError` with git's complaint."""
    with _start(repository, arguments, stdin, subprocess.PIPE) as git:
        try:
            output, errors = git.communicate(timeout=_TIMEOUT)
        except subprocess.TimeoutExpired:
            git.terminate()
            raise _failure(repository, f"no answer in {_TIMEOUT} s") from None
    if git.returncode != 0:
        raise _failure(repository, errors.decode(errors="replace").strip())
    return output.decode(errors="surrogateescape")


def records(repository: Path, *arguments: str) -> list[str]:
    """Return the records of a command that was given `-z`."""
    return run(repository, *arguments).split("\0")[:-1]


def blobs(repository: Path, ids: Sequence[str]) -> Iterator[bytes]:
    """Yield the content of each blob in turn, so that only one is in memory at a time."""
    if not ids:
        return
    request = "".join(f"{blob}\n" for blob in ids).encode()
    batch = ("cat-file", "--batch=%(objectsize)", "--buffer")
    with _start(repository, batch, request, subprocess.DEVNULL) as git:
        assert git.stdout is not None
        for blob in ids:
            size = git.stdout.readline().strip()
            content = git.stdout.read(int(size)) if size.isdigit() else None
            if content is None or git.stdout.read(1) != b"\n":
                raise _failure(repository, f"object {blob} cannot be read")
            yield content


def inherited_environment() -> dict[str, str]:
    """Return our environment, without a caller's idea of which repository is meant."""
    local = _LOCAL_VARIABLES.split()
    return {name: value for name, value in os.environ.items() if name not in local}


def is_in_repository(folder: Path) -> bool:
    """Git exits alike where it finds no repository and where it refuses one. This tells which."""
    above = (folder.resolve(), *folder.resolve().parents) if os.path.isdir(folder) else ()
    return any(os.path.exists(each / ".git") or is_git_directory(each) for each in above)


def is_git_directory(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))


def _start(
    repository: Path, arguments: Sequence[str], stdin: bytes, errors: int
) -> subprocess.Popen[bytes]:
    git = ["git", "--no-replace-objects", "--no-optional-locks", "-C", str(repository), *arguments]
    env = inherited_environment()
    # The request is a file, so git never waits on us to write while we wait on it to read.
    with tempfile.TemporaryFile() as file:
        file.write(stdin)
        file.seek(0)
        try:
            return subprocess.Popen(git, stdin=file, stdout=subprocess.PIPE, stderr=errors, env=env)
        except OSError as error:
            message = f"git could not be run: {error}"
            raise SelectionError("git-failed", message, "Check that git is on PATH.") from error


def _failure(repository: Path, complaint: str) -> SelectionError:
    if not is_in_repository(repository):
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
