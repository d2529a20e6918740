"""Commands to another owner of the process, such as systemd or a container tool."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from deploy.model.errors import check
from deploy.releases.release import Release
from deploy.runtime.process import Exit
from deploy.runtime.steps import Command, Flag, argv, spelled


def tell(release: Release, command: Command, cancel: Flag) -> str | None:
    """Run a command, and say why if it fails.

    It has no guardian, which would end what it leaves running: that may be the process itself.
    """
    timeout = release.settings.stop_timeout + release.settings.start_timeout
    release.mark("process", spelled(command))
    try:
        with release.log("process").open("ab") as log:
            child = subprocess.Popen(
                argv(release.filled(command)),
                cwd=release.workdir,
                env=release.env(release.workdir),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
    except OSError as error:
        return f"`{spelled(command)}` could not be run: {error}"
    ended = _wait(child, timeout, cancel)
    check(cancel)
    return None if ended.ok else f"`{spelled(command)}` {ended.describe()}"


def _wait(child: subprocess.Popen[bytes], timeout: float, cancel: Flag) -> Exit:
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline and not cancel.is_set():
        with suppress(subprocess.TimeoutExpired):
            return Exit(child.wait(0.02))
    os.killpg(child.pid, signal.SIGKILL)
    return Exit(child.wait(), timed_out=True)
