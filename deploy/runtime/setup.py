"""Makes a tree ready to run: its set-up steps, cached by what they read, and its Python overlay."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from deploy.runtime import process, python
from deploy.runtime.files import remove
from deploy.runtime.process import Exit
from deploy.runtime.sandbox import Sandbox
from deploy.runtime.setup_cache import apart, holdings, keys, outputs
from deploy.runtime.setup_cache.holdings import Holdings
from deploy.runtime.setup_cache.observing import observe, redate
from deploy.runtime.setup_cache.outputs import Cache, Entry
from deploy.runtime.setup_cache.reads import Reads, overlap
from deploy.runtime.setup_cache.sources import Sources
from deploy.runtime.steps import Flag, SetupStep, spelled
from eventstore import locks

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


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
    fresh: bool = False,
    sandbox: Sandbox | None = None,
    environment_apart: bool = False,
) -> list[str]:
    """Bring the outputs of `steps` into `tree`, and build the overlay for `python.activate`.

    `state` is a folder outside the tree that belongs to it. Neither may move afterwards.
    With `fresh` every step runs, and the paths at which the cache was wrong are returned.
    With `environment_apart` the tree holds only a link to its own virtual environment.
    """
    state.mkdir(parents=True, exist_ok=True)
    apart.bring_back(tree, state)
    own = own_interpreter(steps, interpreter)
    try:
        outside = outside_interpreter(steps, interpreter, checkout, env.get("PATH", os.defpath))
        start = sandbox.run if sandbox else process.run
        run = partial(start, log=log, cancel=cancel, secrets=secrets, keep_open=keep_open)
        walls = sandbox.prefix(Path("/")) if sandbox else ()
        site = _Site(tree.resolve(), state, checkout, outside, own, env, run, walls)
        with ExitStack() as using:
            stale = _Steps(site, steps, cache, using, cancel, fresh).apply()
        if own and not (tree / own).exists():
            raise SetupFailed(f"The set-up steps did not make the interpreter {own}.")
        chosen = site.tree / own if own else outside
        python.build_overlay(site.tree, state, chosen, checkout, walls if own else ())
        if own and environment_apart and (environment := PurePosixPath(own).parent.parent).name:
            apart.move_out(site.tree, state, str(environment))
    except python.InterpreterError as error:
        raise SetupFailed(str(error)) from error
    return stale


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
    return sorted(holdings.makers(state))


def mend_outputs(tree: Path, state: Path) -> None:
    """Undo what a job did to the kept outputs. One that it altered is kept no longer."""
    apart.bring_back(tree, state)
    held = Holdings(tree, state)
    if held.makers:
        added, altered = held.changes()
        held.forget(altered)
        for path in added:
            remove(tree / path)


def reads_of(cache: Path, step: SetupStep) -> list[Reads]:
    """Return what each cached run of a step has read."""
    return [entry.reads for entry in outputs.stored(_folder(cache, step))]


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
    walls: tuple[str, ...]
    """Goes before a program of ours that would obey what a step has left in the tree."""

    def interpreter_paths(self) -> list[str]:
        """The outside interpreter, and its packages unless the steps install their own."""
        paths = python.installed(self.outside) if self.outside else []
        return paths[:1] if self.own else paths

    def environment(self) -> dict[str, str]:
        if self.own and (self.tree / self.own).exists():
            # No overlay yet: what a step installs belongs in the tree's own environment.
            return python.enter((self.tree / self.own).parent.parent, self.env)
        python.build_overlay(self.tree, self.state, self.outside, self.checkout)
        env = python.activate(self.state, self.env)
        del env["VIRTUAL_ENV"]  # Installers would take the overlay for their target.
        return env


class _Steps:
    """One pass over the steps. Outputs are copied only once a step must run, or at the end."""

    def __init__(
        self,
        site: _Site,
        steps: Sequence[SetupStep],
        cache: Path,
        using: ExitStack,
        cancel: Flag | None,
        fresh: bool,
    ) -> None:
        self._site, self._steps, self._cache = site, steps, cache
        self._using, self._cancel, self._fresh = using, cancel, fresh
        self._held = Holdings(site.tree, site.state)
        self._wanted: dict[str, Entry] = {}
        """The outputs of the cached steps so far."""
        self._uncached: list[str] = []
        """Those of the others."""
        self._listed: Sources | None = None
        self._stale: list[str] = []

    def apply(self) -> list[str]:
        self._held.clear_away()
        for index, step in enumerate(self._steps):
            generated = [*self._wanted, *self._held.makers]
            generated += [output for each in self._steps for output in each.outputs]
            inputs = keys.inputs(self._site.tree, step, generated)
            named = [*step.inputs, *step.outputs]
            has_key = inputs or overlap(named, self._wanted)
            if step.outputs and has_key and not overlap(named, self._uncached):
                self._cached(step, inputs)
            else:
                self._every_time(step, later=self._steps[index + 1 :])
        self._held.arrange(self._wanted)
        self._held.clear_away()
        return self._stale

    def _every_time(self, step: SetupStep, later: Sequence[SetupStep]) -> None:
        self._make_way(step)
        sources = self._sources()
        manifests = [p for p in sources.files if p.rpartition("/")[2] in _PYTHON_MANIFESTS]
        redate(sources, manifests, self._site.walls)
        _run(self._site, step, self._site.environment())
        self._listed = None
        self._uncached += step.outputs
        if any(each.outputs for each in later):
            # A later step must not take an output that this one has changed for the cached one.
            added, altered = self._held.changes()
            changed = [path for path in self._wanted if overlap([path], [*added, *altered])]
            self._held.forget(changed)
            self._wanted = {p: e for p, e in self._wanted.items() if p in self._held.makers}
            self._uncached += changed

    def _cached(self, step: SetupStep, inputs: object) -> None:
        site = self._site
        outside = keys.surroundings(site.tree, step, site.env, site.interpreter_paths())
        stated = keys.digest([outside, inputs])
        sources, makers = self._sources(), {path: e.name for path, e in self._wanted.items()}

        def key_for(reads: Reads) -> str:
            return keys.digest([stated, sources.as_read(reads, makers)])

        alike = sum(each.outputs == step.outputs for each in self._steps)
        cache = Cache(_folder(self._cache, step), outputs.KEEP * alike, self._using)
        entry = cache.find(key_for)
        if entry is None or self._fresh:
            with _lock(cache.folder / f"{stated}.running", step, self._cancel):
                entry = cache.find(key_for)
                if entry is None or self._fresh:
                    made = self._make(step, cache, key_for)
                    entry = self._settle(cache, entry, made) if entry else made
        for path in entry.edits:
            entry.put(path, site.tree)
            self._listed = None
        kept = {p: e for p, e in self._wanted.items() if not holdings.within(p, entry.outputs)}
        self._wanted = kept | dict.fromkeys(entry.outputs, entry)

    def _make(self, step: SetupStep, cache: Cache, key_for: Callable[[Reads], str]) -> Entry:
        site, sources = self._site, self._sources()
        self._make_way(step)
        run = partial(_run, site, step, site.environment())
        reads, made, edits = observe(run, step, sources, self._held, site.walls)
        self._listed = None
        entry = cache.store(site.tree, key_for(reads), reads, made, edits)
        self._held.adopt(entry)
        return entry

    def _settle(self, cache: Cache, cached: Entry, fresh: Entry) -> Entry:
        """Keep the cached one unless it is wrong, since other trees hold it."""
        differences = cached.differences(fresh)
        if cached.reads.commit in ("", fresh.reads.commit):  # Else they are bound to differ.
            self._stale += differences
        cache.withdraw(cached if differences else fresh)
        return fresh if differences else cached

    def _make_way(self, step: SetupStep) -> None:
        self._held.arrange(self._wanted)
        for output in step.outputs:
            if holdings.leaves(self._site.tree, output):
                raise SetupFailed(
                    f"The set-up output {output} lies behind a link that leaves the tree."
                )
            is_earlier = overlap([output], [*self._wanted, *self._uncached])
            if os.path.lexists(self._site.tree / output) and not is_earlier:
                raise SetupFailed(
                    f"The set-up output {output} exists before its step has run. "
                    "An output must be untracked, and made by the step that names it."
                )

    def _sources(self) -> Sources:
        self._listed = self._listed or Sources(self._site.tree, self._held.makers)
        return self._listed


def _folder(cache: Path, step: SetupStep) -> Path:
    return cache / keys.digest(step.outputs)


def _lock(file: Path, step: SetupStep, cancel: Flag | None) -> BinaryIO:
    """Wait for whoever is running the same step on the same inputs."""
    deadline = time.monotonic() + 2 * step.timeout
    while (lock := locks.take(file)) is None:
        cancelled = cancel is not None and cancel.is_set()
        if cancelled or time.monotonic() > deadline:
            raise _failed(step, Exit(1, cancelled=cancelled, timed_out=not cancelled))
        time.sleep(0.05)
    return lock


def _run(site: _Site, step: SetupStep, env: Mapping[str, str]) -> None:
    ended = site.run(step.run, cwd=site.tree / step.cwd, env=env, timeout=step.timeout)
    if not ended.ok:
        raise _failed(step, ended)
    # One of several may lapse, as a member's node_modules does with its last dependency.
    if step.outputs and not any(os.path.lexists(site.tree / each) for each in step.outputs):
        raise SetupFailed(
            f"The set-up step `{spelled(step.run)}` did not make its output {step.outputs[0]}. "
            "Outputs are named from the repository's root."
        )


def _failed(step: SetupStep, ended: Exit) -> SetupFailed:
    return SetupFailed(f"The set-up step `{spelled(step.run)}` {ended.describe()}.", ended)
