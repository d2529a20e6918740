"""What differs in a release's files, and the commit of it.

Both are found with a git directory of the lane's own, so nothing that the agent does to its index
or settings hides an edit, and no object enters the repository before it is searched for secrets.
"""

import json
import os
import shutil
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from affected_tests.git import LARGEST_FILE, TOO_LARGE, blobs
from deploy.model.spec import is_under
from deploy.releases.hot import is_shared
from deploy.releases.release import Release
from deploy.releases.written import CACHE_MARKS
from landing.git.gateway import Git, GitError
from landing.git.isolated import borrow
from landing.git.merger import IDENTITY
from landing.git.repository import Repository
from landing.lane.manifest import Manifest
from landing.workspace.checkout import Checkout, ignored
from landing.workspace.leaks import SecretSearch, is_new_env_file

MOST_NEW_FILES = 2000
LIKELY_SECRET = "a likely secret"


class Edits:
    def __init__(self, release: Release, manifest: Manifest, lock: Sequence[int] = ()) -> None:
        self.directory = release.folders.tracking(release.name)
        self._release, self._root, self._manifest = release, release.path, manifest
        self._checkout = Checkout(release.folders, manifest)
        self._objects = Repository(Git(self.directory, IDENTITY, isolated=True))
        self._lock = lock

    def prepare(self) -> None:
        """Note what the build has made or changed."""
        commit = self._release.commit
        self._checkout.create(commit)
        borrow(self.directory, commit, [self._manifest.repository, self._checkout.directory])
        (self.directory / "built").write_text(json.dumps(list(self._differing(commit))))

    def index_of(self, commit: str) -> Path:
        """An index of a commit, which knows at a glance the files that are as it has them."""
        index, note = self.directory / "index", self.directory / "index-of"
        (self.directory / "index.lock").unlink(missing_ok=True)  # A live git would hold our lock.
        if not note.exists() or note.read_text() != commit:
            note.unlink(missing_ok=True)
            self._git().run("read-tree", "--reset", commit)
            note.write_text(commit)
        self._git().run("update-index", "-q", "--refresh", ok=None)
        return index

    def since(self, commit: str, head: str | None) -> dict[str, bool]:
        """The paths that differ from a commit, and whether each is new. `head` may add some."""
        found = self._differing(commit)
        for change in self._objects.changes(commit, head) if head else ():
            if change.added and self._file(change.path):  # It was committed, though ignored.
                found[change.path] = True
        built = self._release.folders.launcher(self._release.name).stat().st_mtime_ns
        for path in found.keys() & json.loads((self.directory / "built").read_text()):
            if (file := self._file(path)) is None or file.st_mtime_ns <= built:
                del found[path]
        marks = (PurePosixPath(path) for path, is_new in found.items() if is_new)
        caches = [str(path.parent) for path in marks if path.name in CACHE_MARKS]
        return {
            path: is_new
            for path, is_new in sorted(found.items())
            if not (is_shared(self._release, path) or any(is_under(path, c) for c in caches))
        }

    def latest(self, paths: Collection[str]) -> float:
        """When the last of these changed. For a deleted one, its folder tells."""
        times = [0.0]
        for path in paths:
            for place in (PurePosixPath(path), *PurePosixPath(path).parents):
                with suppress(OSError):
                    times.append((self._root / place).lstat().st_ctime)
                    break
        return max(times)

    def tree(self, commit: str, paths: dict[str, bool]) -> tuple[str, dict[str, str]]:
        """A commit's tree with these files as they are now. Also which are withheld, and why."""
        are_many = sum(paths.values()) > MOST_NEW_FILES
        withheld = {
            path: why
            for path, is_new in paths.items()
            if (why := self._flaw(path, is_one_of_many=is_new and are_many))
        }
        while True:
            tree = self._write(commit, paths.keys() - withheld.keys())
            if not (leaks := dict(self._leaks(commit, tree))):
                return tree, withheld
            withheld |= leaks

    def may_bring(self, commit: str, head: str) -> bool:
        """Whether the agent's own commits can be the capture's history."""
        if self._objects.merge_base(commit, head) is None:
            return False
        listing = ("rev-list", "--objects", "--no-object-names", head, f"^{commit}", "--")
        search = SecretSearch(self._release, self.directory, self._objects.changes(commit, head))
        if any(map(is_new_env_file, self._objects.changes_on_the_way(commit, head))):
            return False
        return not any(
            content.startswith(TOO_LARGE) or search.in_text(content)
            for content in blobs(self.directory, self._objects.git.run(*listing).text.split())
        )

    def commit(self, tree: str, message: str, parent: str, head: str | None) -> str:
        """Commit a tree on top of `parent` and `head`. It is `head` itself if that is the same."""
        parents = [parent, head] if head else [parent]
        if head and self._objects.contains(head, parent):
            if self._objects.tree_of(head) == tree:
                return head
            parents = [head]
        options = [word for each in parents for word in ("-p", each)]
        text = message.encode(errors="replace")
        return self._objects.git.run("commit-tree", tree, *options, stdin=text).text

    def _differing(self, commit: str) -> dict[str, bool]:
        self.index_of(commit)
        (ours := self.directory / "ignored").write_bytes(ignored(self._release, self._manifest))
        agents = self._checkout.directory / "info" / "exclude"
        rules = [f"--exclude-from={file}" for file in (ours, agents) if file.is_file()]
        found = self._git().run("ls-files", "-z", "-t", "-m", "-o", "--exclude-standard", *rules)
        return {record[2:]: record[0] == "?" for record in found.records}

    def _flaw(self, path: str, is_one_of_many: bool) -> str | None:
        if path.endswith("/"):
            return "a git repository of its own"
        if is_one_of_many:
            return f"one of more than {MOST_NEW_FILES} new files"
        if (file := self._file(path)) is None or stat.S_ISLNK(file.st_mode):
            return None
        if file.st_size > LARGEST_FILE:
            return f"larger than {LARGEST_FILE >> 20} MiB"
        return None if os.access(self._root / path, os.R_OK) else "unreadable"

    def _write(self, commit: str, paths: Collection[str]) -> str:
        for _ in range(4):
            with suppress(GitError):  # A file changed under git's hands.
                return self._try_to_write(commit, paths)
        return self._try_to_write(commit, paths)

    def _try_to_write(self, commit: str, paths: Collection[str]) -> str:
        shutil.copy2(self.index_of(commit), self.directory / "draft")
        (self.directory / "draft.lock").unlink(missing_ok=True)
        git, present = self._git("draft"), {path for path in paths if self._file(path)}
        for options, named in (
            (["--force-remove"], set(paths) - present),
            (["--add", "--remove", "--replace"], present),
        ):
            names = os.fsencode("".join(f"{path}\0" for path in sorted(named)))
            git.run("update-index", *options, "-z", "--stdin", stdin=names)
        return git.run("write-tree", "--missing-ok").text

    def _leaks(self, commit: str, tree: str) -> Iterator[tuple[str, str]]:
        changes = self._objects.changes(commit, tree)
        files = [each for each in changes if each.new_mode.startswith("100")]
        search = SecretSearch(self._release, self.directory, changes)
        contents = blobs(self.directory, [each.new_id for each in files])
        for file, content in zip(files, contents, strict=True):
            if found := search.in_file(file, content):
                yield file.path, f"{LIKELY_SECRET}: {found}"

    def _file(self, path: str) -> os.stat_result | None:
        """A file or link that git could add: not a folder or a pipe, and not behind a link."""
        with suppress(OSError):
            if not any((self._root / up).is_symlink() for up in PurePosixPath(path).parents[:-1]):
                found = (self._root / path).lstat()
                return found if stat.S_IFMT(found.st_mode) in (stat.S_IFREG, stat.S_IFLNK) else None
        return None

    def _git(self, index: str = "index") -> Git:
        places = {
            "GIT_DIR": str(self.directory),
            "GIT_WORK_TREE": str(self._root),
            "GIT_INDEX_FILE": str(self.directory / index),
        }
        return Git(self._root, places, isolated=True, keep_open=self._lock)
