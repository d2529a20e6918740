"""What a policy would have made of past commits."""

from collections import Counter
from collections.abc import Callable, Sequence

from deploy.model.planner import having
from eventstore import Frozen
from landing.policy.classify import PastCommit, classify, protected, tier_of
from landing.policy.tables import Paths, Tier
from landing.rollout.rules.effects import PolicyFiles, effects_of

MOST_CAUSES = 10


class ReplayedCommit(Frozen):
    commit: str
    title: str
    tier: Tier
    because: tuple[str, ...]
    """The paths that force a restart."""
    needs_approval: bool


class TierShare(Frozen):
    tier: Tier
    commits: int
    share: float


class Cause(Frozen):
    path: str
    restarts: int
    alone: int
    """The restarts that nothing else forced: those that another class for it would avoid."""


class TimedCommit(Frozen):
    """A past commit, landed again."""

    commit: str
    title: str
    state: str
    reason: str | None
    seconds: float
    """From its submission to its fate."""
    checks: dict[str, float]
    """The seconds of each check that ran."""
    tests: int
    """How many test files ran, whole or in part."""

    def __str__(self) -> str:
        fate = self.state + (f" ({self.reason})" if self.reason else "")
        return f"{self.commit[:12]}  {self.seconds:6.1f} s  {self.tests:4} test files  {fate}"


class Timing(Frozen):
    commits: tuple[TimedCommit, ...]
    """The oldest first."""
    seconds: float
    """For them all."""
    whole: float
    """Seconds for every check in full, on one commit."""


class ReplayView(Frozen):
    policy: str
    """Where the policy was read."""
    branch: str
    total: int
    tiers: tuple[TierShare, ...]
    restarts: int
    restarts_avoided: int
    approvals: int
    paths: tuple[Cause, ...]
    folders: tuple[Cause, ...]
    commits: tuple[ReplayedCommit, ...]
    """The newest first."""
    timing: Timing | None = None
    """Given by `--tests`."""


def judge(past: PastCommit, classes: Paths, policies: PolicyFiles) -> ReplayedCommit:
    paths = classify(past.changes, classes)
    return ReplayedCommit(
        commit=past.commit,
        title=past.title,
        tier=tier_of(paths),
        because=having("restart", effects_of(paths, policies)),
        needs_approval=bool(protected(past.changes, classes)),
    )


def summarise(commits: Sequence[ReplayedCommit], policy: str, branch: str) -> ReplayView:
    total, by_tier = len(commits), Counter(each.tier for each in commits)
    restarts = sum(bool(each.because) for each in commits)
    tiers: tuple[Tier, ...] = (1, 2, 3)
    return ReplayView(
        policy=policy,
        branch=branch,
        total=total,
        tiers=tuple(
            TierShare(tier=tier, commits=by_tier[tier], share=by_tier[tier] / (total or 1))
            for tier in tiers
        ),
        restarts=restarts,
        restarts_avoided=total - restarts,
        approvals=sum(each.needs_approval for each in commits),
        paths=_causes(commits, lambda path: path),
        folders=tuple(each for each in _causes(commits, _folder) if each.path.endswith("/")),
        commits=tuple(commits),
    )


def _causes(commits: Sequence[ReplayedCommit], name: Callable[[str], str]) -> tuple[Cause, ...]:
    groups = [set(map(name, each.because)) for each in commits]
    counts = Counter(path for group in groups for path in group)
    alone = Counter(path for group in groups if len(group) == 1 for path in group)
    worst = sorted(counts, key=lambda path: (-counts[path], path))[:MOST_CAUSES]
    return tuple(Cause(path=path, restarts=counts[path], alone=alone[path]) for path in worst)


def _folder(path: str) -> str:
    """At most two levels, which is as deep as most globs go. A root file stands for itself."""
    return "".join(f"{part}/" for part in path.split("/")[:-1][:2]) or path
