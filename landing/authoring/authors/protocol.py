"""What a job needs of an author."""

from pathlib import Path
from typing import Protocol

from landing.authoring.rules.requests import Reply, Request


class NoAnswerError(Exception):
    """The author cannot answer now. The message says why."""


class Author(Protocol):
    name: str

    def prepare(self) -> None:
        """Called before each request is sent, so that a fault in set-up costs no budget."""

    def call(self, request: Request, trace: Path) -> Reply | None:
        """Make exactly one call, in a fresh context. Several threads may do so at once.

        None means that the answer will come later, from outside. Whatever could outlive a kill is
        named in the file `trace` before it starts.
        """

    def close(self) -> None: ...
