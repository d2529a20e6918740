"""A job's own tree. It is a commit, so nothing is written in anybody's checkout."""

from collections.abc import Iterable
from functools import cached_property

from landing.authoring.rules.files import Contents, File, as_file, as_text
from landing.git.editing import edited_tree, modes_in, read_files
from landing.lane.context import Lane
from landing.submit.rules.proposals import PLAIN_FILE


class Tree:
    def __init__(self, lane: Lane, commit: str, pins: str = "") -> None:
        """`pins` is where the commits that are made from it are held."""
        self._lane, self.commit, self._pins = lane, commit, pins

    @cached_property
    def modes(self) -> dict[str, str]:
        return modes_in(self._lane.repository.git, self.commit)

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of the paths that are ordinary files of text."""
        found = read_files(self._lane.repository.git, self.commit, paths)
        return {path: text for path in found if (text := as_text(found[path])) is not None}

    def files(self, paths: Iterable[str]) -> list[File]:
        texts = self.read(wanted := list(paths))
        return [as_file(path, texts.get(path)) for path in wanted]

    def edited(self, contents: Contents, message: str) -> "Tree":
        if not contents:
            return self
        encoded = {path: None if text is None else text.encode() for path, text in contents.items()}
        known = {path: self.modes.get(path, "") for path in contents}
        modes = {
            path: mode if mode.startswith("100") else PLAIN_FILE for path, mode in known.items()
        }
        tree = edited_tree(self._lane.manifest.repository, self.commit, encoded, modes)
        commit = self._lane.merger.commit(tree, f"{message.strip()}\n", self.commit)
        self._lane.repository.pin(self._pins, commit)
        return Tree(self._lane, commit, self._pins)
