"""What `landing doctor` asks of git: whether trunk can move, and as its user expects."""

import os
from collections.abc import Iterator

from landing.git import objects
from landing.git.checkouts import checkouts_of, unfinished_work
from landing.git.gateway import GitError, require_recent_git
from landing.git.trunk import RemoteTrunk
from landing.lane.context import Lane
from landing.onboarding.rules.findings import Finding, problem, sound, warning


def examine(lane: Lane) -> Iterator[Finding]:
    require_recent_git()
    trunk, head = lane.trunk, lane.trunk.fetch()
    moving = _push(lane, trunk, head) if isinstance(trunk, RemoteTrunk) else _in_the_way(lane)
    found = [*moving, *_incomplete(lane, head)]
    version = lane.repository.git.run("version").text
    yield from found or [sound("git", f"{trunk.branch} is free to move, with {version}.")]


def _in_the_way(lane: Lane) -> Iterator[Finding]:
    common, ref = lane.manifest.repository, f"refs/heads/{lane.trunk.branch}"
    checkouts = checkouts_of(lane.repository, ref)
    if obstacle := unfinished_work(common, ref, checkouts):
        message = f"Trunk cannot move, because {obstacle.cause}"
        yield problem("git", "checkout-dirty", message, "Finish it, or abort it.")
    of_refs = (common / f"{name}.lock" for name in (ref, "reftable/tables.list"))
    for lock in filter(os.path.exists, [*of_refs, *(each.lock for each in checkouts)]):
        next_step = "If no git command is running, delete it."
        yield problem("git", "git-locked", f"Trunk cannot move while {lock} exists.", next_step)


def _push(lane: Lane, trunk: RemoteTrunk, head: str) -> Iterator[Finding]:
    try:
        trunk.push(head, "--dry-run")
    except GitError as error:
        next_step = f"Make `git push {lane.manifest.remote}` work without a prompt, for this user."
        yield problem("git", "trunk-refused", f"A trial push failed: {error.complaint}", next_step)
    git = lane.repository.git
    if git.setting("commit.gpgSign") == "true":
        message = "Your commits are signed, and the lane's merge commits are not."
        next_step = "If the remote demands signatures, exempt the lane's pushes."
        yield warning("git", "merges-unsigned", message, next_step)
    if _has_pre_push_hook(lane):
        message = "The lane pushes without running your pre-push hook."
        yield warning("git", "hook-skipped", message, "Make what it tests a [[check]].")


def _has_pre_push_hook(lane: Lane) -> bool:
    """Other than the three lines that git-lfs installs, whose work the lane does."""
    # The last but one, since the lane's own setting comes last.
    paths = lane.repository.git.run("config", "-z", "--path", "--get-all", "core.hooksPath").records
    folder = lane.manifest.folder / paths[-2] if paths[1:] else lane.manifest.repository / "hooks"
    if not os.access(hook := folder / "pre-push", os.X_OK):
        return False
    return any(line and b"lfs" not in line for line in hook.read_bytes().splitlines()[1:])


def _incomplete(lane: Lane, head: str) -> Iterator[Finding]:
    git, repository = lane.repository.git, lane.manifest.repository
    if git.run("rev-parse", "--is-shallow-repository").text == "true":
        message = "This is a shallow clone, and merging needs the whole history."
        yield problem("git", "shallow-clone", message, "Run `git fetch --unshallow`.")
    if lane.manifest.broker and objects.is_partial(repository):
        message = "This is a partial clone, and workers cannot fetch history that it lacks."
        yield problem("git", "partial-clone", message, "Run the lane in a full clone.")
    objects.complete(repository, head)
    if objects.uses_lfs(git, head) and git.run("lfs", "version", ok=None).code != 0:
        message = "Trunk has Git LFS files, and git-lfs is not installed."
        yield problem("git", "lfs-missing", message, "Install git-lfs.")
