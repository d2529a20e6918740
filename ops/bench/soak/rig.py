"""A repository under `landing up`, its processes, and a client that keeps asking its agent."""

import http.client
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from landing import api
from ops.bench.soak.script import FILES
from ops.bench.support import LANDING, Scratch

SECRET = "made-up-for-the-soak"

_POLICY = """
[paths]
hot = ["prompts/**"]

[python]
interpreter = {python}

[notify]
command = 'cat >> "$SOAK/notices"'

[deploy]
command = "python -S agent.py; exit $?"
listen = "127.0.0.1:{port}"
build = ["! grep -r breaks-the-build parts"]
shared = ["data/", ".env"]
ready = {{ http = "http://127.0.0.1:{port}/", interval = 0.1, timeout = 1, failures = 2 }}
reload = {{ signal = "HUP" }}
start_timeout = 3
stop_timeout = 1
probation = 0.3
watch = 120
gather = 10
"""


@dataclass(frozen=True)
class Answer:
    asked: float
    at: float
    lane: int
    """Which start of `landing up` the agent belongs to."""
    launcher: int
    """The pid of the shell that runs it."""
    loaded: frozenset[int]
    available: frozenset[int]


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder, self.home = folder, folder / "home"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        files = {f"{top}/{n}": "0 good\n" for top in ("parts", "prompts") for n in range(FILES)}
        files["agent.py"] = Path(__file__).with_name("agent.py").read_text()
        files["landing.toml"] = _POLICY.format(python=json.dumps(sys.executable), port=self._port)
        self.repository = Scratch(folder, files)
        (self.repository.path / ".env").write_text(f"MODEL={SECRET}\n")
        self.repository.landing("init", "--home", self.home)
        self.client = api.connect(self.repository.path)
        (folder / "strikes").touch()
        self.answers: list[Answer] = []
        self.refusals = 0
        """Connections refused by a lane whose agent had answered, and which was not killed."""
        self.starts = 0
        self._is_killed = False
        self._closing = threading.Event()
        self.start_lane()
        self._asker = threading.Thread(target=self._keep_asking)
        self._asker.start()

    def start_lane(self) -> None:
        self.starts += 1
        with (self.folder / "up.log").open("ab") as log:
            self.lane = subprocess.Popen(
                [LANDING, "up", "--port", "0"],
                cwd=self.repository.path,
                env=os.environ | {"SOAK": str(self.folder), "SOAK_LANE": str(self.starts)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def close(self) -> None:
        self._closing.set()
        self._asker.join()
        self.lane.terminate()
        try:
            self.lane.wait(60)
        finally:
            self.lane.kill()
            self.client.close()

    def ask(self, path: str = "/") -> Answer | None:
        asked, lane = time.monotonic(), self.starts
        has_served = bool(self.answers) and self.answers[-1].lane == lane
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=2)) as link:
                link.request("GET", path)
                said = json.load(link.getresponse())
        except ConnectionRefusedError:
            self.refusals += has_served and lane == self.starts and not self._is_killed
            return None
        except (OSError, ValueError, http.client.HTTPException):
            return None
        loaded, available = frozenset(said["loaded"]), frozenset(said["available"])
        return Answer(asked, time.monotonic(), said["lane"], said["launcher"], loaded, available)

    def kill(self, victim: str, luck: float) -> bool:
        """Kill a process of this kind, if there is one at this moment."""
        if victim == "lane":
            self._is_killed = True
            self.lane.kill()
            self.lane.wait()
            self.start_lane()
            self._is_killed = False
            return True
        with suppress(psutil.Error):
            if found := [each for each in self._family() if _kind(each) == victim]:
                found[int(luck * len(found))].kill()
                return True
        return False

    def orphans(self) -> list[psutil.Process]:
        """What a lane of this soak has started, and the present one is no ancestor of."""
        everything = psutil.process_iter(["environ", "status"])
        ours = {
            each
            for each in everything
            if (each.info["environ"] or {}).get("SOAK") == str(self.folder)
            and each.info["status"] != psutil.STATUS_ZOMBIE
        }
        return [each for each in ours - set(self._family()) if each.pid != self.lane.pid]

    def _family(self) -> list[psutil.Process]:
        if self.lane.poll() is not None:
            return []
        return psutil.Process(self.lane.pid).children(recursive=True)

    def _keep_asking(self) -> None:
        while not self._closing.wait(0.05):
            if answer := self.ask():
                self.answers.append(answer)


def _kind(process: psutil.Process) -> str | None:
    try:
        *_, last = process.cmdline() or [""]
        if process.name() == "git":
            return "git"
    except psutil.Error:
        return None
    return {"guardian.py": "guardian", "agent.py": "agent", "": None}.get(Path(last).name, "other")
