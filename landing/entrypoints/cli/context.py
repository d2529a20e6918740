"""What every command is given."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from landing.lane.context import Lane


class Context:
    def __init__(self, named: Path | None, call: click.Context) -> None:
        self.named = named
        """The folder given to -C."""
        self._call = call

    @property
    def directory(self) -> Path:
        return self.named or Path.cwd()

    @cached_property
    def lane(self) -> "Lane":
        """Opened on first use, and closed when the command ends."""
        from landing.wiring import open_lane

        return self._call.with_resource(open_lane(self.named))
