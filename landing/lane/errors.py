"""Every error as one that an entrypoint can show: a code, a cause and a next step."""

import traceback
from pathlib import Path

from affected_tests import SelectionError
from deploy.model.errors import DeployRefusedError
from eventstore import StoreError
from landing.errors import LaneError, RefusedError, SetupError

EXPECTED = (LaneError, DeployRefusedError, SelectionError, StoreError, OSError)
"""Anything else is a fault of ours."""


def as_lane_error(error: Exception) -> LaneError:
    match error:
        case LaneError():
            return error
        case DeployRefusedError():
            return RefusedError(error.code, error.message, error.next)
        case SelectionError() | StoreError():
            return SetupError(error.code, error.message, error.next)
        case OSError():
            next_step = (
                "Check that the path exists, that you may use it, and that its disk has room."
            )
            return SetupError("system-error", f"{error}.", next_step)
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return SetupError(
        "internal-error",
        f"Landing Lane itself failed, with {type(error).__name__}{where}: {error}",
        "Nothing recorded is lost. Report this, with the output under LANDING_DEBUG=1.",
    )
