"""The agent's own git directory. It outlives releases, and the one that runs links to it.

It borrows the repository's objects and has no remote, so nothing done in it reaches the repository.
A capture takes the files as they are: HEAD gives it only a history.
"""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from deploy.model.folders import Folders
from deploy.releases import written
from deploy.releases.hot import is_shared
from deploy.releases.release import Release
from deploy.runtime.files import remove
from landing.git.gateway import Git
from landing.git.isolated import borrow
from landing.git.repository import Repository
from landing.lane.manifest import Manifest

_IDENTITY = {"user.name": "Agent", "user.email": "agent@localhost"}
"""Where the repository has none to lend."""


class Checkout:
    def __init__(self, folders: Folders, manifest: Manifest) -> None:
        self.directory = folders.workspace / "git"
        self.repository = Repository(Git(self.directory, isolated=True))
        self._manifest = manifest
        self._branch = f"refs/heads/{manifest.trunk}"

    def create(self, commit: str) -> None:
        if self.directory.is_dir():
            return
        self.directory.parent.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self.directory.parent))
        borrow(draft, commit, [self._manifest.repository])
        git, lanes = Git(draft, isolated=True), Git(self._manifest.repository)
        git.run("update-ref", self._branch, commit)
        git.run("symbolic-ref", "HEAD", self._branch)
        git.run("config", "core.excludesFile", str(self.directory / "ignored"))
        for name, default in _IDENTITY.items():
            git.run("config", name, lanes.run("config", "--get", name, ok=None).text or default)
        draft.rename(self.directory)

    def attach(self, release: Release) -> None:
        """Call this while no process runs: the locks are then those of one that was killed."""
        self.create(release.commit)
        for lock in (*self.directory.glob("*.lock"), *self.directory.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)
        (self.directory / "ignored").write_bytes(ignored(release, self._manifest))
        (self.directory / "landing-repo").unlink(missing_ok=True)
        (self.directory / "landing-repo").symlink_to(self._manifest.folder)  # For `landing` there.
        if not (link := release.path / ".git").is_symlink():
            remove(link)
            link.symlink_to(self.directory)
        for path in release.settings.shared:
            if not os.path.lexists(link := release.path / path):  # As after `git clean -x`.
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(release.folders.shared / path)

    def detach(self, release: Release) -> None:
        if (link := release.path / ".git").is_symlink():
            link.unlink()

    def ahead_of(self, commit: str) -> str | None:
        """HEAD, if it has commits that this one lacks."""
        head = self.repository.commit_of("HEAD")
        return None if head is None or self.repository.contains(commit, head) else head

    def move_to(self, release: Release, commit: str, index: Path, keep_staged: bool) -> None:
        """Like `git reset --mixed`. `index` is one of that commit, which knows these files."""
        own, draft = self.directory / "index", self.directory / "index.next"
        places = {"GIT_DIR": self.directory, "GIT_WORK_TREE": release.path, "GIT_INDEX_FILE": draft}
        git = Git(release.path, {name: str(path) for name, path in places.items()}, isolated=True)
        if keep_staged := keep_staged and own.exists():
            shutil.copy2(own, draft)
            keep_staged = git.run("read-tree", "-m", "-i", "HEAD", commit, ok=None).code == 0
        if not keep_staged:
            shutil.copy2(index, draft)
        # The files that seed a shared path lie behind a link, where git would call them deleted.
        seeds = [path for path in git.run("ls-files", "-z").records if is_shared(release, path)]
        names = os.fsencode("".join(f"{path}\0" for path in seeds))
        git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=names)
        git.run("update-index", "-q", "--refresh", ok=None)
        draft.replace(own)
        # A stale branch would undo later landings when the agent returns to it.
        branch = self.repository.commit_of(self._branch)
        is_behind = branch is None or self.repository.contains(commit, branch)
        for ref in ("HEAD", *[self._branch] * is_behind):
            git.run("update-ref", "-m", "landing: deploy", ref, commit, ok=None)
        tags = ("--", str(self._manifest.repository), "+refs/tags/*:refs/tags/*")
        Git(self.directory).run("fetch", "--no-prune", "--no-write-fetch-head", *tags, ok=None)


def ignored(release: Release, manifest: Manifest) -> bytes:
    """What git is to ignore in a workspace, beyond its .gitignore files."""
    outputs = (output for step in release.deploy.spec.setup for output in step.outputs)
    paths = (path.rstrip("/") for path in (*release.settings.shared, *outputs))
    rules = [*written.CACHES, *("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in paths)]
    owners = b""
    with suppress(FileNotFoundError):
        owners = (manifest.repository / "info" / "exclude").read_bytes()
    return owners + os.fsencode("".join(f"\n{rule}" for rule in rules))
