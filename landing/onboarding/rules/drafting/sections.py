"""The tables of a draft, and how they are written out."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import tomlkit
from tomlkit.items import Array

Value = str | float | Sequence["Value"] | Mapping[str, "Value"]
_WIDTH = 100
_COMMENTED_OUT = "Commented out:"
_PREFACE = """\
# What a change must prove before it lands, and what it takes to make it run. Trunk's copy counts.
# Every table is a guess. `landing doctor` runs the checks, and `landing replay` tries the paths.
"""


@dataclass(frozen=True)
class Section:
    header: str
    guess: str
    """Its comment in the file."""
    values: Mapping[str, Value]
    """An empty value is left out."""
    obstacle: str | None = None
    """Why it is commented out."""

    @property
    def in_force(self) -> bool:
        return self.obstacle is None

    @property
    def comments(self) -> list[str]:
        return [self.guess, *([] if self.in_force else [f"{_COMMENTED_OUT} {self.obstacle}."])]

    @property
    def summary(self) -> str:
        """The guess, for someone who does not have the file before them."""
        if self.header != "[paths]":
            return f"{self.values.get('name', self.header.strip('[]'))}: {' '.join(self.comments)}"
        classes = (f"{key} is {_toml(globs)}" for key, globs in self.values.items() if globs)
        return f"paths: {'; '.join(classes) or 'none stands out'}. {self.guess}"

    def unless(self, obstacle: str | None) -> "Section":
        """Comment it out, if there is something in its way."""
        return self if obstacle is None else replace(self, obstacle=obstacle)


def check(name: str, guess: str, **values: Value) -> Section:
    return Section("[[check]]", guess, {"name": name, **values})


def run_by(runner: str) -> dict[str, Value]:
    """Real projects have red tests, and one of those should not hold every change."""
    return {"runner": runner, "known_failures": "tolerate"}


def render(sections: Iterable[Section]) -> str:
    return "\n".join([_PREFACE, *("\n".join([*_lines(each), ""]) for each in sections)])


def put_in_force(policy: str, header: str) -> str:
    """The policy's text, with a table that was commented out no longer so."""
    why = rf"(?:^# {_COMMENTED_OUT}.*\n(?:# .*\n)*)?"
    table = re.compile(rf"{why}^(#{re.escape(header)}\s*?\n(?:#(?:[\w\]]|  ).*\n?)*)", re.M)
    return table.sub(lambda found: re.sub(r"(?m)^#", "", found[1]), policy, count=1)


def comment_out(policy: str, name: str, obstacle: str) -> str:
    """The policy's text without a check, if that stands there as a draft would have it."""
    table = re.compile(rf"^\[\[check]]\nname = {re.escape(_toml(name))}\n(?:[^\[\n].*\n?)*", re.M)
    why = f"# {_COMMENTED_OUT} {obstacle}.\n"
    return table.sub(lambda found: why + textwrap.indent(found[0], "#"), policy, count=1)


def _lines(section: Section) -> Iterator[str]:
    for comment in section.comments:
        wrapped = textwrap.wrap(comment, _WIDTH - 2, break_on_hyphens=False)
        yield from (f"# {line}" for line in wrapped)
    pairs = (f"{k} = {_toml(v, _WIDTH - len(f'{k} = '))}" for k, v in section.values.items() if v)
    for line in "\n".join([section.header, *pairs]).split("\n"):
        yield line if section.in_force else f"#{line}"


def _toml(value: Value, room: float = math.inf) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key} = {_toml(each)}' for key, each in value.items())} }}"
    item = tomlkit.item(value)
    if isinstance(item, Array):
        item.multiline(len(item.as_string()) >= room)
    return item.as_string()
