"""Whose file is this, and on whose behalf is the current call made?"""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from os import fsdecode, getcwd
from os.path import normpath

from .journal import FOLDER, TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

PROJECT, LIBRARY, RUNNER, MACHINERY, STANDARD = range(5)

_ROOTS = tuple({TREE + "/", os.path.realpath(TREE) + "/"})
_STANDARD = os.path.dirname(os.__file__) + "/"
_OURS = os.path.dirname(os.path.dirname(__file__)) + "/"
_NOT_PROJECT = (
    FOLDER + "/",
    _OURS,
    *(prefix + "/" for prefix in (sys.prefix, sys.base_prefix) if prefix.startswith(_ROOTS)),
)
_RUNNERS = ("/_pytest/", "/pluggy/", "/xdist/", "/coverage/", "/pytest_cov/", "/iniconfig/")
_RUNNERS_HELPERS = ("/_pytest/_py/", "/_pytest/legacypath", "/_pytest/pytester")
_MOCKS = ("/pytest_mock/", "/mock/mock.py")
# They read source to import it or to quote it. What that source does is recorded anyway.
_MACHINERY = (
    *("importlib._bootstrap", "importlib/metadata", "importlib_metadata/", "zipimport"),
    *("/traceback.py", "/warnings.py", "/_py_warnings.py", "/runpy.py", "<frozen runpy>"),
    "/hypothesis/internal/constants_ast.py",  # for constants to draw by chance
)


def absolute(path: str | bytes | os.PathLike[str]) -> str:
    text = fsdecode(path)
    return normpath(text if text.startswith("/") else f"{getcwd()}/{text}")


def in_tree(path: str) -> str | None:
    """An absolute path as the repository names it, or None if it is not the project's."""
    path += "/"
    for root in _ROOTS:
        if path.startswith(root) and not path.startswith(_NOT_PROJECT):
            inside = path[len(root) - 1 :]
            if "/site-packages/" not in inside and "/__pycache__/" not in inside:
                return inside[1:-1]
    return None


def actor(frame: FrameType | None) -> int:
    """Who asked for what `frame` does? The standard library only acts for its caller."""
    while frame is not None:
        code = frame.f_code
        owner = owner_of(code.co_filename)
        if owner != STANDARD and (owner, code.co_name) != (MACHINERY, "get_data"):
            return owner
        frame = frame.f_back
    return MACHINERY


@lru_cache(maxsize=None)
def owner_of(filename: str) -> int:
    if filename.startswith(_OURS):
        return STANDARD if filename.endswith(("/files.py", "/start.py")) else MACHINERY
    if not filename.startswith("<") and in_tree(absolute(filename)) is not None:
        return PROJECT
    if any(part in filename for part in _MACHINERY):
        return MACHINERY
    if any(part in filename for part in _MOCKS):
        return STANDARD
    if any(part in filename for part in _RUNNERS):
        return STANDARD if any(part in filename for part in _RUNNERS_HELPERS) else RUNNER
    if filename.startswith(("<frozen ", _STANDARD)) and "-packages/" not in filename:
        return STANDARD
    return PROJECT if filename.startswith("<") else LIBRARY


def unseen(function: Any) -> Any:
    """Pass for a part of the import system, whose frames warnings and tracebacks leave out."""
    filename = "<frozen importlib._bootstrap>"
    function.__code__ = function.__code__.replace(co_filename=filename)
    return function
