"""The queue beside mergetrain: check runs, and the time that whole commands take.

python -m ops.bench.mergetrain --mergetrain PATH/TO/mergetrain
"""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

import click

from landing_launcher import PACKAGES
from ops.bench.support import Scratch, call, print_table, resident, seconds

Changes = Mapping[str, Mapping[str, str]]
Row = tuple[str, ...]
Times = tuple[list[float], list[float]]
"""Ours, and mergetrain's."""
BAD = (6, 15)


def filler(count: int) -> dict[str, str]:
    return {f"src/p{n // 100}/f{n}.txt": f"line {n}\n" * 200 for n in range(count)}


def with_origin(folder: Path, files: Mapping[str, str]) -> Scratch:
    scratch = Scratch(folder, files)
    scratch.git("clone", "-q", "--bare", ".", folder / "origin.git")
    scratch.git("remote", "add", "origin", folder / "origin.git")
    scratch.git("fetch", "-q", "origin")
    return scratch


class Ours:
    """Both tools land on a bare origin, which is the only way that mergetrain has."""

    def __init__(self, folder: Path, files: Mapping[str, str], check: str) -> None:
        python = f"[python]\ninterpreter = {json.dumps(sys.executable)}\n"
        policy = f'{python}[affected]\naudit = 0\n[[check]]\nname = "t"\n{check}\n'
        self.scratch = with_origin(folder, {**files, "landing.toml": policy})
        self.scratch.init("--remote", "origin").close()

    def make(self, changes: Changes) -> None:
        self.scratch.branches(changes)

    def enqueue(self, branches: Iterable[str], *options: str) -> None:
        for branch in branches:
            self.scratch.landing("submit", branch, "--json", *options)

    def drain(self) -> None:
        self.scratch.landing("run", "--once")


class Mergetrain:
    def __init__(self, program: Path, folder: Path, files: Mapping[str, str], run: str) -> None:
        self.program = program
        settings = f"version: 2\ngates: [{{name: t, run: {json.dumps(run)}}}]\n"
        ignored = ".mergetrain/\n"
        self.scratch = with_origin(
            folder, {**files, ".mergetrain.yaml": settings, ".gitignore": ignored}
        )

    def make(self, changes: Changes) -> None:
        self.scratch.git("pull", "-q", "--ff-only", "origin", "main")
        self.scratch.branches(changes)
        for branch in changes:
            self.scratch.git("worktree", "add", "-q", self.scratch.folder / branch, branch)

    def enqueue(self, branches: Iterable[str]) -> None:
        for branch in branches:
            self._call("enqueue", "--task", branch, "--branch", branch, "--auto", "--json")

    def drain(self) -> None:
        """It exits non-zero when a branch fails, so the caller checks what landed instead."""
        subprocess.run(
            [self.program, "daemon", "--once"], cwd=self.scratch.path, capture_output=True
        )

    def _call(self, *arguments: str) -> str:
        return call(self.program, *arguments, cwd=self.scratch.path)


def on_origin(scratch: Scratch, word: str) -> int:
    """How many files on the remote's trunk hold a word: proof that the work was done."""
    origin = scratch.folder / "origin.git"
    found = subprocess.run(
        ["git", "grep", "-l", word, "main", "--", "m"], cwd=origin, capture_output=True
    )
    return len(found.stdout.splitlines())


def check_runs(folder: Path, mergetrain: Path, own_tests: bool) -> list[Row]:
    numbers = range(1, 21)
    files = {f"m/m{n}.py": "STATE = 'old'\n" for n in numbers}
    changes = {
        f"b{n}": {f"m/m{n}.py": f"STATE = '{'BAD' if n in BAD else 'new'}'\n"} for n in numbers
    }
    tally = folder / "tally"
    script = f"echo >> {tally}; ! grep -rq BAD m"
    ours = f"run = {json.dumps(script)}"
    if own_tests:
        test = "from m.m{} import STATE\ndef test_it(): assert STATE != 'BAD'\n"
        files |= {f"tests/test_m{n}.py": test.format(n) for n in numbers}
        files["conftest.py"] = f"print(file=open({str(tally)!r}, 'a'))\n"
        script, ours = f"{sys.executable} -B -m pytest -q -p no:cacheprovider", 'runner = "pytest"'
    runs = []
    for tool in (
        Ours(folder / "ours", files, ours),
        Mergetrain(mergetrain, folder / "mt", files, script),
    ):
        tally.write_text("")
        tool.make(changes)
        tool.enqueue(changes)
        tool.drain()
        assert (on_origin(tool.scratch, "new"), on_origin(tool.scratch, "BAD")) == (18, 0)
        runs.append(len(tally.read_text().splitlines()))
    work = "each breaks a test of its own" if own_tests else "one opaque check"
    counts = (f"{n} runs" for n in runs)
    return [(f"20 branches, 2 bad, {work}", *counts, f"{runs[0] / runs[1]:.2f}")]


def twenty_good(folder: Path, mergetrain: Path, rounds: int) -> list[Row]:
    changes = {f"b{n}": {f"m/m{n}.txt": "new\n"} for n in range(20)}
    queued: Times = [], []
    drained: Times = [], []
    for n in range(rounds):
        lane = Ours(folder / f"ours{n}", filler(200), 'run = "true"')
        train = Mergetrain(mergetrain, folder / f"mt{n}", filler(200), "true")
        tools: list[Ours | Mergetrain] = [lane, train]
        for tool, queuing, draining in zip(tools, queued, drained, strict=True):
            tool.make(changes)
            queuing.append(seconds(partial(tool.enqueue, changes)))
            draining.append(seconds(tool.drain))
            assert on_origin(tool.scratch, "new") == 20
    return [
        timing("20 good branches, 200 files: a command to queue each", queued),
        timing("The same: one command to land them", drained),
    ]


def one_on_a_large_tree(folder: Path, mergetrain: Path, rounds: int) -> list[Row]:
    lane = Ours(folder / "ours", filler(7000), 'run = "true"')
    train = Mergetrain(mergetrain, folder / "mt", filler(7000), "true")
    ours, theirs = [], []
    with resident(lane.scratch):
        for n in range(rounds + 2):
            changes = {f"b{n}": {f"m/m{n}.txt": "new\n"}}
            train.make(changes)
            theirs.append(seconds(partial(train.enqueue, changes)) + seconds(train.drain))
            lane.make(changes)
            ours.append(seconds(partial(lane.enqueue, changes, "--wait")))
            time.sleep(1)  # whatever the lane tidies afterwards must not slow its peer
    assert on_origin(lane.scratch, "new") == on_origin(train.scratch, "new") == rounds + 2
    # The first two rounds fill each tool's caches.
    return [timing("1 branch, 7,000 files: queued and landed", (ours[2:], theirs[2:]))]


def timing(work: str, times: Times) -> Row:
    one, other = map(median, times)
    return work, f"{one:.2f} s", f"{other:.2f} s", f"{one / other:.2f}"


@click.command()
@click.option("--mergetrain", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", default=5, show_default=True, help="Times are the median of these.")
def main(mergetrain: Path, rounds: int) -> None:
    program = mergetrain.absolute()
    for package in PACKAGES:  # As an installer does. mergetrain has its bytecode too.
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    works: list[Callable[[Path], list[Row]]] = [
        lambda folder: check_runs(folder, program, own_tests=False),
        lambda folder: check_runs(folder, program, own_tests=True),
        lambda folder: twenty_good(folder, program, rounds),
        lambda folder: one_on_a_large_tree(folder, program, rounds),
    ]
    rows = []
    for work in works:
        with tempfile.TemporaryDirectory() as folder:
            rows += work(Path(folder))
            click.echo(rows[-1], err=True)
    print_table(["Work", "Landing Lane", "mergetrain", "Ratio"], rows)


if __name__ == "__main__":
    main()
