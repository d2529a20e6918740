"""A landing's own merge."""

from collections.abc import Sequence
from dataclasses import dataclass

from deploy.model.text import listed
from landing.errors import RefusedError
from landing.git.gateway import Git, GitError
from landing.git.merger import Conflict
from landing.git.repository import Repository, Revision, common_directory
from landing.lane.context import Lane
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.model.wording import conflict
from landing.policy.classify import Change


@dataclass(frozen=True)
class Merge:
    base: str
    commit: str
    tree: str
    changes: tuple[Change, ...]
    restores: tuple[int, ...] = ()
    """The reverted landings whose content it brings back."""


def merge_landing(
    lane: Lane, base: str, landing: Landing, reverted: Sequence[Landing]
) -> Merge | Conflict:
    name = f" {landing.branch}" if landing.branch else ""
    message = f"Land{name}: {landing.title}\n\nLanding-Id: {landing.id}\n"
    builds_on = () if landing.reverts else reverted  # a revert only ever takes away
    return merge(lane, base, landing.commit, landing.branch, message, builds_on)


def merge(
    lane: Lane,
    base: str,
    commit: str,
    branch: str | None,
    message: str,
    reverted: Sequence[Landing],
) -> Merge | Conflict:
    """Merge a commit onto `base`, first undoing the revert of each landing that it builds on."""
    lacks = set(lane.repository.commits(commit, base)) if reverted else set()
    unseen = (each for each in reverted if each.revert_commit in lacks)
    restored = [each for each in unseen if _brings_back(lane, commit, branch, each)]
    ours = base
    for landing in restored:
        tree = lane.merger.apply(ours, f"{landing.merged}^1", f"{landing.merged}")
        if isinstance(tree, Conflict):
            return tree
        ours = lane.merger.commit(tree, f"Restore landing {landing.id}", base)
    tree = lane.merger.merge(ours, commit)
    if isinstance(tree, Conflict):
        return tree
    merged = lane.merger.commit(tree, message, *dict.fromkeys((base, commit)))
    changes = tuple(lane.repository.changes(base, merged))
    return Merge(base, merged, tree, changes, tuple(each.id for each in restored))


def _brings_back(lane: Lane, commit: str, branch: str | None, reverted: Landing) -> bool:
    contains = lane.repository.contains
    assert reverted.merged is not None
    assert reverted.revert_commit is not None
    if not contains(commit, reverted.commit):
        return False
    if not contains(commit, reverted.merged) or (branch is not None and branch == reverted.branch):
        return True
    # Any branch cut from trunk before the revert contains it. That alone must not redeploy it.
    fork = lane.repository.merge_base(commit, reverted.revert_commit) or reverted.merged
    touched = {change.path for change in lane.repository.changes(fork, commit)}
    return any(each.path in touched for each in reverted.paths)


def resolve(lane: Lane, ref: str | Revision, trunk: str) -> Revision:
    """Find the caller's ref, and make sure that the lane's repository has its commit."""
    if isinstance(ref, Revision):  # The lane made it, from a proposal.
        return ref
    revision = Repository(Git(lane.caller.directory)).resolve(ref)
    if lane.caller.separate_clone:
        clone = common_directory(lane.caller.directory)
        try:
            lane.repository.fetch_with_lfs(str(clone), revision.commit)
        except GitError:
            # An LFS file that the clone lacks may be on a remote, where a checkout looks for it.
            if lane.repository.commit_of(revision.commit) is None:
                raise
    if lane.repository.merge_base(trunk, revision.commit) is None:
        raise RefusedError(
            "unrelated-history",
            f"{ref} shares no history with {lane.trunk.branch}.",
            f"Make the change on a branch that starts from {lane.trunk.branch}.",
        )
    return revision


def uncommitted_work(lane: Lane, revision: Revision) -> tuple[str, ...]:
    checkout = Repository(Git(lane.caller.directory))
    paths = checkout.uncommitted()
    if not paths or checkout.commit_of("HEAD") != revision.commit:
        return ()
    return (f"Uncommitted work is not included: {listed(paths)}. Only commits land.",)


def trial_merge(lane: Lane, revision: Revision, trunk: str) -> Merge:
    """The merge that a landing of this commit would get now. A conflict is refused."""
    with lane.store.read() as reader:
        reverted = reader.find(LANDINGS, "reverted")
    merged = merge(lane, trunk, revision.commit, revision.branch, "Trial merge", reverted)
    if isinstance(merged, Conflict):
        reply = conflict(merged.paths)
        raise RefusedError(reply.reason, reply.message, reply.next or "")
    return merged
