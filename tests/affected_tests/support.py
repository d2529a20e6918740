"""Projects held in memory, which the selector reads through its `Tree` protocol."""

import hashlib

from affected_tests import Selector, Settings


class MemoryTree:
    def __init__(self, files):
        self._contents = {
            path: content if isinstance(content, bytes) else content.encode()
            for path, content in files.items()
            if content is not None
        }
        self._ids = {path: hashlib.sha1(data).hexdigest() for path, data in self._contents.items()}
        self.reads = []

    def files(self):
        return self._ids

    def read(self, paths):
        for path in paths:
            self.reads.append(path)
            yield path, self._contents[path]


def selector(files, change=None, cache=None):
    """`change` maps a path to its new content, or to None to delete it."""
    return Selector(MemoryTree(files), MemoryTree(files | (change or {})), cache)


def selection(files, change, **settings):
    """`change` may also be one path, which then gains a line."""
    if isinstance(change, str):
        old = files.get(change, "")
        change = {change: old + (b"\n" if isinstance(old, bytes) else "\n")}
    return selector(files, change).select(settings=Settings(**settings))


def write(folder, files):
    for path, content in files.items():
        file = folder / path
        if content is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
