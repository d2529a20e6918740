"""The cached outputs that one tree holds. They stay between jobs, unless a job alters them.

setup.json   for each cache entry, the outputs that the tree has from it
seals/       for each of those outputs, a listing of it as it came
shelf/       outputs that are out of the way while an earlier step runs
"""

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from deploy.runtime.files import remove
from deploy.runtime.setup_cache.outputs import Entry
from deploy.runtime.setup_cache.reads import outermost
from deploy.runtime.setup_cache.sources import entries

Listing = dict[str, list[int]]


class Holdings:
    def __init__(self, tree: Path, state: Path) -> None:
        self._tree, self._state = tree, state
        self.makers = makers(state)
        """Each output, with the name of its entry. One may lie in another."""

    def arrange(self, wanted: Mapping[str, Entry]) -> None:
        """Make the tree hold these outputs and no others, as after the steps in a fresh clone."""
        makers = self.makers
        unwanted = [p for p in makers if p not in wanted or wanted[p].name != makers[p]]
        for path in sorted((p for p in makers if within(p, unwanted)), reverse=True):
            shelf = self._file("shelf", path)
            del makers[path]
            remove(shelf)
            if leaves(self._tree, path):
                continue
            if self._is_folder(path):
                os.renames(self._tree / path, shelf)
            remove(self._tree / path)
        self._save()
        for path in sorted(wanted.keys() - makers.keys()):
            makers[path] = wanted[path].name
            if os.path.lexists(shelf := self._file("shelf", path)):
                (self._tree / path).parent.mkdir(parents=True, exist_ok=True)
                shelf.rename(self._tree / path)
            else:
                wanted[path].put(path, self._tree)
                self._seal(path)
        self._save()

    def adopt(self, entry: Entry) -> None:
        """Note that the entry was made from this tree."""
        self.forget(entry.outputs)
        for path in entry.outputs:
            self.makers[path] = entry.name
            self._seal(path)
        self._save()

    def forget(self, paths: Iterable[str]) -> None:
        """Count these outputs, and any within them, as ordinary untracked files."""
        paths = list(paths)
        self.makers = {path: name for path, name in self.makers.items() if not within(path, paths)}
        self._save()

    def changes(self) -> tuple[list[str], list[str]]:
        """Return what has been added in the outputs, and the outputs that are otherwise altered."""
        added: list[str] = []
        altered = []
        for path in self.makers:
            try:
                sealed, now = json.loads(self._file("seals", path).read_text()), self._listing(path)
            except (OSError, ValueError):
                altered.append(path)
                continue
            if path in now.keys() - sealed.keys() or any(now.get(p) != sealed[p] for p in sealed):
                altered.append(path)
            else:
                added += now.keys() - sealed.keys()
        return outermost(added), altered

    def folders(self) -> list[str]:
        """Return every folder in the outputs."""
        tops = [path for path in self.makers if self._is_folder(path)]
        inner = (each for top in tops for each in entries(self._tree, top, self.makers))
        return [*tops, *(path for path, entry in inner if entry.is_dir(follow_symlinks=False))]

    def clear_away(self) -> None:
        remove(self._state / "shelf")
        needed = {self._file("seals", path) for path in self.makers}
        for seal in {*self._state.glob("seals/*")} - needed:
            seal.unlink()

    def _seal(self, path: str) -> None:
        (self._state / "seals").mkdir(exist_ok=True)
        self._file("seals", path).write_text(json.dumps(self._listing(path)))

    def _listing(self, top: str) -> Listing:
        if not os.path.lexists(self._tree / top):
            return {}
        inner = entries(self._tree, top, self.makers) if self._is_folder(top) else ()
        listing = {path: _marks(entry.stat(follow_symlinks=False)) for path, entry in inner}
        return listing | {top: _marks((self._tree / top).lstat())}

    def _is_folder(self, path: str) -> bool:
        return (self._tree / path).is_dir() and not (self._tree / path).is_symlink()

    def _file(self, kind: str, path: str) -> Path:
        name = hashlib.sha256(os.fsencode(f"{self.makers[path]}/{path}")).hexdigest()
        return self._state / kind / name

    def _save(self) -> None:
        by_entry: dict[str, list[str]] = {}
        for path, name in self.makers.items():
            by_entry.setdefault(name, []).append(path)
        (self._state / "setup.json").write_text(json.dumps(by_entry))


def makers(state: Path) -> dict[str, str]:
    try:
        by_entry = json.loads((state / "setup.json").read_text())
    except (OSError, ValueError):
        return {}
    return {path: name for name, paths in by_entry.items() for path in paths}


def leaves(tree: Path, path: str) -> bool:
    """Say whether a path lies behind a link that leads out of the tree."""
    return not (tree / path).parent.resolve().is_relative_to(tree)


def within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def _marks(found: os.stat_result) -> list[int]:
    if stat.S_ISDIR(found.st_mode):
        return [found.st_mode]
    # A file that is linked from an installer's store changes its ctime with every other link.
    changed = found.st_ctime_ns if found.st_nlink == 1 else 0
    return [found.st_mode, found.st_size, found.st_mtime_ns, changed]
