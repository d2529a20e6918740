"""Errors that are meant for people: each has a stable code, a cause and a next step."""


class LaneError(Exception):
    def __init__(self, code: str, message: str, next: str) -> None:
        super().__init__(code, message, next)
        self.code = code
        self.message = message
        self.next = next

    def __str__(self) -> str:
        return self.message


class RefusedError(LaneError):
    """The request was understood, and turned down."""


class SetupError(LaneError):
    """The call was wrong, or the lane is not set up to answer it."""
