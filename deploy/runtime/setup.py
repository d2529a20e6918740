"""Makes a tree ready to run: its set-up steps, cached by their inputs, and its Python overlay."""

import glob
import hashlib
import json
import os
import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from deploy.runtime import outputs, process, python
from deploy.runtime.files import remove
from deploy.runtime.process import Exit
from deploy.runtime.steps import Flag, SetupStep, spelled
from eventstore import locks


class SetupFailed(Exception):  # noqa: N818
    """A tree could not be made ready. `exit` is set if that is down to a step's command."""

    def __init__(self, message: str, exit: Exit | None = None) -> None:
        super().__init__(message)
        self.exit = exit


def prepare(
    tree: Path,
    state: Path,
    steps: Sequence[SetupStep],
    *,
    interpreter: str | None,
    checkout: Path | None,
    cache: Path,
    env: Mapping[str, str],
    log: Path,
    cancel: Flag | None = None,
    secrets: Sequence[str] = (),
    keep_open: Sequence[int] = (),
) -> None:
    """Bring the outputs of `steps` into `tree`, and build the overlay for `python.activate`.

    `state` is a folder outside the tree that belongs to it. Neither may move afterwards.
    """
    state.mkdir(parents=True, exist_ok=True)
    own = own_interpreter(steps, interpreter)
    try:
        outside = outside_interpreter(steps, interpreter, checkout, env.get("PATH", os.defpath))
        run = partial(process.run, log=log, cancel=cancel, secrets=secrets, keep_open=keep_open)
        site = _Site(tree.resolve(), state, checkout, outside, own, env, run)
        _apply(site, steps, cache, cancel)
        if own and not (tree / own).exists():
            raise SetupFailed(f"The set-up steps did not make the interpreter {own}.")
        python.build_overlay(site.tree, state, site.tree / own if own else outside, checkout)
    except python.InterpreterError as error:
        raise SetupFailed(str(error)) from error


def own_interpreter(steps: Sequence[SetupStep], interpreter: str | None) -> str | None:
    """Return the interpreter's path in the tree, if it is among the outputs of a step."""
    path = PurePosixPath(interpreter or python.DEFAULT_INTERPRETER)
    made = any(path.is_relative_to(output) for step in steps for output in step.outputs)
    return str(path) if made else None


def outside_interpreter(
    steps: Sequence[SetupStep], interpreter: str | None, checkout: Path | None, path: str
) -> Path | None:
    """Return the interpreter that the tree borrows, or that the steps make its own with."""
    wanted = (None, None) if own_interpreter(steps, interpreter) else (interpreter, checkout)
    return python.find_interpreter(*wanted, path)


def kept_outputs(state: Path) -> list[str]:
    """Return the outputs that an earlier `prepare` left in the tree, for a clean-up to spare."""
    return sorted({output for made in _read_stamps(state).values() for output in made})


@dataclass(frozen=True)
class _Site:
    """Where the steps run."""

    tree: Path
    state: Path
    checkout: Path | None
    outside: Path | None
    own: str | None
    env: Mapping[str, str]
    run: Callable[..., Exit]

    def environment(self) -> dict[str, str]:
        if self.own and (self.tree / self.own).exists():
            # No overlay yet: what a step installs belongs in the tree's own environment.
            return python.enter((self.tree / self.own).parent.parent, self.env)
        python.build_overlay(self.tree, self.state, self.outside, self.checkout)
        env = python.activate(self.state, self.env)
        del env["VIRTUAL_ENV"]  # Installers would take the overlay for their target.
        return env


def _apply(site: _Site, steps: Sequence[SetupStep], cache: Path, cancel: Flag | None) -> None:
    stamps = _read_stamps(site.state)
    current = _still_current(site, steps, stamps)
    kept = {key: stamps[key] for key in current.values()}
    if kept != stamps:
        (site.state / "setup.json").write_text(json.dumps(kept))
        for stale in stamps.keys() - kept.keys():
            for output in stamps[stale]:
                remove(_inside(site.tree, output))
    keys: list[str | None] = []
    for index, step in enumerate(steps):
        keys.append(current.get(index) or _key(site, steps, keys))
        if index in current:
            continue
        _refuse_tracked(site.tree, step, [made for each in kept.values() for made in each])
        if (key := keys[-1]) is None:
            _run(site, step)
        else:
            _restore_or_run(site, step, cache / _hash(step.outputs) / key, cancel)
        kept[key or f"uncached-{index}"] = list(step.outputs)
    if kept != stamps or len(current) < len(steps):
        (site.state / "setup.json").write_text(json.dumps(kept))


def _still_current(
    site: _Site, steps: Sequence[SetupStep], stamps: Mapping[str, list[str]]
) -> dict[int, str]:
    """Return the steps whose outputs are in the tree already, with their keys."""
    keys: list[str | None] = []
    for _ in steps if stamps else ():
        keys.append(_key(site, steps, keys))
    current = {
        index: key
        for index, key in enumerate(keys)
        if key and key in stamps and all(os.path.lexists(site.tree / made) for made in stamps[key])
    }
    # Outputs that are made again spoil the steps that share them or read them.
    while True:
        stale = [made for key in stamps.keys() - current.values() for made in stamps[key]]
        stale += [made for i, step in enumerate(steps) if i not in current for made in step.outputs]
        spoilt = [i for i in current if _overlap([*steps[i].outputs, *steps[i].inputs], stale)]
        if not spoilt:
            return current
        del current[spoilt[0]]


def _key(site: _Site, steps: Sequence[SetupStep], earlier: Sequence[str | None]) -> str | None:
    """Return the key of the step that follows `earlier`, or None if it must run every time."""
    step = steps[len(earlier)]
    builds_on = [
        key
        for key, other in zip(earlier, steps, strict=False)
        if _overlap(other.outputs, [*step.outputs, *step.inputs])
    ]
    generated = [output for each in steps for output in each.outputs]
    inputs = sorted(set(_inputs(site.tree, step.inputs, generated)))
    if not step.outputs or None in builds_on or not (inputs or builds_on):
        return None
    machine = [platform.machine(), site.outside and os.path.realpath(site.outside)]
    contents = [(name, _content(site.tree / name)) for name in inputs]
    return _hash([step.run, step.cwd, step.outputs, machine, builds_on, contents])


def _inputs(tree: Path, patterns: Sequence[str], generated: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        literal_brackets = pattern.replace("[", "[[]")
        for whole in (literal_brackets, f"{literal_brackets}/**"):
            for name in glob.iglob(whole, root_dir=tree, recursive=True, include_hidden=True):
                path = PurePosixPath(name)
                if not ({".git", "__pycache__"} & set(path.parts) or _overlap([name], generated)):
                    yield from [str(path)] if (tree / name).is_file() else []


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return f"{os.access(path, os.X_OK)} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _overlap(some: Sequence[str], others: Sequence[str]) -> bool:
    return any(
        f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
        for one in some
        for other in others
    )


def _refuse_tracked(tree: Path, step: SetupStep, made_earlier: Sequence[str]) -> None:
    for output in step.outputs:
        if os.path.lexists(_inside(tree, output)) and not _overlap([output], made_earlier):
            raise SetupFailed(
                f"The set-up output {output} exists before its step has run. "
                "An output must be untracked, and made by the step that names it."
            )


def _inside(tree: Path, output: str) -> Path:
    path = tree / output
    if not path.parent.resolve().is_relative_to(tree):
        raise SetupFailed(f"The set-up output {output} lies behind a link that leaves the tree.")
    return path


def _restore_or_run(site: _Site, step: SetupStep, entry: Path, cancel: Flag | None) -> None:
    with _lock(entry, step, cancel):
        if not outputs.restore(entry, site.tree, step.outputs):
            _run(site, step)
            outputs.store(entry, site.tree, step.outputs)


def _lock(entry: Path, step: SetupStep, cancel: Flag | None) -> BinaryIO:
    """Wait for whoever is running the same step on the same inputs."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + 2 * step.timeout
    while (lock := locks.take(entry.with_suffix(".lock"))) is None:
        cancelled = cancel is not None and cancel.is_set()
        if cancelled or time.monotonic() > deadline:
            raise _failed(step, Exit(1, cancelled=cancelled, timed_out=not cancelled))
        time.sleep(0.05)
    return lock


def _run(site: _Site, step: SetupStep) -> None:
    cwd = site.tree / step.cwd
    ended = site.run(step.run, cwd=cwd, env=site.environment(), timeout=step.timeout)
    if not ended.ok:
        raise _failed(step, ended)
    for output in step.outputs:
        if not os.path.lexists(site.tree / output):
            raise SetupFailed(
                f"The set-up step `{spelled(step.run)}` did not make its output {output}. "
                "Outputs are named from the repository's root."
            )


def _failed(step: SetupStep, ended: Exit) -> SetupFailed:
    return SetupFailed(f"The set-up step `{spelled(step.run)}` {ended.describe()}.", ended)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _read_stamps(state: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads((state / "setup.json").read_text()))
    except (OSError, ValueError):
        return {}
