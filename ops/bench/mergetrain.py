"""The queue beside mergetrain: check runs, and time to land.

python -m ops.bench.mergetrain --mergetrain PATH/TO/mergetrain
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

import click

from landing.reports.status import wait
from landing.submit.commands import submit
from ops.bench.support import Scratch, call, print_table, resident, seconds

Changes = Mapping[str, Mapping[str, str]]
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
        policy = f'{python}[[check]]\nname = "t"\n{check}\n'
        self.scratch = with_origin(folder, {**files, "landing.toml": policy})
        self.lane = self.scratch.init("--remote", "origin")

    def enqueue(self, changes: Changes) -> None:
        self.scratch.branches(changes)
        for branch in changes:
            submit(self.lane, branch)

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

    def enqueue(self, changes: Changes) -> None:
        self.scratch.git("pull", "-q", "--ff-only", "origin", "main")
        self.scratch.branches(changes)
        for branch in changes:
            self.scratch.git("worktree", "add", "-q", self.scratch.folder / branch, branch)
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


def check_runs(folder: Path, mergetrain: Path, own_tests: bool) -> list[object]:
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
        tool.enqueue(changes)
        tool.drain()
        assert (on_origin(tool.scratch, "new"), on_origin(tool.scratch, "BAD")) == (18, 0)
        runs.append(len(tally.read_text().splitlines()))
    work = "each breaks a test of its own" if own_tests else "one opaque check"
    return [f"20 branches, 2 bad, {work}", *(f"{n} runs" for n in runs), f"{runs[0] / runs[1]:.2f}"]


def twenty_good(folder: Path, mergetrain: Path, rounds: int) -> list[object]:
    changes = {f"b{n}": {f"m/m{n}.txt": "new\n"} for n in range(20)}
    ours, theirs = [], []
    for n in range(rounds):
        lane = Ours(folder / f"ours{n}", filler(200), 'run = "true"')
        train = Mergetrain(mergetrain, folder / f"mt{n}", filler(200), "true")
        lane.enqueue(changes)
        train.enqueue(changes)
        ours.append(seconds(lane.drain))
        theirs.append(seconds(train.drain))
        assert on_origin(lane.scratch, "new") == on_origin(train.scratch, "new") == 20
    return timing("20 good branches, 200 files, `run --once`", ours, theirs)


def one_on_a_large_tree(folder: Path, mergetrain: Path, rounds: int) -> list[object]:
    lane = Ours(folder / "ours", filler(7000), 'run = "true"')
    train = Mergetrain(mergetrain, folder / "mt", filler(7000), "true")
    ours, theirs = [], []
    with resident(lane.scratch):
        for n in range(rounds + 2):
            changes = {f"b{n}": {f"m/m{n}.txt": "new\n"}}
            train.enqueue(changes)
            theirs.append(seconds(train.drain))
            lane.enqueue(changes)
            landing = wait(lane.lane, n + 1, timeout=120)
            assert landing.landed_at is not None
            ours.append((landing.landed_at - landing.submitted_at).total_seconds())
            time.sleep(1)  # whatever the lane tidies afterwards must not slow its peer
    assert on_origin(lane.scratch, "new") == on_origin(train.scratch, "new") == rounds + 2
    # The first two rounds fill each tool's caches.
    return timing("1 branch, 7,000 files, resident lane", ours[2:], theirs[2:])


def timing(work: str, ours: list[float], theirs: list[float]) -> list[object]:
    one, other = median(ours), median(theirs)
    return [work, f"{one:.2f} s", f"{other:.2f} s", f"{one / other:.2f}"]


@click.command()
@click.option("--mergetrain", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", default=5, show_default=True, help="Times are the median of these.")
def main(mergetrain: Path, rounds: int) -> None:
    program = mergetrain.absolute()
    works: list[Callable[[Path], list[object]]] = [
        lambda folder: check_runs(folder, program, own_tests=False),
        lambda folder: check_runs(folder, program, own_tests=True),
        lambda folder: twenty_good(folder, program, rounds),
        lambda folder: one_on_a_large_tree(folder, program, rounds),
    ]
    rows = []
    for work in works:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(work(Path(folder)))
            click.echo(rows[-1], err=True)
    print_table(["Work", "Landing Lane", "mergetrain", "Ratio"], rows)


if __name__ == "__main__":
    main()
