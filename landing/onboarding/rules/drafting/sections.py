"""The tables of a draft, and how they are written out."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

Value = str | int | Sequence["Value"]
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


def render(sections: Iterable[Section]) -> str:
    return "\n".join([_PREFACE, *("\n".join([*_lines(each), ""]) for each in sections)])


def _lines(section: Section) -> Iterator[str]:
    yield from (f"# {line}" for line in textwrap.wrap(section.guess, _WIDTH - 2))
    pairs = (_pair(key, value) for key, value in section.values.items() if value)
    for line in "\n".join([section.header, *pairs]).split("\n"):
        yield line if section.in_force else f"#{line}"


def _pair(key: str, value: Value) -> str:
    line = f"{key} = {_toml(value)}"
    if len(line) < _WIDTH or isinstance(value, str | int):
        return line
    return "".join([f"{key} = [\n", *(f"  {_toml(item)},\n" for item in value), "]"])


def _toml(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and arrays are TOML's too
