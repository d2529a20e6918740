"""A project whose lane deploys a real HTTP agent."""

import http.client
import json
import socket
import textwrap
import threading
from contextlib import closing
from pathlib import Path

import psutil

from deploy.log import DeployLog
from landing.rollout import commands
from landing.rollout.supervise import run_supervisor
from landing.submit.commands import approve
from landing.wiring import open_lane
from tests.support.project import PATHS, until

_TRAITS = """\
import os, signal, subprocess, sys, time
from pathlib import Path

VERSION = {version!r}
FOLDER = Path(os.environ["NOTES"]).parent


def first_time(what):
    fresh = not (FOLDER / what).exists()
    (FOLDER / what).touch()
    return fresh

"""
CRASHES_AT_ONCE = "def before(): raise RuntimeError('no such skill')"
# The first probe finds it ready, so the second one is probation's.
CRASHES_IN_PROBATION = """
def probed(count):
    if count == 2:
        print("Out of tokens")
        os._exit(3)
"""


def traits(version, code=""):
    return {"agent/traits.py": _TRAITS.format(version=version) + textwrap.dedent(code)}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


class Deployment:
    def __init__(self, project):
        self.project, self.port = project, free_port()
        self.folder, self.home = project.folder, project.home
        self.url = f"http://127.0.0.1:{self.port}"
        self.notes_file = self.folder / "notes"
        self.notes_file.touch()
        self.tables = ""
        self.settings = {
            "command": ["python", "-m", "agent"],
            "env": {"PORT": str(self.port), "NOTES": str(self.notes_file)},
            "ready": {"http": f"{self.url}/health", "interval": 0.02},
            "probation": 0,
        }
        self._thread = None

    def create(self, files=(), code="", tables="", **settings):
        """Give the repository a lane. Settings replace those of `[deploy]`; None removes one."""
        self.settings |= settings
        self.tables = textwrap.dedent(tables)
        agent = {
            ".gitignore": "__pycache__/\n",
            "README.md": "# Agent\n",
            "agent/__init__.py": "",
            "agent/__main__.py": Path(__file__).with_name("sample_agent.py").read_text(),
            "prompts/system.md": "Be brief.",
        }
        self.project.start(self._table(), {**agent, **traits("v1", code), **dict(files)})
        return self

    def start(self, *arguments, **settings):
        """Create it, and have the built-in supervisor make the first release live."""
        self.create(*arguments, **settings).supervise()
        assert self.settled().state == "live"
        return self

    def start_outside(self, *arguments, **settings):
        """Create it, and make the first release live by command. No process runs."""
        self.create(*arguments, **{"command": None, **settings})
        commands.request(self.project.lane)
        self.deploy_by_command()
        return self

    def policy(self, **settings):
        return {"landing.toml": PATHS + self._table(**settings)}

    def supervise(self):
        self._stopping = threading.Event()

        def loop():
            with open_lane(self.project.path) as lane:
                run_supervisor(lane, self._stopping)

        self._thread = threading.Thread(target=loop)
        self._thread.start()

    def stop(self):
        if self._thread:
            self._stopping.set()
            self._thread.join()
            self._thread = None

    def land(self, name, files=None, **options):
        """Land a change, approving it if need be, and return its id."""
        landing = self.project.land(name, files, **options)
        if landing.reason == "protected-path":
            approve(self.project.lane, landing.id)
            self.project.run()
        return landing.id

    def release(self, name, files=None, **options):
        """Land a change, and wait for its restart to end."""
        landing = self.land(name, files, **options)
        self.settled()
        return landing

    def settled(self):
        """Wait until no restart is open and no cause is sought, and return the last restart."""
        assert self.log.until(lambda now: now.last_id and not (now.open or now.search), 60)
        return self.history()[-1]

    def deploy_by_command(self, *words):
        lane = self.project.lane
        deploy = commands.release(lane, commands.claim(lane).id)
        for word in words or ("ready", "live"):
            deploy = commands.report(lane, deploy.id, word)
        return deploy

    @property
    def log(self):
        return DeployLog(self.project.lane.store)

    @property
    def live(self):
        return self.project.status().live

    @property
    def files(self):
        return Path(self.live.path)

    def history(self):
        return commands.history(self.project.lane)

    def problems(self):
        return {problem.code: problem.message for problem in self.project.status().problems}

    def ask(self, method="GET", path="/"):
        """The agent's answer, or None if it gives none."""
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as link:
                link.request(method, path)
                return json.load(link.getresponse())
        except (OSError, http.client.HTTPException):
            return None

    def serving(self, version):
        return until(lambda: (about := self.ask()) and about["version"] == version and about)

    def notes(self):
        return self.notes_file.read_text().splitlines()

    def instances(self):
        """This test's agent processes, with whatever they have started."""
        found = psutil.process_iter(["environ", "status"])
        return [
            each.pid
            for each in found
            if (each.info["environ"] or {}).get("NOTES") == str(self.notes_file)
            and each.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def _table(self, **settings):
        merged = (self.settings | settings).items()
        lines = [f"{key} = {toml(value)}\n" for key, value in merged if value is not None]
        return f"{self.tables}\n[deploy]\n{''.join(lines)}"
