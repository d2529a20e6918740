"""What a release stored opens whole."""

import json
from hashlib import sha256

from ops.snapshot.archive import ROOT

ABSENT = object()
CORRECTED = {"logs 22": ("text", "size")}
"""What 206797e showed wrongly. These logs began with the build of another landing's release."""


def differences(old, new, path, reworded=()):
    """Where `new` does not hold all of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if not (key in reworded and value and new.get(key)):
                yield from differences(value, new.get(key, ABSENT), f"{path}.{key}", reworded)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]", reworded)
    elif old != new:
        yield f"{path} was {old!r:.200}, and is {'absent' if new is ABSENT else repr(new)[:200]}"


def misread(lane, shown):
    """An event's words are data. A view's advice may be put better."""
    faults = []
    for command, old in shown.items():
        new = json.loads(json.dumps(lane.ask(*command.split())).replace(str(lane.root), str(ROOT)))
        reworded = () if command == "events" else ("message", "next", *CORRECTED.get(command, ()))
        faults += differences(old, new, command, reworded)
    return faults


def stored(lane):
    files = (lane.repo / ".git/landing.json", lane.home / "events.db", lane.home / "events.db-wal")
    return {f.name: sha256(f.read_bytes() if f.exists() else b"").hexdigest() for f in files}


def test_every_event_landing_and_deploy_reads_as_it_did(lane, shown):
    assert misread(lane, shown) == []


def test_reading_changes_no_byte(lane):
    before = stored(lane)
    for command in ("status", "events", "show 1", "logs 1", "flaky", "deploy history"):
        lane.ask(*command.split())
    assert stored(lane) == before


def test_the_doctor_finds_the_log_and_the_live_release_whole(lane):
    findings = lane.ask("doctor", "--check", "lint")["findings"]
    sound = {each["subject"] for each in findings if each["outcome"] == "ok"}
    assert sound >= {"store", "release", "git"}


def test_views_made_again_from_the_log_are_the_same(lane, shown):
    assert lane.ask("rebuild")["events"] == len(shown["events"])
    assert misread(lane, shown) == []
