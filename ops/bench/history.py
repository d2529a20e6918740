"""Land a repository's past commits one by one, in two lanes side by side.

    python -m ops.bench.history REPOSITORY POLICY [--last 30] [--add FILE]

One lane follows the policy. The other runs every check in full and restarts for every commit.
The repository is only read, but its tests run here, in its own environment. Restarts are claimed
and confirmed as an outside supervisor would do it; the process itself is never started.
A commit that is held for an operator is approved at once.
"""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import click

from deploy.model.spec import DeploySettings
from deploy.runtime import python
from deploy.runtime.setup import own_interpreter
from landing.git.gateway import Git
from landing.git.history import Step, last_steps
from landing.lane.errors import EXPECTED
from landing.lane.lookup import show
from landing.onboarding.replay import read_policy
from landing.policy.tables import POLICY_FILE, Paths, Policy
from landing.rollout import commands
from landing.selection import audit
from landing.submit.commands import approve, cancel, submit
from landing.wiring import loop_of, open_lane
from ops.bench.support import LANDING, call, print_table

_GATES = ("protected-path", "tests-weakened")


@dataclass(frozen=True)
class Landed:
    state: str
    succeeded: bool
    seconds: float
    cpu: float
    test_files: int
    test_seconds: float
    other_checks: int
    restarted: bool
    approved: bool


class Contender:
    """A clone with a lane. Each of its commits is a past one, plus the policy and added files."""

    def __init__(self, folder: Path, source: Path, start: str, added: Mapping[str, bytes]) -> None:
        self._path = folder / "repo"
        folder.mkdir(parents=True)
        call("git", "clone", "-q", "--bare", "--shared", source, self._path, cwd=folder)
        self._blobs = {
            name: call("git", "hash-object", "-w", "--stdin", cwd=self._path, stdin=content)
            for name, content in added.items()
        }
        self._git("update-ref", "refs/heads/lane", self._commit(start, start, "Add the policy"))
        call(LANDING, "init", "--trunk", "lane", "--home", folder / "home", cwd=self._path)
        self.lane = open_lane(self._path)

    def land(self, step: Step) -> Landed:
        """After a rejection, the next commit brings the rejected one's changes with it."""
        commit = self._commit(step.commit, self.lane.trunk.cached(), step.title)
        started, cpu = time.perf_counter(), _cpu()
        id = submit(self.lane, commit).id
        if approved := self._run(id) in _GATES:
            approve(self.lane, id)
            self._run(id)
        seconds, cpu = time.perf_counter() - started, _cpu() - cpu
        restarted = self._supervise()
        view = show(self.lane, id)
        if not view.done:
            cancel(self.lane, id)
        checks = view.verification.checks if view.verification else ()
        ran = [check for check in checks if check.seconds is not None]
        return Landed(
            state=f"{view.state} ({view.reason})",
            succeeded=view.succeeded,
            seconds=seconds,
            cpu=cpu,
            test_files=sum(len(check.tests) for check in ran),
            test_seconds=sum(check.seconds or 0 for check in ran if check.tests),
            other_checks=sum(not check.tests for check in ran),
            restarted=restarted,
            approved=approved,
        )

    def _run(self, id: int) -> str | None:
        with loop_of(self.lane, once=True) as loop:
            loop.run()
        return show(self.lane, id).reason

    def _supervise(self) -> bool:
        if (restart := commands.claim(self.lane)) is None:
            return False
        commands.release(self.lane, restart.id)
        commands.report(self.lane, restart.id, "ready")
        commands.report(self.lane, restart.id, "live")
        return True

    def _commit(self, like: str, parent: str, title: str) -> str:
        self._git("read-tree", like)
        for name, blob in self._blobs.items():
            self._git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
        return self._git("commit-tree", "-p", parent, "-m", title, self._git("write-tree"))

    def _git(self, *arguments: str) -> str:
        return call("git", *arguments, cwd=self._path)


def for_a_clone(policy: Policy, source: Path) -> Policy:
    """The policy with its interpreter, and with no command that reaches beyond the lane."""
    named = policy.python.interpreter
    if not own_interpreter(policy.setup, named):
        found = python.find_interpreter(named, source, os.environ["PATH"])
        policy = policy.but(python=policy.python.but(interpreter=str(found) if found else None))
    return policy.but(
        affected=policy.affected.but(audit=0),
        deploy=DeploySettings(probation=0, keep=2),
        notify=None,
        repair=None,
    )


def everything_always(policy: Policy) -> Policy:
    """With no classes every path is core, and with every path a foundation every test runs."""
    checks = [
        each.but(tiers=(3,), paths=each.paths if each.per_file else ()) for each in policy.checks
    ]
    affected = policy.affected.but(foundations=("**",), evidence=False)
    return policy.but(
        paths=Paths(protected=policy.paths.protected), checks=tuple(checks), affected=affected
    )


def as_toml(policy: Policy) -> bytes:
    def pairs(table: Mapping[str, object]) -> Iterator[str]:
        return (f"{json.dumps(key)} = {spelled(value)}" for key, value in table.items())

    def spelled(value: object) -> str:
        if isinstance(value, dict):
            return f"{{{', '.join(pairs(value))}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(spelled, value))}]"
        return json.dumps(value, ensure_ascii=False)

    return "\n".join(
        pairs(policy.model_dump(mode="json", by_alias=True, exclude_none=True))
    ).encode()


def race(contenders: Sequence[Contender], steps: Sequence[Step]) -> list[list[Landed]]:
    """They take turns to go first, so that a busy machine weighs on both alike."""
    results: dict[Contender, list[Landed]] = {each: [] for each in contenders}
    for number, step in enumerate(steps):
        for each in contenders[:: -1 if number % 2 else 1]:
            results[each].append(each.land(step))
        told = (
            f"{last.state}, {last.test_files} test files, {last.seconds:.1f} s, {last.cpu:.1f} CPU"
            for *_, last in results.values()
        )
        click.echo(f"{step.commit[:9]}  {'  |  '.join(told)}", err=True)
    return list(results.values())


def report(ours: Sequence[Landed], theirs: Sequence[Landed]) -> None:
    measures: dict[str, Callable[[Sequence[Landed]], float]] = {
        "Commits landed": lambda run: sum(each.succeeded for each in run),
        "Time to land, median (s)": lambda run: statistics.median(each.seconds for each in run),
        "Time to land, total (s)": lambda run: sum(each.seconds for each in run),
        "CPU time, total (s)": lambda run: sum(each.cpu for each in run),
        "Test files run": lambda run: sum(each.test_files for each in run),
        "Time in tests, total (s)": lambda run: sum(each.test_seconds for each in run),
        "Other checks run": lambda run: sum(each.other_checks for each in run),
        "Approvals": lambda run: sum(each.approved for each in run),
        "Restarts": lambda run: sum(each.restarted for each in run),
    }
    figures = ((name, measure(ours), measure(theirs)) for name, measure in measures.items())
    rows = [(name, round(a, 1), round(b, 1), f"{a / b:.0%}" if b else "") for name, a, b in figures]
    print_table(("", "The policy", "Everything, always", "Share"), rows)


def _cpu() -> float:
    return sum(os.times()[:4])


def _compare(
    policy: Policy, source: Path, steps: Sequence[Step], added: dict[str, bytes], keep: Path | None
) -> int:
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        contenders = []
        for name, rules in (("policy", policy), ("everything", everything_always(policy))):
            files = {**added, POLICY_FILE: as_toml(rules)}
            contenders.append(Contender(folder / name, source, steps[0].parent, files))
            stack.enter_context(contenders[-1].lane)
        started, cpu = time.perf_counter(), _cpu()
        if any(check.takes_tests for check in policy.checks):
            audited = audit.record(contenders[0].lane)
            if red := [each for each in audited.checks if each.outcome != "pass"]:
                raise click.ClickException(f"{red[0].name} fails before the first commit: {red[0]}")
        once = f"{time.perf_counter() - started:.0f} s ({_cpu() - cpu:.0f} s of CPU)"
        ours, theirs = race(contenders, steps)
    report(ours, theirs)
    missed = [
        step.commit[:9]
        for step, a, b in zip(steps, ours, theirs, strict=True)
        if a.succeeded and b.state == "rejected (check-failed)"
    ]
    print(f"\nNot counted above: `landing record`, once, took {once}.")
    print(f"Landed by the policy, but failed by the full checks: {', '.join(missed) or 'none'}.")
    return int(bool(missed))


_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)
_NEW = click.Path(path_type=Path, file_okay=False, resolve_path=True)


@click.command(help=__doc__)
@click.argument("repository", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.argument("policy", type=_FILE)
@click.option("--last", type=click.IntRange(min=1), default=30, help="How many commits.")
@click.option("--until", default="HEAD", help="The newest of them.")
@click.option("--add", type=_FILE, multiple=True, help="Put this file at the root of each commit.")
@click.option("--keep", type=_NEW, help="Leave both lanes in this folder, for `landing show`.")
def main(
    repository: Path, policy: Path, last: int, until: str, add: Sequence[Path], keep: Path | None
) -> None:
    source = repository.resolve()
    try:
        steps = last_steps(Git(source), until, last)[::-1]
        if not steps:
            raise click.ClickException("There is no commit to land.")
        added = {file.name: file.read_bytes() for file in add}
        raise SystemExit(
            _compare(for_a_clone(read_policy(policy), source), source, steps, added, keep)
        )
    except (*EXPECTED, python.InterpreterError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
