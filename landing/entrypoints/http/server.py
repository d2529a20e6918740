"""The web server, in a thread of its own, so that it can run beside the lane."""

import errno
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import uvicorn

from landing.entrypoints.http.access import Access, is_loopback
from landing.entrypoints.http.app import create_app
from landing.errors import SetupError
from landing.lane.context import Lane

_GRACE = 5
"""Seconds for the requests under way to finish, once it is told to stop."""


class WebServer:
    """Serves while it is entered. `stop` may be called from a signal handler."""

    def __init__(
        self, lane: Lane, host: str = "127.0.0.1", port: int = 0, private: bool = False
    ) -> None:
        lane.require_operator("serve the API")
        self._socket = _listen(host, port)
        address, port = self._socket.getsockname()[:2]
        self.on_loopback = is_loopback(address)
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        access = Access(lane, private or not self.on_loopback, lambda: self._server.should_exit)
        config = uvicorn.Config(
            create_app(access),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_GRACE,
        )
        self._server: uvicorn.Server = uvicorn.Server(config)
        self._thread = ThreadPoolExecutor(1, "web")

    def link(self, token: str) -> str:
        """The page, signed in. A browser sends no fragment, so no log on the way can keep it."""
        return f"{self.url}/#token={token}"

    def stop(self) -> None:
        self._server.should_exit = True

    def __enter__(self) -> Self:
        self.serving = self._thread.submit(self._server.run, [self._socket])
        """Done once the server has stopped."""
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        with self._socket, self._thread:
            self.serving.result()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise SetupError(
                "port-in-use",
                f"Port {port} of {host} is in use.",
                "Stop what listens there, or give another --port. With 0, a free one is chosen.",
            ) from error
        raise SetupError(
            "cannot-listen",
            f"Cannot listen on {host}: {error}.",
            "Give a --host that is an address of this machine, and a --port that you may use.",
        ) from error
    # asyncio sets this only on sockets that it made. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
