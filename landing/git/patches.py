"""One file's patch, for a person to read."""

import re

from affected_tests.git import LARGEST_FILE
from landing.git.gateway import Git

# With --text, no attribute can pass a file off as binary and so hide its change.
_OPTIONS = ("-r", "-p", "--text", "--no-renames", "--no-ext-diff", "--no-textconv")


def hunks(git: Git, old: str, new: str, path: str) -> bytes | None:
    """None if the file is too large to compare."""
    if _is_large(git, old, path) or _is_large(git, new, path):
        return None
    answer = git.run("diff-tree", *_OPTIONS, "--ignore-submodules=none", old, new, "--", path)
    return _without_headers(answer.output)


def _is_large(git: Git, commit: str, path: str) -> bool:
    """To compare two files, git holds both, and several times their size besides."""
    sizes = git.run("ls-tree", "-r", "--full-tree", "--format=%(objectsize)", commit, "--", path)
    return any(size.isdigit() and int(size) > LARGEST_FILE for size in sizes.text.split())


def _without_headers(output: bytes) -> bytes:
    """A file that becomes a link has two sections. A new folder in its place adds others'."""
    own = output[: output.find(b"\n") + 1]
    sections = re.split(rb"(?m)^(?=diff --git )", output)
    found = (each.partition(b"\n@@ ") for each in sections if each.startswith(own))
    return b"".join(b"@@ " + rest for _, mark, rest in found if mark)
