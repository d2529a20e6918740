"""Drives an installed `landing` from outside, as its user would."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

_T = TypeVar("_T")
PATIENCE = 90
_IDENTITY = {"NAME": "Ada", "EMAIL": "ada@example.invalid"}


class SnapshotError(Exception):
    pass


def until(condition: Callable[[], _T], what: str) -> _T:
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise SnapshotError(f"Gave up waiting for {what}.")
        time.sleep(0.05)
    return value


class Driver:
    """`root` holds the repository, the lane's home, and the cues of the sample's scripts."""

    def __init__(self, python: Path, root: Path) -> None:
        self.python, self.root = python, root
        self.repo, self.home, self.cues = root / "repo", root / "home", root / "cues"
        self.cues.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
            "CUES": str(self.cues),
            "XDG_CACHE_HOME": str(root / "cache"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            **{
                f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in _IDENTITY.items()
            },
        }

    def call(self, *arguments: object) -> tuple[int, str]:
        """Run a command, and return its exit code and stdout."""
        with self.spawn(*arguments) as process:
            out, _ = process.communicate(timeout=PATIENCE)
        return process.returncode, out

    def ask(self, command: str, *rest: object, code: int = 0) -> Any:
        """Return the JSON of a command, which must exit with `code`."""
        arguments = (*command.split(), *rest)
        exited, out = self.call(*arguments, "--json")
        if exited != code:
            raise SnapshotError(f"{arguments} exited {exited}, not {code}: {out}")
        if arguments[0] == "events":
            return [json.loads(line) for line in out.splitlines()]
        return json.loads(out)

    @contextmanager
    def spawn(self, *arguments: object) -> Iterator["subprocess.Popen[str]"]:
        """Start a command, and stop it on the way out."""
        command = [str(self.python), "-m", "landing_launcher", *map(str, arguments)]
        pipe = subprocess.PIPE
        with (self.root / "stderr.log").open("a") as log:
            process = subprocess.Popen(
                command, cwd=self.repo, env=self.env, stdin=pipe, stdout=pipe, stderr=log, text=True
            )
        with process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(PATIENCE)
                finally:
                    process.kill()

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.repo, env=self.env, text=True)

    def commit(self, files: Mapping[str, str], title: str) -> None:
        for name, content in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(content)
        self.git("add", "--", *files)
        self.git("commit", "-q", "-m", title)

    def branch(self, name: str, files: Mapping[str, str]) -> str:
        self.git("switch", "-q", "-C", name)
        self.commit(files, name)
        self.git("switch", "-q", "main")
        return name

    def submit(self, name: str, files: Mapping[str, str], *options: object) -> int:
        return int(self.ask("submit", self.branch(name, files), *options)["id"])

    def land(self, name: str, files: Mapping[str, str], *options: object) -> int:
        """Submit, and run the lane until nothing can move."""
        landing = self.submit(name, files, *options)
        self.ask("run", "--once")
        return landing

    def wait(self, landing: int, code: int = 0) -> Any:
        return self.ask("wait", landing, "--timeout", PATIENCE - 10, code=code)

    def await_event(self, kind: str, after: int = 0) -> Any:
        def found() -> list[Any]:
            return [each for each in self.ask("events", "--after", after) if each["type"] == kind]

        return until(found, kind)[0]

    @contextmanager
    def holding(self, gate: str) -> Iterator[Callable[[], object]]:
        """Hold the sample's `check`, `migrate` or `author`. The value waits for its arrival."""
        hold, arrived = self.cues / f"hold-{gate}", self.cues / f"at-{gate}"
        arrived.unlink(missing_ok=True)
        hold.touch()
        try:
            yield lambda: until(arrived.exists, f"the {gate} to start")
        finally:
            hold.unlink()
