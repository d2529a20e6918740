"""`landing replay`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import click

from deploy.model.text import listed
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import json_option, one_line, report, say
from landing.errors import SetupError
from landing.git.history import last_steps
from landing.onboarding.replay import Line, policy_of, replay_of
from landing.onboarding.rules.replay import Cause, ReplayView, Timing
from landing.policy.classify import PastCommit

_MEANINGS = {1: "docs and hot files", 2: "the UI", 3: "core, tests or the policy"}


@click.command()
@click.option(
    "-n",
    "--last",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="How many of trunk's commits. A merge counts as one. Default: 500, or 10 with --tests.",
)
@click.option(
    "--policy",
    "file",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    metavar="FILE",
    help="Use this policy. Default: the working copy's landing.toml, else trunk's.",
)
@click.option("--committed", is_flag=True, help="Use trunk's policy, not the working copy's.")
@click.option("--each", is_flag=True, help="List every commit too.")
@click.option("--tests", is_flag=True, help="Also land them in a throwaway lane, and time that.")
@json_option
@click.pass_obj
def replay(
    context: Context,
    last: int | None,
    file: Path | None,
    committed: bool,
    each: bool,
    tests: bool,
    as_json: bool,
) -> None:
    """Classify past commits by a policy: their tiers, and the restarts that they would need."""
    if file and committed:
        raise click.UsageError("Give --policy or --committed, not both.")
    line, count = _line(context), last or (10 if tests else 500)
    view = replay_of(line, count, file, committed, _with_bar)
    if tests and view.total:
        from landing.entrypoints.history import time_landings

        steps = last_steps(line.repository.git, line.head, count)[::-1]
        policy = policy_of(line, file, committed)[1]
        tell = partial(say, err=True)
        view = view.but(timing=time_landings(line.folder, policy, steps, tell))
    parts = (_commits(view) if each else ()), _summary(view), _timing(view.timing)
    report(view, "\n".join(chain(*parts)), as_json)


def _line(context: Context) -> Line:
    try:
        return Line.of_trunk(context.lane)
    except SetupError as error:
        if error.code != "not-initialised":
            raise
        return Line.checked_out(context.directory)


def _with_bar(commits: Iterable[PastCommit], total: int) -> Iterator[PastCommit]:
    hidden = not sys.stderr.isatty()
    with click.progressbar(commits, total, "Replaying", hidden=hidden, file=sys.stderr) as bar:
        yield from bar


def _commits(view: ReplayView) -> Iterator[str]:
    for each in view.commits:
        deploy = f"restart, for {listed(each.because, 1)}" if each.because else "no restart"
        yield one_line(f"{each.commit[:12]}  tier {each.tier}  {each.title[:50]:50}  {deploy}")
    yield ""


def _summary(view: ReplayView) -> Iterator[str]:
    if not view.total:
        yield f"{view.branch} has only its first commit, so there is nothing to replay."
        return
    commits = "commit" if view.total == 1 else f"{view.total} commits"
    yield one_line(f"The last {commits} of {view.branch}, by {view.policy}") + "\n"
    rows = [(f"Tier {each.tier}: {_MEANINGS[each.tier]}", each.commits) for each in view.tiers]
    rows += [("Restarts needed", view.restarts), ("Restarts avoided", view.restarts_avoided)]
    rows += [("Held for approval", view.approvals)] if view.approvals else []
    yield from (f"  {label:34}{count:7}{count / view.total:6.0%}" for label, count in rows)
    yield from _causes("Folders", view.folders)
    yield from _causes("Paths", view.paths)
    if view.restarts:
        yield "\nAlone: restarts that nothing else forced. Another class for it would avoid them."


def _timing(timing: Timing | None) -> Iterator[str]:
    if timing is None:
        return
    whole = timing.whole * len(timing.commits)
    share = f"{timing.seconds / whole:6.0%}" if whole else ""
    yield f"\n  {'Time to land them':34}{timing.seconds:7.1f} s{share}"
    yield f"  {'With every check, every time':34}{whole:7.1f} s  ({timing.whole:.1f} s each)"
    if stopped := [each.commit[:12] for each in timing.commits if each.state != "landed"]:
        yield f"\nThe checks would have stopped {listed(stopped, 5)}."


def _causes(kind: str, causes: Sequence[Cause]) -> Iterator[str]:
    if causes:
        yield f"\n  Restarts  Alone  {kind} that force the most"
        yield from (f"  {c.restarts:8}{c.alone:7}  {one_line(c.path)}" for c in causes)
