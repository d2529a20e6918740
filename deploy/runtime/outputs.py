"""The set-up cache: the outputs of a step, kept under its key and copied into any tree.

Every tree gets a copy of its own, with the absolute paths in scripts, .pth files and links
rewritten. So a workspace link or an editable install leads to that tree, and no tree depends on
the cache or on another tree.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from deploy.runtime.files import remove, run_tool, walk
from deploy.runtime.python import repoint
from eventstore import locks

KEEP = 3
"""Entries kept for each step."""
_LARGEST_REWRITTEN = 1 << 20


def store(entry: Path, tree: Path, outputs: Sequence[str]) -> None:
    """Keep the outputs that a step has just made in `tree`. The caller holds the entry's lock."""
    remove(entry)
    for output in outputs:
        _copy(tree / output, entry / "files" / output)
    files = entry / "files"
    anchored = [str(path.relative_to(files)) for path in walk(files) if _names(path, tree)]
    # Written last: an entry without it was cut short, and counts as missing.
    (entry / "entry.json").write_text(json.dumps({"origin": str(tree), "anchored": anchored}))
    _prune(entry.parent)


def restore(entry: Path, tree: Path, outputs: Sequence[str]) -> bool:
    """Copy an entry into `tree`. False if it is missing or damaged."""
    try:
        record = json.loads((entry / "entry.json").read_text())
        origin, anchored = Path(record["origin"]), record["anchored"]
    except (OSError, ValueError, KeyError):
        return False
    expected = [*outputs, *anchored]
    if not all(os.path.lexists(entry / "files" / name) for name in expected):
        return False
    for output in outputs:
        _copy(entry / "files" / output, tree / output)
    for name in anchored:
        _rewrite(tree / name, origin, tree)
    os.utime(entry)
    return True


def _copy(source: Path, target: Path) -> None:
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    run_tool("cp", "-a", "--reflink=auto", "--", source, target)


def _names(path: Path, tree: Path) -> bool:
    """Say whether a link or a text file holds the tree's absolute path."""
    if path.is_symlink():
        return path.readlink().is_relative_to(tree)
    if path.suffix == ".pyc" or not path.is_file() or path.stat().st_size > _LARGEST_REWRITTEN:
        return False
    content = path.read_bytes()
    return os.fsencode(tree) in content and b"\0" not in content


def _rewrite(path: Path, origin: Path, tree: Path) -> None:
    if path.is_symlink():
        target = tree / path.readlink().relative_to(origin)
        path.unlink()
        path.symlink_to(target)
        return
    content, mode = path.read_bytes(), path.stat().st_mode
    path.unlink()
    path.write_bytes(repoint(content, origin, tree))
    path.chmod(mode)
    # The copy of its bytecode could pass for current: same size, same second.
    for bytecode in (path.parent / "__pycache__").glob(f"{path.stem}.*.pyc"):
        bytecode.unlink()


def _prune(step: Path) -> None:
    if (pruning := locks.take(step / "prune.lock")) is None:
        return
    with pruning:
        entries = sorted(filter(Path.is_dir, step.iterdir()), key=os.path.getmtime, reverse=True)
        for entry in entries[KEEP:]:
            if lock := locks.take(entry.with_suffix(".lock")):
                with lock:
                    remove(entry / "entry.json")
                    remove(entry)
