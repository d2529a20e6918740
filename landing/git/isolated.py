"""Git for scratch trees, which no configuration, hook or inherited variable can sway."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from landing.git import objects
from landing.git.gateway import Git, GitError


class TreeError(Exception):
    """A commit could not be laid out on disk. The message says why."""


def git(
    directory: Path,
    tree: Path,
    *arguments: str,
    stdin: bytes = b"",
    keep_open: Sequence[int] = (),
    timeout: float = 1800,
) -> str:
    """Run git on a git directory of our own and its files, and return what it prints."""
    places = {"GIT_DIR": str(directory), "GIT_WORK_TREE": str(tree)}
    isolated = Git(tree, places, isolated=True, keep_open=keep_open)
    try:
        return isolated.run(*arguments, stdin=stdin, timeout=timeout).text
    except GitError as error:
        raise TreeError(" ".join(error.complaint.split())[-600:]) from None


def create_bare(directory: Path, algorithm: str) -> None:
    options = ("--bare", "--template=", f"--object-format={algorithm}")
    Git(directory, isolated=True).run("init", *options)


def algorithm_of(commit: str) -> str:
    return "sha256" if len(commit) == 64 else "sha1"


def borrow(directory: Path, commit: str, repositories: Sequence[Path]) -> None:
    """Make a git directory that is at `commit` and reads the objects of other repositories.

    It is what `clone --shared` would make, without the refs and without starting a process.
    """
    (directory / "refs").mkdir(parents=True)
    (directory / "objects" / "info").mkdir(parents=True)
    sources = "".join(_quoted(repository / "objects") + "\n" for repository in repositories)
    (directory / "objects" / "info" / "alternates").write_bytes(os.fsencode(sources))
    (directory / "HEAD").write_text(f"{commit}\n")
    if (repositories[0] / "shallow").exists():
        shutil.copyfile(repositories[0] / "shallow", directory / "shallow")
    (directory / "config").write_bytes(
        os.fsencode(
            "[core]\nrepositoryformatversion = 1\n"
            f"[extensions]\nobjectformat = {algorithm_of(commit)}\n"
            f"[lfs]\nstorage = {_quoted(objects.lfs_storage(repositories[0]))}\n"
            '[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n'
        )
    )


def copy_tags(directory: Path, repository: Path) -> None:
    """Give a new git directory what `git describe` needs of the repository that it borrows from."""
    tags = Git(repository).run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (directory / "packed-refs").write_bytes(tags.output)


def _quoted(path: Path) -> str:
    text = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{text}"'
