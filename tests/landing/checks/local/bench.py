"""A repository and an executor, for tests that run one job at a time."""

import itertools
import subprocess
import sys
import threading
from pathlib import Path

from landing.checks.local.executor import LocalExecutor
from landing.model.jobs import Job
from landing.policy.tables import Check
from tests.support.project import until

PYTEST = {"runner": "pytest", "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}


class Repository:
    def __init__(self, path, *options):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", *options)

    def git(self, *arguments):
        command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        self.head = self.git("rev-parse", "HEAD")
        return self.head


class Bench(Repository):
    def __init__(self, folder, *options):
        super().__init__(folder / "the checkout", *options)
        self.home = folder / "home"
        self.executor = LocalExecutor(self.path / ".git", self.path, self.home)
        self._numbers = itertools.count()
        self.commit({"README.md": "A project.\n"})

    def job(self, run=None, **settings):
        check = {key: settings.pop(key) for key in list(settings) if key in Check.model_fields}
        settings = {"commit": self.head, "interpreter": sys.executable} | settings
        return Job(check=Check(name="check", run=run, **check), **settings)

    def run(self, run=None, cancelled=None, **settings):
        self.log = self.home / "logs" / f"{next(self._numbers)}.log"
        return self.executor.run(
            self.job(run, **settings), self.log, cancelled or threading.Event()
        )

    def output(self, run, **settings):
        """Return what a command that passes has printed."""
        result = self.run(run, **settings)
        assert result.outcome == "pass", (result, self.log.read_text())
        return self.log.read_text().rpartition(f"$ {run}\n")[2].strip()


def pid_in(path: Path):
    return int(until(lambda: path.exists() and path.read_text().strip()))


def runs(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
