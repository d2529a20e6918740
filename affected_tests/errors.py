"""The one error that this package raises."""


class SelectionError(Exception):
    """No selection could be made. `code` is stable; `next` says what to do about it."""

    def __init__(self, code: str, message: str, next: str) -> None:
        super().__init__(code, message, next)
        self.code = code
        self.message = message
        self.next = next

    def __str__(self) -> str:
        return self.message
