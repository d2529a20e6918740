"""One scratch tree: brought to a commit before a job, and tidied after it.

tree/     the files, with a .git that is made anew for each job and that we never read
git/      our own git directory, whose index says what the tree holds
state/    set-up stamps and the Python overlay
caches/   what passing jobs have left for later ones
temp      a link to the job's temporary folder
commit    present while the index is whole: the commit that it holds
tidy      present while the tree matches the index and holds nothing else but set-up outputs
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from deploy.runtime.files import remove
from deploy.runtime.setup import kept_outputs, mend_outputs
from landing.git import objects, submodules
from landing.git.gateway import Git
from landing.git.isolated import TreeError, borrow, copy_tags, git
from landing.git.repository import Repository

_TRUSTED_FOR = 600  # seconds; after that, something such as a tmp cleaner may have been at a tree
_LONGEST_CLEAN = 30  # seconds; git takes minutes over very deep folders, and a new tree does not
_FEW = 200
PYTEST_SETTINGS = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg", "setup.py"),
)


class Scratch:
    """A scratch tree, and the lock that makes it ours."""

    def __init__(self, folder: Path, lock: BinaryIO, repository: Path) -> None:
        self.folder = folder
        self.tree = folder / "tree"
        self.state = folder / "state"
        self.lock = lock
        self.before_tidying: Callable[[], None] = lambda: None
        self._repository = repository
        self._directory = folder / "git"

    def lay_out(self, commit: str, checkout: Path | None) -> None:
        """Make the tree hold exactly `commit`, and the set-up outputs that it had."""
        try:
            moved = self._move_to(commit)
        except (TreeError, OSError):
            moved = False  # Whatever state it was left in, a new one is right.
        if not moved:
            self._rebuild(commit)
        (self.folder / "commit").write_text(commit)
        parents = [self._repository, *self._repository.glob("worktrees/*")]
        parents += [checkout / ".git"] if checkout else []  # A worker's differs from its mirror.
        submodules.populate(self._directory, self.tree, parents, checkout)
        borrow(self.tree / ".git", commit, [self._repository])
        copy_tags(self.tree / ".git", self._repository)
        shutil.copy2(self._directory / "index", self.tree / ".git" / "index")
        self._fence()

    def files(self) -> dict[str, str]:
        """The object id of each of the commit's files."""
        records = self._git("ls-files", "--stage", "-z").split("\0")[:-1]
        return {each.partition("\t")[2]: each.split(maxsplit=2)[1] for each in records}

    def refresh(self) -> None:
        """Tell both indexes of files that have new dates."""
        self._git("update-index", "-q", "--refresh")
        shutil.copy2(self._directory / "index", self.tree / ".git" / "index")

    def temporary(self) -> Path:
        """Return a new folder that lasts until the tree is tidied. Short, so sockets fit in it."""
        self._remove_temporary()
        folder = Path(tempfile.mkdtemp(prefix="landing-"))
        (self.folder / "temp").symlink_to(folder)
        return folder

    def tidy(self) -> None:
        """Undo what a job did."""
        self._remove_temporary()
        if not (self.folder / "commit").exists() or not (self._directory / "index").exists():
            raise TreeError("The tree is not whole.")
        remove(self.tree / ".git")
        mend_outputs(self.tree, self.state)
        spared = [f"--exclude=/{_escaped(output)}" for output in kept_outputs(self.state)]
        self._git("checkout-index", "--all", "--force", "--index")
        try:
            self._git("clean", "-ffdxq", *spared, timeout=_LONGEST_CLEAN)
        except TreeError:
            self.discard()
            raise
        (self.folder / "tidy").touch()

    def discard(self) -> None:
        self._remove_temporary()
        remove(self.folder / "commit")
        remove(self.folder)

    def _move_to(self, commit: str) -> bool:
        """Write only what differs. False if the tree must be made again."""
        if not self._is_tidy():
            self.tidy()
        previous = (self.folder / "commit").read_text()
        (self.folder / "tidy").unlink()
        if previous == commit:
            return True
        (self.folder / "commit").unlink()
        if objects.is_partial(self._repository) or objects.lfs_storage(self._repository).exists():
            objects.provide(self._repository, commit)
        changes = self._git(
            "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", previous, commit
        ).split("\0")
        outputs = tuple(f"{output}/" for output in kept_outputs(self.state))
        paths = changes[1::2]
        for modes, path in zip(changes[::2], paths, strict=False):
            # Attributes change the bytes of files that are themselves unchanged.
            attributes = path.rpartition("/")[2] == ".gitattributes"
            if attributes or "160000" in modes[:14] or f"{path}/".startswith(outputs):
                return False
        if len(paths) > _FEW or _swaps_file_and_folder(paths):
            self._git("read-tree", "-m", "-u", previous, commit)
        elif paths:
            # This reads only the folders on the way to these paths: ten times faster in a big tree.
            self._git("restore", "-SW", f"--source={commit}", "--", *paths)
        return True

    def _is_tidy(self) -> bool:
        with suppress(FileNotFoundError):
            age = time.time() - (self.folder / "tidy").stat().st_mtime
            parts = (self.tree, self.state, self._directory / "index")
            return age < _TRUSTED_FOR and all(map(Path.exists, parts))
        return False

    def _rebuild(self, commit: str) -> None:
        self.discard()
        self.tree.mkdir(parents=True)
        objects.provide(self._repository, commit)
        borrow(self._directory, commit, [self._repository])
        try:
            self._git("read-tree", "--reset", "-u", commit)
        except TreeError as error:
            lanes = Git(self._repository)
            if not (Repository(lanes).commit_of(commit) and objects.uses_lfs(lanes, commit)):
                raise TreeError(f"Commit {commit[:12]} could not be checked out: {error}") from None
            raise TreeError(
                f"Commit {commit[:12]} has Git LFS files that could not be checked out. "
                f"Install git-lfs, and run `git lfs fetch` in the repository. Git said: {error}"
            ) from None

    def _fence(self) -> None:
        """pytest climbs until it finds settings. Stop it before those of a folder above us."""
        above = (f"{folder}/{name}" for folder in self.folder.parents for name in PYTEST_SETTINGS)
        if any(map(os.path.exists, above)):
            (self.folder / "pytest.ini").write_text("[pytest]\n")

    def _remove_temporary(self) -> None:
        if (link := self.folder / "temp").is_symlink():
            if link.readlink().name.startswith("landing-"):
                remove(link.readlink())
            link.unlink()

    def _git(self, *arguments: str, timeout: float = 1800) -> str:
        # Git holds the lock too: if we are killed, nobody takes the tree while it still writes.
        return git(
            self._directory, self.tree, *arguments, keep_open=[self.lock.fileno()], timeout=timeout
        )


def _swaps_file_and_folder(paths: list[str]) -> bool:
    return not {str(folder) for path in paths for folder in Path(path).parents}.isdisjoint(paths)


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)
