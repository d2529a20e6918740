"""What a check costs beyond its own command: `python -m ops.bench.checks [FILES]`.

Each job runs `true` on a commit that changes one file. Rounds take turns with `git worktree add`,
the plain way to get a tree, so that both meet the same load.
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event

from landing.checks.local.executor import LocalExecutor
from landing.model.jobs import Job
from landing.policy.tables import Check
from ops.bench.support import Scratch, print_table, seconds

ROUNDS = 9


def measure(folder: Path, count: int) -> dict[str, list[float]]:
    files = {f"src/part_{n // 60}/{n // 3}/file_{n}.py": f"N = {n}\n" * 400 for n in range(count)}
    scratch = Scratch(folder, files)
    scratch.branches({f"b{n}": {"src/changed.py": f"N = {n}\n"} for n in range(ROUNDS + 1)})
    executor = LocalExecutor(scratch.path / ".git", scratch.path, folder / "home")

    def check(commit: str) -> None:
        job = Job(commit=commit, check=Check(name="nothing", run=("true",)))
        if (result := executor.run(job, folder / "log", Event())).outcome != "pass":
            raise SystemExit(result.detail)

    first, *commits = scratch.git("rev-parse", *(f"b{n}" for n in range(ROUNDS + 1))).split()
    times = {"A job in a new tree": [seconds(partial(check, first))]}
    executor.close()
    for commit in commits:
        worktree = partial(scratch.git, "worktree", "add", "--detach", folder / commit, commit)
        works: dict[str, Callable[[], object]] = {
            "A job in a pooled tree": partial(check, commit),
            "Tidying it, after the verdict": executor.close,
            "`git worktree add`": worktree,
        }
        for name, work in works.items():
            times.setdefault(name, []).append(seconds(work))
    return times


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 7000
    with tempfile.TemporaryDirectory() as folder:
        medians = {name: statistics.median(t) for name, t in measure(Path(folder), count).items()}
    plain = medians["`git worktree add`"]
    rows = [(name, f"{took * 1000:.0f}", f"{took / plain:.2f}") for name, took in medians.items()]
    print_table([f"{count:,} files", "ms", "Against `git worktree add`"], rows)


if __name__ == "__main__":
    main()
