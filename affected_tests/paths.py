"""Arithmetic on repository paths, where "" is the root. pathlib is too slow for whole trees."""

import posixpath
from functools import lru_cache


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition(".")
    return dot + suffix if dot and "/" not in suffix else ""


def stem_of(path: str) -> str:
    return name_of(path).partition(".")[0]


def ancestors(path: str) -> tuple[str, ...]:
    """The folders that hold `path`, nearest first, and the root last."""
    return _upward_from(path.rpartition("/")[0]) if path else ()


@lru_cache(maxsize=65536)
def _upward_from(folder: str) -> tuple[str, ...]:
    folders = [folder]
    while folders[-1]:
        folders.append(parent(folders[-1]))
    return tuple(folders)


def join(folder: str, *parts: str) -> str:
    """Join and normalise. A path that would leave the repository stops at its root."""
    return posixpath.normpath("/".join(("", folder, *parts))).lstrip("/")


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def relative(path: str, folder: str) -> str:
    return path[len(folder) + 1 :] if folder else path
