"""The command line has no schema, so each command is really run, on a copy of a kept lane."""

import json
from typing import Any

from ops.snapshot import sample, scenes, shapes
from ops.snapshot.driver import Driver
from ops.snapshot.history import lose_a_migration


class _Replies:
    def __init__(self, lane: Driver) -> None:
        self.lane = lane
        self.found: dict[str, set[str]] = {}

    def ask(self, command: str, *arguments: object, code: int = 0) -> Any:
        reply = self.lane.ask(command, *arguments, code=code)
        self.note(f"reply of landing {command}" + f", exit {code}" * bool(code), reply)
        return reply

    def note(self, place: str, value: Any) -> None:
        self.found.setdefault(place, set()).update(shapes.of_value(value))


def gather(lane: Driver) -> dict[str, set[str]]:
    replies = _Replies(lane)
    for part in (_reading, _queueing, _testing, _deploying, _other_policies, _upkeep):
        part(replies, lane)
    return replies.found


def _reading(replies: _Replies, lane: Driver) -> None:
    for command in ("status", "flaky", "replay", "deploy history", "deploy logs"):
        replies.ask(command)
    replies.note("reply of landing status --brief", lane.ask("status", "--brief"))
    for path in (".", "landing.toml"):
        replies.ask("read", path)
    events = lane.ask("events")
    replies.note("reply of landing events", {**events[0], "data": {}})
    for stream in {each["stream"] for each in events if each["type"] == "landing-rejected"}:
        replies.ask("show", landing := stream.removeprefix("landing-"))
        replies.ask("logs", landing)
    replies.ask("wait", 1)
    replies.ask("wait", 10**6, code=2)
    replies.ask("cancel", 1, code=1)


def _queueing(replies: _Replies, lane: Driver) -> None:
    replies.ask("pause")
    held = next(each["id"] for each in lane.ask("status")["landings"] if each["state"] == "held")
    replies.ask("wait", held, code=3)
    replies.ask("approve", held)
    proposal = lane.root / "proposal.json"
    files = [{"path": "new.md", "beforeDigest": None, "content": "New.\n"}]
    proposal.write_text(json.dumps({"title": "Say more", "files": files}))
    landing = replies.ask("propose", proposal)["id"]
    replies.ask("wait", landing, "--timeout", 0, code=4)
    for command in ("reject", "retry", "cancel"):
        replies.ask(command, landing)
    replies.ask("cancel", replies.ask("revert", 1)["id"])
    replies.ask("resume")


def _testing(replies: _Replies, lane: Driver) -> None:
    rate = lane.branch("rate", {"shop/tax.py": "RATE = 20 + 3\n"})
    replies.ask("plan", rate)
    replies.ask("affected", "--base", "main", "--head", rate)
    replies.ask("judge", rate, "--faults", 1, code=1)
    replies.ask("record")
    replies.ask("doctor", "--check", "lint")
    broken = replies.ask("submit", lane.branch("broken", {"shop/tax.py": "RATE = -3\n"}))["id"]
    replies.ask("run", "--once")
    replies.ask("wait", broken, code=1)
    for command, file in (("notify", "notice.json"), ("repair", "repair.json")):
        replies.note(f"stdin of [{command}]", json.loads((lane.cues / file).read_text()))


def _deploying(replies: _Replies, lane: Driver) -> None:
    replies.ask("deploy undo", "--dry-run")
    outside = sample.QUEUE + "[deploy]\n"
    lane.commit({"landing.toml": outside}, "Deploy from outside")
    replies.ask("deploy request")
    deploy = replies.ask("deploy next")["id"]
    replies.ask("deploy release", deploy)
    replies.ask("deploy report", deploy, "ready")
    replies.ask("deploy rollback")
    replies.ask("deploy report", deploy, "failed")
    lane.commit({"landing.toml": sample.POLICY}, "Supervise again")
    replies.ask("deploy request")
    replies.ask("deploy resolve", lose_a_migration(lane), "completed", "--evidence", "It is.")


def _other_policies(replies: _Replies, lane: Driver) -> None:
    for scene in scenes.WITH_REPLIES:
        scene(lane, replies.ask)


def _upkeep(replies: _Replies, lane: Driver) -> None:
    replies.ask("init")
    replies.ask("token", "operator")
    replies.ask("rebuild")
    replies.ask("backup", lane.root / "backup.db")
    replies.ask("move-store", f"sqlite:///{lane.root}/moved.db")
