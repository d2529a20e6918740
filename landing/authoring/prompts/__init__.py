"""A request's `system`, in layers: the base, the step, and then the step's rules in order.

The first line of a step names its rules. A repository's own are in `.landing/rules/ID.md`.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from deploy.model.text import listed
from landing.errors import SetupError
from landing.git.editing import modes_in, read_files
from landing.git.gateway import Git

_HERE = Path(__file__).parent
_OWN = re.compile(r"\.landing/rules/([^/]+)\.md")


class Prompts:
    def __init__(self, git: Git, commit: str, variables: Mapping[str, str]) -> None:
        paths = {path: m[1] for path in modes_in(git, commit) if (m := _OWN.fullmatch(path))}
        found = read_files(git, commit, paths) if paths else {}
        own = {paths[path]: text.decode("utf-8-sig", "replace") for path, text in found.items()}
        self._rules, self._variables = _shipped("rules") | own, extra_rules(variables)
        for variable, names in self._variables.items():
            if unknown := [name for name in _split(names) if name not in self._rules]:
                raise SetupError(
                    "unknown-rule",
                    f"{variable} names {listed(unknown)}, which is no rule.",
                    f"Commit .landing/rules/{unknown[0]}.md on trunk, or name one of "
                    f"{listed(sorted(self._rules), 20)}.",
                )

    def system(self, kind: str) -> str:
        header, _, step = _shipped("steps")[kind].partition("\n")
        names = _split(
            f"{header.removeprefix('rules:')},{self._variables.get(_variable(kind), '')}"
        )
        layers = [_shipped("")["base"], step, *(self._rules[name] for name in names)]
        return "\n\n".join(layer.strip() for layer in layers if layer.strip()) + "\n"


def extra_rules(variables: Mapping[str, str]) -> dict[str, str]:
    """Those of the variables that append rules to a kind of request."""
    names = map(_variable, _shipped("steps"))
    return {name: variables[name] for name in names if name in variables}


def _variable(kind: str) -> str:
    return f"LANDING_{kind.replace('.', '_').upper()}_EXTRA_RULES"


def _split(names: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, names.split(",")))))


@cache
def _shipped(folder: str) -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted((_HERE / folder).glob("*.md"))}
