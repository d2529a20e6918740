"""Ways to ask a process whether it is ready, or idle. Each gives None for yes, or else why not."""

import http.client
import select
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from deploy.model.errors import check
from deploy.releases.release import Release
from deploy.runtime.masking import mask
from deploy.runtime.steps import Command, Flag, spelled
from deploy.supervisor import handover


def ask_http(
    method: Literal["GET", "POST"],
    url: str,
    timeout: float,
    cancel: Flag,
    has_ended: Callable[[], bool] = lambda: False,
) -> str | None:
    """No proxy is used and no redirect followed: the answer must be the process's own."""
    parts, deadline = urlsplit(url), time.monotonic() + timeout
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    target = parts._replace(scheme="", netloc="", fragment="").geturl() or "/"

    def hold_on() -> None:
        """A drain may be answered only minutes later, and must not hold up a stop or a rollback."""
        check(cancel)
        if has_ended():  # With `listen`, the connection would wait for the next process.
            raise ConnectionError("the process has ended")
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")

    try:
        with closing(kind(parts.hostname or "", parts.port, timeout=timeout)) as connection:
            connection.connect()
            # An order that this process never takes must not be left there for the next one.
            while method == "POST" and handover.is_waiting(connection.sock):
                hold_on()
                time.sleep(0.02)
            connection.request(method, target)
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            while not poll.poll(20):
                hold_on()
            with connection.getresponse() as response:
                status = response.status
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        return mask(f"{method} {url} failed: {error}")
    return None if 200 <= status < 300 else mask(f"{method} {url} answered {status}")


def ask_command(release: Release, command: Command, timeout: float, cancel: Flag) -> str | None:
    ended = release.run(command, "hooks", timeout, cancel)
    if ended.ok:
        return None
    said = release.output("hooks")[-300:]
    return f"`{spelled(command)}` {ended.describe()}" + (f": {said}" if said else "")


class NotifySocket:
    """The sd_notify socket of one start, so that no earlier process can speak for this one."""

    def __init__(self) -> None:
        # Not under the lane's home, nor TMPDIR: a socket's path may have 107 bytes at most.
        self._folder = tempfile.TemporaryDirectory(prefix="landing-", dir="/tmp")
        self.path = Path(self._folder.name, "notify")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(str(self.path))
        self._socket.setblocking(False)
        self._ready = False

    def ask(self) -> str | None:
        """Reads all that was sent: a sender blocks once the socket is full."""
        while True:
            try:
                self._ready |= b"READY=1" in self._socket.recv(65536).split(b"\n")
            except BlockingIOError:
                return None if self._ready else "it has not sent READY=1"

    def close(self) -> None:
        self._socket.close()
        self._folder.cleanup()
