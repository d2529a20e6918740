"""Why the supervisor cannot go on, kept where no full disk or broken store can lose it."""

from contextlib import suppress

from deploy.model.events import Fault
from deploy.model.folders import Folders

_SIZE = 4096


def note(folders: Folders, fault: Fault | None) -> None:
    """Written in place, which needs no new block once the supervisor has started."""
    text = fault.but(detail=fault.detail[:500]).model_dump_json() if fault else ""
    with suppress(OSError, ValueError):
        folders.work("stall").touch()
        with folders.work("stall").open("r+b") as file:
            file.write(text.encode().ljust(_SIZE))


def read(folders: Folders) -> Fault | None:
    with suppress(OSError, ValueError):
        return Fault.model_validate_json(folders.work("stall").read_bytes())
    return None
