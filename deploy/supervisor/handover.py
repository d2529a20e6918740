"""The socket of `listen`. It outlives each process, so that clients wait through a restart."""

import errno
import socket
from pathlib import Path
from urllib.parse import urlsplit

from deploy.model.errors import FaultError

_OPEN = "01"  # TCP_ESTABLISHED


class Listener:
    def __init__(self) -> None:
        self._address: str | None = None
        self._socket: socket.socket | None = None

    def hold(self, address: str | None) -> None:
        """Listen at this address, and at no other. Call it only while no process runs."""
        if address != self._address:
            if self._socket:
                self._socket.close()
            self._address = self._socket = None
            self._socket, self._address = _bind(address) if address else None, address

    def hand_over(self) -> int | None:
        """The descriptor for the next process, free of what the last one did to the socket."""
        if self._socket is None:
            return None
        self._socket.setblocking(True)
        self._socket.listen(socket.SOMAXCONN)
        return self._socket.fileno()

    def takes(self, url: str) -> bool:
        """Whether a request for this URL would wait on our own socket."""
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        return self._socket is not None and self._socket.getsockname()[1] == port


def is_waiting(link: socket.socket) -> bool:
    """Whether a connection to this machine has yet to be accepted. Until then it has no inode."""
    ports = [f"{end[1]:04X}" for end in (link.getpeername(), link.getsockname())]
    tables = Path("/proc/net").glob("tcp*")
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    return any([row[1][-4:], row[2][-4:], row[3], row[9]] == [*ports, _OPEN, "0"] for row in rows)


def _bind(address: str) -> socket.socket:
    parts = urlsplit(f"//{address}")
    try:
        family, *_, place = socket.getaddrinfo(parts.hostname, parts.port)[0]
        held = socket.create_server(place, family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            detail = f"Something that the supervisor did not start listens at {address}."
            raise FaultError("already-serving", detail) from error
        raise FaultError("host-error", f"Nothing can listen at {address}: {error}.") from error
    # Connections inherit this. uvicorn does not set it on a descriptor, and loses 40 ms a request.
    held.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return held
