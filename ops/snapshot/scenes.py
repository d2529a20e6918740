"""More scenes for history.py. Those that take an `ask` are played by replies.py too."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ops.snapshot import sample
from ops.snapshot.driver import Driver, until

Ask = Callable[..., Any]


@contextmanager
def _under(lane: Driver, policy: str, files: dict[str, str]) -> Iterator[None]:
    """Give trunk these files, and for a while another policy."""
    lane.commit({"landing.toml": policy, **files}, "Try another policy")
    yield
    lane.commit({"landing.toml": sample.POLICY}, "Return to the usual policy")


def a_known_failure(lane: Driver) -> None:
    with _under(lane, sample.TOLERANT, {"limit.md": "1\n"}):
        lane.land("tolerated", {"shop/tax.py": "RATE = 19\n"})
    lane.commit({"limit.md": "100\n"}, "Mend the limit")


def an_override(lane: Driver, ask: Ask) -> None:
    with _under(lane, sample.RED, {"urgent.txt": "Not yet.\n"}):
        ask("override", lane.land("urgent", {"urgent.txt": "Now.\n"}), "--reason", "It is down.")
        lane.ask("run", "--once")


def a_lower_score(lane: Driver, ask: Ask) -> None:
    with _under(lane, sample.SCORED, {"score.json": '{"score": 0.9, "cases": {"tone": true}}\n'}):
        worse = lane.land("worse", {"score.json": '{"score": 0.5, "cases": {"tone": false}}\n'})
        ask("accept", worse, "--reason", "The eval is harder.")
        lane.ask("run", "--once")
        ask("scores")
        ask("scores", "--reset", "evals", "--reason", "It is another model.")


def a_refactor(lane: Driver, ask: Ask) -> None:
    """Its command fails, and then is killed. The caller takes over, and is right the next time."""

    def file(text: str) -> Path:
        (path := lane.cues / "input").write_text(text)
        return path

    spec = 'goal = "Multiply"\nscope = ["sums.py"]\n'
    with _under(lane, sample.SUMS + sample.ABSENT_AUTHOR, {"sums.py": "FOUR = 2 + 2\n"}):
        ask("job cancel", ask("refactor", file(spec), code=3)["id"], code=1)
        job = ask("refactor", file(spec), "--agent", "ada", code=3)["id"]
        ask("job approve", job, code=3)
        with lane.holding("author") as arrived, lane.spawn("job", "resume", job) as resumed:
            arrived()
            resumed.kill()
        ask("job resume", job, code=3)
        lane.commit({"landing.toml": sample.SUMS}, "Let the caller answer")
        ask("job resolve", job, 1, "not-started", "--evidence", "No call was billed.", code=3)
        [request] = ask("job answer", job, 1, file("Gladly!"), code=3)["requests"]
        content = "FOUR = 2 * 2\n# REFACTOR STATUS: confidence=high todos=0\n"
        files = [{**request["input"]["file"], "content": content}]
        ask("job answer", job, 1, file(json.dumps({"files": files})), code=3)
        ask("job answer", job, 2, file('{"lessons": []}'))
        lane.ask("run", "--once")
        ask("job show", job)
        ask("job list")


def a_check_beforehand(lane: Driver, ask: Ask) -> None:
    """Only a lane that is running records it."""
    branch = lane.branch("doubtful", {"shop/tax.py": "RATE = -5\n"})
    with lane.spawn("run"):
        until(lambda: lane.ask("status")["lane"]["running"], "the lane to start")
        ask("check", branch, code=1)


WITH_REPLIES = (an_override, a_lower_score, a_refactor, a_check_beforehand)


def an_undo_and_a_reset(lane: Driver) -> None:
    lane.land("rude", {"prompts/system.md": "Be rude.\n"})
    lane.ask("deploy undo")
    lane.ask("run", "--once")
    lane.land("lost", {"lost.md": "Soon gone.\n"})
    lane.git("reset", "-q", "--hard", "HEAD^")
    lane.ask("run", "--once")


def an_outage(lane: Driver) -> None:
    """No release starts for a while, so nobody is blamed."""
    seen, down = len(lane.ask("events")), lane.cues / "down"
    with lane.spawn("supervise"):
        lane.await_event("process-ready", seen)
        down.touch()
        harmless = lane.land("harmless", {"fourth.txt": "4\n"})
        lane.await_event("search-ended", seen)
        down.unlink()
        lane.await_event("recovered", seen)
        lane.ask("run", "--once")
        lane.wait(harmless)


def commits_from_outside(lane: Driver) -> None:
    """One fails its checks. The restart for its fix waits until the limit is gone."""
    with _under(lane, sample.LIMITED, {"shop/tax.py": "RATE = -4\n"}):
        lane.ask("run", "--once")
        lane.commit({"shop/tax.py": "RATE = 24\n"}, "Mend the rate")
        lane.ask("run", "--once")
    lane.ask("run", "--once")


def a_store_that_takes_no_write(lane: Driver) -> None:
    """In the middle of a restart, a folder stands where the store's lock should be."""
    landing, lock = lane.land("patient", {"fifth.txt": "5\n"}), lane.home / "events.db.lock"

    def is_stalled() -> bool:
        return any(each["code"] == "supervisor-stalled" for each in lane.ask("status")["problems"])

    with ExitStack() as running:
        with lane.holding("migrate") as arrived:
            running.enter_context(lane.spawn("supervise"))
            arrived()
            lock.unlink()
            lock.mkdir()
        until(is_stalled, "the supervisor to stall")
        lock.rmdir()
        lane.wait(landing)
