"""All that can be found out before a job begins, so that a bad spec costs no request."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from affected_tests import GitTree, Selector
from affected_tests.globs import matcher
from affected_tests.paths import name_of, parent, within
from deploy.model.text import clipped, listed
from deploy.runtime.steps import argv, spelled
from landing.authoring.jobs.journal import Progress
from landing.authoring.jobs.tree import Tree
from landing.authoring.refactor.gates import Gates, NoVerdictError
from landing.authoring.refactor.rules import differential
from landing.authoring.refactor.rules.spec import (
    Scope,
    divide,
    fits_an_answer,
    parse_spec,
    require_apart,
)
from landing.authoring.rules.judges import judges_of
from landing.authoring.rules.requests import LARGEST_ANSWER
from landing.errors import RefusedError, SetupError
from landing.git.gateway import Git
from landing.git.repository import Repository
from landing.lane.context import Lane

_MOST_KINDS = 10


def survey(lane: Lane, content: bytes, progress: Progress, stop: threading.Event) -> Scope:
    spec = parse_spec(content)
    tree = Tree(lane, lane.trunk.fetch())
    policy = lane.policy_at(tree.commit)
    paths = [path for path, mode in tree.modes.items() if mode != "040000"]
    require_apart(spec, paths)
    inside = list(filter(matcher(spec.scope), paths))
    texts = tree.read(filter(fits_an_answer, inside))
    scope, frozen = divide(spec, tree.commit, {p: texts.get(p) for p in inside}, judges_of(policy))
    _require_writable(tree, scope, paths, texts)
    progress(f"Checking the baseline, {tree.commit[:12]}.")
    with tempfile.TemporaryDirectory(prefix="landing-baseline-") as logs:
        gates = Gates(lane, policy, spec, Path(logs), stop)
        try:
            scope = scope.but(outputs=_sound_outputs(gates, scope))
            commands = list(_commands(gates, scope))
        except NoVerdictError as error:
            message = f"The baseline could not be checked. {error}"
            raise RefusedError("no-verdict", message, "Mend that, and try again.") from None
    size = sum(len(texts[path]) for path in scope.lines)
    requests = len(scope.lines) + (1 if scope.is_small else 5 + min(3, len(scope.lines)))
    estimate = f"About {requests} requests if no pass fails, with {size // 1000 + 1} kB to rewrite."
    if requests > (most := policy.author.max_requests):
        estimate += f" That is over max_requests, {most}, so it will stop midway."
    uncommitted = filter(matcher(spec.scope), Repository(Git(lane.caller.directory)).uncommitted())
    sections = {
        "Goal": spec.goal.strip().splitlines(),
        "To convert": [f"{path} ({count} lines)" for path, count in scope.lines.items()],
        "Written only to meet the needs of those": scope.assembly,
        "In scope, but frozen as judges of the work": frozen,
        "In scope, but not text, or oddly named": [path for path in inside if path not in texts],
        "Uncommitted work, which is not included": list(uncommitted),
        "Tests that it may write": spec.tests,
        "Notes that it may write": spec.writeback,
        "Commands": commands,
        "Estimate": [estimate],
    }
    parts = ("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    return scope.but(imports=_imports(lane, scope), summary="\n".join(parts))


def selector_at(lane: Lane, commit: str) -> Selector:
    tree = GitTree(lane.manifest.repository, commit)
    return Selector(tree, tree, lane.manifest.cache / "selection")


def _require_writable(
    tree: Tree, scope: Scope, paths: Sequence[str], texts: dict[str, str]
) -> None:
    ours = [path for path in (*scope.lines, *scope.assembly) if path in texts]
    if large := [path for path in ours if len(texts[path].encode()) > LARGEST_ANSWER]:
        how = f'Leave it out of `scope`, with "!{large[0]}".'
        raise SetupError("file-too-large", f"No answer of 1 MiB could hold {listed(large)}.", how)
    notes = list(filter(matcher(scope.spec.writeback), paths))
    if odd := sorted(notes - tree.read(notes).keys()):
        message = f"The spec cannot be used: {listed(odd)} is a link, or is not UTF-8 text."
        raise SetupError("writeback-not-allowed", message, "Name an ordinary file.")


def _sound_outputs(gates: Gates, scope: Scope) -> tuple[str, ...]:
    if errors := gates.every_check(scope.baseline, list(scope.lines)):
        message = f"Trunk does not pass its own checks. {clipped(errors[0].text, 1500)}"
        raise RefusedError("baseline-red", message, "Land a fix first.")
    outputs = gates.outputs(scope.baseline)
    for command, output in zip(scope.spec.differential, outputs, strict=True):
        if differential.never_ran(output):
            said = " ".join(differential.shown(output).split())[-500:]
            raise _broken(f"`{spelled(command)}` does not run: {said}")
    if errors := gates.differences(scope.baseline, outputs):
        message = f"Two runs on the baseline differ. {clipped(errors[0].text, 1500)}"
        raise SetupError(
            "unstable-differential", message, "Keep times and chance out of its output."
        )
    return outputs


def _commands(gates: Gates, scope: Scope) -> Iterator[str]:
    """A cheap command may well fail before the refactor, but it has to be there."""
    of_each_kind = {PurePosixPath(path).suffix: path for path in scope.lines}.values()
    for command in scope.spec.cheap:
        result = gates.try_cheap(command, scope.baseline, list(of_each_kind)[:_MOST_KINDS])
        if result.outcome == "broken":
            raise _broken(result.detail)
        failed = listed([failure.id for failure in result.failures], _MOST_KINDS)
        warning = f" (it fails now on {failed}, and must pass on each file)" if failed else ""
        yield f"cheap: {spelled(command)}{warning}"
    yield from (f"check: {check.name}" for check in gates.checks)
    for command, output in zip(scope.spec.differential, scope.outputs, strict=True):
        own = listed([word for word in argv(command) if word in scope.lines])
        warning = f", and {own} is itself in scope" if own else ""
        ending = differential.ending(output)
        yield f"differential: {spelled(command)} ({ending} on the baseline{warning})"


def _broken(message: str) -> SetupError:
    how = "Commit what it runs on trunk, or correct the spec."
    return SetupError("command-broken", message, how)


def _imports(lane: Lane, scope: Scope) -> dict[str, tuple[str, ...]]:
    """Within the scope. A module loads its own packages too, which says nothing of an order."""
    selector, inside = selector_at(lane, scope.baseline), {*scope.lines, *scope.assembly}
    return {
        path: tuple(
            other
            for other in selector.imports(path)
            if other in inside
            and not (name_of(other) == "__init__.py" and within(path, parent(other)))
        )
        for path in scope.lines
    }
