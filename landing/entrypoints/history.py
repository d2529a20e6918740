"""Landing past commits again in a throwaway lane, for `landing replay --tests` and benchmarks."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from affected_tests.globs import matcher
from deploy.model.text import listed
from landing.checks.run import Dispatcher, RunContext
from landing.errors import RefusedError
from landing.git.editing import edited_tree
from landing.git.gateway import Git
from landing.git.history import Step
from landing.git.merger import Merger
from landing.lane.lookup import show
from landing.lane.manifest import write_manifest
from landing.model.events import NEEDS_APPROVAL
from landing.model.jobs import Job, Result, job_for
from landing.onboarding.init import Options
from landing.onboarding.rules.replay import TimedCommit, Timing
from landing.policy.tables import POLICY_FILE, Check, Policy
from landing.selection import audit
from landing.submit.commands import approve, cancel, submit
from landing.wiring import initialise_lane, loop_of, open_lane

_TRUNK = "replayed"


class PastLane:
    """A lane on a clone, which only reads `source` and uses its checkout's environment.

    Each of its commits has the files of a past one, and any that are `added`. It runs the
    policy's checks, but for those that cost money, and deploys and announces nothing.
    """

    def __init__(
        self,
        folder: Path,
        source: Path,
        start: str,
        policy: Policy,
        added: Mapping[str, bytes] = {},
    ) -> None:
        self.policy, self._clone = _only_checks(policy), folder / "clone.git"
        self._added = {**added, POLICY_FILE: b"# The policy of a replay is not kept here.\n"}
        Git(folder).run("clone", "-q", "--bare", "--shared", "--", str(source), str(self._clone))
        self._merger = Merger(self._clone, folder / "merge.git")
        first = self._merger.commit(self.tree_like(start), "Add the policy", start)
        Git(self._clone).run("update-ref", f"refs/heads/{_TRUNK}", first)
        initialise_lane(self._clone, Options(trunk=_TRUNK, home=folder / "home"))
        with open_lane(self._clone) as lane:
            write_manifest(lane.manifest.but(checkout=source))
        self.lane = open_lane(self._clone)
        self.lane.policy_at = lambda commit: self.policy

    def close(self) -> None:
        self.lane.close()

    def tree_like(self, commit: str) -> str:
        return edited_tree(self._clone, commit, self._added, dict.fromkeys(self._added, "100644"))

    def warm_up(self) -> None:
        """What `landing doctor` and `landing record` leave a new lane with."""
        others = (each for each in self.policy.checks if not (each.takes_tests or each.per_file))
        for name, result in self.run_whole(self.lane.trunk.cached(), others).items():
            if result.outcome != "pass":
                raise _red_at_first(name, f"{result.detail} {result.excerpt}")
        if not any(each.takes_tests for each in self.policy.checks):
            return
        for each in audit.record(self.lane).checks:
            if each.outcome != "pass" and not each.tolerated:
                files = f" See {listed(each.failing)}." * bool(each.failing)
                raise _red_at_first(each.name, each.detail + files)

    def land(self, tree: str, step: Step) -> TimedCommit:
        """It is approved if need be. If it does not land, the next one brings its changes."""
        lane = self.lane
        commit = self._merger.commit(tree, step.title, lane.trunk.cached())
        started = time.perf_counter()
        id = submit(lane, commit).id
        if self._drain(id) in NEEDS_APPROVAL:
            approve(lane, id)
            self._drain(id)
        seconds, view = time.perf_counter() - started, show(lane, id)
        if not view.done:
            cancel(lane, id)
        checks = view.verification.checks if view.verification else ()
        ran = [each for each in checks if each.seconds is not None]
        return TimedCommit(
            commit=step.commit,
            title=step.title,
            state=view.state,
            reason=view.reason,
            seconds=seconds,
            checks={each.name: each.seconds or 0 for each in ran},
            tests=sum(len(each.tests) for each in ran),
        )

    def run_whole(self, commit: str, checks: Iterable[Check]) -> dict[str, Result]:
        """Run the plain commands, one after the other."""
        dispatcher, context = Dispatcher(self.lane), RunContext(self.policy)
        log = self.lane.manifest.logs / "whole.log"
        jobs = [self.whole_job(each, commit) for each in checks]
        with ThreadPoolExecutor(1) as pool:  # So that Ctrl-C ends them in good order.
            try:
                results = pool.map(lambda job: dispatcher.execute(job, log, context), jobs)
                return {job.check.name: each for job, each in zip(jobs, results, strict=True)}
            finally:
                context.stop.set()

    def whole_job(self, check: Check, commit: str) -> Job:
        job = job_for(self.policy, check, commit)
        if check.per_file:
            changes = self.lane.repository.changes(f"{commit}^", commit)
            present = (each.path for each in changes if not each.deleted)
            return job.but(files=tuple(filter(matcher(check.paths or ["**"]), present)))
        if not (check.takes_tests or check.takes_affected):
            return job
        choose = self.lane.selections.between(self.policy, commit, commit)
        everything = tuple(sorted(choose(check, None).why))
        return job.but(tests=everything).whole() if check.takes_tests else job.but(files=everything)

    def _drain(self, id: int) -> str | None:
        with loop_of(self.lane, once=True) as loop:
            loop.run()
        return show(self.lane, id).reason


def time_landings(
    source: Path, policy: Policy, steps: Sequence[Step], progress: Callable[[str], None]
) -> Timing:
    """Land the commits, oldest first, and then run every check in full on the last."""
    with (
        tempfile.TemporaryDirectory(prefix="landing-replay-") as folder,
        closing(PastLane(Path(folder), source, steps[0].parent, policy)) as past,
    ):
        progress("Running the whole suite once, to record what each test uses.")
        past.warm_up()
        commits = tuple(_each_landed(past, steps, progress))
        progress("Running every check in full, for comparison.")
        whole = past.run_whole(past.lane.trunk.cached(), past.policy.checks)
    return Timing(
        commits=commits,
        seconds=sum(each.seconds for each in commits),
        whole=sum(each.seconds for each in whole.values()),
    )


def _red_at_first(check: str, detail: str) -> RefusedError:
    return RefusedError(
        "tests-fail",
        f"The check {check} does not pass before the first commit: {detail}".strip(),
        "Replay fewer commits. An old one may need other packages than today's.",
    )


def _each_landed(
    past: PastLane, steps: Sequence[Step], progress: Callable[[str], None]
) -> Iterator[TimedCommit]:
    for step in steps:
        yield (timed := past.land(past.tree_like(step.commit), step))
        progress(str(timed))


def _only_checks(policy: Policy) -> Policy:
    kept = {each.name: each for each in policy.checks if not (each.score or each.judge)}
    checks = (c.but(needs=tuple(filter(kept.__contains__, c.needs))) for c in kept.values())
    return policy.but(checks=tuple(checks), deploy=None, notify=None, repair=None, limits=None)
