"""A check's command lines: placeholders filled, long lists split, and a version for people."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from deploy.runtime.steps import Command
from landing.checks.local.runners import RUNNERS
from landing.policy.tables import PLACEHOLDERS, Check

LONGEST_LIST = 100_000
"""Bytes of paths in one command. A wrapper may make one argument of them, at most 128 KiB."""
_LONGEST_SHOWN = 400
_NPM_AT_THE_END = re.compile(r'(\bnpm [^;&|\n]*?)( "?\$@"?|)\Z')


def command(check: Check, items: Sequence[str]) -> Command:
    """Return the command with `items` in place of its placeholder, or after it for a runner."""
    run = _template(check)
    if isinstance(run, str):
        # As positional parameters, the items are never read as shell syntax.
        script = run if "$@" in run else f'{run.rstrip()} "$@"'
        return ("/bin/sh", "-c", script, "sh", *items) if check.runner else run
    if check.runner and "{tests}" not in run:
        return (*run, *items)
    return tuple(each for word in run for each in (items if word in PLACEHOLDERS else [word]))


def argument(check: Check, path: str) -> str:
    """Return a repository path as the command should get it: from its `cwd`, never an option."""
    relative = os.path.relpath(f"/{path}", f"/{check.cwd}")
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


def batches(paths: Sequence[str]) -> Iterator[list[str]]:
    """Split a list so that each part fits on a command line."""
    batch: list[str] = []
    size = 0
    for path in paths:
        if batch and size + len(os.fsencode(path)) > LONGEST_LIST:
            yield batch
            batch, size = [], 0
        batch.append(path)
        size += len(os.fsencode(path)) + 1
    yield batch


def name(check: Check) -> str:
    """Return the command as the policy gives it, short enough for a sentence."""
    run = _template(check)
    text = " ".join(run.split()) if isinstance(run, str) else " ".join(run)
    return text if len(text) <= 100 else text[:97] + "..."


def reproduce(check: Check, items: Sequence[str]) -> str:
    """Return a shell command that runs the check on `items`, or on as many as fit in a reply."""
    shown = list(items[:1])
    for item in items[1:]:
        if sum(map(len, [*shown, item])) > _LONGEST_SHOWN:
            break
        shown.append(item)
    run, filled = _template(check), command(check, shown)
    if isinstance(filled, str):
        line = filled
    elif isinstance(run, str) and "$@" not in run:
        line = f"{run.rstrip()} {shlex.join(shown)}".rstrip()
    else:
        line = shlex.join(("npx", *filled) if filled[0] in ("vitest", "jest") else filled)
    steps = [f"cd {shlex.quote(check.cwd)}"] if check.cwd else []
    if check.env:
        steps.append(shlex.join(["export", *(f"{k}={v}" for k, v in check.env.items())]))
    return " && ".join([*steps, line])


def _template(check: Check) -> Command:
    run = check.run or RUNNERS[check.runner or ""].command
    # npm keeps for itself the options that do not follow `--`.
    if check.runner is None or "--" in (run.split() if isinstance(run, str) else run):
        return run
    if isinstance(run, str):
        return _NPM_AT_THE_END.sub(r"\1 --\2", run.rstrip())
    at = run.index("{tests}") if "{tests}" in run else len(run)
    return (*run[:at], "--", *run[at:]) if run[0] == "npm" else run
