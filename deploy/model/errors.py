"""How a deploy step is turned down, and how one goes wrong."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from deploy.model.events import ContentFault, Fault, HostFault
from deploy.runtime.masking import mask
from deploy.runtime.steps import Flag
from eventstore import CodedError

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


class DeployRefusedError(CodedError):
    """A request that does not fit the state of the deploy. Nothing was changed."""


class FaultError(Exception):
    """The release at hand cannot go on."""

    def __init__(self, reason: ContentFault | HostFault, detail: str, output: str = "") -> None:
        super().__init__(detail)
        self.fault = Fault(reason=reason, detail=mask(detail), output=mask(output))


class CancelledError(Exception):
    """A step was broken off, for a rollback or because the supervisor is stopping."""


def check(cancel: Flag) -> None:
    if cancel.is_set():
        raise CancelledError


@contextmanager
def host_faults(doing: str) -> Iterator[None]:
    """Trouble with the machine fails a restart without blaming its content."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE:
            raise FaultError("disk-full", f"The disk was full while {doing}.") from error
        raise FaultError("host-error", f"The machine failed while {doing}: {error}.") from error
