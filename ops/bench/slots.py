"""What spare slots buy, with a check that waits rather than computes and one bad change in ten.

python -m ops.bench.slots
"""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from landing.lane.lookup import show
from landing.model.views import EventView
from landing.reports import status
from landing.submit.commands import submit
from ops.bench.support import Scratch, print_table, seconds

SLOTS = (1, 2, 4, 8)


def land_all(
    folder: Path, slots: int, changes: int, bad: set[int], wait: float
) -> tuple[float, int, int]:
    """Return landings per minute, the check runs, and how many of those were thrown away."""
    check = f'[[check]]\nname = "t"\nrun = "sleep {wait}; ! grep -rq BAD changes"\n'
    scratch = Scratch(
        folder, {"landing.toml": f"[queue]\nslots = {slots}\n{check}", "changes/0": ""}
    )
    branches = {
        f"b{n}": {f"changes/{n}": "BAD" if n in bad else "fine"} for n in range(1, changes + 1)
    }
    scratch.branches(branches)
    with scratch.init() as lane:
        ids = [submit(lane, branch).id for branch in branches]
        took = seconds(lambda: scratch.landing("run", "--once"))
        states = {each: show(lane, each).state for each in ids}
        events = list(status.events(lane))
    assert states == {each: "rejected" if each in bad else "landed" for each in ids}
    return (changes - len(bad)) / took * 60, *_runs(events)


def _runs(events: list[EventView]) -> tuple[int, int]:
    dropped = {each.stream for each in events if each.type == "candidate-dropped"}
    runs = [each.stream for each in events if each.type == "check-started"]
    return len(runs), sum(candidate in dropped for candidate in runs)


@click.command()
@click.option("--changes", default=200, show_default=True)
@click.option("--wait", default=10.0, show_default=True, help="Seconds that the check takes.")
@click.option("--seed", default=1, show_default=True, help="Chooses the bad changes.")
def main(changes: int, wait: float, seed: int) -> None:
    bad = set(random.Random(seed).sample(range(1, changes + 1), changes // 10))
    # The lanes mostly wait, so they can share the machine and meet the same noise.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(SLOTS)) as lanes:
        results = list(
            lanes.map(lambda n: land_all(Path(folder, str(n)), n, changes, bad, wait), SLOTS)
        )
    rows = [
        [slots, f"{rate:.1f}", f"{rate / results[0][0]:.2f}", runs, f"{wasted / runs:.0%}"]
        for slots, (rate, runs, wasted) in zip(SLOTS, results, strict=True)
    ]
    print_table(["Slots", "Landings a minute", "Ratio", "Check runs", "Thrown away"], rows)


if __name__ == "__main__":
    main()
