"""A throwaway Redis with a password, and real workers with homes of their own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from landing.checks.workers.board import Board, BrokerError
from tests.support.project import LANDING, until

PASSWORD = "open-sesame"


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        self._sockets = Path(tempfile.mkdtemp())  # A socket's path must be short.
        self.url = f"redis+socket://:{PASSWORD}@{self._sockets}/redis?virtual_host=3"
        self.board = Board(self.url)
        self.workers = {}
        self.start_broker()

    def start_broker(self):
        listen = ["--port", "0", "--unixsocket", f"{self._sockets}/redis"]
        self._redis = subprocess.Popen(
            ["redis-server", *listen, "--save", "", "--requirepass", PASSWORD],
            cwd=self._sockets,
            stdout=subprocess.DEVNULL,
        )
        until(lambda: self._names() is not None)

    def kill_broker(self):
        self._redis.kill()
        self._redis.wait()

    def start_worker(self, name, source, slots=1, env=None):
        settings = {"broker": self.url, "source": source, "name": name, "slots": slots}
        arguments = [f"--{key}={value}" for key, value in settings.items()]
        with (self.folder / f"{name}.out").open("wb") as out:
            worker = self.workers[name] = subprocess.Popen(
                [*LANDING, "worker", *arguments, f"--home={self.folder / name}"],
                cwd="/",
                stdout=out,
                stderr=out,
                env=os.environ | {"TMPDIR": str(self.folder)} | (env or {}),
            )
        until(lambda: name in self._names() or worker.poll() is not None)
        assert worker.poll() is None, self.output(name)
        return worker

    def output(self, name):
        return (self.folder / f"{name}.out").read_text()

    def running(self):
        workers = self.board.workers()
        return [(worker.name, each.check) for worker in workers for each in worker.running]

    def close(self):
        for worker in self.workers.values():
            worker.kill()
            worker.wait()
        self.board.close()
        self.kill_broker()
        shutil.rmtree(self._sockets)

    def _names(self):
        try:
            return [worker.name for worker in self.board.workers()]
        except BrokerError:
            return None
