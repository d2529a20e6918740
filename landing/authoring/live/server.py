"""The helper's HTTP server. It is on loopback, and answers the dev server's pages alone."""

import hmac
import json
import secrets
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from eventstore import Frozen, codec
from landing.authoring.live.rules import protocol
from landing.lane.errors import as_lane_error

_BROWSER = Path(__file__).with_name("browser")
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_LARGEST = 1024 * 1024
_BEFORE_THE_TOKEN = (protocol.Attach, protocol.Probed)


def origins_of(url: str) -> set[str]:
    """A dev server on loopback goes by several names."""
    parts = urlsplit(url)
    name = parts.hostname or ""
    host = f"[{name}]" if ":" in name else name
    port = (
        "" if parts.port in (None, {"http": 80, "https": 443}[parts.scheme]) else f":{parts.port}"
    )
    hosts = (host, *_LOOPBACK) if host in (*_LOOPBACK, "0.0.0.0") else (host,)
    return {f"{parts.scheme}://{each}{port}" for each in hosts}


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, dev_server: str, answer: Callable[[Frozen], object]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origins, self.answer = origins_of(dev_server), answer
        self.host = f"127.0.0.1:{self.server_port}"
        self.token = secrets.token_urlsafe()
        """It is in no file, and is told only to a page of those origins that has read the probe."""

    def handle_error(self, *_: object) -> None:
        """A page that reloads hangs up on its calls."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        files = {f"/{file.name}": file for file in _BROWSER.iterdir() if file.suffix in _TYPES}
        if not self._is_ours():
            self._refuse(HTTPStatus.FORBIDDEN, "wrong-origin")
        elif self.path == "/names.json":
            self._reply(HTTPStatus.OK, protocol.NAMES)
        elif file := files.get(self.path):
            self._send(HTTPStatus.OK, file.read_bytes(), _TYPES[file.suffix])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "usage")

    def do_POST(self) -> None:
        if not self._is_ours():
            return self._refuse(HTTPStatus.FORBIDDEN, "wrong-origin")
        try:
            if not 0 <= (length := int(self.headers["Content-Length"])) <= _LARGEST:
                return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "usage")
            body = json.loads(self.rfile.read(length))
            token = str(body.get("token")).encode()
            call = protocol.CALLS[self.path.removeprefix("/")].model_validate(body)
        except (ValidationError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return self._refuse(HTTPStatus.BAD_REQUEST, "usage")
        has_token = hmac.compare_digest(token, self.server.token.encode())
        if not has_token and not isinstance(call, _BEFORE_THE_TOKEN):
            return self._refuse(HTTPStatus.FORBIDDEN, "wrong-token")
        try:
            document = self.server.answer(call) or {}
        except Exception as error:
            # A refusal is an answer. A status would put it in the console of the user's page.
            document = {"error": vars(as_lane_error(error))}
        return self._reply(HTTPStatus.OK, document)

    def log_message(self, *_: object) -> None:
        pass

    def _is_ours(self) -> bool:
        """Origin keeps other sites out, and Host those that point their name at loopback."""
        is_for_us = self.headers["Host"] == self.server.host
        return is_for_us and self.headers["Origin"] in self.server.origins

    def _refuse(self, status: HTTPStatus, code: str) -> None:
        how = "Open the page at the address that `landing live` was given, or reload it."
        self._reply(status, {"error": {"code": code, "message": f"{status.phrase}.", "next": how}})

    def _reply(self, status: HTTPStatus, document: object) -> None:
        self._send(status, codec.dumps(document).encode(), "application/json")

    def _send(self, status: HTTPStatus, content: bytes, kind: str) -> None:
        self.send_response(status)
        if self._is_ours():
            self.send_header("Access-Control-Allow-Origin", self.headers["Origin"])
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)
