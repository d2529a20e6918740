"""Small real checks whose runs a test can count, fail and hold."""

import json

import psutil

from tests.support.project import until

NOTHING_BAD = "! grep -rq BAD shop"


def check(name, script, **keys):
    lines = ["[[check]]", f"name = {json.dumps(name)}", f"run = {json.dumps(script)}"]
    return "\n".join([*lines, *(f"{key} = {json.dumps(value)}" for key, value in keys.items()), ""])


class Tally:
    """Counts the runs of a check."""

    def __init__(self, folder):
        self.file = folder / "tally"
        self.file.touch()

    def check(self, script=NOTHING_BAD, name="lint", **keys):
        return check(name, f"echo {name} >> '{self.file}'; {script}", **keys)

    @property
    def runs(self):
        return self.file.read_text().split()


class Gate:
    """Holds a check, with a child in a session of its own, until the test opens it."""

    def __init__(self, folder):
        self._pids, self._opened = folder / "gate-pids", folder / "gate-open"
        self._pids.touch()

    def check(self, script=NOTHING_BAD, name="lint", **keys):
        linger = f"setsid sleep 600 & echo $! >> '{self._pids}'"
        wait = f"until [ -e '{self._opened}' ]; do sleep 0.02; done"
        return check(name, f"{linger}; {wait}; {script}", **keys)

    def reached(self, times=1):
        """Wait for that many runs to arrive, and return the last one's child."""
        until(lambda: len(self._pids.read_text().split()) >= times)
        return psutil.Process(int(self._pids.read_text().split()[times - 1]))

    def open(self):
        self._opened.touch()


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
