"""What can go wrong with a store."""


class CodedError(Exception):
    """An error meant for people. `code` is stable; `next` says what to do about it."""

    def __init__(self, code: str, message: str, next: str) -> None:
        super().__init__(code, message, next)
        self.code = code
        self.message = message
        self.next = next

    def __str__(self) -> str:
        return self.message


class StoreError(CodedError):
    """The store cannot be used."""


class StoreUnavailableError(StoreError):
    """The database did not answer, or is busy or full. Trying again may help."""


class DeposedError(StoreUnavailableError):
    """This process led, and no longer does. It cannot write until it has resigned."""

    def __init__(self) -> None:
        super().__init__(
            "deposed",
            "This process has lost its lead of the store.",
            "Start it again. It leads unless another has taken over.",
        )


class VersionConflictError(Exception):
    """A stream has moved on since the caller read it."""


def missing(cause: str) -> StoreError:
    return StoreError("store-missing", cause, "Put the store back, or restore a backup of it.")


def moved() -> StoreError:
    cure = "Start this process again, so that it finds the new one."
    return StoreError("store-moved", "The log has been moved to another store.", cure)


def too_new(evidence: str) -> StoreError:
    return StoreError(
        "store-too-new",
        f"The store was written by a newer version of this program: {evidence}.",
        "Upgrade this installation. Nothing was changed.",
    )
