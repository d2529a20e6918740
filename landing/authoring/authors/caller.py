"""The calling agent, who reads requests in the job's view and answers with a later command."""

from pathlib import Path

from landing.authoring.rules.record import CALLER
from landing.authoring.rules.requests import Request


class CallerAuthor:
    name = CALLER

    def prepare(self) -> None:
        pass

    def call(self, request: Request, trace: Path) -> None:
        return None

    def close(self) -> None:
        pass
