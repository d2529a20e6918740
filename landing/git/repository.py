"""Questions about a repository, and the private refs that keep its objects alive."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from affected_tests.git import CHUNK, blobs, bounded, is_git_directory, is_in_repository
from deploy.runtime.steps import Flag
from landing.errors import SetupError
from landing.git import objects
from landing.git.gateway import Git, GitError, complaint_in
from landing.policy.classify import Change

PINS = "refs/landing/pins"
CANDIDATES = "refs/landing/candidates"
_SOURCE = "landing-source"
_DIFF = ("diff-tree", "-r", "-z", "--ignore-submodules=none", "--no-ext-diff", "--no-textconv")


@dataclass(frozen=True)
class Revision:
    commit: str
    branch: str | None
    title: str


def common_directory(directory: Path) -> Path | None:
    """The git directory that all worktrees share, or None outside a repository."""
    git = Git(directory)
    if is_git_directory(directory):
        # Let git find it, and so check its owner. What `safe.bareRepository` guards against is a
        # bare repository among the files of another.
        git = Git(directory / "refs")
        if directory.name == ".git" or not is_in_repository(directory.resolve().parent):
            git = git.with_settings("safe.bareRepository=all")
    answer = git.run("rev-parse", "--git-common-dir", ok=None)
    if answer.code == 0:
        return (git.directory / answer.text).resolve()
    if not is_in_repository(directory):
        return None
    raise GitError("rev-parse", answer.complaint)


class Repository:
    """A repository as seen from one folder, which matters only for HEAD and the files on disk."""

    def __init__(self, git: Git) -> None:
        self.git = git

    def commit_of(self, name: str) -> str | None:
        """The commit that a full ref name or an id names, if there is one."""
        peeled = f"{name}^{{commit}}"
        answer = self.git.run("rev-parse", "-q", "--verify", "--end-of-options", peeled, ok=None)
        return answer.text if answer.code == 0 and not answer.text.startswith("^") else None

    def resolve(self, ref: str) -> Revision:
        """What a user's ref names. A branch beats a tag of the same name."""
        commit, branch = (None, None) if "\0" in ref else self._branch_or_commit(ref)
        if commit is None:
            raise SetupError(
                "unknown-ref",
                f"{ref!r} names no commit in {self.git.directory}.",
                "Commit your work, then name its branch. `git branch` lists them.",
            )
        return Revision(commit, branch, self.title(commit))

    def _branch_or_commit(self, ref: str) -> tuple[str | None, str | None]:
        name = ref.removeprefix("refs/heads/")
        if ref in ("HEAD", "@"):
            head = self.git.run("symbolic-ref", "-q", "HEAD", ok=None).text
            return self.commit_of("HEAD"), head.removeprefix("refs/heads/") or None
        exact = self.git.run("show-ref", "--verify", "--hash", f"refs/heads/{name}", ok=None)
        return (exact.text, name) if exact.code == 0 else (self.commit_of(ref), None)

    def title(self, commit: str) -> str:
        shape = ("--no-commit-header", "--encoding=UTF-8", "--format=%s")
        shown = self.git.run("rev-list", "-1", *shape, commit, "--")
        return shown.output.decode(errors="replace").strip()[:200]

    def tree_of(self, commit: str) -> str:
        return self.git.run("rev-parse", f"{commit}^{{tree}}").text

    def read(self, commit: str, path: str) -> bytes | None:
        """A file's bytes, or past 16 MiB a stand-in for them. None if there is no such file."""
        with self.git.start("cat-file", "blob", f"{commit}:{path}") as process:
            output = process.stdout
            assert output is not None
            content = bounded(iter(lambda: output.read(CHUNK), b""))
            _, errors = process.communicate()
        if process.returncode == 0:
            return content
        # A file that is listed and cannot be read, as in a partial clone, is not an absent one.
        listed = self.git.run("ls-tree", "--full-tree", commit, "--", path, ok=None)
        if listed.text.startswith("100"):
            raise GitError("cat-file", complaint_in(errors))
        return None

    def link_targets(self, changes: Sequence[Change]) -> dict[str, bytes]:
        links = {change.path: change.new_id for change in changes if change.new_mode == "120000"}
        targets = blobs(self.git.directory, list(links.values()))
        return {path: target[:8192] for path, target in zip(links, targets, strict=True)}

    def files(self, commit: str) -> list[str]:
        return self.git.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).records

    def changes(self, old: str, new: str) -> list[Change]:
        return self._changes(old, new)

    def changes_on_the_way(self, old: str, new: str) -> list[Change]:
        """Those of each commit that `new` has and `old` lacks. Merges show none."""
        commits = "".join(f"{commit}\n" for commit in self.commits(old, new))
        return self._changes("--stdin", "--no-commit-id", "--root", stdin=commits.encode())

    def _changes(self, *between: str, stdin: bytes = b"") -> list[Change]:
        records = self.git.run(*_DIFF, "--no-renames", *between, stdin=stdin).records
        return [
            Change(path, *details.removeprefix(":").split(" ")[:4])
            for details, path in zip(records[::2], records[1::2], strict=True)
        ]

    def contains(self, commit: str, ancestor: str) -> bool:
        """A commit that has since been pruned is in nobody's history."""
        answer = self.git.run("merge-base", "--is-ancestor", ancestor, commit, ok=None)
        if answer.code > 1 and self.commit_of(ancestor) is not None:
            raise GitError("merge-base", answer.complaint)
        return answer.code == 0

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git.run("merge-base", one, other, ok=(0, 1)).text or None

    def commits(self, since: str, until: str, *options: str) -> list[str]:
        """The commits that `until` has and `since` lacks, oldest first."""
        return self.git.run("rev-list", "--reverse", f"{since}..{until}", *options).text.split()

    def landing_id(self, commit: str) -> int | None:
        trailer = "--format=%(trailers:key=Landing-Id,valueonly)"
        said = self.git.run("rev-list", "-1", "--no-commit-header", trailer, commit).text.strip()
        return int(said) if said.isdecimal() else None

    def uncommitted(self, untracked: bool = True) -> list[str]:
        """The paths with uncommitted work in this folder's checkout, if it has one."""
        which = f"--untracked-files={'normal' if untracked else 'no'}"
        answer = self.git.run("status", "--porcelain", "-z", "--no-renames", which, ok=None)
        return [record[3:] for record in answer.records]

    def fetch(self, source: str, wanted: str, timeout: float, cancel: Flag | None = None) -> None:
        # Without --refmap, a mirror's own branch would be overwritten as well.
        asked = (*objects.ONLY_WHAT_IS_NAMED, "--refmap=", "--", source, wanted)
        self.git.at_root().run("fetch", *asked, timeout=timeout, cancel=cancel)

    def fetch_with_lfs(self, url: str, commit: str, cancel: Flag | None = None) -> None:
        """Bring a commit and its LFS files from a repository that is not one of our remotes."""
        # Not on the command line, where anyone could read a password.
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        remote = {
            "GIT_CONFIG_COUNT": str(count + 1),
            f"GIT_CONFIG_KEY_{count}": f"remote.{_SOURCE}.url",
            f"GIT_CONFIG_VALUE_{count}": url,
        }
        git = Git(self.git.directory, remote)
        Repository(git).fetch(_SOURCE, commit, objects.TRANSFER_TIMEOUT, cancel)
        if objects.uses_lfs(git, commit):
            # A folder is asked itself: the server that .lfsconfig names may not have them yet.
            here = [f"lfs.url={Path(url).as_uri()}"] if url.startswith("/") else []
            objects.fetch_lfs(git.with_settings(*here), _SOURCE, commit, cancel)

    def pin(self, kind: str, commit: str) -> None:
        """Keep a commit from `git gc`, whatever happens to its branch."""
        self.git.run("update-ref", f"{kind}/{commit}", commit)

    def unpin(self, kind: str, commits: Iterable[str]) -> None:
        """Failing here costs only a little space, so it is not an error."""
        if orders := "".join(f"delete {kind}/{commit}\n" for commit in sorted(set(commits))):
            self.git.run("update-ref", "--stdin", stdin=os.fsencode(orders), ok=None)

    def pinned(self, kind: str) -> list[str]:
        return self.git.run("for-each-ref", "--format=%(objectname)", kind).text.split()
