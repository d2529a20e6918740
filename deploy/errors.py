"""How a deploy step is turned down, and how one goes wrong."""

from deploy.events import Blame, Fault, Setback


class DeployRefusedError(Exception):
    """A request that does not fit the state of the deploy. Nothing was changed."""

    def __init__(self, code: str, message: str, next: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next = next


class FaultError(Exception):
    """The release at hand cannot go on."""

    def __init__(self, reason: Blame | Setback, detail: str, output: str = "") -> None:
        super().__init__(detail)
        self.fault = Fault(reason=reason, detail=detail, output=output)


class StoppingError(Exception):
    """The supervisor was told to stop. The next one takes the step again."""
