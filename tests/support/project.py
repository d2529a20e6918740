"""A real repository with a lane, driven in the verbs of the queue."""

import io
import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from landing.entrypoints import cli
from landing.lane.lookup import show
from landing.reports.status import events, status_of
from landing.submit.commands import submit
from landing.wiring import loop_of, open_lane

LANDING = [sys.executable, "-m", "landing_launcher"]

PATHS = f"""
[paths]
hot = ["skills/**", "prompts/**"]
docs = ["docs/**", "*.md"]
ui = ["ui/**"]
inert = ["tests/**"]
protected = ["SAFETY.md"]

[python]
interpreter = {json.dumps(sys.executable)}
"""
PYTEST = """
[[check]]
name = "tests"
runner = "pytest"
"""
SHOP = {
    ".gitignore": "__pycache__/\n.env\n",
    "README.md": "# Shop\n",
    "prompts/system.md": "Be brief.\n",
    "ui/app.js": "show()\n",
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 20\n",
    "shop/receipt.py": "TITLE = 'Receipt'\n",
    "tests/test_tax.py": "from shop.tax import RATE\n\n\ndef test_rate():\n    assert RATE == 20\n",
    "tests/test_receipt.py": (
        "from shop.receipt import TITLE\n\n\ndef test_title():\n    assert TITLE.istitle()\n"
    ),
}


def until(condition, timeout=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


@dataclass
class Reply:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        return self.json["error"]["code"]


def landing(*arguments):
    """Run the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = cli.run([str(each) for each in arguments])
    return Reply(code, out.getvalue(), err.getvalue())


class Project:
    """`main` stays checked out at `path`; branches are made in a linked worktree beside it."""

    def __init__(self, folder: Path):
        self.folder, self.path, self.home = folder, folder / "repo", folder / "home"
        self._bench = folder / "bench"
        self._processes = []
        self.path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", "--template=")

    def start(self, policy=PYTEST, files=SHOP, *options, paths=PATHS):
        """Commit the files and the policy, and run `landing init`."""
        self.commit({**files, "landing.toml": paths + textwrap.dedent(policy)}, "Begin")
        reply = self.cli("init", "--home", self.home, *options)
        assert reply.code == 0, reply.err
        return self

    @cached_property
    def lane(self):
        return open_lane(self.path)

    def git(self, *arguments, cwd=None):
        done = subprocess.run(["git", *arguments], cwd=cwd or self.path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return os.fsdecode(done.stdout).strip()

    def write(self, files, cwd=None):
        """None deletes a file."""
        for name, content in files.items():
            file = (cwd or self.path) / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, title="Change", cwd=None):
        """Commit straight on trunk, unless `cwd` is another worktree."""
        self.write(files, cwd)
        if files:
            self.git("--literal-pathspecs", "add", "-f", "--", *files, cwd=cwd)
        self.git("commit", "-q", "--allow-empty", "-m", title, cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def branch(self, name, files, start="main", title=None):
        """Point a branch at a new commit on top of `start`, and return the commit."""
        if self._bench.exists():
            self.git("checkout", "-q", "--detach", start, cwd=self._bench)
        else:
            self.git("worktree", "add", "-q", "--detach", str(self._bench), start)
        commit = self.commit(files, title or name, cwd=self._bench)
        self.git("update-ref", f"refs/heads/{name}", commit)
        return commit

    def submit(self, name, files=None, start="main", **options):
        """Make the branch if there are files, submit it, and return the landing's id."""
        if files is not None:
            self.branch(name, files, start)
        return submit(self.lane, name, **options).id

    def land(self, name, files=None, start="main", **options):
        """Submit, run the lane, and return the landing."""
        landing_id = self.submit(name, files, start, **options)
        self.run()
        return self.show(landing_id)

    def run(self):
        """What `landing run --once` does."""
        with open_lane(self.path) as lane, loop_of(lane, once=True) as loop:
            loop.run()

    def show(self, landing_id):
        return show(self.lane, landing_id)

    def fate(self, landing_id):
        view = self.show(landing_id)
        return view.state, view.reason

    def status(self):
        return status_of(self.lane)

    def events(self, *types):
        return [each for each in events(self.lane) if not types or each.type in types]

    def trunk(self):
        return self.git("rev-parse", "refs/heads/main")

    def on_trunk(self, path):
        """A file's text on trunk, or None."""
        content = self.lane.repository.read(self.trunk(), path)
        return None if content is None else content.decode()

    def landed(self):
        """The ids on trunk's first-parent line, oldest first."""
        trailers = "--format=%(trailers:key=Landing-Id,valueonly)"
        log = self.git("log", "--first-parent", "--reverse", trailers, "refs/heads/main")
        return [int(each) for each in log.split()]

    def cli(self, *arguments):
        return landing("-C", self.path, *arguments)

    def spawn(self, *arguments, command=LANDING, **options):
        """Start `landing` as a process of its own. It is ended with the test."""
        with (self.folder / f"process-{len(self._processes)}.log").open("wb") as log:
            process = subprocess.Popen(
                [*command, "-C", str(self.path), *map(str, arguments)],
                **{"stdout": log, "stderr": log, "start_new_session": True, **options},
            )
        self._processes.append(process)
        return process

    def close(self):
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        if "lane" in self.__dict__:
            self.lane.close()
