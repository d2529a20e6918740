"""Finding skills: the folders here, and the repository's own in `.landing/skills/`."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from landing.authoring.generate.rules.skills import Skill, body_of, read_skill
from landing.authoring.jobs.tree import Tree

_HERE = Path(__file__).parent
_OWN = re.compile(r"\.landing/skills/([^/]+)/SKILL\.md")


class Skills:
    """One of the repository's replaces a shipped one of the same name."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._own = {found[1]: path for path in tree.modes if (found := _OWN.fullmatch(path))}
        self.unusable: list[str] = []
        self.found = list(self._find())

    def body(self, skill: str) -> str:
        with self._open(skill) as file:
            return body_of(file.read())

    def _find(self) -> Iterator[Skill]:
        shipped = (file.parent.name for file in _HERE.glob("*/SKILL.md"))
        for name in sorted({*shipped, *self._own}):
            try:
                with self._open(name) as file:
                    yield read_skill(name, file)
            except ValueError as error:
                self.unusable.append(f"{self._own.get(name, name)}: {error}.")

    def _open(self, name: str) -> TextIO:
        if (path := self._own.get(name)) is None:
            return (_HERE / name / "SKILL.md").open(encoding="utf-8")
        if (text := self._tree.read([path]).get(path)) is None:
            raise ValueError("it is a link, or is not UTF-8 text")
        return io.StringIO(text.removeprefix("\ufeff"), newline=None)
