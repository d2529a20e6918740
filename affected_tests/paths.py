"""Arithmetic on repository paths, where "" is the root. pathlib is too slow for whole trees."""

import posixpath
from collections.abc import Iterator


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    _, dot, suffix = name_of(path).rpartition(".")
    return dot + suffix if dot else ""


def stem_of(path: str) -> str:
    return name_of(path).partition(".")[0]


def ancestors(path: str) -> Iterator[str]:
    """Yield the folders that hold `path`, nearest first, and the root last."""
    while path:
        path = parent(path)
        yield path


def join(folder: str, *parts: str) -> str:
    """Join and normalise. A path that would leave the repository stops at its root."""
    return posixpath.normpath("/".join(("", folder, *parts))).lstrip("/")


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def relative(path: str, folder: str) -> str:
    return path[len(folder) + 1 :] if folder else path
