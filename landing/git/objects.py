"""What a commit needs and a repository may lack: a partial clone's objects, and LFS files."""

import shutil
from contextlib import suppress
from functools import cache
from itertools import combinations
from pathlib import Path

from deploy.runtime.steps import Flag
from landing.errors import SetupError
from landing.git.gateway import Git, GitError

TRANSFER_TIMEOUT = 1800
ONLY_WHAT_IS_NAMED = ("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules")
"""Options with which a fetch changes no ref of the user's, whatever their settings."""
_LFS_RULE = ("-E", "^[^#].*[[:space:]]filter=lfs")


def provide(repository: Path, commit: str) -> None:
    """Fetch what a checkout of the commit would. The checkout reports what is missing still."""
    git = Git(repository)
    with suppress(SetupError):
        complete(repository, commit)
        if uses_lfs(git, commit):
            for remote in _remotes(git):
                with suppress(GitError):
                    fetch_lfs(git, remote, commit)
                    return


def is_partial(repository: Path) -> bool:
    return any(repository.glob("objects/pack/*.promisor"))


def complete(repository: Path, *commits: str) -> None:
    """In a partial clone, fetch these commits' trees and files. An isolated git cannot do so."""
    if not is_partial(repository):
        return
    git, before = Git(repository).at_root(), None
    listing = ("rev-list", "--objects", "--quiet", "--missing=print", "--no-walk", *commits, "--")
    # Trees come first, and only then is it known which files they hold.
    while missing := git.run(*listing).output.replace(b"?", b""):
        if missing == before:
            raise SetupError(
                "remote-unreachable",
                f"This is a partial clone, and files of {commits[0][:12]} cannot be fetched.",
                "Make `git fetch` work without a prompt.",
            )
        before = missing
        # As git's own lazy fetch does it: the remote must not assume that we have any of them.
        unaware = git.with_settings("fetch.negotiationAlgorithm=noop")
        for remote in _remotes(git):
            if git.setting(f"remote.{remote}.promisor") == "true":
                asked = (*ONLY_WHAT_IS_NAMED, "--filter=blob:none", "--stdin", "--", remote)
                unaware.run("fetch", *asked, stdin=missing, ok=None, timeout=TRANSFER_TIMEOUT)


def complete_for_merge(repository: Path, *sides: str) -> None:
    """A merge also reads its base, and where there are several, theirs in turn."""
    if is_partial(repository):
        complete(repository, *sides)
        for pair in combinations(sides, 2):
            if bases := Git(repository).run("merge-base", "--all", *pair, ok=(0, 1)).text.split():
                complete_for_merge(repository, *bases)


def uses_lfs(git: Git, commit: str) -> bool:
    search = ("grep", "-q", *_LFS_RULE, commit, "--", ":(top,glob)**/.gitattributes")
    return git.with_patterns().run(*search, ok=(0, 1)).code == 0


def fetch_lfs(git: Git, remote: str, commit: str, cancel: Flag | None = None) -> None:
    _lfs(git).run("lfs", "fetch", remote, commit, timeout=TRANSFER_TIMEOUT, cancel=cancel)


def push_lfs(git: Git, remote: str, ref: str, old: str, new: str) -> None:
    """Do the work of LFS's pre-push hook, since no hook runs."""
    # A commit on the way to `new` may have LFS files, though `new` has none.
    if uses_lfs(git, new) or (lfs_storage(git.directory).exists() and shutil.which("git-lfs")):
        update = f"{ref} {new} {ref} {old}\n".encode(errors="surrogateescape")
        _lfs(git).run("lfs", "pre-push", remote, stdin=update, timeout=TRANSFER_TIMEOUT)


@cache
def lfs_storage(repository: Path) -> Path:
    return repository / (Git(repository).setting("lfs.storage") or "lfs")


@cache
def sharing(repository: Path) -> str:
    """The `core.sharedRepository` that an isolated git must keep to when it writes there."""
    return Git(repository).setting("core.sharedRepository") or "false"


def _lfs(git: Git) -> Git:
    return git.at_root().with_patterns()


def _remotes(git: Git) -> list[str]:
    return sorted(git.run("remote").text.split(), key=lambda remote: remote != "origin")
