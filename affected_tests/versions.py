"""Tell a release's version bump from a change of dependencies or settings."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

_SETUP_VERSION = re.compile(r"""^(\s*version\s*=\s*)(["'])[\w.!+-]+\2""", re.MULTILINE)


def only_bumps_version(path: str, old: bytes, new: bytes) -> bool:
    """Whether a manifest or lock file differs in nothing but the project's own version."""
    without_version = _READERS.get(path.rpartition("/")[2])
    if without_version is None:
        return False
    try:
        before, after = (without_version(content.decode("utf-8-sig")) for content in (old, new))
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return False
    return bool(before == after)


def _blank_version(table: dict[str, Any]) -> None:
    if "version" in table:
        table["version"] = ""


def _pyproject(text: str) -> object:
    document = tomllib.loads(text)
    _blank_version(document.get("project", {}))
    _blank_version(document.get("tool", {}).get("poetry", {}))
    return document


def _uv_lock(text: str) -> object:
    document = tomllib.loads(text)
    for package in document.get("package", []):
        if package.get("source", {}).keys() & {"editable", "virtual"}:
            _blank_version(package)
    return document


def _cargo(text: str) -> object:
    document = tomllib.loads(text)
    _blank_version(document.get("package", {}))
    _blank_version(document.get("workspace", {}).get("package", {}))
    return document


def _cargo_lock(text: str) -> object:
    document = tomllib.loads(text)
    for package in document.get("package", []):
        if "source" not in package:  # it is in the repository
            _blank_version(package)
    return document


def _setup_cfg(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    document = {name: dict(section) for name, section in parser.items()}
    _blank_version(document.get("metadata", {}))
    return document


def _setup_py(text: str) -> object:
    return _SETUP_VERSION.sub(r"\1", text, count=1)


def _npm(text: str) -> object:
    document = json.loads(text)
    _blank_version(document)
    for folder, package in document.get("packages", {}).items():
        if "node_modules" not in folder:
            _blank_version(package)
    return json.dumps(document)  # as text, because the order of `exports` conditions matters


_READERS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "uv.lock": _uv_lock,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "Cargo.toml": _cargo,
    "Cargo.lock": _cargo_lock,
    "package.json": _npm,
    "package-lock.json": _npm,
    "npm-shrinkwrap.json": _npm,
}
