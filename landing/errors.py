"""Errors that are meant for people: each has a stable code, a cause and a next step."""


class LaneError(Exception):
    def __init__(self, code: str, message: str, next: str, **details: object) -> None:
        super().__init__(code, message, next)
        self.code = code
        self.message = message
        self.next = next
        self.details = details

    @property
    def document(self) -> dict[str, object]:
        """What every entrypoint answers with."""
        said = {"code": self.code, "message": self.message, "next": self.next}
        return {"error": said | self.details}

    def __str__(self) -> str:
        return self.message


class RefusedError(LaneError):
    """The request was understood, and turned down."""


class SetupError(LaneError):
    """The call was wrong, or the lane is not set up to answer it."""
