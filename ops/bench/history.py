"""Land a repository's past commits one by one, and compare that with checking everything.

    python -m ops.bench.history REPOSITORY [POLICY] [--last 30]

The lane follows the policy, by default the one that `landing init` drafts, and has no idle time
between commits. The baseline is each check's plain command, one after the other, in a working
copy with warm caches. The repository is only read, but its tests run here, in its environment.
"""

import gc
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click

from affected_tests.globs import matcher
from affected_tests.places import among_tests
from deploy.runtime.setup import SetupFailed
from landing.entrypoints.history import PastLane
from landing.git.gateway import Git
from landing.git.history import Step, last_steps
from landing.guards.rules.suites import looks_like_testing
from landing.lane.errors import EXPECTED
from landing.onboarding.replay import read_policy
from landing.onboarding.rules.replay import TimedCommit
from landing.policy.classify import classify
from landing.policy.tables import POLICY_FILE, Policy
from landing.queue.rules import culprit
from ops.bench.plain import WorkingCopy
from ops.bench.support import LANDING, Cost, call, cost_of, print_table

_SLOWEST = 3
_TESTMON = ("--testmon", "--testmon-forceselect")  # It selects despite a `-m` in the settings.


@dataclass
class Row:
    landed: TimedCommit
    lane: Cost
    plain: dict[str, Cost] = field(default_factory=dict)
    """By check. Empty if the baseline did not run on this commit."""
    failed: list[str] = field(default_factory=list)
    testmon: Cost | None = None
    undone: str = ""
    """What became of the commit that undoes its code."""

    def __str__(self) -> str:
        checks = ", ".join(f"{name} {took:.1f}" for name, took in self.landed.checks.items())
        parts = [f"{self.landed}  [{checks}]  CPU {self.lane.cpu:.1f} s"]
        parts += [f"plain {sum(self.plain.values(), Cost())}"] * bool(self.plain)
        parts += [f"plain FAILS {name}" for name in self.failed]
        parts += [f"testmon {self.testmon}"] * bool(self.testmon)
        return "  |  ".join([*parts, *([f"undone: {self.undone}"] if self.undone else [])])


class Race:
    def __init__(self, folder: Path, source: Path, past: PastLane) -> None:
        self._past, self._checks = past, past.policy.checks
        self.pytests = [each for each in self._checks if each.runner == "pytest"]
        self._plain, self._testmon = (
            WorkingCopy(folder / name, past.lane.manifest.repository, source, past.policy)
            for name in ("plain", "testmon")
        )

    @property
    def _trunk(self) -> str:
        return self._past.lane.trunk.cached()

    def warm_up_plain(self) -> None:
        """Collecting is enough for pytest, whose only cache is bytecode."""
        self._plain.move_to(self._trunk)
        for check in self._checks:
            self._plain.run(
                self._past.whole_job(check, self._trunk),
                ["--collect-only"] * (check in self.pytests),
            )

    def land(self, step: Step) -> Row:
        landed, cost = cost_of(partial(self._past.land, self._past.tree_like(step.commit), step))
        return Row(landed, cost)

    def run_plain(self, row: Row) -> None:
        commit = self._like(row.landed.commit)
        self._plain.move_to(commit)
        for check in self._checks:
            job = self._past.whole_job(check, commit)
            passed, row.plain[check.name] = cost_of(partial(self._plain.run, job))
            row.failed += [] if passed else [check.name]

    def run_testmon(self, commit: str, installed: Path) -> Cost:
        self._testmon.move_to(commit := self._like(commit))
        cost = Cost()
        for check in self.pytests:
            monitored = check.but(env=check.env | {"PYTHONPATH": str(installed)})
            job = self._past.whole_job(check, commit).but(check=monitored)
            cost += cost_of(partial(self._testmon.run, job, _TESTMON))[1]
        if "testmon: " not in self._testmon.log.read_text(errors="replace"):
            raise click.ClickException(f"pytest-testmon did not run: see {self._testmon.log}.")
        return cost

    def undo_code(self, step: Step) -> str:
        """Submit the commit's code as it was before, with its tests as they are."""
        past, lane, sound = self._past, self._past.lane, self._trunk
        paths = classify(lane.repository.changes(step.parent, step.commit), past.policy.paths)
        code = {
            p.path
            for p in paths
            if p.kind in ("core", "ui", "hot") and not looks_like_testing(p.path)
        }
        tests = [each.path for each in paths if among_tests(each.path)]
        if not code or not any(map(self._is_checked, tests)):
            return ""  # With the same tests as before, that is the commit before.
        back = [
            each for each in lane.repository.changes(step.commit, step.parent) if each.path in code
        ]
        entries = "".join(f"{each.new_mode} {each.new_id}\t{each.path}\0" for each in back)
        git = lane.repository.git
        git.run("read-tree", sound)
        git.run(
            "update-index", "-z", "--index-info", stdin=entries.encode(errors="surrogateescape")
        )
        undone = past.land(git.run("write-tree").text, step)
        if undone.state != "landed":
            return f"{undone.state} in {undone.seconds:.1f} s"
        results = past.run_whole(self._trunk, self._checks)
        red = [check for check in self._checks if results[check.name].outcome != "pass"]
        before = past.run_whole(sound, red)
        past.land(lane.repository.tree_of(sound), step)
        missed = [n for n in before if culprit.blame(results[n], before[n]) == "check-failed"]
        return f"MISSED by {', '.join(missed)}" if missed else "harmless"

    def _is_checked(self, test: str) -> bool:
        able = (each for each in self._checks if each.runner != "pytest" or test.endswith(".py"))
        return any(matcher(each.paths or ["**"])(test) for each in able)

    def _like(self, commit: str) -> str:
        return self._past.lane.merger.commit(self._past.tree_like(commit), "Plain", f"{commit}^")


def report(rows: Sequence[Row], pytests: Sequence[str]) -> None:
    sampled = [row.plain for row in rows if row.plain]
    scale = len(rows) / len(sampled)
    plain = sum((cost for each in sampled for cost in each.values()), Cost()) * scale
    tests = sum((each[name] for each in sampled for name in pytests), Cost()) * scale
    lane, times = sum((row.lane for row in rows), Cost()), sorted(row.lane.wall for row in rows)
    slowest, usual = statistics.mean(times[-_SLOWEST:]), plain.wall / len(rows)
    in_tests = sum(row.landed.checks.get(name, 0) for row in rows for name in pytests)
    figures = [
        ("Time to land, total", lane.wall, plain.wall),
        ("CPU time, total", lane.cpu, plain.cpu),
        ("Time to land, median", statistics.median(times), usual),
        (f"Time to land, mean of the slowest {_SLOWEST}", slowest, usual),
        ("Time in pytest: the lane", in_tests, tests.wall),
    ]
    if monitored := [row.testmon for row in rows if row.testmon]:
        testmon = sum(monitored, Cost())
        figures.append(("Time in pytest: pytest-testmon", testmon.wall, tests.wall))
        figures.append(("CPU time in pytest: pytest-testmon", testmon.cpu, tests.cpu))
    table = [(name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.0%}") for name, a, b in figures if b]
    print_table(("", "Seconds", "Plain commands", "Share"), table)
    print(f"\n{sum(row.landed.state == 'landed' for row in rows)} of {len(rows)} commits landed.")
    if scale > 1:
        print(f"The plain commands ran on only {len(sampled)} of them. Their total is scaled up.")
    if undone := [row.undone.split()[0] for row in rows if row.undone]:
        counts = (f"{undone.count(fate)} {fate}" for fate in sorted(set(undone)))
        print(f"With the code undone and the tests kept: {', '.join(counts)}.")


def drafted(source: Path, commit: str, folder: Path) -> Path:
    """The file that `landing init` writes in a clone with the same environment."""
    call("git", "clone", "-q", "--shared", "--no-checkout", source, folder, cwd=source)
    call("git", "checkout", "-q", "-B", "drafted", commit, cwd=folder)
    if (source / ".venv").exists():
        (folder / ".venv").symlink_to(source / ".venv")
    call(LANDING, "init", "--trunk", "drafted", "--home", f"{folder}-home", cwd=folder)
    return folder / POLICY_FILE


def without(policy: Policy, folders: Sequence[str]) -> Policy:
    return policy.but(
        setup=tuple(step for step in policy.setup if step.cwd not in folders),
        checks=tuple(check for check in policy.checks if check.cwd not in folders),
    )


def _rows(
    race: Race, steps: Sequence[Step], every: int, testmon: Path | None, safety: bool
) -> Iterator[Row]:
    for number, step in enumerate(steps):
        row = race.land(step)
        if number % every == min(every, len(steps)) // 2:
            race.run_plain(row)
        if testmon:
            row.testmon = race.run_testmon(step.commit, testmon)
        if safety and row.landed.state == "landed":
            row.undone = race.undo_code(step)
        click.echo(row, err=True)
        yield row


_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)
_FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)
_COUNT = click.IntRange(min=1)


@click.command(help=__doc__)
@click.argument("source", metavar="REPOSITORY", type=_FOLDER)
@click.argument("policy", type=_FILE, required=False)
@click.option("--last", type=_COUNT, default=30, help="How many commits.")
@click.option("--until", default="HEAD", help="The newest of them.")
@click.option("--every", type=_COUNT, default=1, help="Run the baseline on every Nth commit only.")
@click.option("--testmon", type=_FOLDER, help="Run pytest-testmon too, from this `pip --target`.")
@click.option("--safety", is_flag=True, help="After each commit, try to land its code undone.")
@click.option("--without", "left_out", multiple=True, help="Leave out what runs in this folder.")
@click.option("--add", type=_FILE, multiple=True, help="Put this file at the root of each commit.")
@click.option("--keep", type=_FOLDER, help="Leave the lane and the logs in this new folder.")
def main(source: Path, policy: Path | None, keep: Path | None, **options: Any) -> None:
    with ExitStack() as stack:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(50_000)  # As the `landing` command does.
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        try:
            folder.mkdir(parents=True, exist_ok=keep is None)
            rows = _compare(folder, source, policy, **options)
        except (*EXPECTED, SetupFailed) as error:
            raise click.ClickException(str(error)) from error
    raise SystemExit(any(row.undone.startswith("MISSED") for row in rows))


def _compare(
    folder: Path,
    source: Path,
    file: Path | None,
    last: int,
    until: str,
    left_out: Sequence[str],
    add: Sequence[Path],
    every: int,
    testmon: Path | None,
    safety: bool,
) -> list[Row]:
    if not (steps := last_steps(Git(source), until, last)[::-1]):
        raise click.ClickException("There is no commit to land.")
    start, added = steps[0].parent, {each.name: each.read_bytes() for each in add}
    policy = without(read_policy(file or drafted(source, start, folder / "draft")), left_out)
    with closing(PastLane(folder, source, start, policy, added)) as past:
        race = Race(folder, source, past)
        race.warm_up_plain()
        once = [f"the lane's first run, {cost_of(past.warm_up)[1]}"]
        once += [f"pytest-testmon's, {race.run_testmon(start, testmon)}"] if testmon else []
        rows = list(_rows(race, steps, every, testmon, safety))
    report(rows, [each.name for each in race.pytests])
    red = [row.landed.commit[:9] for row in rows if row.failed and row.landed.state == "landed"]
    print(f"Landed, though a plain command fails: {', '.join(red) or 'none'}.")
    print(f"Checks: {', '.join(each.name for each in past.policy.checks)}.")
    print(f"Not counted: {'; '.join(once)}.")
    return rows


if __name__ == "__main__":
    main()
