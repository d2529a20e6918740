"""A pytest plugin. Many of nanobot's tests try a download and then do without: spare the wait."""

import os
import socket
import sys

_LOCAL = (None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0")


def _refuse_lookups(event: str, arguments: tuple[object, ...]) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in _LOCAL:
        raise socket.gaierror(socket.EAI_NONAME, "The benchmark is offline")


sys.addaudithook(_refuse_lookups)
os.environ["NANOBOT_SKIP_WEBUI_BUILD"] = "1"  # or some tests run `npm install`
