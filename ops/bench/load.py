"""What `status` and `submit` cost, with a long past and under a crowd, and what an idle lane costs.

python -m ops.bench.load
"""

import itertools
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import click
import psutil

from landing.reports.status import wait
from ops.bench.support import Scratch, call, fill, print_table, resident

POLICY = {"landing.toml": '[[check]]\nname = "t"\nrun = "true"\n'}
FLOOR = "import click, sqlalchemy, pydantic\nclass One(pydantic.BaseModel): field: int"


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of child processes, git included. On a busy machine it is steadier than the clock."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def command_costs(folder: Path, past: int, rounds: int) -> None:
    branches = {f"new{n}": {f"new{n}": ""} for n in range(rounds)}
    works: dict[str, Callable[[], object]] = {
        "Importing click, pydantic and SQLAlchemy Core": lambda: call(
            sys.executable, "-c", FLOOR, cwd=folder
        )
    }
    for count in (20, past):
        scratch = Scratch(folder / str(count), POLICY)
        scratch.branches(branches)
        with scratch.init() as lane:
            fill(lane, count)
        works |= _commands(scratch, f"{count:,} past landings")
    samples = [[cpu_seconds(work) for work in works.values()] for _ in range(rounds)]
    rows = [
        [
            name,
            f"{median(s[n] for s in samples) * 1000:.0f} ms",
            f"{median(s[n] / s[0] for s in samples):.2f}",
        ]
        for n, name in enumerate(works)
    ]
    print_table(["Command", "CPU time", "Ratio"], rows)


def _commands(scratch: Scratch, label: str) -> dict[str, Callable[[], object]]:
    names = (f"new{n}" for n in itertools.count())
    return {
        f"`status --json`, {label}": lambda: scratch.landing("status", "--json"),
        f"`submit --json`, {label}": lambda: scratch.landing("submit", next(names), "--json"),
    }


def crowd(folder: Path, changes: int) -> None:
    scratch = Scratch(folder, POLICY)
    branches = {f"b{n}": {f"changes/{n}": "x"} for n in range(changes)}
    scratch.branches(branches)
    with scratch.init() as lane, resident(scratch) as process, ThreadPoolExecutor(16) as agents:
        replies = agents.map(lambda branch: scratch.landing("submit", branch, "--json"), branches)
        ids = [json.loads(reply)["id"] for reply in replies]
        states = [wait(lane, each, timeout=600).state for each in ids]
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        idle = _idle_share(psutil.Process(process.pid))
    trailers = "--format=%(trailers:key=Landing-Id,valueonly)"
    landed = scratch.git("log", "--first-parent", trailers, "main").split()
    print_table(
        [
            "16 processes submit",
            "Distinct ids",
            "Landed",
            "Merges on trunk",
            "Lane's peak",
            "Then idle",
        ],
        [
            [
                changes,
                len(set(ids)),
                states.count("landed"),
                len(landed),
                f"{peak:.0f} MB",
                f"{idle:.1%} CPU",
            ]
        ],
    )


def _idle_share(process: psutil.Process, period: float = 20) -> float:
    time.sleep(2)
    before = sum(process.cpu_times()[:4])
    time.sleep(period)
    return float(sum(process.cpu_times()[:4]) - before) / period


@click.command()
@click.option("--past", default=100_000, show_default=True, help="Landings in the long history.")
@click.option("--changes", default=1000, show_default=True, help="What the crowd submits. 0: skip.")
@click.option("--rounds", default=15, show_default=True, help="Times are the median of these.")
def main(past: int, changes: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command_costs(Path(folder), past, rounds)
        if changes:
            print()
            crowd(Path(folder) / "crowd", changes)


if __name__ == "__main__":
    main()
