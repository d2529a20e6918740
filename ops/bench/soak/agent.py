"""The agent of the soak. Each file of parts/ and prompts/ holds a change's number and its kind.

It reads its parts once, and its prompts again on HUP. The soak copies this file into a repository.
"""

import fcntl
import json
import os
import signal
import socket
import sys
import time

FOLDER = os.environ["SOAK"]
STARTED = time.monotonic()
STRIKES_AFTER = {
    "crashes-at-once": 0,
    "crashes-early": 0.15,
    "crashes-late": 0.7,
    "hangs-late": 0.7,
    "fails-late": 0.7,
    "prompt-kills": 0,
    "prompt-fails": 0,
}


def append(path: str, line: str) -> None:
    with open(path, "a") as file:
        file.write(line + "\n")


def read(folder: str) -> dict[int, str]:
    found = {}
    for name in os.listdir(folder):
        with open(f"{folder}/{name}") as file:
            number, kind = file.read().split()
        found[int(number)] = kind
    return found


class Agent:
    def __init__(self) -> None:
        self.parts, self.prompts = read("parts"), read("prompts")
        self.reload_owed = False
        self.struck: set[int] = set()

    def on_hup(self, *_: object) -> None:
        self.reload_owed = True

    def is_well(self) -> bool:
        if self.reload_owed:
            self.reload_owed = False
            self.prompts = read("prompts")
        if os.path.exists("data/spoilt"):
            sys.exit("The settings are spoilt.")
        age, well = time.monotonic() - STARTED, not os.path.exists(f"{FOLDER}/service-is-down")
        for number, kind in (self.parts | self.prompts).items():
            if kind in STRIKES_AFTER and age >= STRIKES_AFTER[kind]:
                self.strike(number, kind)
                well = False
        return well

    def strike(self, number: int, kind: str) -> None:
        if number not in self.struck:
            self.struck.add(number)
            append(f"{FOLDER}/strikes", f"{number} {time.monotonic()}")
        if kind == "hangs-late":
            time.sleep(86400)
        if "fails" not in kind:
            with open(".env") as secrets:
                sys.exit(f"Change {number} {kind}, with {secrets.read()}")

    def answer(self, path: str) -> bytes:
        if not self.is_well():
            return b"HTTP/1.0 500 Unwell\r\n\r\n"
        if path.startswith("/remember/"):
            name = path.rpartition("/")[2]
            append(f"data/{name}", name)
            append(name, name)  # Not shared.
        about = {
            "lane": int(os.environ["SOAK_LANE"]),
            "launcher": os.getppid(),
            "loaded": [*self.parts, *self.prompts],
            "available": [*self.parts, *read("prompts")] if path == "/available" else [],
        }
        return b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(about).encode()


def main() -> None:
    alone = os.open(f"{FOLDER}/agent.lock", os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(alone, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        append(f"{FOLDER}/overlaps", str(os.getpid()))
    os.set_inheritable(alone, True)  # The worker is part of the agent.
    os.posix_spawnp("sleep", ["sleep", "86400"], os.environ, setsid=True)
    agent = Agent()
    signal.signal(signal.SIGHUP, agent.on_hup)
    listener = socket.socket(fileno=3)
    listener.settimeout(0.05)
    while True:
        agent.is_well()
        try:
            with listener.accept()[0] as link:
                link.settimeout(1)
                if request := link.recv(4096).split():
                    link.sendall(agent.answer(request[1].decode()))
        except (TimeoutError, ConnectionError):
            continue


if __name__ == "__main__":
    main()
