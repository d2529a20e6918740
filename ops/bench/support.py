"""What the lane's benchmarks share: a scratch repository, a long history, and a table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from eventstore import Event, Recorded
from landing.lane.context import Lane
from landing.model import events
from landing.model.lifecycle import LANDINGS
from landing.model.verification import PlannedCheck, Verification
from landing.policy.classify import ClassifiedPath
from landing.wiring import open_lane

LANDING = str(Path(sys.executable).with_name("landing"))
_Result = TypeVar("_Result")
_QUIET_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Bench",
    "GIT_AUTHOR_EMAIL": "bench@example.invalid",
    "GIT_COMMITTER_NAME": "Bench",
    "GIT_COMMITTER_EMAIL": "bench@example.invalid",
}


def call(*command: str | Path, cwd: Path, stdin: bytes = b"") -> str:
    done = subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, env=os.environ | _QUIET_GIT
    )
    if done.returncode != 0:
        raise SystemExit(f"{command} failed:\n{done.stdout.decode()}{done.stderr.decode()}")
    return done.stdout.decode().strip()


class Scratch:
    """A repository at `folder`/repo, with `main` checked out."""

    def __init__(self, folder: Path, files: Mapping[str, str]) -> None:
        self.folder, self.path = folder, folder / "repo"
        self.path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.branches({"main": files}, start=None)
        self.git("reset", "-q", "--hard")

    def git(self, *arguments: str | Path) -> str:
        return call("git", *arguments, cwd=self.path)

    def landing(self, *arguments: str | Path) -> str:
        return call(LANDING, *arguments, cwd=self.path)

    def init(self, *options: str) -> Lane:
        self.landing("init", "--home", self.folder / "home", *options)
        return open_lane(self.path)

    def branches(
        self, changes: Mapping[str, Mapping[str, str]], start: str | None = "main"
    ) -> None:
        """Make one commit on each named branch, all in one call."""
        parent = f"from {self.git('rev-parse', start)}\n" if start else ""
        script = []
        for branch, files in changes.items():
            who = f"committer Bench <bench@example.invalid> {int(time.time())} +0000"
            script.append(f"commit refs/heads/{branch}\n{who}\n{_data(branch)}{parent}")
            script += [f"M 644 inline {path}\n{_data(text)}" for path, text in files.items()]
        call("git", "fast-import", "--quiet", cwd=self.path, stdin="".join(script).encode())


@contextmanager
def resident(scratch: Scratch) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([LANDING, "run"], cwd=scratch.path, stderr=subprocess.DEVNULL) as lane:
        try:
            yield lane
        finally:
            lane.terminate()


def fill(lane: Lane, count: int) -> None:
    """Give a lane a past: `count` landings, each with the events of a real one."""
    trunk = lane.trunk.cached()
    with lane.store.read() as reader:
        first = reader.count(LANDINGS, "all") + 1
    for start in range(first, first + count, 1000):
        ids = range(start, min(start + 1000, first + count))
        told: list[tuple[str, int, Event]] = [each for n in ids for each in _past_landing(n, trunk)]
        with lane.store.write() as writer:
            after, now = writer.position(), lane.now()
            writer.copy([Recorded(after + n, s, v, now, e) for n, (s, v, e) in enumerate(told, 1)])


def _past_landing(number: int, trunk: str) -> list[tuple[str, int, Event]]:
    commit = f"{number:040x}"
    paths = (ClassifiedPath(path=f"src/part_{number % 500}.py", kind="core"),)
    check = PlannedCheck(name="tests", tests=("tests/test_part.py",), total_tests=10)
    plan = Verification(tier=3, paths=paths, checks=(check,))
    submitted = events.Submitted(
        commit=commit, trunk=trunk, title="A change", branch=f"b{number}", agent=f"a{number % 7}"
    )
    own, candidate = events.landing_stream(number), events.candidate_stream(number)
    planned = events.CandidatePlanned(
        base=trunk, commit=commit, landings=(number,), verification=plan
    )
    return [
        (own, 1, submitted),
        (candidate, 1, planned),
        (own, 2, events.VerificationStarted(candidate=number, merged=commit, paths=paths)),
        (candidate, 2, events.CheckFinished(check=check.but(outcome="pass", seconds=1.0))),
        (candidate, 3, events.CandidateJudged(verdict="pass")),
        (own, 3, events.AdvanceIntended(candidate=number)),
        (own, 4, events.Landed(merged=commit, deploys=False)),
    ]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@dataclass(frozen=True)
class Cost:
    wall: float = 0
    cpu: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.wall + other.wall, self.cpu + other.cpu)

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.wall * times, self.cpu * times)

    def __str__(self) -> str:
        return f"{self.wall:.1f} s, CPU {self.cpu:.1f} s"


def cost_of(work: Callable[[], _Result]) -> tuple[_Result, Cost]:
    """CPU time is that of this process, and of all that it has waited for."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = work()
    return result, Cost(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
