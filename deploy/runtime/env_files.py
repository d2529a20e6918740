"""Finding .env files, and reading their values in order to mask them."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from deploy.runtime.files import walk

_NAME = re.compile(r"\.env\..*|.*\.env")
_MOST_FILES = 2000


def find(roots: Iterable[Path]) -> list[Path]:
    """Those among these files, and near the top of these folders."""
    found = []
    for root in roots:
        with suppress(OSError):  # The process is changing its files meanwhile.
            for file in islice(walk(root), _MOST_FILES) if root.is_dir() else [root]:
                if _NAME.fullmatch(file.name) and file.is_file():
                    found.append(file)
    return found


def read(file: Path) -> dict[str, str]:
    # `status` has no use for dotenv. Its `dotenv_values` would complain on our stderr of bad lines.
    from dotenv.parser import parse_stream

    try:
        text = file.read_text("utf-8-sig", errors="surrogateescape")
    except OSError:
        return {}
    return {each.key or "": each.value or "" for each in parse_stream(io.StringIO(text))}
