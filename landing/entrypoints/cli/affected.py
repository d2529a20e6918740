"""`landing affected`: the selector in any repository, with a lane's evidence if there is any."""

import gc
import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click
import platformdirs

from affected_tests import GitTree, Selection, Selector, Settings, Tree, WorkingTree, changed_paths
from affected_tests.selector import RUNNERS
from affected_tests.trees import submodules
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, one_line, say
from landing.errors import SetupError

if TYPE_CHECKING:
    from landing.policy.tables import Policy

_POLICY = "landing.toml"


@click.command()
@click.option("--base", required=True, metavar="REV", help="The commit to compare with.")
@click.option("--head", metavar="REV", help="The changed commit. Default: the working tree.")
@click.option("--why", metavar="TEST", help="Print the chain from a changed file to this test.")
@click.option("--runner", type=click.Choice(RUNNERS), help="Only this runner's test files.")
@click.option("--cwd", default="", metavar="DIR", help="Only those that it finds from this folder.")
@click.option("-z", "null", is_flag=True, help="End each path with NUL, for `xargs -0`.")
@json_option
@click.pass_obj
def affected(
    context: Context,
    base: str,
    head: str | None,
    why: str | None,
    runner: str | None,
    cwd: str,
    null: bool,
    as_json: bool,
) -> None:
    """List the test files that a change may affect, as paths from the repository's root."""
    gc.disable()  # the graph is many small objects, and none of them is garbage
    try:
        old, new = _trees(context.directory, base, head)
        policy = _policy_of(old)
        changed, settings = _as_the_lane_would(policy, old, new, Settings(runner=runner, cwd=cwd))
        cache = platformdirs.user_cache_path("landing-lane") / "affected"
        selector = Selector(old, new, cache, processes=len(os.sched_getaffinity(0)))
        selection = selector.select(changed, settings)
    finally:
        gc.freeze()
        gc.enable()
    grounds: Mapping[str, object] = {}
    ids: Sequence[str] = selection.tests
    if policy is not None and _has_evidence(context.directory):
        from landing.selection.choose import LaneSelections

        chooser = LaneSelections(context.lane).between(policy, old, new)
        selection, grounds, ids = chooser.narrow(changed, selector.tests(settings), selection)
    if why is not None:
        why = _test_named(why, selector.tests(settings))
    if as_json:
        by = _by(grounds, selection.tests if why is None else [why])
        emit(_document(selection, ids, why) | by)
    elif why is None:
        _print(selection.tests, null)
        say(_summary(selection), err=True)
    else:
        _print(selection.why.get(why, ()), null)
        say(_explanation(selection, why, grounds.get(why)), err=True)


def _trees(folder: Path, base: str, head: str | None) -> tuple[Tree, Tree]:
    def read(revision: str | None) -> Tree:
        return WorkingTree(folder) if revision is None else GitTree(folder, revision)

    with ThreadPoolExecutor(2) as pool:
        trees = pool.map(read, (base, head))
        import_module("networkx")  # takes about as long as git does
        return next(trees), next(trees)


def _policy_of(base: Tree) -> "Policy | None":
    if _POLICY not in base.files():
        return None
    from landing.policy.tables import parse_policy

    return parse_policy(dict(base.read([_POLICY]))[_POLICY])


def _has_evidence(folder: Path) -> bool:
    from landing.git.repository import common_directory
    from landing.lane.manifest import read_manifest

    common = common_directory(folder)
    try:
        manifest = read_manifest(common) if common else None
    except SetupError:
        return False  # this command needs no lane, so a broken one must not stop it
    if manifest is None or manifest.repository != common:
        return False
    return (manifest.cache / "evidence").is_dir()


def _as_the_lane_would(
    policy: "Policy | None", base: Tree, head: Tree, settings: Settings
) -> tuple[list[str], Settings]:
    """Apply the base's policy, if it has one: its guards and foundations, and no tier 1 paths."""
    changed = changed_paths(base, head)
    if policy is None:
        return changed, settings
    from landing.policy.classify import TIERS, Change, classify

    nested = submodules(base) | submodules(head)
    changes = [Change(path, "", "", "", "") for path in changed]  # only the path is classified
    classified = classify(changes, policy.paths)
    tested = [each.path for each in classified if TIERS[each.kind] > 1 or each.path in nested]
    declared = policy.affected
    return tested, replace(settings, guards=declared.guards, foundations=declared.foundations)


def _test_named(name: str, tests: Sequence[str]) -> str:
    path = os.path.normpath(name.partition("::")[0])
    matches = [path] if path in tests else [test for test in tests if test.endswith(f"/{path}")]
    if len(matches) == 1:
        return matches[0]
    raise SetupError(
        "unknown-test",
        f"{name!r} names {len(matches) or 'no'} test files.",
        "Give its path from the repository's root.",
    )


def _document(selection: Selection, ids: Sequence[str], only: str | None) -> dict[str, object]:
    tests = [test for test in selection.tests if only in (None, test)]
    why = {test: selection.why[test] for test in tests}
    ids = [each for each in ids if each in why or each.partition("::")[0] in why]
    return {
        "all": selection.all,
        "reason": selection.reason,
        "tests": tests,
        "ids": ids,
        "why": why,
    }


def _print(paths: Sequence[str], null: bool) -> None:
    if not null and sys.stdout.isatty():
        paths = [one_line(path) for path in paths]
    elif not null and any("\n" in path for path in paths):
        raise SetupError("newline-in-path", "A path holds a newline.", "Use -z or --json.")
    click.echo(b"".join(os.fsencode(path) + (b"\0" if null else b"\n") for path in paths), nl=False)


def _summary(selection: Selection) -> str:
    count = "All" if selection.all else f"{len(selection.tests)} of"
    cause = f": {one_line(selection.reason)}" if selection.reason else ""
    return f"{count} {selection.total} test files{cause}."


def _by(grounds: Mapping[str, object], tests: Sequence[str]) -> dict[str, object]:
    by = {test: str(grounds[test]) for test in tests if test in grounds}
    return {"by": by} if grounds else {}


def _explanation(selection: Selection, test: str, grounds: object) -> str:
    if grounds is not None:
        verdict = "selected" if test in selection.why else "left out"
        return one_line(f"{test} is {verdict}, by the {grounds}.")
    if test in selection.why:
        return _summary(selection)
    return f"{one_line(test)} is not affected: it reaches no changed file."
