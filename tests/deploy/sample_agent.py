"""The agent that the deploy tests run. Its `agent/traits.py` says how it misbehaves."""

import http.server
import itertools
import json
import os
import signal
import socket
import socketserver
import threading
import time
from pathlib import Path

from agent import traits

NOTES = Path(os.environ["NOTES"])
RELEASE = Path(traits.__file__).parent.parent
jobs = []
probes = itertools.count(1)


def note(what):
    with NOTES.open("a") as file:
        file.write(f"{what} {traits.VERSION}\n")


def hook(name, *arguments):
    return getattr(traits, name, lambda *_: None)(*arguments)


def work(gate):
    while not Path(gate).exists():
        time.sleep(0.01)
    note("finished")
    jobs.pop()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health":
            self.answer(hook("probed", next(probes)) or 200, {})
            return
        about = {
            "version": traits.VERSION,
            "pid": os.getpid(),
            "prompt": (RELEASE / "prompts/system.md").read_text(),
            "release": str(RELEASE),
            "cwd": os.getcwd(),
            "env": {key: value for key, value in os.environ.items() if "LANDING" in key},
            "extra": hook("extra"),
        }
        self.answer(200, about)

    def do_POST(self):
        order, _, argument = self.path[1:].partition("?")
        if order == "job":
            jobs.append(argument)
            threading.Thread(target=work, args=[argument], daemon=True).start()
        if order == "drain":
            note("asked-to-drain")
        self.answer(503 if order == "drain" and jobs else 200, {})
        if order == "exit":
            print("last words of", traits.VERSION, flush=True)
            os._exit(int(argument))

    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def main():
    note("started")
    signal.signal(signal.SIGHUP, lambda *_: note("reloaded"))
    hook("before")
    socketserver.TCPServer.allow_reuse_address = True
    server = socketserver.TCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
    hook("listening", server)
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
            notify.sendto(b"STATUS=up\nREADY=1\n", address)
    server.serve_forever()


if __name__ == "__main__":
    main()
