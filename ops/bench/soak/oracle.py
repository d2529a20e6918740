"""What must be true, judged by git and by asking the agent. The lane's word is only checked."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ops.bench.soak.rig import SECRET, Rig
from ops.bench.soak.script import Change

_REPLACED = re.compile(r"^-(\d+) good\n(?:\+(\d+) )?", re.MULTILINE)


class Oracle:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._wanted: dict[str, int] = {}
        """For each file, the last good change to it."""
        self._bad: dict[int, Change] = {}
        self._read_up_to = rig.repository.git("rev-parse", "main")
        self.memories: list[str] = []
        self.unshared: list[str] = []

    def expect(self, landings: Mapping[int, Change]) -> None:
        self._wanted |= {each.path: each.number for each in landings.values() if each.is_good}
        self._bad |= {id: each for id, each in landings.items() if not each.is_good}

    def wrongs(self, landings: Mapping[int, Change]) -> Iterator[str]:
        """What may not be so at any moment."""
        show = self._rig.client.show
        before = {id: show(id) for id in landings}
        running = [id for id, view in before.items() if view.state == "running"]
        if running and (answer := self._rig.ask("/available")):
            for id in running:
                if landings[id].number not in answer.available and show(id) == before[id]:
                    yield f"false status: landing {id} is running, and the agent does not have it"
        for id, view in before.items():
            if landings[id].is_good and view.done and view.state != "running":
                yield f"good change lost: landing {id} is {view.state} ({view.reason})"
        yield from self._left_trunk()

    def pending(self, landings: Mapping[int, Change]) -> str | None:
        """What is not yet as it must be in the end, if anything."""
        rig, wanted = self._rig, set(self._wanted.values())
        for id, change in landings.items():
            state = rig.client.show(id).state
            if state != ("running" if change.is_good else "rolled-back"):
                return f"landing {id} ({change.kind}) is {state}"
        on_trunk = rig.repository.git("grep", "-h", "", "main", "--", "parts", "prompts")
        if odd := {int(line.split()[0]) for line in on_trunk.splitlines()} - {0} ^ wanted:
            return f"trunk differs in changes {sorted(odd)}"
        if (answer := rig.ask()) is None:
            return "the agent does not answer"
        if odd := set(answer.loaded) - {0} ^ wanted:
            return f"the agent differs in changes {sorted(odd)}"
        status = rig.client.status()
        if status.deploy or not status.live or status.live.commit != status.trunk.commit:
            return "status says that trunk is not live"
        if not (it := status.process) or (it.health, it.pid) != ("serving", answer.launcher):
            return f"status says of the process: {it}"
        if problems := {each.code for each in status.problems} - {"state-not-shared"}:
            return f"status shows {sorted(problems)}"
        if orphans := rig.orphans():
            return f"orphans: {orphans}"
        return self._untold()

    def in_the_end(self) -> Iterator[str]:
        """Once the lane has stopped."""
        rig = self._rig
        if orphans := rig.orphans():
            yield f"orphans: {orphans}"
        if (rig.folder / "overlaps").exists():
            yield "two agents ran at once"
        if rig.refusals:
            yield f"{rig.refusals} connections were refused"
        for name in self.memories:
            if not (rig.home / "shared/data" / name).exists():
                yield f"shared state lost: {name}"
        for name in self.unshared:
            if not [*rig.home.glob(f"releases/*/{name}"), *rig.home.glob(f"aside/*/{name}")]:
                yield f"written file lost: {name}"
        for file in rig.home.glob("aside/*/*"):
            if not file.name.startswith("memory-"):
                yield f"{file} is kept aside, and the agent never wrote it"
        files = [rig.folder / "up.log", rig.folder / "notices", *rig.home.glob("deploy-logs/*/*")]
        said = {str(file): _text(file) for file in files}
        said["the events"] = rig.repository.landing("events", "--json")
        yield from (f"the secret is in {where}" for where, text in said.items() if SECRET in text)

    def _left_trunk(self) -> Iterator[str]:
        git = self._rig.repository.git
        since, self._read_up_to = self._read_up_to, git("rev-parse", "main")
        if since != self._read_up_to:
            history = git("log", "--first-parent", "-m", "-U0", f"{since}..{self._read_up_to}")
            for old, new in _REPLACED.findall(history + "\n"):
                if int(new or 0) < int(old):
                    yield f"good change lost: change {old} left trunk"

    def _untold(self) -> str | None:
        for line in _text(self._rig.folder / "notices").split("\n")[:-1]:
            if '"rolled-back"' in line:
                for landing in json.loads(line)["landings"]:
                    self._bad.pop(landing["id"], None)
        return f"no notice names landings {sorted(self._bad)}" if self._bad else None


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.exists() else ""
