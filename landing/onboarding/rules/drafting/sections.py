"""The tables of a draft, and how they are written out."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import tomlkit
from tomlkit.items import Array

Value = str | float | Sequence["Value"] | Mapping[str, "Value"]
_WIDTH = 100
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
    in_force: bool = True

    @property
    def summary(self) -> str:
        """The guess, for someone who does not have the file before them."""
        if self.header != "[paths]":
            return f"{self.values.get('name', self.header.strip('[]'))}: {self.guess}"
        classes = (f"{key} is {_toml(globs)}" for key, globs in self.values.items() if globs)
        return f"paths: {'; '.join(classes) or 'none stands out'}. {self.guess}"

    def unless(self, obstacle: str | None) -> "Section":
        """Comment it out, if there is something in its way."""
        if obstacle is None:
            return self
        return replace(self, guess=f"{self.guess} Commented out: {obstacle}.", in_force=False)


def check(name: str, guess: str, **values: Value) -> Section:
    return Section("[[check]]", guess, {"name": name, **values})


def run_by(runner: str) -> dict[str, Value]:
    """Real projects have red tests, and one of those should not hold every change."""
    return {"runner": runner, "known_failures": "tolerate"}


def render(sections: Iterable[Section]) -> str:
    return "\n".join([_PREFACE, *("\n".join([*_lines(each), ""]) for each in sections)])


def _lines(section: Section) -> Iterator[str]:
    yield from (f"# {line}" for line in textwrap.wrap(section.guess, _WIDTH - 2))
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
