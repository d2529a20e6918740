"""Reading a command's output: where it points, and which part is worth showing."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from deploy.runtime.masking import mask

EXCERPT = 700
MESSAGE = 300

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")
_PLACE = re.compile(
    r'File "(?P<quoted>[^"\n]{1,400})", line (?P<python>\d{1,9})'
    r"|(?<![^\s('\"])(?:file://)?(?P<path>[^\s:()'\"]{1,400})[:(](?P<line>\d{1,9})\b"
)
_TELLING = re.compile(r"^E  |error|fail|fatal|panic|exception|not found", re.IGNORECASE)
_MISSING_IN_PYTHON = re.compile(
    r"(?:^|/)python[\d.]*: (No module named \S+|can't open file '.*'(?=:))"
)


@dataclass(frozen=True)
class Origin:
    """Where a command ran, for turning the paths that it prints into the repository's."""

    tree: Path
    cwd: str
    secrets: Sequence[str] = ()

    def relative(self, printed: str) -> str:
        return os.path.relpath(os.path.join(self.tree, self.cwd, printed), self.tree)

    def places(self, text: str) -> Iterator[tuple[str, int]]:
        """Yield each file of the project that `text` names with a line, in order."""
        for found in _PLACE.finditer(_CONTROL.sub("", text).replace(f"{self.tree}/", self._up)):
            path = self.relative(found["quoted"] or found["path"])
            foreign = {"..", "node_modules", "site-packages"} & set(path.split("/"))
            if not foreign and os.path.isfile(self.tree / path):
                yield path, int(found["python"] or found["line"])

    def plain(self, text: str) -> str:
        """Return text that is fit to store and show: no secret, control code or scratch path."""
        storable = mask(text, self.secrets).encode(errors="replace").decode()
        return _CONTROL.sub("", storable).replace(f"{self.tree}/", "")

    @property
    def _up(self) -> str:
        return "../" * len(Path(self.cwd).parts)


def excerpt(text: str) -> str:
    """Return the lines that speak of an error, or else the last ones."""
    lines = [line.rstrip()[:MESSAGE] for line in text.splitlines() if line.strip()]
    whole = "\n".join(lines)
    if len(whole) <= EXCERPT:
        return whole
    if telling := "\n".join(dict.fromkeys(filter(_TELLING.search, lines))):
        return telling if len(telling) <= EXCERPT else telling[:EXCERPT].rpartition("\n")[0]
    return whole[-EXCERPT:].partition("\n")[2]


def shorten(message: str) -> str:
    message = "\n".join(line.rstrip() for line in message.strip().splitlines() if line.strip())
    return message if len(message) <= MESSAGE else message[: MESSAGE - 3] + "..."


def missing_tool(text: str) -> str | None:
    """Python exits 1 or 2 for a module or script that is not there, where sh would exit 127."""
    found = _MISSING_IN_PYTHON.search(text.rstrip().rpartition("\n")[2])
    return found[1] if found else None
