"""Playing a script, one burst at a time, and timing each way back to service."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from ops.bench.soak.oracle import Oracle
from ops.bench.soak.rig import Rig
from ops.bench.soak.script import VICTIMS, Burst, Change, Mishap

PATIENCE = 240.0
"""Seconds after a burst's last mishap by which all must be well, for each bad change in it."""


@dataclass
class Outcome:
    changes: int = 0
    kills: int = 0
    wrongs: list[str] = field(default_factory=list)
    recoveries: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """For each kind of fault, the seconds until the agent served again."""
    disturbances: list[float] = field(default_factory=list)
    """For each bad change, the seconds until that was for good. A search tries it again."""


def soak(folder: Path, script: Sequence[Burst]) -> Outcome:
    """Stops at the first burst in which something is wrong, which leaves the evidence last."""
    run = _Run(Rig(folder))
    try:
        for burst in (Burst([], []), *script):
            began = time.monotonic()
            run.play(burst)
            kinds = [each.kind for each in burst.changes if not each.is_good]
            kinds += [each.kind for each in burst.mishaps]
            took = time.monotonic() - began
            print(f"{folder}: {run.outcome.changes} changes, {took:.0f} s", *kinds, file=sys.stderr)
            if run.outcome.wrongs:
                break
    finally:
        run.rig.close()
    run.outcome.wrongs += run.oracle.in_the_end()
    return run.outcome


class _Run:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.oracle, self.outcome = rig, Oracle(rig), Outcome()
        self._faults: list[tuple[str, float, int]] = []
        """Each one's kind and time, and the start of the lane that must then answer."""

    def play(self, burst: Burst) -> None:
        landings = self._submit(burst.changes)
        patience = PATIENCE * max(1, sum(not each.is_good for each in burst.changes))
        with ThreadPoolExecutor(1) as thread:
            mishaps = thread.map(self._suffer, burst.mishaps)
            done = thread.submit(time.monotonic)
            while not self.outcome.wrongs:
                time.sleep(0.5)
                self.outcome.wrongs += self.oracle.wrongs(landings)
                if not done.done():
                    continue
                if self.rig.lane.poll() is not None:
                    self.outcome.wrongs.append(f"`landing up` exited with {self.rig.lane.poll()}")
                elif (pending := self.oracle.pending(landings)) is None:
                    break
                elif time.monotonic() > done.result() + patience:
                    self.outcome.wrongs.append(f"never settled: {pending}")
            list(mishaps)
        if not self.outcome.wrongs:
            self.outcome.wrongs += self.oracle.wrongs(landings)
            self.outcome.changes += len(landings)
            self._remember(f"memory-{self.outcome.changes}")
            self._time_recoveries(burst.changes)

    def _submit(self, changes: Sequence[Change]) -> dict[int, Change]:
        branches = {f"c{c.number}": {c.path: f"{c.number} {c.kind}\n"} for c in changes}
        self.rig.repository.branches(branches)
        landings = {self.rig.client.submit(f"c{each.number}").id: each for each in changes}
        self.oracle.expect(landings)
        return landings

    def _suffer(self, mishap: Mishap) -> None:
        rig, name = self.rig, mishap.kind
        time.sleep(mishap.after)
        if mishap.kind in VICTIMS:
            name = f"kill -9: {self._kill(mishap)}"
        elif mishap.kind == "release-is-deleted":
            live = (rig.home / "current").resolve()
            self.oracle.unshared = [n for n in self.oracle.unshared if not (live / n).exists()]
            shutil.rmtree(live, ignore_errors=True)
        else:
            is_down = mishap.kind == "service-is-down"
            cause = rig.folder / mishap.kind if is_down else rig.home / "shared/data/spoilt"
            cause.touch()
            time.sleep(1 + 9 * mishap.luck)
            cause.unlink()
        self._faults.append((name, time.monotonic(), rig.starts))

    def _kill(self, mishap: Mishap) -> str:
        """Some processes live for milliseconds. If none comes by, the next kind takes its place."""
        first = VICTIMS.index(mishap.kind)
        for victim in VICTIMS[first:] + VICTIMS[:first]:
            deadline = time.monotonic() + 3
            while time.monotonic() < deadline:
                if self.rig.kill(victim, mishap.luck):
                    self.outcome.kills += 1
                    return victim
                time.sleep(0.01)
        raise AssertionError("the lane can always be killed")

    def _remember(self, name: str) -> None:
        if self.rig.ask(f"/remember/{name}"):
            self.oracle.memories.append(name)
            self.oracle.unshared.append(name)

    def _time_recoveries(self, changes: Sequence[Change]) -> None:
        """A bad change counts from its first strike until an answer that comes without it."""
        rig, recoveries = self.rig, self.outcome.recoveries
        answers = [*rig.answers, *filter(None, [rig.ask()])]
        del rig.answers[:-1]
        for kind, at, lane in self._faults:
            later = (each.at for each in answers if each.asked > at and each.lane >= lane)
            recoveries[kind].append(min(later, default=time.monotonic()) - at)
        self._faults.clear()
        journal = rig.folder / "strikes"
        lines = [line.split() for line in journal.read_text().splitlines()]
        for change in changes:
            if strikes := [float(at) for number, at in lines if int(number) == change.number]:
                without = [each.at for each in answers if change.number not in each.loaded]
                first, last = (
                    min((at for at in without if at > strike), default=time.monotonic())
                    for strike in (strikes[0], strikes[-1])
                )
                recoveries[change.kind].append(first - strikes[0])
                self.outcome.disturbances.append(last - strikes[0])
