"""A lane's life, in which every type of event really happens. A new type needs a scene."""

from ops.snapshot import sample, scenes, variants
from ops.snapshot.driver import Driver


def live_through(lane: Driver) -> None:
    lane.repo.mkdir()
    lane.git("init", "-q", "-b", "main", "--template=")
    lane.commit(sample.FILES, "Begin")
    lane.ask("init", "--home", lane.home)
    _before_any_release(lane)
    for asking in scenes.WITH_REPLIES:
        _announce(asking.__name__)
        asking(lane, lane.ask)
    for scene in (
        scenes.a_known_failure,
        variants.live_variants,
        _rejections,
        _an_operators_day,
        _trunk_moves_by_hand,
        _an_escape,
        _hot_files,
        _a_killed_migration,
        _a_fatal_release,
        scenes.an_undo_and_a_reset,
        scenes.an_outage,
        scenes.commits_from_outside,
        scenes.a_store_that_takes_no_write,
        _open_work,
    ):
        _announce(scene.__name__)
        scene(lane)


def _announce(scene: str) -> None:
    print(scene.replace("_", " ").strip(), flush=True)


def _before_any_release(lane: Driver) -> None:
    """A restart waits for a supervisor, until the policy loses its tables."""
    lane.land("first", {"first.txt": "1\n"}, "--agent", "ada")
    lane.land("second", {"second.txt": "2\n"}, "--priority", 3)
    lane.ask("approve", lane.land("plain-queue", {"landing.toml": sample.QUEUE}))
    lane.ask("run", "--once")
    lane.commit({"landing.toml": sample.POLICY}, "Deploy again")


def _rejections(lane: Driver) -> None:
    """One is repaired and one cannot be. The first notice is late."""
    (lane.cues / "mute").touch()
    lane.land("mendable", {"shop/tax.py": "RATE = -1\n"}, "--agent", "ada")
    (lane.cues / "mute").unlink()
    lane.land("hopeless", {"shop/tax.py": "RATE = -2\n"})
    (lane.cues / "flake").touch()
    lane.land("lucky", {"shop/tax.py": "RATE = 22\n"})


def _an_operators_day(lane: Driver) -> None:
    lane.ask("pause")
    lane.submit("notes", {"notes.md": "A draft.\n"})
    notes = lane.submit("notes", {"notes.md": "Notes.\n", "caf\udce9.md": "Not UTF-8.\n"})
    lane.ask("cancel", lane.submit("whim", {"whim.md": "Why not?\n"}, "--after", notes))
    lane.ask("reject", notes, "--reason", "Not today.")
    lane.ask("retry", notes)
    lane.ask("resume")
    lane.ask("run", "--once")
    for _ in ("undo", "redo"):
        notes = lane.ask("revert", notes)["id"]
        lane.ask("run", "--once")


def _trunk_moves_by_hand(lane: Driver) -> None:
    """During a check, and then to a policy that does not load."""
    lane.submit("overtaken", {"third.txt": "3\n"})
    with lane.holding("check") as arrived, lane.spawn("run") as resident:
        arrived()
        lane.commit({"by-hand.md": "Straight on trunk.\n"}, "Overtake the lane")
        lane.await_event("lane-overtaken")
        lane.commit({"landing.toml": "[paths\n"}, "Break the policy")
        lane.await_event("lane-stalled")
        lane.commit({"landing.toml": sample.POLICY}, "Mend the policy")
        lane.await_event("lane-recovered")
        resident.kill()
    lane.ask("run", "--once")


def _an_escape(lane: Driver) -> None:
    """A test reads a file that the policy takes for a document."""
    lane.ask("record")
    lane.land("low-limit", {"limit.md": "1\n"})
    lane.ask("record", code=1)
    lane.land("high-limit", {"limit.md": "99\n"})
    lane.ask("record")


def _hot_files(lane: Driver) -> None:
    with lane.spawn("supervise"):
        lane.await_event("went-live")
        lane.land("deadly-prompt", {"prompts/system.md": "Be kind.\n"})
        lane.await_event("reload-failed")
        lane.await_event("process-exited")
        lane.wait(lane.land("sturdy-agent", {"agent.sh": sample.AGENT}))
        lane.land("prompt", {"prompts/system.md": "Be kind, and brief.\n"})
        lane.await_event("reloaded")
        # No file is written behind a link, so this skip becomes a restart.
        prompts = lane.home / "current/prompts"
        prompts.symlink_to(prompts.rename(prompts.with_name("moved")).name)
        lane.wait(lane.land("linked-prompt", {"prompts/system.md": "Be exact.\n"}))


def lose_a_migration(lane: Driver) -> int:
    """Kill the supervisor in the pending restart's migration, and return that deploy's id."""
    seen = len(lane.ask("events"))
    with lane.holding("migrate") as arrived, lane.spawn("supervise") as supervisor:
        arrived()
        supervisor.kill()
    with lane.spawn("supervise"):
        return int(lane.await_event("migration-lost", seen)["data"]["deploy"])


def _a_killed_migration(lane: Driver) -> None:
    landing = lane.land("migrated", {"schema.txt": "2\n"})
    lane.ask("deploy", "resolve", lose_a_migration(lane), "completed", "--evidence", "It is 2.")
    with lane.spawn("supervise"):
        lane.wait(landing)


def _a_fatal_release(lane: Driver) -> None:
    """It is blamed once it has failed twice, with the old release serving in between."""
    with lane.spawn("supervise"):
        lane.wait(lane.land("fatal", {"agent.sh": "echo Out of luck.; exit 1\n"}), code=1)
        lane.ask("run", "--once")
        lane.wait(lane.await_event("revert-requested")["data"]["landing"])


def _open_work(lane: Driver) -> None:
    lane.land("held", {"SAFETY.md": "Ask first.\n"}, "--agent", "ada")
    lane.submit("queued", {"prompts/system.md": "Be patient.\n"}, "--agent", "ada")
    lane.ask("token", "agent")
