"""What a project's packaging files declare: entry points, and where its packages are."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from affected_tests.documents import table
from affected_tests.paths import join, name_of, parent
from affected_tests.project import Project

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
COMMANDS = "console_scripts"

# setup.py and setup.cfg list a group, then its entries, with all kinds of punctuation between.
_GROUP_OR_ENTRY = re.compile(
    r"""(?<![\w.-])(?:(?P<name>[\w.-]++) *= *(?P<module>[\w.]++)(?=:\w|["'] *[,\]]|\s*$)"""
    r"""|(?P<group>[\w.-]++)(?=["'] *:|\] *$| *= *(?:\[|$)))""",
    re.MULTILINE,
)
_PACKAGE_DIR = re.compile(r"package_dir\s*=\s*(\{[^}]*|.*(?:\n[ \t]+.*)*)")
_PAIR = re.compile(r"""([\w.]*+)["']? *[:=] *["']?([\w./-]+)""")


class EntryPoint(NamedTuple):
    home: str
    """The manifest that declares it."""
    group: str
    name: str
    module: str


@dataclass
class Packaging:
    entry_points: set[EntryPoint] = field(default_factory=set)
    folders: set[tuple[str, str, str]] = field(default_factory=set)
    """A manifest, a package ("" for all of them), and the folder that holds it."""


def read(project: Project) -> Packaging:
    found = Packaging()
    for path, text in project.texts(project.called(*MANIFESTS)):
        if name_of(path) == "pyproject.toml":
            document = toml(text)
            entries, folders = _declared_entries(document), _declared_folders(document)
        else:
            entries = _listed_entries(text.partition("entry_points")[2])
            folders = (pair for it in _PACKAGE_DIR.findall(text) for pair in _PAIR.findall(it))
        found.entry_points.update(EntryPoint(path, *entry) for entry in entries)
        found.folders.update((path, name, join(parent(path), folder)) for name, folder in folders)
    return found


def toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):
        return {}
    return {name: dict(section) for name, section in parser.items()}


def _declared_entries(document: object) -> Iterator[tuple[str, str, str]]:
    groups = [
        (COMMANDS, table(document, "project", "scripts")),
        (COMMANDS, table(document, "project", "gui-scripts")),
        (COMMANDS, table(document, "tool", "poetry", "scripts")),
        *table(document, "project", "entry-points").items(),
        *table(document, "tool", "poetry", "plugins").items(),
    ]
    for group, entries in groups:
        for name, target in table(entries).items():
            yield group, name, str(target).partition(":")[0].strip()


def _declared_folders(document: object) -> Iterator[tuple[str, str]]:
    for name, folder in table(document, "tool", "setuptools", "package-dir").items():
        yield name, str(folder)
    where = table(document, "tool", "setuptools", "packages", "find").get("where")
    if isinstance(where, list):
        yield from (("", str(folder)) for folder in where)


def _listed_entries(text: str) -> Iterator[tuple[str, str, str]]:
    group = None
    for match in _GROUP_OR_ENTRY.finditer(text):
        group = match["group"] or group
        if group and match["name"]:
            yield group, match["name"], match["module"]
