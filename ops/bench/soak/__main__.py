"""Run with `python -m ops.bench.soak`. docs/soak.md has the method."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from multiprocessing import Pool
from pathlib import Path
from statistics import median

from ops.bench.soak.run import Outcome, soak
from ops.bench.soak.script import FILES, bursts
from ops.bench.support import print_table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--changes", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--burst", type=int, default=10, help=f"changes at once, 1 to {FILES}")
    parser.add_argument("--lanes", type=int, default=4, help="how many share the script")
    asked = parser.parse_args()
    if min(asked.changes, asked.burst, asked.lanes, asked.kills + 1) < 1 or asked.burst > FILES:
        parser.error("a number is out of range")
    folder, began = Path(tempfile.mkdtemp(prefix="landing-soak-")).resolve(), time.monotonic()
    script = bursts(asked.seed, asked.changes, asked.kills, asked.burst)
    shares = [(folder / str(lane), script[lane :: asked.lanes]) for lane in range(asked.lanes)]
    _unwind_on_term()
    with Pool(asked.lanes, _unwind_on_term) as pool:
        outcomes = pool.starmap(soak, shares)
        pool.close()
        pool.join()

    _report(outcomes, time.monotonic() - began)
    wrongs = [f"lane {n}: {wrong}" for n, each in enumerate(outcomes) for wrong in each.wrongs]
    if wrongs:
        print("", *wrongs, f"The evidence is in {folder}.", sep="\n")
        return 1
    print("\nThe oracle found nothing wrong.")
    shutil.rmtree(folder)
    return 0


def _unwind_on_term() -> None:
    """Each `landing up` is stopped on the way out."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _report(outcomes: list[Outcome], seconds: float) -> None:
    changes, kills = sum(each.changes for each in outcomes), sum(each.kills for each in outcomes)
    print(f"{changes} changes and {kills} kills in {seconds / 60:.1f} minutes.\n")
    kinds = sorted({kind for each in outcomes for kind in each.recoveries})
    times = {kind: [s for each in outcomes for s in each.recoveries[kind]] for kind in kinds}
    times["all"] = [s for each in times.values() for s in each]
    times["a bad change, for good"] = [s for each in outcomes for s in each.disturbances]
    print_table(
        ("Fault", "Times", "Median s", "Worst s"),
        ((kind, len(s), f"{median(s):.1f}", f"{max(s):.1f}") for kind, s in times.items() if s),
    )


if __name__ == "__main__":
    sys.exit(main())
