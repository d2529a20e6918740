"""The one place where the selector starts git."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

from affected_tests.errors import SelectionError

LARGEST_FILE = 16 << 20
TOO_LARGE = b"\0too large to read, with SHA-256 "
"""How a larger file reads. Then come its digest, so that different files differ, and its start."""
CHUNK = 1 << 20
STREAMING = (
    f"core.bigFileThreshold={LARGEST_FILE}",
    "core.packedGitWindowSize=16m",
    "core.packedGitLimit=128m",
)
"""Settings with which git itself does not hold a large file whole."""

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
    return map(bounded, streams(repository, ids))


def streams(repository: Path, ids: Sequence[str]) -> Iterator[Iterator[bytes]]:
    """Yield each blob as chunks. A chunk ends with a line, unless that line is very long."""
    if not ids:
        return

    def chunks(output: IO[bytes], blob: str) -> Iterator[bytes]:
        size = output.readline().strip()
        left = int(size) if size.isdigit() else -1
        while left > 0 and (chunk := output.read(min(left, CHUNK))):
            chunk += output.readline(min(left - len(chunk), 4096))
            left -= len(chunk)
            yield chunk
        if left or output.read(1) != b"\n":
            raise _failure(repository, f"object {blob} cannot be read")

    request = "".join(f"{blob}\n" for blob in ids).encode()
    batch = ("cat-file", "--batch=%(objectsize)", "--buffer")
    with _start(repository, batch, request, subprocess.DEVNULL) as git:
        assert git.stdout is not None
        for blob in ids:
            yield (stream := chunks(git.stdout, blob))
            for _ in stream:  # what the caller left unread
                pass


def bounded(chunks: Iterable[bytes]) -> bytes:
    """Join a file's chunks, unless it is too large to hold."""
    held, size = [], 0
    for chunk in (rest := iter(chunks)):
        held.append(chunk)
        if (size := size + len(chunk)) > LARGEST_FILE:
            return TOO_LARGE + sha256(chain(held, rest)).encode() + b"\n" + held[0]
    return b"".join(held)


def sha256(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def inherited_environment() -> dict[str, str]:
    """Return our environment, without a caller's idea of which repository is meant."""
    local = _LOCAL_VARIABLES.split()
    return {name: value for name, value in os.environ.items() if name not in local}


def is_in_repository(folder: Path) -> bool:
    """Git exits alike where it finds no repository and where it refuses one. This tells which."""
    above = (folder.resolve(), *folder.resolve().parents) if os.path.isdir(folder) else ()
    return any(os.path.exists(each / ".git") or is_git_directory(each) for each in above)


def is_git_directory(folder: Path) -> bool:
    has = [os.path.exists(folder / name) for name in (".git", "HEAD", "objects", "refs")]
    return has == [False, True, True, True]


def locating(folder: Path) -> list[str]:
    """Git's options for a folder. `safe.*` settings may refuse a git directory unless named."""
    return ["-C", str(folder), *(["--bare"] if is_git_directory(folder) else [])]


def _start(
    repository: Path, arguments: Sequence[str], stdin: bytes, errors: int
) -> subprocess.Popen[bytes]:
    settings = [word for setting in STREAMING for word in ("-c", setting)]
    options = ["--no-replace-objects", "--no-optional-locks", *settings, *locating(repository)]
    git, env = ["git", *options, *arguments], inherited_environment()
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
