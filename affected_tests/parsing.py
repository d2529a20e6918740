"""Files to facts, in several processes where there are enough files to pay for them."""

import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence

from affected_tests import texts
from affected_tests.facts import ANY, HERE, Facts
from affected_tests.git import TOO_LARGE
from affected_tests.paths import suffix_of
from affected_tests.trees import Tree

Parse = Callable[[str, bytes], Facts]
_SHARE = 200  # files at a time: enough to outweigh starting git for them
_work: tuple[Tree, Mapping[str, Parse]]  # set in each forked process


def parse_files(
    tree: Tree, paths: Sequence[str], parsers: Mapping[str, Parse], processes: int
) -> dict[str, Facts]:
    shares = [paths[start : start + _SHARE] for start in range(0, len(paths), _SHARE)]
    processes = min(processes, len(shares) // 2)
    if processes < 2:
        return _parsed(tree, parsers, paths)
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # A forked process has the tree and the parsers without importing or copying anything.
    with ProcessPoolExecutor(processes, get_context("fork"), _begin, (tree, parsers)) as pool:
        parsed = pool.map(_parsed_share, shares)
        return {path: facts for share in parsed for path, facts in share.items()}


def _parsed(tree: Tree, parsers: Mapping[str, Parse], paths: Sequence[str]) -> dict[str, Facts]:
    found = {}
    for path, content in tree.read(paths):
        suffix = suffix_of(path)
        if content.startswith(TOO_LARGE) and suffix in parsers:
            found[path] = Facts(computed=[ANY], scans=[f"{HERE}/../{ANY}"])  # it may use anything
        else:
            found[path] = parsers.get(suffix, texts.parse)(suffix, content)
    return found


def _begin(tree: Tree, parsers: Mapping[str, Parse]) -> None:
    global _work
    _work = tree, parsers
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's process would wait for ever if its parent were killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _parsed_share(paths: Sequence[str]) -> dict[str, Facts]:
    return _parsed(*_work, paths)
