"""What the sandbox adds to a check: `python -m ops.bench.sandbox`.

Each job runs `true`. Jobs with and without it take turns, so that both meet the same load.
"""

import resource
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from threading import Event

from landing.checks.local.executor import LocalExecutor
from landing.model.jobs import Job
from landing.policy.tables import Check, SandboxSettings
from ops.bench.support import Scratch, print_table, seconds

ROUNDS = 41


def cpu() -> float:
    uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in uses)


def measure(folder: Path) -> dict[str, list[tuple[float, float]]]:
    scratch = Scratch(folder, {"README.md": "A project.\n"})
    executor = LocalExecutor(scratch.path / ".git", scratch.path, folder / "home")
    check, commit = Check(name="nothing", run=("true",)), scratch.git("rev-parse", "HEAD").strip()
    plain = Job(commit=commit, check=check, interpreter=sys.executable)
    jobs = {"Without": plain, "In the sandbox": plain.but(sandbox=SandboxSettings())}

    def run(job: Job) -> None:
        if (result := executor.run(job, folder / "log", Event())).outcome != "pass":
            raise SystemExit(result.detail)

    times: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            before, took = cpu(), seconds(partial(run, job))
            executor.close()
            times[name].append((took, cpu() - before))
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Path(folder))
    rows = [
        (name, *(f"{statistics.median(column) * 1000:.0f}" for column in zip(*each, strict=True)))
        for name, each in times.items()
    ]
    print_table(["A check that does nothing", "Wall ms", "CPU ms"], rows)


if __name__ == "__main__":
    main()
