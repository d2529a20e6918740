"""Telling the demo as it happens, and keeping a record of each claim."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from eventstore import Frozen
from landing.entrypoints.demo.stage import DemoFailedError, Edit
from landing.entrypoints.terminal import one_line
from landing.model.views import LandingView

_WIDEST = 100
_MARGIN = "   "


class Claim(Frozen):
    topic: str
    text: str


class SceneView(Frozen):
    name: str
    title: str
    claims: tuple[Claim, ...] = ()
    """Each one was checked: the first that does not hold ends the demo."""
    landing: LandingView | None = None


class Narrator:
    def __init__(self, stderr: bool) -> None:
        self._console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
        self._console.width = min(self._console.width, _WIDEST) if self._live else _WIDEST
        self._spinner = self._console.status("")
        self.scenes: list[SceneView] = []

    @property
    def _live(self) -> bool:
        return self._console.is_terminal

    @contextmanager
    def speaking(self) -> Iterator[None]:
        with self._spinner:
            yield

    def news(self, text: str) -> None:
        """What the lane is doing now. It shows only on a terminal, and only until the next."""
        self._spinner.update(Text(one_line(text), "dim", no_wrap=True, overflow="ellipsis"))

    def say(self, text: str = "", style: str = "") -> None:
        self._print(Text(), text, style)

    def command(self, line: str, why: str = "") -> None:
        """A line to copy, so it is never wrapped."""
        shown = Text.assemble(_MARGIN, (line, "cyan"), (f"  # {why}" if why else "", "dim"))
        self._console.print(shown, soft_wrap=True)

    def scene(self, name: str, title: str) -> None:
        self.say()
        self._print(Text(f"{len(self.scenes)}. ", "bold cyan"), title, "bold")
        self.scenes.append(SceneView(name=name, title=title))

    def aside(self, text: str) -> None:
        self._print(Text(_MARGIN), text, "dim")

    def edits(self, edits: Sequence[Edit]) -> None:
        width = max(len(edit.path) for edit in edits)
        for edit in edits:
            old, new = edit.old.splitlines(), edit.new.splitlines()
            lines = [(f"- {line.strip()}", "red") for line in old if line not in new]
            lines += [(f"+ {line.strip()}", "green") for line in new if line not in old]
            for number, (line, colour) in enumerate(lines):
                name = "" if number else edit.path
                self._print(Text(f"{_MARGIN}{name:<{width}}  ", "cyan"), line, colour)

    def claim(self, topic: str, text: str, holds: object) -> None:
        mark = ("✓", "green") if holds else ("✗", "bold red")
        self._print(Text.assemble(_MARGIN, mark, (f" {topic:<8}", "bold")), text)
        scene = self.scenes[-1]
        if not holds:
            last = scene.landing
            fate = f" Landing {last.id} is {last.state}: {last.message}" if last else ""
            raise DemoFailedError(f"The demo expected this, and it is not so: {text}{fate}")
        self.scenes[-1] = scene.but(claims=(*scene.claims, Claim(topic=topic, text=text)))

    def detail(self, text: str) -> None:
        """The grounds for the last claim, as the lane gave them."""
        self._print(Text(_MARGIN + " " * 10), text, "dim")

    def about(self, landing: LandingView) -> LandingView:
        self.scenes[-1] = self.scenes[-1].but(landing=landing)
        return landing

    def _print(self, lead: Text, text: str, style: str = "") -> None:
        room = max(20, self._console.width - len(lead))
        for line in textwrap.wrap(one_line(text), room, break_on_hyphens=False) or [""]:
            self._console.print(Text.assemble(lead, (line, style)), soft_wrap=True)
            lead = Text(" " * len(lead))
